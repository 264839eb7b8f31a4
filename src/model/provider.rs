//! Secret providers: the objects that configure a controller to copy values from a vault into the cluster.

use jiff::{SignedDuration, Timestamp};
use thin_vec::ThinVec;

use super::config_object::KeySet;
use super::digest::Digest;
use super::key::LocalId;
use super::name::Name;

/// The common form of all kinds of provider, such as ExternalSecret and Certificate.
#[derive(Clone, Debug, PartialEq)]
pub struct SecretProvider {
    pub controller: &'static ProviderTraits,
    pub outputs: Box<[ProviderOutput]>,
    pub creation: CreationPolicy,
    /// The outputs may get keys whose names come from the vault or from a template.
    pub may_write_other_keys: bool,
    /// The provider's own labels and annotations are copied onto its outputs.
    pub copies_metadata: bool,
    /// The vault object that the provider reads, if it reads a single object from a named vault.
    pub vault_object: Option<VaultObject>,
    pub refresh: Refresh,
    /// The last successful refresh, whether or not a value changed.
    pub last_success: Option<Timestamp>,
    /// The last refresh that was seen to change an output's hash.
    pub last_change: Option<Timestamp>,
    /// The generation at the last successful refresh.
    pub synced_generation: Option<i64>,
    pub state: ProviderState,
    /// When the value in the output stops working.
    pub expires: Option<Timestamp>,
    /// The stores through which the provider reads.
    pub stores: ThinVec<LocalId>,
    /// The workloads that the provider's own controller restarts after a change.
    pub restarts: ThinVec<LocalId>,
    /// What the provider reads from vaults. Only commands keep this.
    pub entries: ThinVec<VaultEntry>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct VaultEntry {
    /// Empty if the entry is read through `store`.
    pub vault: Name,
    pub store: Option<LocalId>,
    /// Empty if the provider searches the vault, and so may read any entry.
    pub object: Name,
    /// The field of a structured entry. Empty for the whole entry.
    pub property: Name,
    /// Each output and key that gets the value. `None` if any key of any output may.
    pub keys: Option<Vec<(LocalId, Name)>>,
    /// Each key that it fills gets another part of it.
    pub is_split: bool,
}

/// A SecretStore or ClusterSecretStore.
#[derive(Clone, Debug, PartialEq)]
pub struct SecretStore {
    /// The redacted message, if the store is not ready.
    pub failure: Option<Box<str>>,
    /// Only some namespaces may use the store.
    pub is_restricted: bool,
    /// The name of the Azure key vault, the host of the HashiCorp Vault, or the Google Cloud project. Otherwise empty.
    pub vault: Name,
}

/// How the controller of one kind of provider behaves, and the advice to give when it fails.
#[derive(Debug, PartialEq)]
pub struct ProviderTraits {
    pub name: &'static str,
    /// The fix to suggest when the controller does not refresh its objects.
    pub not_running: &'static str,
    /// Changing this annotation on a provider triggers a refresh.
    pub refresh_annotation: Option<&'static str>,
    /// Advice for an output that does not exist although the controller reports success.
    pub output_missing: Advice,
    /// Advice for a key that an output lacks although the controller reports success.
    pub key_missing: Advice,
    /// The controller's field manager. Set only if the controller always adds an owner reference to its outputs.
    pub owning_manager: Option<&'static str>,
    /// Each write replaces all labels and annotations of the output.
    pub replaces_metadata: bool,
    /// Two providers of this kind commonly write the same value to the same key, which is harmless.
    pub duplicates_agree: bool,
    /// After some failures the controller leaves the status as it was, and only records Events.
    pub fails_silently: bool,
}

impl ProviderTraits {
    /// A controller that reports its failures in the status, and has no peculiarities.
    pub const fn new(name: &'static str, not_running: &'static str, missing: Advice) -> Self {
        Self {
            name,
            not_running,
            refresh_annotation: None,
            output_missing: missing,
            key_missing: missing,
            owning_manager: None,
            replaces_metadata: false,
            duplicates_agree: false,
            fails_silently: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Advice {
    pub evidence: &'static str,
    pub fix: &'static str,
}

/// A Secret or ConfigMap that a provider writes.
#[derive(Clone, Debug, PartialEq)]
pub struct ProviderOutput {
    pub target: LocalId,
    /// The keys that the provider is certain to write. It may write other keys too.
    pub keys: KeySet,
    /// A digest of the content hash in the provider's status. It is comparable with `ConfigObject::vault_hashes`.
    pub hash: Option<Digest>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct VaultObject {
    pub vault: Name,
    pub name: Name,
    /// Empty unless pinned to one version.
    pub version: Name,
}

/// How a provider treats its outputs, in the terms of an ExternalSecret's `creationPolicy`.
#[derive(Clone, Copy, Debug, Default, PartialEq, strum::EnumString, strum::Display)]
pub enum CreationPolicy {
    #[default]
    Owner,
    Orphan,
    Merge,
    CreateOrMerge,
    /// The provider writes no output.
    None,
}

impl CreationPolicy {
    pub fn erases_other_keys(self) -> bool {
        matches!(self, Self::Owner | Self::Orphan)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refresh {
    Every(SignedDuration),
    /// Every `--vault-poll-period`. The controller refreshes its providers one by one, and reverts edits to outputs.
    Polled,
    OnChange,
    /// At this time, as with the renewal of a certificate or a lease.
    At(Timestamp),
    /// The controller polls, but its status does not show reliably when it last did.
    Unknown,
    /// Only while a pod mounts the provider as a volume.
    WhileMounted,
    /// Once, or at times that cannot be predicted.
    Unscheduled,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ProviderState {
    /// The controller has not written a status.
    Unreported,
    Synced,
    /// The provider is Ready, although the vault returned no data. The old values are kept.
    Retained,
    /// Another provider controls the output.
    Refused,
    /// The message is redacted.
    Failing {
        /// `None` if the status does not say.
        since: Option<Timestamp>,
        message: Box<str>,
    },
}

impl SecretProvider {
    /// A provider that writes only its own keys, and has no schedule and no status.
    pub fn new(controller: &'static ProviderTraits, outputs: impl IntoIterator<Item = ProviderOutput>) -> Self {
        Self {
            controller,
            outputs: outputs.into_iter().collect(),
            creation: CreationPolicy::CreateOrMerge,
            may_write_other_keys: false,
            copies_metadata: false,
            vault_object: None,
            refresh: Refresh::Unscheduled,
            last_success: None,
            last_change: None,
            synced_generation: None,
            state: ProviderState::Unreported,
            expires: None,
            stores: ThinVec::new(),
            restarts: ThinVec::new(),
            entries: ThinVec::new(),
        }
    }

    pub(super) fn continue_from(&mut self, old: &Self) {
        let has_changed = !self.outputs.iter().map(|it| it.hash).eq(old.outputs.iter().map(|it| it.hash));
        self.last_change = if has_changed { self.last_success } else { old.last_change };
    }

    /// False for a provider that looks healthy, and would look the same if its values had stopped arriving.
    pub fn is_freshness_known(&self) -> bool {
        match (&self.state, self.refresh) {
            (ProviderState::Synced, refresh) => refresh != Refresh::Unknown,
            // A SealedSecret whose controller writes no status.
            (ProviderState::Unreported, refresh) => refresh != Refresh::OnChange,
            _ => true,
        }
    }

    /// Whether both providers read the same object of the same vault. Key Vault's names are case-insensitive.
    pub fn reads_same_object_as(&self, other: &Self) -> bool {
        let (Some(ours), Some(theirs)) = (&self.vault_object, &other.vault_object) else { return false };
        ours.name.eq_ignore_ascii_case(&theirs.name)
            && ours.vault.eq_ignore_ascii_case(&theirs.vault)
            && ours.version == theirs.version
    }
}

/// A SecretProviderClassPodStatus. Its owner is the pod.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MountStatus {
    pub class: Name,
    /// A digest of the ids and versions of the mounted objects. `None` while the status lists no objects.
    pub versions: Option<Digest>,
    /// When the files were mounted, or last got another version.
    pub written: Option<Timestamp>,
}
