//! Repairs that the flags allow.

mod app;

use jiff::SignedDuration;

use super::judge::Plan;
use super::{Action, News, Topic, Write};
use crate::api::{Memory, text};
use crate::inputs::Scene;
use crate::model::Object;
use crate::settings::Repair;

/// If something keeps applying an export, we do not race it.
const CLEANING_GAP: SignedDuration = SignedDuration::from_secs(10);

pub(super) fn plan<'a>(scene: &Scene<'a>, subject: &'a Object, plan: &mut Plan) {
    clean(scene, subject, plan);
    if let Some(app) = subject.view().filter(|_| plan.action.is_none() && !scene.settings.dry_run) {
        app::plan(scene, app, plan);
    }
}

fn clean(scene: &Scene, subject: &Object, plan: &mut Plan) {
    plan.memory.cleaned = plan.memory.cleaned.filter(|at| !plan.verdict.reached(*at + CLEANING_GAP));
    let Some(poison) = &subject.meta.poison else { return };
    if plan.action.is_none() && plan.memory.cleaned.is_none() && scene.settings.repairs.contains(&Repair::LastApplied) {
        let note = format!("Removed {} from the last-applied annotation.", text::list(&poison.fields));
        plan.action = Some(Action {
            target: (&subject.meta).into(),
            write: Write::CleanLastApplied,
            intent_first: false,
            then: Memory { cleaned: Some(scene.now), ..plan.memory.clone() },
            news: Some(News { topic: Topic::Repair(Repair::LastApplied.into()), note }),
        });
    }
}
