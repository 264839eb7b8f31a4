//! The top level of `status.internal`.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::render::RenderCheck;
use super::restart::{ActiveRestart, RestartState};
use super::secrets::SecretHistory;
use super::small_map::{SmallMap, is_default};
use super::timer::Timer;
use crate::model::{Name, ValueHistory};

pub const STATE_VERSION: u32 = 1;

/// A time that is further in the future than this came from a clock that was ahead.
pub const CLOCK_TOLERANCE: SignedDuration = SignedDuration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct InternalState {
    pub version: u32,
    /// Identifies the HMAC key of the stored digests. Digests made with different keys cannot be compared.
    #[serde(skip_serializing_if = "is_default")]
    pub key_id: Name,
    #[serde(skip_serializing_if = "is_default")]
    pub workload: Option<Box<RestartState>>,
    /// The history of each Secret of an Application, by `namespace/name`.
    #[serde(skip_serializing_if = "is_default")]
    pub secrets: BTreeMap<Name, SecretHistory>,
    /// When the keys of a Secret or ConfigMap changed.
    #[serde(skip_serializing_if = "is_default")]
    pub values: ValueHistory,
    /// The start time of each running timer.
    #[serde(skip_serializing_if = "is_default")]
    pub timers: SmallMap<Timer, Timestamp>,
    #[serde(skip_serializing_if = "is_default", rename = "refusal")]
    pub write_failure: Option<Box<WriteFailure>>,
    /// When the subject's last-applied annotation was last cleaned.
    #[serde(skip_serializing_if = "is_default")]
    pub cleaned: Option<Timestamp>,
    /// The latest repairs of an Application, oldest first.
    #[serde(skip_serializing_if = "is_default")]
    pub repairs: Vec<RepairAttempt>,
    #[serde(skip_serializing_if = "is_default")]
    pub render: Option<Box<RenderCheck>>,
}

impl Default for InternalState {
    fn default() -> Self {
        Self {
            version: STATE_VERSION,
            key_id: Name::default(),
            workload: None,
            secrets: BTreeMap::new(),
            values: ValueHistory::default(),
            timers: SmallMap::default(),
            write_failure: None,
            cleaned: None,
            repairs: Vec::new(),
            render: None,
        }
    }
}

impl InternalState {
    pub fn is_empty(&self) -> bool {
        is_default(self)
    }

    /// Whether the state says which values pods have, which a command trusts only while an operator keeps it current.
    pub fn follows_values(&self) -> bool {
        self.workload.is_some() || !self.values.is_empty()
    }

    pub fn active_restart(&self) -> Option<&ActiveRestart> {
        self.workload.as_ref()?.active.as_deref()
    }
}

/// A repair that has been attempted, and must not be repeated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RepairAttempt {
    /// The repair's name, and a hash of the revision or of the object.
    pub marker: Name,
    /// The Application's generation when the repair was planned. `None` once the request is known to have been sent.
    #[serde(skip_serializing_if = "is_default")]
    pub unsent_at: Option<i64>,
}

/// The last write for this subject failed.
///
/// Once the failure is persistent, this record is updated only when the error changes. Later retries are counted in the
/// process only, so that they do not rewrite the report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct WriteFailure {
    pub count: u32,
    /// The HTTP status, or 0 if there was no response.
    pub code: u16,
    pub message: String,
    pub retry_at: Timestamp,
}

impl WriteFailure {
    /// The number of consecutive failures that counts as persistent. Fewer are most likely a race with another writer.
    pub const PERSISTENT_AFTER: u32 = 4;

    pub fn is_persistent(&self) -> bool {
        self.count >= Self::PERSISTENT_AFTER
    }
}
