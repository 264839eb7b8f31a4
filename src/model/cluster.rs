//! Kinds that serve only as evidence.

use jiff::Timestamp;

use super::key::LocalId;
use super::name::Name;

/// A PersistentVolumeClaim.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct VolumeClaim {
    pub bound: bool,
}

/// Its labels are in its metadata.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    /// Those that keep pods away by design, and not for the duration of a fault or a drain.
    pub taints: Box<[Taint]>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Taint {
    pub key: Name,
    pub value: Name,
    pub effect: Name,
}

/// A Warning Event about an AzureKeyVaultSecret or an ExternalSecret.
#[derive(Clone, Debug, PartialEq)]
pub struct WarningEvent {
    pub about: LocalId,
    pub reason: Name,
    /// Redacted.
    pub message: Box<str>,
    pub at: Timestamp,
}
