//! Condition types, severities, and the condition reasons that are not finding codes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// The link of the chain that a finding is about. The variants are in chain order, so causes sort before effects.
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
    /// Every condition type except `Ready`.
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

/// The reason of a condition that has no warning or critical finding. Otherwise the reason is the finding's code.
#[derive(Clone, Copy, Debug, PartialEq, IntoStaticStr, VariantArray)]
pub enum Reason {
    /// `Ready` is true.
    NoDrift,
    /// A condition other than `Ready` is false.
    NoFindings,
    // The remaining reasons say why a condition is unknown.
    /// A restart is in progress, and nothing is wrong with it.
    Restarting,
    #[strum(serialize = "Filling")]
    CacheSyncing,
    Forbidden,
    NotWatched,
    Unavailable,
    Unreadable,
    #[strum(serialize = "NamespaceNotBelieved")]
    NamespaceNotTrusted,
    NotCompared,
    /// A fresh render of the app could not be had.
    NotRendered,
    RemoteCluster,
    /// The operator in a spoke cannot read the Applications on its hub.
    HubUnreachable,
    /// The operator in a spoke has stopped publishing the report.
    SpokeSilent,
    TemplateAbsent,
    TooManySecrets,
    WritersUnknown,
    /// A check panicked, which is a bug in syncproof.
    CheckFailed,
}

impl Reason {
    pub fn name(self) -> &'static str {
        self.into()
    }
}
