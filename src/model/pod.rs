//! Pods and the status of their containers.

use std::sync::Arc;

use jiff::Timestamp;

use super::name::Name;
use super::reference::Reference;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pod {
    /// The revision of the pod's template, for StatefulSets and DaemonSets.
    pub revision: Name,
    /// The sequence number of the restart marker in the pod's template.
    pub marker: Option<u32>,
    pub node: Name,
    pub ready: bool,
    /// The pod has not been ready since it was created.
    pub never_ready: bool,
    /// When the pod last became ready or unready, by the node's clock.
    pub ready_changed: Timestamp,
    /// When the pod's termination grace period ends. Boxed, because few pods are terminating.
    pub gone_by: Option<Box<Timestamp>>,
    /// The pod has succeeded or failed, so it will never run again.
    pub finished: bool,
    /// The scheduler's message, while it finds no node for the pod.
    pub unschedulable: Option<Box<str>>,
    /// At most how many seconds the node's clock is ahead of the control plane's.
    pub clock_lead: u16,
    pub containers: Box<[ContainerStatus]>,
    /// The operator keeps this only for a pod that has no pod template in a watched workload. A command keeps it always.
    pub spec: Option<Box<PodSpec>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodSpec {
    /// Each [`Reference::container`] is an index into [`Pod::containers`].
    pub references: Arc<[Reference]>,
    /// The pod has `syncproof.dev/restart: "true"`.
    pub opts_in: bool,
    /// The pod is not restarted when it ends, like that of a Job.
    pub runs_once: bool,
    /// The API version of the pod's controller.
    pub owner_version: Name,
}

impl Pod {
    pub fn references(&self) -> &[Reference] {
        self.spec.as_ref().map_or(&[], |spec| &spec.references)
    }

    pub fn cannot_pull_image(&self) -> bool {
        self.containers.iter().any(|container| matches!(&*container.waiting, "ErrImagePull" | "ImagePullBackOff"))
    }
}

/// A container of a pod.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ContainerStatus {
    pub name: Name,
    pub init: bool,
    /// The image in the pod's spec, which an admission webhook may have rewritten.
    pub image: Arc<str>,
    pub image_id: Arc<str>,
    /// The container's latest start, by the node's clock.
    pub started: Option<Timestamp>,
    pub running: bool,
    pub restarts: u32,
    /// Its last run ended as `OOMKilled`.
    pub ran_out_of_memory: bool,
    /// Why the container is waiting, such as `CrashLoopBackOff`.
    pub waiting: Name,
}
