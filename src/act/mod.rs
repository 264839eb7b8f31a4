//! Every write: reports, Events, restarts, repairs and notifications.

mod argocd;
mod events;
mod jobs;
mod key;
mod last_applied;
mod notify;
mod reports;
mod restart;
mod writer;

pub use events::Event;
pub use key::{KeyError, load_or_create_key};
pub use notify::{Notice, Notifier, Reload};
pub use reports::Version;
pub use writer::{Fence, Writer};

use crate::observe::ApiError;
use crate::plan::{Target, Write};

impl Writer {
    pub async fn perform(&self, target: &Target, write: &Write) -> Result<(), ApiError> {
        match write {
            Write::Mark { marker, place } => self.mark(target, marker, place).await,
            Write::RestartAt(at) => self.restart_at(target, *at).await,
            Write::Evict => self.evict(target).await,
            Write::Resume(annotation) => self.resume(target, annotation).await,
            Write::RunJob(name) => self.run_job(target, name).await,
            Write::RetireJob(stand_in) => self.retire_job(target, stand_in).await,
            Write::RestoreJob => self.restore_job(target).await,
            Write::DiscardStandIn => self.delete(&writer::path(target), &target.uid).await,
            Write::CleanLastApplied => self.clean_last_applied(&writer::path(target)).await.map(drop),
            Write::CleanLastAppliedOf(object) => self.clean_last_applied_of(object).await.map(drop),
            Write::HardRefresh => self.hard_refresh(target).await,
            Write::Sync(request) => self.sync(target, request).await,
        }
    }
}
