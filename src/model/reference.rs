//! How a pod or a pod template refers to a Secret, a ConfigMap or a secret provider.

use super::key::LocalId;
use super::name::Name;

/// One container's use of one Secret, ConfigMap or secret provider.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reference {
    /// A Secret, a ConfigMap, a SecretProviderClass, or the AzureKeyVaultSecret of an injected variable.
    pub source: LocalId,
    /// `None` for all keys.
    pub key: Option<Name>,
    pub delivery: Delivery,
    pub optional: bool,
    /// An index into the containers of the pod or template; `None` for a volume that no container mounts.
    pub container: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Delivery {
    /// An environment variable, which is read when the container starts.
    Env,
    /// A file mounted with `subPath`, which is never refreshed.
    SubPath,
    /// A file that the kubelet refreshes.
    File,
    /// Needed to set up the pod, but not read by its containers: pull secrets, volume credentials, unmounted volumes.
    Setup,
}
