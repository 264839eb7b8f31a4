//! Finishes re-creating a Job: restores the Job from its backup Job, then deletes the backup.
//!
//! A Job must be deleted before it can be created again, and its report is deleted with it. So the restart first makes
//! a suspended copy, the backup Job. The backup is a subject of its own, so any later leader can finish the work from
//! the backup alone.

use jiff::SignedDuration;

use crate::api::annotations::REPLACES_UID;
use crate::decide::action::{Action, Write};
use crate::decide::context::Context;
use crate::decide::decision::Decision;
use crate::model::{Id, Kind, Lookup, View, Workload};

/// How long a backup Job is kept if the original Job still exists and no restart is about to delete it.
const ABANDONED_AFTER: SignedDuration = SignedDuration::from_mins(10);

pub fn decide(ctx: &Context, backup: View<Workload>, decision: &mut Decision) {
    let (Some(name), Some(uid)) = (&backup.backup_of, backup.meta.annotations.get(REPLACES_UID)) else {
        return;
    };
    let write = match ctx.store.lookup::<Workload>(&Id::new(Kind::Job, backup.namespace(), name)) {
        _ if backup.meta.deleting => return,
        Lookup::Absent => Write::RestoreJob,
        Lookup::Found(job) if job.meta.uid != uid.into() => Write::DeleteJobBackup,
        Lookup::Found(job) => {
            let will_be_deleted =
                job.meta.deleting || ctx.internal_state(job.meta).is_some_and(|state| state.active_restart().is_some());
            if will_be_deleted || !decision.results.timers.is_due(backup.meta.created + ABANDONED_AFTER) {
                return;
            }
            Write::DeleteJobBackup
        }
        Lookup::Unknown => return,
    };
    decision.action = Some(Action {
        target: backup.meta.into(),
        write,
        persist_before_write: false,
        state_on_success: decision.state.clone(),
        event: None,
    });
}
