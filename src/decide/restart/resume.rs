//! Ends the pauses that Reloader began. Its timer lives in memory, and dies with it.

use jiff::Timestamp;

use crate::api::annotations::RESTART;
use crate::config::parse_duration;
use crate::decide::action::{Action, EventKind, EventSpec, Write};
use crate::decide::context::Context;
use crate::decide::decision::Decision;
use crate::model::{Kind, View, Workload};

/// When Reloader would have resumed it.
pub fn deadline(ctx: &Context, workload: View<Workload>) -> Option<Timestamp> {
    let (keys, annotations) = (&ctx.settings.selection.keys, &workload.meta.annotations);
    // Its note stays behind if someone resumes by hand, and says nothing about their next pause.
    let is_its_pause = workload.kind() == Kind::Deployment && workload.paused && !workload.paused_by_hand;
    let paused_at = annotations.get(&keys.paused_at).filter(|_| is_its_pause)?;
    let period = annotations.get(&keys.pause_period).and_then(|period| parse_duration(period).ok()).unwrap_or_default();
    // Reloader too resumes at once when it cannot read its own note.
    Some(paused_at.parse::<Timestamp>().ok().and_then(|at| at.checked_add(period).ok()).unwrap_or_default())
}

pub fn decide(ctx: &Context, workload: View<Workload>, decision: &mut Decision) {
    let acts = ctx.settings.restarts.webhook_url.is_none() && workload.meta.annotations.get(RESTART) != Some("false");
    if acts && decision.action.is_none() && deadline(ctx, workload).is_some_and(|at| decision.results.timers.is_due(at))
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
