//! Finding codes, their conditions and severities, and the other reasons that a condition can give.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// The link of the chain that a finding is about. The order is the chain's, so that causes sort before effects.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
    VariantArray,
)]
pub enum ConditionType {
    Ready,
    SyncBlocked,
    SyncUnsafe,
    SecretDrifted,
    PodsStale,
    RolloutUnproven,
}

impl ConditionType {
    /// All but `Ready`.
    pub const DRIFT: &[ConditionType] = Self::VARIANTS.split_at(1).1;
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Critical,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
pub enum Code {
    LastAppliedPoisoned,
    SyncNotRetried,
    SyncStuck,
    HookSecretRecreated,
    HookVolumeRecreated,
    SecretRegenerated,
    SelfHealRotatesSecrets,
    IgnoreRuleIneffective,
    VaultSyncStale,
    VaultSecretMismatch,
    SourceMissing,
    SecretContested,
    SecretFlapping,
    CredentialNewerThanVolume,
    CertificateAuthorityReplaced,
    RotationUnobservable,
    RestartStuck,
    RestartReverted,
    RestartHeld,
    NotRestartable,
    PodsRunOldConfig,
    AnnotationInvalid,
    SurgeUnschedulable,
    RolloutIncomplete,
    ReplicaDigestsDiverge,
    ImageSkew,
    RefreshOverdue,
    MutableImageTag,
    RevisionUnconfirmed,
}

/// The reason of a condition that no finding explains.
#[derive(Clone, Copy, Debug, PartialEq, IntoStaticStr, VariantArray)]
pub enum Reason {
    /// `Ready` is true.
    NoDrift,
    /// Another condition is false.
    NoFindings,
    // The rest say why a condition is unknown.
    /// A restart takes its normal course.
    Restarting,
    Filling,
    Forbidden,
    NotWatched,
    Unavailable,
    Unreadable,
    NamespaceNotBelieved,
    NotCompared,
    RemoteCluster,
    TemplateAbsent,
    TooManySecrets,
    WritersUnknown,
}

impl Reason {
    pub fn name(self) -> &'static str {
        self.into()
    }
}
