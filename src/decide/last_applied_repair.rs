//! The `last-applied` repair, for an object of a watched kind.

use jiff::SignedDuration;

use super::action::{Action, EventKind, EventSpec, Write};
use super::context::Context;
use super::decision::Decision;
use crate::api::{InternalState, text};
use crate::config::Repair;
use crate::model::Object;

/// If something keeps applying an export, we do not race it.
const CLEANING_GAP: SignedDuration = SignedDuration::from_secs(10);

pub fn decide(ctx: &Context, subject: &Object, decision: &mut Decision) {
    decision.state.cleaned.take_if(|at| decision.results.timers.is_due(*at + CLEANING_GAP));
    let Some(poison) = &subject.meta.poison else { return };
    if decision.action.is_none()
        && decision.state.cleaned.is_none()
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
