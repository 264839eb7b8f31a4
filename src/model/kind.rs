//! The kinds that are watched, and where the API serves them.

/// The variant names go into stored digests and ids, so they must not change.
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
    Certificate,
    SealedSecret,
    VaultStaticSecret,
    VaultDynamicSecret,
    VaultPKISecret,
    SecretStore,
    ClusterSecretStore,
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
    /// The controller of some pods, if its kind is not watched. It is never read: the store derives it from the pods.
    /// Its name is `Kind.group/name`.
    PodOwner,
}

/// Where the API serves a kind.
#[derive(Clone, Copy, Debug)]
pub struct Endpoint {
    pub group: &'static str,
    /// Versions that can be read, the preferred one first.
    pub versions: &'static [&'static str],
    pub plural: &'static str,
    /// The kind is defined by a CRD, so it may not be installed.
    pub custom: bool,
}

impl Kind {
    pub const WORKLOADS: [Kind; 6] =
        [Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet, Kind::Rollout, Kind::CronJob, Kind::Job];

    /// The kinds that are read from the API server.
    pub fn watched() -> impl Iterator<Item = Kind> + Clone {
        <Kind as strum::VariantArray>::VARIANTS.iter().copied().filter(|kind| *kind != Kind::PodOwner)
    }

    pub fn endpoint(self) -> Endpoint {
        const CSI: &str = "secrets-store.csi.x-k8s.io";
        const ESO: &str = "external-secrets.io";
        const VSO: &str = "secrets.hashicorp.com";
        let built_in = |group, plural| Endpoint { group, versions: &["v1"], plural, custom: false };
        let custom = |group, versions, plural| Endpoint { group, versions, plural, custom: true };
        match self {
            Kind::Secret => built_in("", "secrets"),
            Kind::ConfigMap => built_in("", "configmaps"),
            Kind::PersistentVolumeClaim => built_in("", "persistentvolumeclaims"),
            Kind::Pod | Kind::PodOwner => built_in("", "pods"),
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
            Kind::ExternalSecret => custom(ESO, &["v1", "v1beta1"], "externalsecrets"),
            Kind::SecretStore => custom(ESO, &["v1", "v1beta1"], "secretstores"),
            Kind::ClusterSecretStore => custom(ESO, &["v1", "v1beta1"], "clustersecretstores"),
            Kind::Certificate => custom("cert-manager.io", &["v1"], "certificates"),
            Kind::SealedSecret => custom("bitnami.com", &["v1alpha1"], "sealedsecrets"),
            Kind::VaultStaticSecret => custom(VSO, &["v1beta1"], "vaultstaticsecrets"),
            Kind::VaultDynamicSecret => custom(VSO, &["v1beta1"], "vaultdynamicsecrets"),
            Kind::VaultPKISecret => custom(VSO, &["v1beta1"], "vaultpkisecrets"),
            Kind::SecretProviderClass => custom(CSI, &["v1"], "secretproviderclasses"),
            Kind::SecretProviderClassPodStatus => custom(CSI, &["v1"], "secretproviderclasspodstatuses"),
            Kind::Rollout => custom("argoproj.io", &["v1alpha1"], "rollouts"),
            Kind::AppProject => custom("argoproj.io", &["v1alpha1"], "appprojects"),
            Kind::Application => custom("argoproj.io", &["v1alpha1"], "applications"),
        }
    }

    /// The watched kind with this group and name. The group matters, because other groups reuse names such as
    /// `Application`.
    pub fn find(group: &str, kind: &str) -> Option<Kind> {
        kind.parse::<Kind>().ok().filter(|kind| kind.endpoint().group == group && *kind != Kind::PodOwner)
    }

    pub fn from_api_version(api_version: &str, kind: &str) -> Option<Kind> {
        Kind::find(api_version.split_once('/').map_or("", |(group, _)| group), kind)
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_namespaced(self) -> bool {
        !matches!(self, Kind::Namespace | Kind::Node | Kind::ClusterSecretStore)
    }

    fn role(self) -> Role {
        match self {
            Kind::Secret | Kind::ConfigMap => Role::ConfigObject,
            Kind::AzureKeyVaultSecret
            | Kind::ExternalSecret
            | Kind::SecretProviderClass
            | Kind::Certificate
            | Kind::SealedSecret
            | Kind::VaultStaticSecret
            | Kind::VaultDynamicSecret
            | Kind::VaultPKISecret => Role::Provider,
            Kind::SecretStore | Kind::ClusterSecretStore => Role::Store,
            Kind::Deployment
            | Kind::StatefulSet
            | Kind::DaemonSet
            | Kind::Rollout
            | Kind::CronJob
            | Kind::Job
            | Kind::PodOwner => Role::Workload,
            Kind::Application | Kind::AppProject => Role::ArgoCd,
            Kind::PersistentVolumeClaim | Kind::Pod => Role::OtherSubject,
            Kind::SecretProviderClassPodStatus | Kind::ReplicaSet | Kind::Event | Kind::Namespace | Kind::Node => {
                Role::Evidence
            }
        }
    }

    pub fn is_workload(self) -> bool {
        self.role() == Role::Workload
    }

    pub fn is_batch(self) -> bool {
        matches!(self, Kind::Job | Kind::CronJob)
    }

    pub fn is_config_object(self) -> bool {
        self.role() == Role::ConfigObject
    }

    /// Whether objects of this kind configure a controller to copy values from a vault into the cluster.
    pub fn is_provider(self) -> bool {
        self.role() == Role::Provider
    }

    /// Whether objects of this kind say how secret providers connect to a vault.
    pub fn is_store(self) -> bool {
        self.role() == Role::Store
    }

    pub fn is_argocd(self) -> bool {
        self.role() == Role::ArgoCd
    }

    /// Whether objects of this kind can have a report.
    pub fn is_subject(self) -> bool {
        !matches!(self.role(), Role::Evidence | Role::Store)
    }
}

#[derive(PartialEq)]
enum Role {
    ConfigObject,
    Provider,
    /// Has no report. Its findings are in the reports of the providers that use it.
    Store,
    Workload,
    ArgoCd,
    OtherSubject,
    /// Read only to check other objects.
    Evidence,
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
