//! Kinds that serve only as evidence.

use jiff::Timestamp;

use super::{LocalId, Name, Taint};

/// A PersistentVolumeClaim.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Claim {
    pub bound: bool,
}

/// Its labels are in its metadata.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    /// Those that keep pods away by design, and not for the duration of a fault or a drain.
    pub taints: Box<[Taint]>,
}

/// A Warning Event about an AzureKeyVaultSecret or an ExternalSecret.
#[derive(Clone, Debug, PartialEq)]
pub struct Warning {
    pub about: LocalId,
    pub reason: Name,
    /// Redacted.
    pub message: Box<str>,
    pub at: Timestamp,
}
