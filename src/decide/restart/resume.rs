//! Resumes the Deployments that Reloader paused. Reloader keeps its resume timer in memory, so a Deployment stays
//! paused if Reloader is removed during the pause.

use jiff::Timestamp;

use crate::api::annotations::RESTART;
use crate::config::parse_duration;
use crate::decide::action::{Action, EventKind, EventSpec, Write};
use crate::decide::context::Context;
use crate::decide::decision::Decision;
use crate::model::{Kind, View, Workload};

/// When Reloader would have resumed the workload. `None` unless Reloader paused it.
pub fn deadline(ctx: &Context, workload: View<Workload>) -> Option<Timestamp> {
    let (keys, annotations) = (&ctx.settings.selection.keys, &workload.meta.annotations);
    // Reloader's paused-at annotation remains after a manual resume, so it does not prove that Reloader began this
    // pause.
    let may_be_reloaders_pause = workload.kind() == Kind::Deployment && workload.paused && !workload.paused_by_hand;
    if !may_be_reloaders_pause {
        return None;
    }
    let paused_at = annotations.get(&keys.paused_at)?;
    let period = annotations.get(&keys.pause_period).and_then(|period| parse_duration(period).ok()).unwrap_or_default();
    // If the annotation cannot be parsed, resume at once, as Reloader does.
    Some(paused_at.parse::<Timestamp>().ok().and_then(|at| at.checked_add(period).ok()).unwrap_or_default())
}

pub fn decide(ctx: &Context, workload: View<Workload>, decision: &mut Decision) {
    let may_resume =
        ctx.settings.restarts.webhook_url.is_none() && workload.meta.annotations.get(RESTART) != Some("false");
    if may_resume
        && decision.action.is_none()
        && deadline(ctx, workload).is_some_and(|at| decision.results.timers.is_due(at))
    {
        decision.action = Some(Action {
            target: workload.meta.into(),
            write: Write::Resume(ctx.settings.selection.keys.paused_at.clone()),
            persist_before_write: false,
            state_on_success: decision.state.clone(),
            event: Some(EventSpec {
                kind: EventKind::Resume,
                note: format!("Resumed {}, which Reloader had left paused.", workload.id()),
            }),
        });
    }
}
