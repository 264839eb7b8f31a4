//! How a sync that we requested has ended.

use crate::model::{Application, ManagedResource, Operation, ResourceResult, SyncPhase};

pub enum SyncResult<'a> {
    /// With what it waits for.
    Running(&'a str),
    Succeeded {
        hooks: Vec<&'a ManagedResource>,
    },
    Failed(&'a Operation),
    /// Another operation overwrote its state before it was seen to end.
    Replaced,
}

impl<'a> SyncResult<'a> {
    /// `marker` identifies the operation, and `before` is the Application as it was before the request.
    pub fn of(marker: &str, before: &Application, now: &'a Application) -> Self {
        match now.operation.as_ref().filter(|operation| operation.marker == marker) {
            Some(ours) if ours.running => Self::Running(&ours.message),
            Some(ours) if ours.phase == SyncPhase::Succeeded => {
                let has_run = |entry: &&ManagedResource| entry.hook && entry.outcome == Some(ResourceResult::Applied);
                Self::Succeeded { hooks: now.resources.iter().filter(has_run).collect() }
            }
            Some(ours) => Self::Failed(ours),
            None if now.operation.is_none() && now.operation_requested => {
                Self::Running("waiting for Argo CD to start it")
            }
            // A self-heal can overwrite the operation between two polls, but it adds no history entry.
            None if now.history.last() != before.history.last() => Self::Succeeded { hooks: Vec::new() },
            None => Self::Replaced,
        }
    }
}
