//! The top level of `status.internal`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::restart::{ActiveRestart, RestartState};
use super::secrets::SecretHistory;
use super::small_map::{SmallMap, is_default};
use super::timer::Timer;
use crate::model::Name;

pub const STATE_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct InternalState {
    pub version: u32,
    /// Digests are compared only under the key that made them.
    #[serde(skip_serializing_if = "is_default")]
    pub key_id: Name,
    #[serde(skip_serializing_if = "is_default")]
    pub workload: Option<Box<RestartState>>,
    /// An Application's Secrets, by `namespace/name`.
    #[serde(skip_serializing_if = "is_default")]
    pub secrets: BTreeMap<Name, SecretHistory>,
    /// Since when each state that has a grace period has lasted.
    #[serde(skip_serializing_if = "is_default")]
    pub timers: SmallMap<Timer, Timestamp>,
    #[serde(skip_serializing_if = "is_default", rename = "refusal")]
    pub write_failure: Option<Box<WriteFailure>>,
    /// When its last-applied annotation was last cleaned.
    #[serde(skip_serializing_if = "is_default")]
    pub cleaned: Option<Timestamp>,
    /// The latest repairs of an Application, oldest first.
    #[serde(skip_serializing_if = "is_default")]
    pub repairs: Vec<RepairAttempt>,
}

impl Default for InternalState {
    fn default() -> Self {
        Self {
            version: STATE_VERSION,
            key_id: Name::default(),
            workload: None,
            secrets: BTreeMap::new(),
            timers: SmallMap::default(),
            write_failure: None,
            cleaned: None,
            repairs: Vec::new(),
        }
    }
}

impl InternalState {
    pub fn is_empty(&self) -> bool {
        is_default(self)
    }

    pub fn active_restart(&self) -> Option<&ActiveRestart> {
        self.workload.as_ref()?.active.as_deref()
    }
}

/// A repair that is not to be made again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RepairAttempt {
    /// The repair's word, and a hash of the revision or the object.
    pub marker: Name,
    /// The Application's generation when it was decided on, until it is known to have been sent.
    #[serde(skip_serializing_if = "is_default")]
    pub unsent_at: Option<i64>,
}

/// The last write for this subject failed.
///
/// Once the failure is persistent, only a change of the error updates this. Later retries are counted in memory, so
/// that they do not rewrite the report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct WriteFailure {
    pub count: u32,
    /// The HTTP status, or 0 if there was no answer.
    pub code: u16,
    pub message: String,
    pub retry_at: Timestamp,
}

impl WriteFailure {
    /// Fewer failures in a row are most likely a race with another writer.
    pub const PERSISTENT_AFTER: u32 = 4;

    pub fn is_persistent(&self) -> bool {
        self.count >= Self::PERSISTENT_AFTER
    }
}
