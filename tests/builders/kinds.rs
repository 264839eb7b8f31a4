//! The kinds that the tests use.

/// Kind, API version, and whether it is namespaced.
const KINDS: &[(&str, &str, bool)] = &[
    ("AppProject", "argoproj.io/v1alpha1", true),
    ("Application", "argoproj.io/v1alpha1", true),
    ("AzureKeyVaultSecret", "spv.no/v2beta1", true),
    ("CSIDriver", "storage.k8s.io/v1", false),
    ("Certificate", "cert-manager.io/v1", true),
    ("ClusterRole", "rbac.authorization.k8s.io/v1", false),
    ("ClusterRoleBinding", "rbac.authorization.k8s.io/v1", false),
    ("ClusterSecretStore", "external-secrets.io/v1", false),
    ("ConfigMap", "v1", true),
    ("ControllerRevision", "apps/v1", true),
    ("CronJob", "batch/v1", true),
    ("CustomResourceDefinition", "apiextensions.k8s.io/v1", false),
    ("DaemonSet", "apps/v1", true),
    ("Deployment", "apps/v1", true),
    ("DriftReport", "syncproof.dev/v1alpha1", true),
    ("Event", "v1", true),
    ("ExternalSecret", "external-secrets.io/v1", true),
    ("HorizontalPodAutoscaler", "autoscaling/v2", true),
    ("Job", "batch/v1", true),
    ("Lease", "coordination.k8s.io/v1", true),
    ("Namespace", "v1", false),
    ("Node", "v1", false),
    ("PersistentVolume", "v1", false),
    ("PersistentVolumeClaim", "v1", true),
    ("Pod", "v1", true),
    ("PodDisruptionBudget", "policy/v1", true),
    ("ReplicaSet", "apps/v1", true),
    ("ResourceQuota", "v1", true),
    ("Role", "rbac.authorization.k8s.io/v1", true),
    ("RoleBinding", "rbac.authorization.k8s.io/v1", true),
    ("Rollout", "argoproj.io/v1alpha1", true),
    ("SealedSecret", "bitnami.com/v1alpha1", true),
    ("Secret", "v1", true),
    ("SecretProviderClass", "secrets-store.csi.x-k8s.io/v1", true),
    ("SecretProviderClassPodStatus", "secrets-store.csi.x-k8s.io/v1", true),
    ("SecretStore", "external-secrets.io/v1", true),
    ("Service", "v1", true),
    ("ServiceAccount", "v1", true),
    ("StatefulSet", "apps/v1", true),
    ("StorageClass", "storage.k8s.io/v1", false),
    ("StrimziPodSet", "core.strimzi.io/v1beta2", true),
    ("ValidatingWebhookConfiguration", "admissionregistration.k8s.io/v1", false),
    ("VaultDynamicSecret", "secrets.hashicorp.com/v1beta1", true),
    ("VaultPKISecret", "secrets.hashicorp.com/v1beta1", true),
    ("VaultStaticSecret", "secrets.hashicorp.com/v1beta1", true),
];

/// Returns a kind's row of `KINDS`. The name is matched case-insensitively.
pub fn lookup(kind: &str) -> (&'static str, &'static str, bool) {
    let found = KINDS.iter().find(|(known, ..)| known.eq_ignore_ascii_case(kind));
    *found.unwrap_or_else(|| panic!("add the kind {kind:?} to KINDS in {}", file!()))
}
