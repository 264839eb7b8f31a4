//! The timers that a report stores. A timer records when a state began, if no object in the cluster has that time.

use std::str::FromStr;

use crate::model::{LocalId, Name};

/// The `Display` form is the stored key, so it must not change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Timer {
    // Grace periods before a finding.
    #[strum(to_string = "missing {0}")]
    SourceMissing(LocalId),
    #[strum(to_string = "mismatch {0}")]
    VaultMismatch(LocalId),
    #[strum(to_string = "disowned {0}")]
    OwnerReferenceMissing(LocalId),
    #[strum(to_string = "failing")]
    ProviderFailing,
    #[strum(to_string = "behind")]
    CopyBehind,
    #[strum(to_string = "not compared")]
    ComparisonFailing,
    #[strum(to_string = "not hydrated")]
    HydrationFailing,
    #[strum(to_string = "refresh")]
    RefreshRequested,
    /// `SyncAwaitsWindow` and `SyncResumed` identify the sync by its start, in Unix time.
    #[strum(to_string = "sync {0} waiting")]
    SyncAwaitsWindow(i64),
    #[strum(to_string = "sync {0} resumed")]
    SyncResumed(i64),

    // These timers wait for the watches of a Secret and of its Application to agree. Each holds the Secret's
    // `namespace/name`.
    #[strum(to_string = "{0} changed")]
    SecretChanged(Name),
    #[strum(to_string = "{0} differs")]
    SecretOutOfSync(Name),
    #[strum(to_string = "{0} stable")]
    SecretStable(Name),
    #[strum(to_string = "{0} left")]
    SecretNotRendered(Name),

    /// The delay before the repair with this marker.
    #[strum(to_string = "{0}")]
    RepairDue(Name),

    /// Limits how long a pending restart waits for one thing.
    #[strum(to_string = "{0}")]
    Wait(Wait),
    /// The restart marker with this sequence number was written, but the watch has not delivered it yet.
    #[strum(to_string = "echo {0}")]
    MarkerUnseen(u32),
    #[strum(to_string = "reverted")]
    MarkerRemoved,
    /// Limits how long the owner of some pods is remembered after its last pod.
    #[strum(to_string = "no pods")]
    NoPods,
}

/// What a pending restart waits for, up to a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
pub enum Wait {
    #[strum(serialize = "secret sync")]
    CsiSecret,
    #[strum(serialize = "caches")]
    Caches,
    #[strum(serialize = "unobserved")]
    ObservedGeneration,
    #[strum(serialize = "rollout")]
    Rollout,
    #[strum(serialize = "provider restart")]
    ProviderRestart,
    #[strum(serialize = "vault disagrees")]
    VaultAgreement,
    #[strum(serialize = "sync")]
    AppSync,
    #[strum(serialize = "sync unknown")]
    AppStatus,
    #[strum(serialize = "slot")]
    Slot,
}

impl FromStr for Timer {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        if let Ok(wait) = text.parse() {
            return Ok(Self::Wait(wait));
        }
        Ok(match text.split(' ').collect::<Vec<_>>()[..] {
            ["missing", source] => Self::SourceMissing(source.parse()?),
            ["mismatch", output] => Self::VaultMismatch(output.parse()?),
            ["disowned", output] => Self::OwnerReferenceMissing(output.parse()?),
            ["failing"] => Self::ProviderFailing,
            ["behind"] => Self::CopyBehind,
            ["not", "compared"] => Self::ComparisonFailing,
            ["not", "hydrated"] => Self::HydrationFailing,
            ["refresh"] => Self::RefreshRequested,
            ["sync", started, "waiting"] => Self::SyncAwaitsWindow(started.parse().map_err(drop)?),
            ["sync", started, "resumed"] => Self::SyncResumed(started.parse().map_err(drop)?),
            [secret, "changed"] => Self::SecretChanged(secret.into()),
            [secret, "differs"] => Self::SecretOutOfSync(secret.into()),
            [secret, "stable"] => Self::SecretStable(secret.into()),
            [secret, "left"] => Self::SecretNotRendered(secret.into()),
            ["echo", sequence] => Self::MarkerUnseen(sequence.parse().map_err(drop)?),
            ["reverted"] => Self::MarkerRemoved,
            ["no", "pods"] => Self::NoPods,
            [marker] if marker.contains('-') => Self::RepairDue(marker.into()),
            _ => return Err(()),
        })
    }
}
