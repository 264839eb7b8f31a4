//! Pods: what really runs.

use std::sync::Arc;

use jiff::Timestamp;

use super::name::Name;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pod {
    /// The template it came from, for StatefulSets and DaemonSets.
    pub revision: Name,
    /// The sequence number of the restart marker in its template.
    pub marker: Option<u32>,
    pub node: Name,
    pub ready: bool,
    /// It has not been ready since it was created.
    pub never_ready: bool,
    /// When its termination grace period ends. Boxed, since few pods have one.
    pub gone_by: Option<Box<Timestamp>>,
    /// Succeeded or failed: it will never run again.
    pub finished: bool,
    /// The scheduler's explanation, while it finds no node.
    pub unschedulable: Option<Box<str>>,
    pub containers: Box<[ContainerStatus]>,
}

/// A container of a pod.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ContainerStatus {
    pub name: Name,
    pub init: bool,
    /// From the pod's spec, so after any rewriting at admission.
    pub image: Arc<str>,
    pub image_id: Arc<str>,
    /// Its latest start, by the node's clock.
    pub started: Option<Timestamp>,
    pub running: bool,
    pub restarts: u32,
    /// Why it waits, such as `CrashLoopBackOff`.
    pub waiting: Name,
}
