//! The objects that bring a vault's values into the cluster.

use jiff::Timestamp;

use super::{Digest, KeySet, LocalId, Name};

/// An akv2k8s AzureKeyVaultSecret.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KeyVaultSecret {
    pub object: VaultObject,
    /// Empty when it only serves the env injector.
    pub outputs: Box<[Output]>,
    /// `lastAzureUpdate`: written after every successful poll, changed or not.
    pub heartbeat: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct VaultObject {
    pub vault: Name,
    pub name: Name,
    /// Empty unless pinned to one version.
    pub version: Name,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub target: LocalId,
    pub keys: KeySet,
    /// A digest of the hash in the status, comparable with [`super::Source::vault_hashes`].
    pub hash: Option<Digest>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ExternalSecret {
    /// `None` when it writes another kind of object.
    pub target: Option<LocalId>,
}

/// A SecretProviderClass.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProviderClass {
    /// The Secrets that the driver syncs, each with its keys.
    pub secrets: Box<[(LocalId, Vec<Name>)]>,
}

/// A SecretProviderClassPodStatus. Its owner is the pod.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MountStatus {
    pub class: Name,
    /// The ids and versions of the mounted objects; `None` while it lists none.
    pub versions: Option<Digest>,
}
