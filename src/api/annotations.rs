//! The annotation keys of syncproof and Reflector, and the keys of Reloader that no flag can rename.

pub const PREFIX: &str = "syncproof.dev/";

pub const RESTART: &str = "syncproof.dev/restart";
pub const RESTART_STRATEGY: &str = "syncproof.dev/restart-strategy";
pub const RESTART_WINDOW: &str = "syncproof.dev/restart-window";
pub const QUIET_PERIOD: &str = "syncproof.dev/quiet-period";
pub const HOLDS: &str = "syncproof.dev/holds";
pub const PAUSE: &str = "syncproof.dev/pause";
pub const RELOADS_FILES: &str = "syncproof.dev/reloads-files";
pub const MUTE: &str = "syncproof.dev/mute";
pub const REPAIR: &str = "syncproof.dev/repair";
pub const RENDER_STABLE: &str = "syncproof.dev/render-stable";
pub const ALLOW_SYNC: &str = "syncproof.dev/allow-sync";
/// The restart marker in a pod template.
pub const INPUTS: &str = "syncproof.dev/inputs";
/// On a backup Job (a suspended copy that exists while a Job is re-created): the name of the original Job.
pub const BACKUP_OF: &str = "syncproof.dev/stands-in-for";
/// On a backup Job: the UID of the original Job.
pub const REPLACES_UID: &str = "syncproof.dev/replaces-uid";
/// On a backup Job: the metadata to restore on the re-created Job.
pub const ORIGINAL: &str = "syncproof.dev/original";

/// The annotations that users set.
pub const SETTINGS: [&str; 11] = [
    RESTART,
    RESTART_STRATEGY,
    RESTART_WINDOW,
    QUIET_PERIOD,
    HOLDS,
    PAUSE,
    RELOADS_FILES,
    MUTE,
    REPAIR,
    RENDER_STABLE,
    ALLOW_SYNC,
];

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub mod reloader {
    /// Every annotation key of Reloader contains this domain.
    pub const DOMAIN: &str = "reloader.stakater.com/";
    pub const CLASS_AUTO: &str = "secretproviderclass.reloader.stakater.com/auto";
    pub const CLASS_LIST: &str = "secretproviderclass.reloader.stakater.com/reload";
    pub const EXCLUDE_CONFIGMAPS: &str = "configmaps.exclude.reloader.stakater.com/reload";
    pub const EXCLUDE_SECRETS: &str = "secrets.exclude.reloader.stakater.com/reload";
    pub const EXCLUDE_CLASSES: &str = "secretproviderclasses.exclude.reloader.stakater.com/reload";
    pub const ROLLOUT_STRATEGY: &str = "reloader.stakater.com/rollout-strategy";
    pub const LAST_RELOADED_FROM: &str = "reloader.stakater.com/last-reloaded-from";
    pub const FIXED_KEYS: [&str; 6] =
        [CLASS_AUTO, CLASS_LIST, EXCLUDE_CONFIGMAPS, EXCLUDE_SECRETS, EXCLUDE_CLASSES, ROLLOUT_STRATEGY];
    pub const VARIABLE_PREFIX: &str = "STAKATER_";
}

pub mod reflector {
    pub const ALLOWED: &str = "reflector.v1.k8s.emberstack.com/reflection-allowed";
    pub const ALLOWED_NAMESPACES: &str = "reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces";
    pub const ALLOWED_SELECTOR: &str = "reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces-selector";
    pub const REFLECTS: &str = "reflector.v1.k8s.emberstack.com/reflects";
    pub const REFLECTED_VERSION: &str = "reflector.v1.k8s.emberstack.com/reflected-version";
}
