//! Describes the writes that an evaluation can ask for. The `act` module performs them.

use jiff::Timestamp;

use crate::api::InternalState;
use crate::client::error::ApiError;
use crate::model::{Id, LocalId, ManagedResource, Marker, Meta, Name, TemplateShape, Uid};

#[derive(Clone, Debug)]
pub struct Action {
    pub target: WriteTarget,
    pub write: Write,
    /// Save the report before making the write. This is set for a write that a new leader could otherwise repeat after
    /// a crash.
    pub persist_before_write: bool,
    /// The internal state to store once the write has succeeded.
    pub state_on_success: InternalState,
    /// `None` for a step that is not worth an Event.
    pub event: Option<EventSpec>,
}

#[derive(Debug, thiserror::Error)]
pub enum ActionError {
    #[error("its report must be saved before the write, and saving it failed: {0}")]
    ReportNotStored(ApiError),
    #[error(transparent)]
    Write(ApiError),
}

/// The object to write to, as it was when it was evaluated.
#[derive(Clone, Debug, PartialEq)]
pub struct WriteTarget {
    pub id: Id,
    pub version: &'static str,
    pub api_version: Name,
    pub uid: Uid,
    pub generation: i64,
}

impl WriteTarget {
    /// An object that is not in the store, as the subject of a report or an Event.
    pub fn unread(id: &Id, uid: &Uid) -> Self {
        let (endpoint, id, uid) = (id.kind.endpoint(), id.clone(), uid.clone());
        let version = endpoint.versions[0];
        Self { id, version, api_version: endpoint.api_version(version).into(), uid, generation: 0 }
    }
}

impl From<&Meta> for WriteTarget {
    fn from(meta: &Meta) -> Self {
        Self {
            id: meta.id.clone(),
            version: meta.version(),
            api_version: meta.api_version().into(),
            uid: meta.uid.clone(),
            generation: meta.generation,
        }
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
    /// Copies a Job to a suspended backup Job of this name, then deletes the original.
    #[strum(serialize = "retire-job")]
    BackUpAndDeleteJob(Name),
    /// Creates the original Job again from its backup Job.
    RestoreJob,
    #[strum(serialize = "discard-stand-in")]
    DeleteJobBackup,
    /// Resumes a Deployment that Reloader paused, and removes the annotation with this key.
    Resume(String),
    CleanLastApplied,
    /// Cleans the last-applied annotation of an object that is not watched. The target is the object's Application.
    CleanLastAppliedOf(Box<ManagedResource>),
    HardRefresh,
    Sync(SyncRequest),
}

/// A full sync, hooks included, to the revision that was last compared.
#[derive(Clone, Debug, PartialEq)]
pub struct SyncRequest {
    pub prune: bool,
    /// The operator asked for the sync, not a person, so a sync window's `manualSync` does not allow it.
    pub automated: bool,
    /// Identifies this operation in the Application's status.
    pub marker: Name,
    /// Also sets `syncproof.dev/allow-sync`, so that the guard lets this sync through.
    pub passes_guard: bool,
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

/// The Event to record for an action.
#[derive(Clone, Debug, PartialEq)]
pub struct EventSpec {
    pub kind: EventKind,
    pub note: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum EventKind {
    /// `reloader` is true if the workload opted in through Reloader's annotations or flags. The Event then has one of
    /// Reloader's reasons.
    Restart {
        reloader: bool,
        source: Option<LocalId>,
    },
    Eviction,
    Resume,
    /// Holds the repair's name, as `--repair` spells it.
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
