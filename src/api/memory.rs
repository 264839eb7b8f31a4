//! `status.internal`: all that the operator remembers.
//!
//! Every later release must be able to read this. New fields need a default; anything else needs a new version
//! and a migration.

mod secrets;

use std::collections::BTreeMap;

use compact_str::CompactString;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use secrets::*;

pub const MEMORY_VERSION: u32 = 1;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Memory {
    pub version: u32,
    /// Digests are compared only under the key that made them.
    #[serde(skip_serializing_if = "is_default")]
    pub key_id: CompactString,
    #[serde(skip_serializing_if = "is_default")]
    pub workload: Option<Box<WorkloadMemory>>,
    /// An Application's Secrets, by `namespace/name`.
    #[serde(skip_serializing_if = "is_default")]
    pub secrets: BTreeMap<CompactString, SecretMemory>,
    /// Since when each state that has a grace period has lasted.
    #[serde(skip_serializing_if = "is_default")]
    pub timers: BTreeMap<CompactString, Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub refusal: Option<Box<Refusal>>,
    /// When its last-applied annotation was last cleaned.
    #[serde(skip_serializing_if = "is_default")]
    pub cleaned: Option<Timestamp>,
    /// The latest repairs of an Application, oldest first.
    #[serde(skip_serializing_if = "is_default")]
    pub repairs: Vec<Attempt>,
}

impl Default for Memory {
    fn default() -> Self {
        Self {
            version: MEMORY_VERSION,
            key_id: CompactString::default(),
            workload: None,
            secrets: BTreeMap::new(),
            timers: BTreeMap::new(),
            refusal: None,
            cleaned: None,
            repairs: Vec::new(),
        }
    }
}

impl Memory {
    pub fn is_empty(&self) -> bool {
        is_default(self)
    }

    pub fn rollout(&self) -> Option<&Rollout> {
        self.workload.as_ref()?.rollout.as_deref()
    }
}

/// A repair that is not to be made again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Attempt {
    /// The repair's word, and a hash of the revision or the object.
    pub marker: CompactString,
    /// The Application's generation when it was decided on, until it is known to have been sent.
    #[serde(skip_serializing_if = "is_default")]
    pub unsent_at: Option<i64>,
}

/// The API server refused the last action.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Refusal {
    pub count: u32,
    /// The HTTP status, or 0 if there was no answer.
    pub code: u16,
    pub message: String,
    pub retry_at: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct WorkloadMemory {
    /// When the first baseline was taken.
    pub since: Timestamp,
    /// The sequence number of the last restart.
    #[serde(skip_serializing_if = "is_default")]
    pub sequence: u32,
    /// What the pods run with, or will once the rollout ends.
    pub baseline: Fingerprints,
    /// A hash of the named lists, which tells a new source from a newly listed one.
    #[serde(skip_serializing_if = "is_default")]
    pub lists: CompactString,
    /// By SecretProviderClass.
    #[serde(skip_serializing_if = "is_default")]
    pub mounts: BTreeMap<CompactString, Mount>,
    #[serde(skip_serializing_if = "is_default")]
    pub pending: Option<Box<Pending>>,
    #[serde(skip_serializing_if = "is_default")]
    pub rollout: Option<Box<Rollout>>,
    /// The last three restarts, oldest first.
    #[serde(skip_serializing_if = "is_default")]
    pub restarts: Vec<Timestamp>,
    /// 0 while not backing off; then the delay doubles with each step.
    #[serde(skip_serializing_if = "is_default")]
    pub backoff_step: u32,
}

/// Fingerprints by input, such as `Secret/db/password`. Written as a map, and held as a sorted list because a
/// tree node per workload would outweigh its few entries.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fingerprints(Box<[(CompactString, CompactString)]>);

impl Fingerprints {
    pub fn get(&self, input: &str) -> Option<&CompactString> {
        self.0.binary_search_by(|(name, _)| name.as_str().cmp(input)).ok().map(|index| &self.0[index].1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&CompactString, &CompactString)> {
        self.0.iter().map(|(input, fingerprint)| (input, fingerprint))
    }
}

impl FromIterator<(CompactString, CompactString)> for Fingerprints {
    fn from_iter<I: IntoIterator<Item = (CompactString, CompactString)>>(entries: I) -> Self {
        Self(entries.into_iter().collect::<BTreeMap<_, _>>().into_iter().collect())
    }
}

impl Serialize for Fingerprints {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Fingerprints {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BTreeMap::deserialize(deserializer).map(|entries| entries.into_iter().collect())
    }
}

/// What the CSI driver has mounted for a workload.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mount {
    /// The versions that the last rotation brought.
    pub versions: CompactString,
    /// The versions of a few pods, by a hash of their UID. Only a change within one pod is a rotation.
    pub witnesses: Fingerprints,
}

/// Changes that the pods have not been given yet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Pending {
    pub first_seen: Timestamp,
    /// Every input that has differed from the baseline since then.
    pub inputs: Vec<CompactString>,
    /// Stands for the latest values of all inputs.
    pub target: CompactString,
    pub change: Change,
    /// The pods as they were before the first change.
    pub before: Census,
    /// Some pod may hold a value that is neither the baseline nor the latest, so undoing the change is not enough.
    #[serde(skip_serializing_if = "is_default")]
    pub tainted: bool,
}

/// When the latest change happened, by each clock that can tell older pods from newer ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Change {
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
pub struct Census {
    pub latest: Timestamp,
    pub count: u32,
}

/// A restart under way.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Rollout {
    pub method: Method,
    pub started: Timestamp,
    /// Stands for the inputs that it delivers.
    pub token: CompactString,
    /// The first few inputs that changed, for messages.
    pub inputs: Vec<CompactString>,
    /// The content of each source that caused it.
    pub causes: Fingerprints,
    pub change: Change,
    /// The creation of the newest pod when it started.
    pub newest_pod: Timestamp,
    /// The generation that the restart gave the template's holder.
    pub generation: i64,
    /// How many old pods were left when it last advanced, and when that was.
    pub remaining: u32,
    pub advanced: Timestamp,
    /// How often the marker was written again after someone removed it.
    #[serde(skip_serializing_if = "is_default")]
    pub retries: u32,
    /// The UID of the pod that was last evicted.
    #[serde(skip_serializing_if = "is_default")]
    pub evicted: CompactString,
    #[serde(skip_serializing_if = "is_default")]
    pub failed: bool,
}

/// How pods are replaced. All but `Template` leave no marker, so the intent is stored before the first write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Method {
    #[default]
    Template,
    Evict,
    /// `spec.restartAt` of an Argo Rollout.
    RestartAt,
    /// A new Job from a CronJob.
    RunJob,
    RecreateJob,
}
