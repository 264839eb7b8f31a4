//! A write that has been decided on.

use jiff::Timestamp;

use crate::api::Memory;
use crate::model::{Id, LocalId, Managed, Marker, Meta, Name, TemplateShape, Uid};

#[derive(Clone, Debug)]
pub struct Action {
    pub target: Target,
    pub write: Write,
    /// The write leaves no marker, so the report that holds the intent must be stored first.
    pub intent_first: bool,
    /// What to remember once the write has succeeded.
    pub then: Memory,
    /// `None` for a step that is not worth an Event.
    pub news: Option<News>,
}

/// The object to write to, as it was when judged.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub id: Id,
    pub version: &'static str,
    pub uid: Uid,
    pub generation: i64,
}

impl From<&Meta> for Target {
    fn from(meta: &Meta) -> Self {
        Self { id: meta.id.clone(), version: meta.version(), uid: meta.uid.clone(), generation: meta.generation }
    }
}

impl Target {
    pub fn api_version(&self) -> String {
        self.id.kind.endpoint().api_version(self.version)
    }
}

#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Write {
    /// Puts a marker in the pod template.
    Mark {
        marker: Marker,
        place: MarkerPlace,
    },
    /// Sets `spec.restartAt` of an Argo Rollout.
    RestartAt(Timestamp),
    Evict,
    /// Creates a Job of this name from a CronJob.
    RunJob(Name),
    /// Copies a Job to a suspended stand-in of this name, then deletes it.
    RetireJob(Name),
    /// Creates the Job that a stand-in stands in for.
    RestoreJob,
    DiscardStandIn,
    /// Ends a pause that Reloader began, and removes this annotation.
    Resume(String),
    CleanLastApplied,
    /// The same for an object of the target, an Application, whose kind is not watched.
    CleanLastAppliedOf(Box<Managed>),
    HardRefresh,
    Sync(SyncRequest),
}

/// A full sync, hooks included, to the revision that was last compared.
#[derive(Clone, Debug, PartialEq)]
pub struct SyncRequest {
    pub prune: bool,
    /// No person asked for it, so a window's `manualSync` does not let it through.
    pub automated: bool,
    /// Tells this operation from all others.
    pub marker: Name,
}

#[derive(Clone, Debug, PartialEq)]
pub enum MarkerPlace {
    Annotation(TemplateShape),
    /// Reloader's `last-reloaded-from`.
    ReloadedFrom {
        shape: TemplateShape,
        source: LocalId,
        container: Name,
        at: Timestamp,
    },
    /// Reloader's `STAKATER_*` variable.
    Variable {
        container: usize,
        name: String,
        slot: VariableSlot,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum VariableSlot {
    /// The container has no `env` yet.
    First,
    Append,
    Replace(usize),
}

/// How an action is announced.
#[derive(Clone, Debug, PartialEq)]
pub struct News {
    pub topic: Topic,
    pub note: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Topic {
    /// `reloader` is set where Reloader's annotations asked for it, whose Event reasons then apply.
    Restart {
        reloader: bool,
        source: Option<LocalId>,
    },
    Eviction,
    Resume,
    /// With the word of `--repair`.
    Repair(&'static str),
}

impl Topic {
    /// The Event reasons for success and for failure.
    pub fn reasons(&self) -> (&'static str, &'static str) {
        match self {
            Topic::Restart { reloader: true, .. } => ("Reloaded", "ReloadFail"),
            Topic::Restart { .. } => ("Restarted", "RestartFailed"),
            Topic::Eviction => ("Evicted", "EvictionFailed"),
            Topic::Resume => ("Resumed", "ResumeFailed"),
            Topic::Repair(_) => ("Repaired", "RepairFailed"),
        }
    }
}
