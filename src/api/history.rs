//! A workload's latest restarts, as `status.history` shows them.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_ENTRIES: usize = 10;

/// Oldest first. The status and the restart's state share one copy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History(Arc<[PastRestart]>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PastRestart {
    /// When the restart started.
    #[schemars(with = "Time")]
    pub time: Timestamp,
    /// The Secrets, ConfigMaps and keys that changed.
    pub cause: Box<str>,
    /// Completed, or Superseded if a later restart began first. The latest can also be Rolling, Stuck or Reverted.
    #[schemars(with = "String")]
    pub outcome: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
pub enum Outcome {
    Rolling,
    Stuck,
    Reverted,
    Completed,
    Superseded,
}

impl History {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &PastRestart> {
        self.0.iter()
    }

    pub fn push(&mut self, restart: PastRestart) {
        let kept = &self.0[self.0.len().saturating_sub(MAX_ENTRIES - 1)..];
        self.0 = kept.iter().cloned().chain([restart]).collect();
    }

    /// Sets the outcome of the latest restart, unless that has ended.
    pub fn set_outcome(&mut self, outcome: Outcome) {
        let is_open = |last: &PastRestart| !matches!(last.outcome, Outcome::Completed | Outcome::Superseded);
        if self.0.last().is_some_and(|last| is_open(last) && last.outcome != outcome)
            && let Some(last) = Arc::make_mut(&mut self.0).last_mut()
        {
            last.outcome = outcome;
        }
    }
}

impl FromIterator<PastRestart> for History {
    fn from_iter<I: IntoIterator<Item = PastRestart>>(restarts: I) -> Self {
        let mut history = Self::default();
        restarts.into_iter().for_each(|restart| history.push(restart));
        history
    }
}
