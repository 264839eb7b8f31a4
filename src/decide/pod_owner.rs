//! Ends the life of a [`Kind::PodOwner`] that has no pod left. Its deletion is never seen, because it is not watched.

use jiff::SignedDuration;

use super::context::Context;
use super::timers::Timers;
use crate::api::Timer;
use crate::model::{Kind, Object};

/// How long it is kept beyond `--stuck-after`, so that an evicted pod that is never replaced gets reported.
const KEPT_FOR: SignedDuration = SignedDuration::from_mins(5);

pub fn has_ended(ctx: &Context, subject: &Object, timers: &mut Timers) -> bool {
    let owner = subject.view().filter(|_| subject.meta.id.kind == Kind::PodOwner);
    let is_empty = owner.is_some_and(|owner| ctx.store.pods(owner).is_empty());
    timers.stop_unless(Timer::NoPods, is_empty);
    is_empty && timers.has_run_for(Timer::NoPods, ctx.settings.checks.stuck_after + KEPT_FOR)
}
