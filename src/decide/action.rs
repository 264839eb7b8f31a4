//! A write that has been decided on.

use jiff::Timestamp;

use crate::api::InternalState;
use crate::client::error::ApiError;
use crate::model::{Id, LocalId, ManagedResource, Marker, Meta, Name, TemplateShape, Uid};

#[derive(Clone, Debug)]
pub struct Action {
    pub target: WriteTarget,
    pub write: Write,
    /// The write leaves no marker, so the report that holds the intent must be stored first.
    pub persist_before_write: bool,
    /// What to remember once the write has succeeded.
    pub state_on_success: InternalState,
    /// `None` for a step that is not worth an Event.
    pub event: Option<EventSpec>,
}

#[derive(Debug, thiserror::Error)]
pub enum ActionError {
    #[error("its report, which must hold the intent first, cannot be stored: {0}")]
    ReportNotStored(ApiError),
    #[error(transparent)]
    Write(ApiError),
}

/// The object to write to, as it was when judged.
#[derive(Clone, Debug, PartialEq)]
pub struct WriteTarget {
    pub id: Id,
    pub version: &'static str,
    pub uid: Uid,
    pub generation: i64,
}

impl From<&Meta> for WriteTarget {
    fn from(meta: &Meta) -> Self {
        Self { id: meta.id.clone(), version: meta.version(), uid: meta.uid.clone(), generation: meta.generation }
    }
}

impl WriteTarget {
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
    #[strum(serialize = "retire-job")]
    BackUpAndDeleteJob(Name),
    /// Creates the Job that a stand-in stands in for.
    RestoreJob,
    #[strum(serialize = "discard-stand-in")]
    DeleteJobBackup,
    /// Ends a pause that Reloader began, and removes this annotation.
    Resume(String),
    CleanLastApplied,
    /// The same for an object of the target, an Application, whose kind is not watched.
    CleanLastAppliedOf(Box<ManagedResource>),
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
        position: EnvPosition,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EnvPosition {
    /// The container has no `env` yet.
    First,
    Append,
    Replace(usize),
}

/// How an action is announced.
#[derive(Clone, Debug, PartialEq)]
pub struct EventSpec {
    pub kind: EventKind,
    pub note: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum EventKind {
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

impl EventKind {
    /// The Event reasons for success and for failure.
    pub fn reasons(&self) -> (&'static str, &'static str) {
        match self {
            EventKind::Restart { reloader: true, .. } => ("Reloaded", "ReloadFail"),
            EventKind::Restart { .. } => ("Restarted", "RestartFailed"),
            EventKind::Eviction => ("Evicted", "EvictionFailed"),
            EventKind::Resume => ("Resumed", "ResumeFailed"),
            EventKind::Repair(_) => ("Repaired", "RepairFailed"),
        }
    }
}
