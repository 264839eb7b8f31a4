//! The stored state of an opted-in workload.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::input::{Baseline, InputId};
use super::small_map::{SmallMap, is_default};
use crate::model::{Digest, Name, Uid};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RestartState {
    /// When the first baseline was taken.
    pub since: Timestamp,
    /// The sequence number of the last restart.
    #[serde(skip_serializing_if = "is_default")]
    pub sequence: u32,
    /// What the pods run with, or will once the rollout ends.
    pub baseline: Baseline,
    /// A hash of the named lists, which tells a new source from a newly listed one.
    #[serde(skip_serializing_if = "is_default")]
    pub lists: Option<Name>,
    /// By SecretProviderClass.
    #[serde(skip_serializing_if = "is_default")]
    pub mounts: BTreeMap<Name, CsiMount>,
    #[serde(skip_serializing_if = "is_default")]
    pub pending: Option<Box<PendingRestart>>,
    #[serde(skip_serializing_if = "is_default", rename = "rollout")]
    pub active: Option<Box<ActiveRestart>>,
    /// The last three restarts, oldest first.
    #[serde(skip_serializing_if = "is_default")]
    pub restarts: Vec<Timestamp>,
    /// 0 while not backing off; then the delay doubles with each step.
    #[serde(skip_serializing_if = "is_default")]
    pub backoff_step: u32,
}

impl RestartState {
    pub fn is_restarting(&self) -> bool {
        self.pending.is_some() || self.active.is_some()
    }
}

/// What the CSI driver has mounted for a workload.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CsiMount {
    /// The versions that the last rotation brought.
    pub versions: Digest,
    /// The versions of a few pods, by a hash of their UID. Only a change within one pod is a rotation.
    #[serde(rename = "witnesses")]
    pub sampled_pods: SmallMap<Name, Digest>,
}

/// Changes that the pods have not been given yet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PendingRestart {
    pub first_seen: Timestamp,
    /// Every input that has differed from the baseline since then.
    pub inputs: Vec<InputId>,
    /// Stands for the latest values of all inputs.
    pub target: Digest,
    pub change: ChangeTimes,
    /// The pods as they were before the first change.
    #[serde(rename = "before")]
    pub pod_starts_before: PodStartWatermark,
    /// Some pod may hold a value that is neither the baseline nor the latest, so undoing the change is not enough.
    #[serde(skip_serializing_if = "is_default", rename = "tainted")]
    pub pods_may_differ: bool,
}

/// When the latest change happened, by each clock that can tell older pods from newer ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ChangeTimes {
    /// By the operator's clock.
    pub seen: Timestamp,
    /// By the API server's clock, if `managedFields` proves that it was no later.
    #[serde(skip_serializing_if = "is_default")]
    pub written: Option<Timestamp>,
    /// The creation of the newest pod at that moment.
    pub newest_pod: Timestamp,
    /// The latest container start at that moment.
    pub newest_start: Timestamp,
    /// Only environment variables changed, which a container reads anew at each start.
    #[serde(skip_serializing_if = "is_default")]
    pub env_only: bool,
}

/// The latest pod creation or container start, and how many there were in that second.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct PodStartWatermark {
    pub latest: Timestamp,
    pub count: u32,
}

/// A restart under way.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ActiveRestart {
    pub method: RestartMethod,
    pub started: Timestamp,
    /// Stands for the inputs that it delivers.
    pub token: Digest,
    /// The first few inputs that changed, for messages.
    pub inputs: Vec<InputId>,
    /// The content of each source that caused it.
    pub causes: SmallMap<InputId, Digest>,
    pub change: ChangeTimes,
    /// The creation of the newest pod when it started.
    pub newest_pod: Timestamp,
    /// The generation that the restart's write gave the template's owner. `None` until that write has been sent.
    #[serde(with = "none_as_zero")]
    pub generation: Option<i64>,
    /// How many old pods were left when it last advanced, and when that was.
    pub remaining: u32,
    pub advanced: Timestamp,
    /// How often the marker was written again after someone removed it.
    #[serde(skip_serializing_if = "is_default")]
    pub retries: u32,
    /// The UID of the pod that was last evicted.
    #[serde(skip_serializing_if = "is_default")]
    pub evicted: Option<Uid>,
    #[serde(skip_serializing_if = "is_default")]
    pub failed: bool,
}

/// How pods are replaced. All but `Template` leave no marker, so the intent is stored before the first write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "camelCase")]
pub enum RestartMethod {
    #[default]
    Template,
    Evict,
    /// `spec.restartAt` of an Argo Rollout.
    RestartAt,
    /// A new Job from a CronJob.
    RunJob,
    RecreateJob,
}

/// Format version 1 stores "no generation" as 0.
mod none_as_zero {
    pub fn serialize<S: serde::Serializer>(generation: &Option<i64>, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_i64(generation.unwrap_or(0))
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<i64>, D::Error> {
        serde::Deserialize::deserialize(deserializer).map(|generation: i64| (generation != 0).then_some(generation))
    }
}
