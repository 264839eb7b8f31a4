//! PersistentVolumeClaims, Nodes and Events, of which only a few fields are kept.

use jiff::Timestamp;

use super::key::LocalId;
use super::name::Name;

/// Where the Events of cluster-scoped objects are recorded.
pub const CLUSTER_EVENTS_NAMESPACE: &str = "default";

/// A PersistentVolumeClaim.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct VolumeClaim {
    pub bound: bool,
}

/// A Node. Its labels are in [`super::Meta`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    /// The taints that keep pods off the node by design. Temporary taints from a fault or a drain are left out.
    pub taints: Box<[Taint]>,
    /// The node takes no new pods for now: it is cordoned, or has such a temporary taint.
    pub is_cordoned: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Taint {
    pub key: Name,
    pub value: Name,
    pub effect: Name,
}

/// A Warning Event about a secret provider or a store.
#[derive(Clone, Debug, PartialEq)]
pub struct WarningEvent {
    pub about: LocalId,
    pub reason: Name,
    /// Redacted.
    pub message: Box<str>,
    pub at: Timestamp,
}
