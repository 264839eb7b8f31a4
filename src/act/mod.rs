//! Performs the writes: reports, Events, restarts, repairs and notifications.

pub mod app_request;
mod argocd;
pub mod events;
mod jobs;
pub mod key;
mod last_applied;
pub mod notify;
pub mod reports;
mod restart;
mod target;

use crate::client::error::ApiError;
use crate::client::writer::Writer;
use crate::decide::action::{Write, WriteTarget};

impl Writer {
    pub async fn perform(&self, target: &WriteTarget, write: &Write) -> Result<(), ApiError> {
        match write {
            Write::Mark { marker, place } => self.mark(target, marker, place).await,
            Write::RestartAt(at) => self.restart_at(target, *at).await,
            Write::Evict => self.evict(target).await,
            Write::Resume(annotation) => self.resume(target, annotation).await,
            Write::RunJob(name) => self.run_job(target, name).await,
            Write::BackUpAndDeleteJob(backup) => self.back_up_and_delete_job(target, backup).await,
            Write::RestoreJob => self.restore_job(target).await,
            Write::DeleteJobBackup => self.delete(&target.url(), &target.uid).await,
            Write::CleanLastApplied => self.clean_last_applied(&target.url()).await.map(drop),
            Write::CleanLastAppliedOf(object) => self.clean_last_applied_of(object).await.map(drop),
            Write::HardRefresh => self.hard_refresh(target).await,
            Write::Sync(request) => self.sync(target, request).await,
        }
    }
}
