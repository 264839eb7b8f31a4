//! The second half of re-creating a Job.
//!
//! A Job must be deleted before it can be created again, and its report goes with it. So a suspended copy is made
//! first. That copy is a subject like any other, and whoever leads next finishes the work from it alone.

use jiff::SignedDuration;

use super::judge::Plan;
use super::{Action, Write};
use crate::api::annotations::REPLACES_UID;
use crate::inputs::Scene;
use crate::model::{Id, Kind, Lookup, View, Workload};

/// How long a stand-in is kept beside a Job that nobody means to delete any more.
const ABANDONED_AFTER: SignedDuration = SignedDuration::from_mins(10);

pub(super) fn plan(scene: &Scene, stand_in: View<Workload>, plan: &mut Plan) {
    let (Some(name), Some(uid)) = (&stand_in.stands_in_for, stand_in.meta.annotations.get(REPLACES_UID)) else {
        return;
    };
    let write = match scene.model.lookup::<Workload>(&Id::new(Kind::Job, stand_in.namespace(), name)) {
        _ if stand_in.meta.deleting => return,
        Lookup::Absent => Write::RestoreJob,
        Lookup::Found(job) if job.meta.uid != uid.into() => Write::DiscardStandIn,
        Lookup::Found(job) => {
            let intended = job.meta.deleting || scene.memory(job.meta).is_some_and(|memory| memory.rollout().is_some());
            if intended || !plan.verdict.reached(stand_in.meta.created + ABANDONED_AFTER) {
                return;
            }
            Write::DiscardStandIn
        }
        Lookup::Unknown => return,
    };
    plan.action = Some(Action {
        target: stand_in.meta.into(),
        write,
        intent_first: false,
        then: plan.memory.clone(),
        news: None,
    });
}
