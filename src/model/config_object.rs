//! Secrets and ConfigMaps.

use jiff::Timestamp;
use thin_vec::ThinVec;

use super::argocd_config::ArgoCdConfig;
use super::digest::Digest;
use super::key::Id;
use super::meta::{FieldManager, Meta};
use super::name::Name;
use super::view::View;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ConfigObject {
    /// Sorted by name.
    pub keys: Box<[Key]>,
    /// The object matches `--resource-label-selector`, or that flag is not set.
    pub selected: bool,
    /// The kubelet does not refresh the files of an immutable object, even if it is deleted and created again.
    pub immutable: bool,
    /// For each set of keys that akv2k8s might write, a digest of the hash that it would publish in its status. Empty
    /// unless an AzureKeyVaultSecret owns the object.
    pub vault_hashes: ThinVec<(KeySet, Digest)>,
    /// The Secret records Argo CD's last client-side apply, so [`Key::applied`] shows which keys are rendered.
    pub has_applied_manifest: bool,
    /// Argo CD's last client-side apply had a key, a label or an annotation that the object lacks.
    pub lost_key: bool,
    /// The object's manifest has `stringData`, which the API server turns into `data`.
    pub from_string_data: bool,
    /// Set only for a Secret that Argo CD or Helm deploys and that holds a CA.
    pub certificates: Option<Box<Certificates>>,
    /// Set only for `argocd-cm` in one of `--argocd-namespaces`.
    pub argocd: Option<Box<ArgoCdConfig>>,
    /// Set for a copy, and for a Secret whose owner is of an unknown kind.
    pub provenance: Option<Box<Provenance>>,
    /// Set if Reflector may copy the object.
    pub reflectable: Option<Box<Reflectable>>,
}

/// Where the content of a Secret or ConfigMap comes from, if no secret provider writes it.
#[derive(Clone, Debug, PartialEq)]
pub enum Provenance {
    /// Reflector copies it from another namespace.
    Copy {
        source: Id,
        /// The resourceVersion of the source that was last copied.
        version: Name,
        /// Comparable with [`Reflectable::content`] of `source`.
        content: Digest,
    },
    /// The kind of its owner, with the API group.
    UnknownOwner(Name),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reflectable {
    /// Regular expressions with commas between them. If this and `selector` are empty, all namespaces are allowed.
    pub namespaces: Box<str>,
    /// A label selector for namespaces.
    pub selector: Box<str>,
    pub version: Name,
    pub content: Digest,
}

/// Public facts about the certificates in a Secret.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Certificates {
    /// The truncated SHA-256 of each CA's public key, sorted. A CA that is reissued with the same key keeps its digest.
    pub authorities: Vec<Digest>,
    /// Set if a CA has the name of a leaf certificate's issuer but did not sign the leaf. Holds the Secret keys of the
    /// leaf and of that CA.
    pub mismatch: Option<(Name, Name)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    pub name: Name,
    pub digest: Digest,
    pub is_empty: bool,
    /// Bit `n` is set if the field manager at index `n` of [`Meta::writers`] owns this key.
    pub owners: u16,
    /// Argo CD's last client-side apply had this key. Another writer may have changed it since.
    pub applied: bool,
    /// The value was seen to change while its time in `managedFields` did not, as when an admission webhook sets it.
    pub undated: bool,
    /// The key's only field manager owns no other key, label or annotation. So its time is that of a new value.
    pub has_own_time: bool,
}

/// The keys that one AzureKeyVaultSecret writes, sorted.
#[derive(Clone, Debug, PartialEq)]
pub enum KeySet {
    Named(Vec<Name>),
    /// Every key of the document in the vault.
    All,
}

impl KeySet {
    /// Empty for `All`.
    pub fn names(&self) -> &[Name] {
        if let KeySet::Named(keys) = self { keys } else { &[] }
    }
}

/// A change of a Secret's or ConfigMap's content that a watch delivered.
#[derive(Clone, Debug, PartialEq)]
pub struct Rewrite {
    pub at: Timestamp,
    pub manager: Name,
}

impl ConfigObject {
    pub fn key(&self, name: &str) -> Option<&Key> {
        self.keys.binary_search_by(|key| key.name.as_str().cmp(name)).ok().map(|index| &self.keys[index])
    }

    pub fn same_content(&self, other: &ConfigObject) -> bool {
        self.keys.iter().map(|key| key.digest).eq(other.keys.iter().map(|key| key.digest))
    }

    pub fn content(&self) -> Digest {
        Digest::of_public(self.keys.iter().map(|key| key.digest.0.to_be_bytes()))
    }
}

impl FieldManager {
    /// Whether this manager is an Argo CD sync. `argocd-server`, an edit in Argo CD's web interface, does not count.
    pub fn is_sync(&self) -> bool {
        matches!(&*self.manager, "argocd-controller" | "argocd-application-controller" | "argocd")
    }

    /// Whether this manager is a person's tool, and not a controller.
    pub fn is_person(&self) -> bool {
        ["kubectl", "argocd-server", "k9s", "Mozilla", "node-fetch", "dashboard", "rancher", "headlamp"]
            .iter()
            .any(|tool| self.manager.starts_with(tool))
    }

    /// Whether this manager is Helm, or a program built on Helm.
    pub fn is_helm(&self) -> bool {
        let manager = &*self.manager;
        manager.eq_ignore_ascii_case("helm")
            || manager.starts_with("terraform-provider-helm")
            || manager == "helm-controller"
    }
}

impl Meta {
    /// Whether Helm ever installed the object. Both the field managers and the annotation are checked, because Helm
    /// does not annotate hooks and a dump may lack `managedFields`.
    pub fn was_installed_by_helm(&self) -> bool {
        self.writers.iter().any(FieldManager::is_helm) || self.annotations.get("meta.helm.sh/release-name").is_some()
    }

    /// When a sync last changed any field.
    pub fn synced(&self) -> Option<Timestamp> {
        let syncs = self.writers.iter().filter(|writer| writer.is_sync());
        syncs.map(|writer| writer.at.unwrap_or_default().max(self.created)).max()
    }
}

impl<'a> View<'a, ConfigObject> {
    /// Whether the current value of `key` came from a sync. The latest owner decides, because after a server-side apply
    /// of `stringData` the earlier writers still own the key too.
    pub fn is_from_sync(&self, key: &str) -> bool {
        self.key_writers(Some(key))
            .max_by_key(|writer| (writer.at, writer.is_sync()))
            .is_some_and(FieldManager::is_sync)
    }

    /// Whether a person or a controller wrote the current value of `key`, and not Argo CD or Helm.
    pub fn is_edited(&self, key: &str) -> bool {
        !self.is_from_sync(key) && self.key_writers(Some(key)).any(|writer| !writer.is_sync() && !writer.is_helm())
    }

    /// The field managers that own `key`, or that own any key if `key` is `None`.
    pub fn key_writers(&self, key: Option<&str>) -> impl Iterator<Item = &'a FieldManager> + use<'a> {
        let owners = match key {
            Some(key) => self.key(key).map_or(0, |key| key.owners),
            None => self.keys.iter().fold(0, |owners, key| owners | key.owners),
        };
        let writers = self.meta.writers.iter().take(u16::BITS as usize).enumerate();
        writers.filter(move |(index, _)| owners >> index & 1 == 1).map(|(_, writer)| writer)
    }

    /// The latest second in which `key` (or any key, for `None`) can have been written. A label edit by the same field
    /// manager also advances this time. Removing a key does not.
    pub fn written(&self, key: Option<&str>) -> Option<Timestamp> {
        self.key_writers(key).filter_map(|writer| writer.at).max().map(|at| at.max(self.meta.created))
    }

    /// Whether [`Self::written`] is certain to be no earlier than the last change of `key` (or of any key, for `None`).
    pub fn is_dated(&self, key: Option<&str>) -> bool {
        let mut keys = self.keys.iter().filter(|it| key.is_none_or(|key| it.name == key));
        self.meta.writers.len() <= u16::BITS as usize && keys.all(|key| key.owners != 0 && !key.undated)
    }

    /// The value of [`Key::undated`] for each key, given the object's previous version.
    pub(super) fn undated_since(&self, old: Self) -> Vec<bool> {
        let is_undated = |key: &Key| match old.key(&key.name) {
            Some(before) if before.undated || before.digest != key.digest => {
                self.written(Some(&key.name)) <= old.written(Some(&key.name))
            }
            _ => false,
        };
        self.keys.iter().map(is_undated).collect()
    }
}
