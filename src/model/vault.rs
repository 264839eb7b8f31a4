//! The objects that bring a vault's values into the cluster.

use jiff::{SignedDuration, Timestamp};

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
    pub creation: Creation,
    /// The keys that it surely writes, sorted. `dataFrom` and `templateFrom` add others.
    pub keys: Box<[Name]>,
    /// Without a template, its own labels and annotations are copied onto the Secret.
    pub copies_metadata: bool,
    pub refresh: Refresh,
    /// The start of the last successful refresh, whether or not a value changed.
    pub refreshed: Option<Timestamp>,
    /// The generation of the last successful refresh.
    pub synced_generation: Option<i64>,
    pub state: Readiness,
}

/// `spec.target.creationPolicy`.
#[derive(Clone, Copy, Debug, Default, PartialEq, strum::EnumString, strum::Display)]
pub enum Creation {
    #[default]
    Owner,
    Orphan,
    Merge,
    CreateOrMerge,
    None,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Refresh {
    Every(SignedDuration),
    OnChange,
    /// Once, or only at times that are not ours to know.
    #[default]
    Unscheduled,
}

/// What the `Ready` condition of an ExternalSecret amounts to.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Readiness {
    #[default]
    Unreported,
    Synced,
    /// Ready, although the provider gave no data.
    Retained,
    /// Another ExternalSecret controls the target.
    Refused,
    Failing {
        since: Timestamp,
        /// Redacted.
        message: Box<str>,
    },
}

impl KeyVaultSecret {
    /// Whether both read one object of one vault. Key Vault's names are case-insensitive.
    pub fn is_twin_of(&self, other: &KeyVaultSecret) -> bool {
        self.object.name.eq_ignore_ascii_case(&other.object.name)
            && self.object.vault.eq_ignore_ascii_case(&other.object.vault)
            && self.object.version == other.object.version
    }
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
