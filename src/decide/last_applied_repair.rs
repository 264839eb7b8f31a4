//! Decides the `last-applied` repair for an object of a watched kind.

use jiff::SignedDuration;

use super::action::{Action, EventKind, EventSpec, Write};
use super::context::Context;
use super::decision::Decision;
use crate::api::{InternalState, text};
use crate::config::Repair;
use crate::model::Object;

/// The shortest time between two repairs of one object. It avoids a write loop with a client that keeps applying an
/// exported manifest.
const CLEANING_GAP: SignedDuration = SignedDuration::from_secs(10);

pub fn decide(ctx: &Context, subject: &Object, decision: &mut Decision) {
    if let Some(cleaned) = decision.state.cleaned
        && decision.results.timers.is_due(cleaned + CLEANING_GAP)
    {
        decision.state.cleaned = None;
    }
    let Some(poison) = &subject.meta.poison else { return };
    if decision.action.is_none()
        && decision.state.cleaned.is_none()
        && !(ctx.settings.has_hub() && subject.meta.id.kind.is_argocd())
        && ctx.settings.repairs.contains(&Repair::LastApplied)
    {
        let note = format!("Removed {} from the last-applied annotation.", text::list(&poison.fields));
        decision.action = Some(Action {
            target: (&subject.meta).into(),
            write: Write::CleanLastApplied,
            persist_before_write: false,
            state_on_success: InternalState { cleaned: Some(ctx.now), ..decision.state.clone() },
            event: Some(EventSpec { kind: EventKind::Repair(Repair::LastApplied.into()), note }),
        });
    }
}
