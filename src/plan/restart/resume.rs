//! Ends the pauses that Reloader began. Its timer lives in memory, and dies with it.

use jiff::Timestamp;

use crate::inputs::Scene;
use crate::model::{Kind, View, Workload};
use crate::plan::judge::Plan;
use crate::plan::{Action, News, Topic, Write};
use crate::settings::parse_duration;

/// When Reloader would have resumed it.
pub fn deadline(scene: &Scene, workload: View<Workload>) -> Option<Timestamp> {
    let (keys, annotations) = (&scene.settings.selection.keys, &workload.meta.annotations);
    // Its note stays behind if someone resumes by hand, and says nothing about their next pause.
    let is_its_pause = workload.kind() == Kind::Deployment && workload.paused && !workload.paused_by_hand;
    let paused_at = annotations.get(&keys.paused_at).filter(|_| is_its_pause)?;
    let period = annotations.get(&keys.pause_period).and_then(|period| parse_duration(period).ok()).unwrap_or_default();
    // Reloader too resumes at once when it cannot read its own note.
    Some(paused_at.parse::<Timestamp>().ok().and_then(|at| at.checked_add(period).ok()).unwrap_or_default())
}

/// Resuming starts a rollout, so what would stop a restart, `is_held`, stops this too.
pub fn plan(scene: &Scene, workload: View<Workload>, is_held: bool, plan: &mut Plan) {
    let acts = scene.settings.restarts.webhook_url.is_none()
        && !is_held
        && workload.meta.annotations.get(crate::api::annotations::RESTART) != Some("false");
    if acts && plan.action.is_none() && deadline(scene, workload).is_some_and(|at| plan.verdict.reached(at)) {
        plan.action = Some(Action {
            target: workload.meta.into(),
            write: Write::Resume(scene.settings.selection.keys.paused_at.clone()),
            intent_first: false,
            then: plan.memory.clone(),
            news: Some(News {
                topic: Topic::Resume,
                note: format!("Resumed {}, which Reloader had left paused.", workload.id()),
            }),
        });
    }
}
