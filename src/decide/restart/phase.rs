//! Computes the phase of a workload's restart.

use super::context::RestartContext;
use super::current::CurrentInputs;
use super::hold::Hold;
use super::method::choose_method;
use super::pending::{self, SkipReason};
use super::progress::{RestartProgress, Step};
use super::{holds, transitions, waits};
use crate::api::{PendingRestart, RestartMethod, RestartState};
use crate::decide::timers::Timers;
use crate::model::Kind;

/// Each reconcile computes the phase from the stored state and the cluster. No decision reads the previous phase.
///
/// The variant names are published as `status.restart.phase`, so they must not change.
#[derive(strum::IntoStaticStr)]
pub enum Phase {
    /// No change is pending, and no restart is under way.
    InSync,
    /// A change is pending, and more changes may follow it.
    Debouncing,
    /// Another rollout or a scale-down may make the restart unnecessary, or the data that would show this is missing.
    WaitingForRollout,
    /// A restart is due, but is not made: the workload is report-only or cannot be restarted, or a flag disables
    /// restarts.
    Skipped(SkipReason),
    /// Restarting now would be unsafe or unwanted.
    Held(Hold),
    /// A restart is due, and waits for a slot of `--max-concurrent-rollouts`.
    Queued,
    /// Nothing blocks the restart, and it starts in this reconcile.
    #[strum(serialize = "Rolling")]
    Starting(RestartMethod),
    /// The pods are being replaced.
    Rolling(Step),
    /// The pods are being replaced, but there has been no progress for too long.
    Stuck(Step),
    /// Another writer keeps removing the restart marker, so the operator has stopped writing it.
    Reverted,
}

/// Computes the phase. A pending change takes precedence over an active restart, because the restart for that change
/// will replace all pods again.
pub fn compute(
    restart: &RestartContext,
    current: &CurrentInputs,
    state: &RestartState,
    progress: Option<RestartProgress>,
    slot_is_free: &dyn Fn() -> bool,
    timers: &mut Timers,
) -> Phase {
    match (state.pending.as_deref(), progress) {
        // A restart by `restartAt` or by a new Job is already stored as active, so its write is made even if a newer
        // change is pending.
        (_, Some(RestartProgress::Advancing(step) | RestartProgress::Stalled(step))) if step.is_first_write() => {
            Phase::Rolling(step)
        }
        (Some(pending), _) => of_pending_change(restart, current, state, pending, slot_is_free, timers),
        (None, Some(RestartProgress::Advancing(step))) => Phase::Rolling(step),
        (None, Some(RestartProgress::Stalled(step))) => Phase::Stuck(step),
        (None, Some(RestartProgress::Interrupted)) => {
            holds::interruption(restart).map_or(Phase::Skipped(SkipReason::ReportOnly), Phase::Held)
        }
        (None, Some(RestartProgress::Reverted)) => Phase::Reverted,
        (None, None) => Phase::InSync,
    }
}

/// The phase of a pending change. The first wait, obstacle or hold that applies decides it.
fn of_pending_change(
    restart: &RestartContext,
    current: &CurrentInputs,
    state: &RestartState,
    pending: &PendingRestart,
    slot_is_free: &dyn Fn() -> bool,
    timers: &mut Timers,
) -> Phase {
    let (workload, settings) = (restart.resolved.workload, restart.ctx.settings);
    // These two calls also stop the timers of waits that have ended, so they must run before any early return.
    let rollout_wait = waits::update_rollout_wait(restart, pending, state, timers);
    let holds = holds::update_holds(restart, current, pending, state, timers);

    if !waits::has_settled(restart, current, pending, timers) {
        return Phase::Debouncing;
    }
    // At zero replicas the remaining pods are about to go, unless the workload is scaled up again first.
    let is_scaling_to_zero = match workload.kind() {
        Kind::PodOwner => restart.resolved.live_pods().next().is_none(),
        kind => workload.replicas == 0 && !kind.is_batch(),
    };
    if is_scaling_to_zero
        || pending::only_awaits_scale_down(restart, pending)
        || rollout_wait.is_some_and(|limit| !limit.is_reached(timers))
    {
        return Phase::WaitingForRollout;
    }
    if restart.policy.report_only {
        return Phase::Skipped(SkipReason::ReportOnly);
    }
    let method = match choose_method(restart) {
        Ok(method) => method,
        Err(obstacle) => return Phase::Skipped(SkipReason::NotRestartable(obstacle)),
    };
    if let Some(hold) = holds.into_iter().find(|hold| hold.is_in_force(timers)) {
        Phase::Held(hold)
    } else if settings.dry_run {
        Phase::Skipped(SkipReason::DryRun)
    } else if settings.restarts.webhook_url.is_some() {
        Phase::Skipped(SkipReason::WebhookUrl)
    } else if needs_slot(restart, state) && !slot_is_free() {
        Phase::Queued
    } else {
        Phase::Starting(method)
    }
}

/// A workload that is down needs no slot: it has no capacity to lose, and would keep the slot from a workload that
/// works.
fn needs_slot(restart: &RestartContext, state: &RestartState) -> bool {
    let inherits_slot = state.active.as_ref().is_some_and(|active| transitions::passes_on_slot(restart, active));
    !restart.resolved.workload.kind().is_batch() && !inherits_slot && !restart.resolved.is_down()
}
