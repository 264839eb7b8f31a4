//! Reads the result of a sync that syncproof requested from the Application's status.

use crate::model::{Application, ManagedResource, Operation, ResourceResult, SyncPhase};

pub enum SyncResult<'a> {
    /// The text says what the sync is waiting for.
    Running(&'a str),
    Succeeded {
        hooks: Vec<&'a ManagedResource>,
    },
    Failed(&'a Operation),
    /// Another operation overwrote the sync's state before its result could be read.
    Replaced,
}

impl<'a> SyncResult<'a> {
    /// `marker` identifies the operation, and `before` is the Application as it was before the request.
    pub fn of(marker: &str, before: &Application, current: &'a Application) -> Self {
        match current.operation.as_ref().filter(|operation| operation.marker == marker) {
            Some(ours) if ours.running => Self::Running(&ours.message),
            Some(ours) if ours.phase == SyncPhase::Succeeded => {
                let has_run = |entry: &&ManagedResource| entry.hook && entry.outcome == Some(ResourceResult::Applied);
                Self::Succeeded { hooks: current.resources.iter().filter(has_run).collect() }
            }
            Some(ours) => Self::Failed(ours),
            None if current.operation.is_none() && current.operation_requested => {
                Self::Running("waiting for Argo CD to start it")
            }
            // A new history entry means that the sync succeeded. A self-heal can overwrite the operation between two
            // polls, but adds no history entry.
            None if current.history.last() != before.history.last() => Self::Succeeded { hooks: Vec::new() },
            None => Self::Replaced,
        }
    }
}
