//! The kinds that are watched, and where the API serves them.

use std::fmt;

use super::Name;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::EnumCount,
    strum::VariantArray,
    strum::IntoStaticStr,
    strum::Display,
    strum::EnumString,
)]
pub enum Kind {
    Secret,
    ConfigMap,
    AzureKeyVaultSecret,
    ExternalSecret,
    SecretProviderClass,
    SecretProviderClassPodStatus,
    PersistentVolumeClaim,
    Deployment,
    StatefulSet,
    DaemonSet,
    Rollout,
    CronJob,
    Job,
    ReplicaSet,
    Pod,
    Event,
    Namespace,
    Node,
    AppProject,
    Application,
}

/// Where a kind lives in the API.
#[derive(Clone, Copy, Debug)]
pub struct Endpoint {
    pub group: &'static str,
    /// Versions that can be read, the preferred one first.
    pub versions: &'static [&'static str],
    pub plural: &'static str,
    /// Served through a CRD, so it may be absent.
    pub custom: bool,
}

impl Kind {
    pub const WORKLOADS: [Kind; 6] =
        [Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet, Kind::Rollout, Kind::CronJob, Kind::Job];

    pub fn endpoint(self) -> Endpoint {
        const CSI: &str = "secrets-store.csi.x-k8s.io";
        let built_in = |group, plural| Endpoint { group, versions: &["v1"], plural, custom: false };
        let custom = |group, versions, plural| Endpoint { group, versions, plural, custom: true };
        match self {
            Kind::Secret => built_in("", "secrets"),
            Kind::ConfigMap => built_in("", "configmaps"),
            Kind::PersistentVolumeClaim => built_in("", "persistentvolumeclaims"),
            Kind::Pod => built_in("", "pods"),
            Kind::Event => built_in("", "events"),
            Kind::Namespace => built_in("", "namespaces"),
            Kind::Node => built_in("", "nodes"),
            Kind::Deployment => built_in("apps", "deployments"),
            Kind::StatefulSet => built_in("apps", "statefulsets"),
            Kind::DaemonSet => built_in("apps", "daemonsets"),
            Kind::ReplicaSet => built_in("apps", "replicasets"),
            Kind::CronJob => built_in("batch", "cronjobs"),
            Kind::Job => built_in("batch", "jobs"),
            Kind::AzureKeyVaultSecret => custom("spv.no", &["v2beta1"], "azurekeyvaultsecrets"),
            Kind::ExternalSecret => custom("external-secrets.io", &["v1", "v1beta1"], "externalsecrets"),
            Kind::SecretProviderClass => custom(CSI, &["v1"], "secretproviderclasses"),
            Kind::SecretProviderClassPodStatus => custom(CSI, &["v1"], "secretproviderclasspodstatuses"),
            Kind::Rollout => custom("argoproj.io", &["v1alpha1"], "rollouts"),
            Kind::AppProject => custom("argoproj.io", &["v1alpha1"], "appprojects"),
            Kind::Application => custom("argoproj.io", &["v1alpha1"], "applications"),
        }
    }

    /// The watched kind of that group and name. Other groups reuse names such as `Application`.
    pub fn find(group: &str, kind: &str) -> Option<Kind> {
        kind.parse::<Kind>().ok().filter(|kind| kind.endpoint().group == group)
    }

    pub fn from_api_version(api_version: &str, kind: &str) -> Option<Kind> {
        Kind::find(api_version.split_once('/').map_or("", |(group, _)| group), kind)
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_namespaced(self) -> bool {
        !matches!(self, Kind::Namespace | Kind::Node)
    }

    pub fn is_workload(self) -> bool {
        Kind::WORKLOADS.contains(&self)
    }

    pub fn is_batch(self) -> bool {
        matches!(self, Kind::Job | Kind::CronJob)
    }

    pub fn is_source(self) -> bool {
        matches!(self, Kind::Secret | Kind::ConfigMap)
    }

    /// Whether objects of this kind can have a report. The others are only evidence.
    pub fn is_subject(self) -> bool {
        !matches!(
            self,
            Kind::SecretProviderClassPodStatus | Kind::ReplicaSet | Kind::Event | Kind::Namespace | Kind::Node
        )
    }
}

impl Endpoint {
    pub fn api_version(&self, version: &str) -> String {
        if self.group.is_empty() { version.to_owned() } else { format!("{}/{version}", self.group) }
    }

    /// The name that kubectl resolves without ambiguity.
    pub fn resource(&self) -> String {
        if self.custom { format!("{}.{}", self.plural, self.group) } else { self.plural.to_owned() }
    }
}

/// An object within a namespace that is known from the context.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LocalId {
    pub kind: Kind,
    pub name: Name,
}

impl LocalId {
    pub fn new(kind: Kind, name: &str) -> Self {
        Self { kind, name: name.into() }
    }

    pub fn within(&self, namespace: &str) -> Id {
        Id::new(self.kind, namespace, &self.name)
    }
}

impl fmt::Display for LocalId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

/// An object in the cluster. The namespace is empty for cluster-scoped kinds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id {
    pub namespace: Name,
    pub kind: Kind,
    pub name: Name,
}

impl Id {
    pub fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        Self { kind, namespace: namespace.into(), name: name.into() }
    }

    pub fn local(&self) -> LocalId {
        LocalId::new(self.kind, &self.name)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}
