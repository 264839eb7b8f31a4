//! The stored state of an opted-in workload.

use std::collections::BTreeMap;
use std::ops::Range;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::input::{Baseline, InputId};
use super::small_map::{SmallMap, is_default};
use crate::api::history::History;
use crate::model::{Digest, LocalId, Name, Reference, Uid};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RestartState {
    /// When the first baseline was taken.
    pub since: Timestamp,
    /// The sequence number of the last restart.
    #[serde(skip_serializing_if = "is_default")]
    pub sequence: u32,
    /// The fingerprints of the values that the pods have, or will have when the rollout ends.
    pub baseline: Baseline,
    /// When the last change that the baseline includes was made.
    #[serde(skip_serializing_if = "is_default")]
    pub rebased: Option<Timestamp>,
    /// A hash of Reloader's annotations that list Secrets and ConfigMaps by name or pattern. While the hash is
    /// unchanged, an object that starts to match was created, and not just added to a list.
    #[serde(skip_serializing_if = "is_default")]
    pub lists: Option<Name>,
    /// The CSI mounts, by the name of their SecretProviderClass.
    #[serde(skip_serializing_if = "is_default")]
    pub mounts: BTreeMap<Name, CsiMount>,
    /// For each multi-key AzureKeyVaultSecret, its hash when its output last matched that hash. If the output stops
    /// matching the same hash, someone has edited it.
    #[serde(skip_serializing_if = "is_default")]
    pub agreed_hashes: SmallMap<Name, Digest>,
    #[serde(skip_serializing_if = "is_default")]
    pub pending: Option<Box<PendingRestart>>,
    #[serde(skip_serializing_if = "is_default", rename = "rollout")]
    pub active: Option<Box<ActiveRestart>>,
    /// The times of the last three restarts, oldest first.
    #[serde(skip_serializing_if = "is_default")]
    pub restarts: Vec<Timestamp>,
    /// 0 means no backoff. From 1 on, each step doubles the delay.
    #[serde(skip_serializing_if = "is_default")]
    pub backoff_step: u32,
    /// The objects in the baseline whose changes restart nothing, as `Kind/name`.
    #[serde(skip_serializing_if = "is_default")]
    pub ignored: Box<[Name]>,
    /// The flag that keeps this operator from restarting anything.
    #[serde(skip_serializing_if = "is_default")]
    pub disabled_by: Name,
    /// It is stored as `status.history`.
    #[serde(skip)]
    pub history: History,
}

impl RestartState {
    /// Whether a change of `source` makes a restart pending.
    pub fn tracks(&self, source: &LocalId) -> bool {
        self.baseline.iter().any(|(input, _)| input.source() == Some(source))
            && !self.ignored.contains(&source.to_string().into())
    }

    /// The time after which no change is part of the baseline.
    pub fn baseline_taken(&self) -> Timestamp {
        self.rebased.or(self.restarts.last().copied()).unwrap_or(self.since)
    }

    pub fn is_restarting(&self) -> bool {
        self.pending.is_some() || self.active.is_some()
    }

    /// Makes `fingerprints` the baseline, because the pods have the pending change or are getting it. Returns that
    /// change.
    pub fn rebase(&mut self, fingerprints: &Baseline) -> Option<Box<PendingRestart>> {
        self.baseline = fingerprints.clone();
        let pending = self.pending.take()?;
        self.rebased = pending.change.written.max(Some(pending.change.seen));
        Some(pending)
    }
}

/// What the CSI driver has mounted for a workload.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CsiMount {
    /// A digest of the mounted object versions after the last rotation.
    pub versions: Digest,
    /// The mounted versions in a few pods, by a hash of the pod's UID. Only a change within one pod counts as a
    /// rotation.
    #[serde(rename = "witnesses")]
    pub sampled_pods: SmallMap<Name, Digest>,
}

/// Changes that have been detected and not yet delivered to the pods.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PendingRestart {
    pub first_seen: Timestamp,
    /// The inputs that have differed from the baseline since `first_seen`.
    pub inputs: Vec<InputId>,
    /// A digest of the latest values of the changed inputs. When it changes, the quiet period starts again.
    pub target: Digest,
    pub change: ChangeTimes,
    /// The latest pod or container start before the first change.
    #[serde(rename = "before")]
    pub pod_starts_before: PodStartWatermark,
    /// A pod may have a value that is neither the baseline nor the latest, so undoing the change does not cancel the
    /// restart.
    #[serde(skip_serializing_if = "is_default", rename = "tainted")]
    pub pods_may_differ: bool,
}

impl PendingRestart {
    /// Bounds the size of the report. Truncating `inputs` loses no restart, because changes are detected from the baseline.
    pub const MAX_INPUTS: usize = 64;

    pub fn may_include(&self, reference: &Reference) -> bool {
        self.pods_may_differ
            || self.inputs.len() >= Self::MAX_INPUTS
            || self.inputs.iter().any(|it| it.overlaps(reference))
    }
}

/// When the latest change happened, by each clock that can show whether a pod is older or newer than the change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ChangeTimes {
    /// When the operator saw the change, by its own clock.
    pub seen: Timestamp,
    /// The latest time at which the change can have been written, by the API server's clock. `None` if `managedFields`
    /// cannot date the change.
    #[serde(skip_serializing_if = "is_default")]
    pub written: Option<Timestamp>,
    /// The creation time of the newest pod when the change was seen.
    pub newest_pod: Timestamp,
    /// The latest container start when the change was seen.
    pub newest_start: Timestamp,
    /// Only environment variables changed. A container reads those again each time it starts.
    #[serde(skip_serializing_if = "is_default")]
    pub env_only: bool,
}

/// The time of the latest pod creation or container start, and how many of those happened in that second.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct PodStartWatermark {
    pub latest: Timestamp,
    pub count: u32,
}

/// A restart in progress.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ActiveRestart {
    pub method: RestartMethod,
    pub started: Timestamp,
    /// A digest of the input values that this restart delivers.
    pub token: Digest,
    /// The first few inputs that changed, for messages.
    pub inputs: Vec<InputId>,
    /// A digest of the content of each object whose change caused the restart.
    pub causes: SmallMap<InputId, Digest>,
    pub change: ChangeTimes,
    /// The creation time of the newest pod when the restart started.
    pub newest_pod: Timestamp,
    /// If `newest_pod` was in the future: the time around `started` in which no old pod was created.
    #[serde(skip_serializing_if = "is_default")]
    pub time_without_pods: Option<Range<Timestamp>>,
    /// The generation of the template's owner after the restart's write. `None` until that write has been sent.
    #[serde(with = "none_as_zero")]
    pub generation: Option<i64>,
    /// How many old pods were left when the restart last made progress. `advanced` is the time of that progress.
    pub remaining: u32,
    pub advanced: Timestamp,
    /// How often the marker was written again after someone removed it.
    #[serde(skip_serializing_if = "is_default")]
    pub retries: u32,
    /// The UID of the pod that was last evicted.
    #[serde(skip_serializing_if = "is_default")]
    pub evicted: Option<Uid>,
    /// For the pods of another operator, whose number is not known otherwise: how many there were before the last
    /// eviction. 0 once there are as many again.
    #[serde(skip_serializing_if = "is_default")]
    pub expected_pods: u32,
    /// The restart has stalled, and its change is the likely cause. This counts towards `--max-failed-rollouts`.
    #[serde(skip_serializing_if = "is_default")]
    pub failed: bool,
    /// The pod template had no ready pod before the restart, so a failure says nothing about the change.
    #[serde(skip_serializing_if = "is_default")]
    pub was_failing: bool,
    /// If this restart has superseded unfinished ones: when the first of those started.
    #[serde(skip_serializing_if = "is_default")]
    pub first_started: Option<Timestamp>,
    /// The restart does not count against `--max-concurrent-rollouts`, because the workload was down anyway, or
    /// because it only waits for a promoted Rollout to scale down.
    #[serde(skip_serializing_if = "is_default")]
    pub needs_no_slot: bool,
}

impl ActiveRestart {
    /// How many of `inputs` and of `causes` are stored.
    pub const MAX_INPUTS: usize = 8;

    /// Whether a pod that was created at `created` did not exist when the restart started.
    pub fn predates(&self, created: Timestamp) -> bool {
        created > self.newest_pod
            || self.time_without_pods.as_ref().is_some_and(|it| it.start < created && created < it.end)
    }

    /// When the restart's rollout slot expires. A further change does not extend that time.
    pub fn slot_expiry(&self, timeout: SignedDuration) -> Option<Timestamp> {
        (!self.needs_no_slot).then(|| self.first_started.unwrap_or(self.started) + timeout)
    }
}

/// How pods are replaced. Only `Template` leaves a marker, so every other method stores the restart in the report
/// before its first write.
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
