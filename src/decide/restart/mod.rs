//! The restart state machine. `docs/architecture.md` has its diagram.
//!
//! The *baseline* holds a fingerprint of each input that the pods run with. An input that differs from the baseline is
//! a *pending* change. Starting a restart updates the baseline, and the restart is *active* until the pods are
//! replaced.
//!
//! Each reconcile of an opted-in workload takes three steps:
//!
//! 1. Update the stored [`RestartState`] from the cluster: a change becomes pending (`detect`), a pending change that
//!    needs no restart is dropped (`pending`), and a finished restart is cleared (`progress`).
//! 2. Compute the [`Phase`] from that state (`phase`).
//! 3. Act on the phase (`plan`, below).

mod backoff;
mod context;
mod current;
mod detect;
mod eviction;
mod generated_holds;
mod history;
mod hold;
mod holds;
pub mod job_backup;
pub mod limiter;
mod marker;
mod method;
mod pending;
mod phase;
mod progress;
mod provider_polls;
mod resume;
mod stall;
mod transitions;
mod waits;
mod writes;

use self::context::{RestartContext, describe_change};
use self::current::CurrentInputs;
use self::hold::HoldReason;
use self::phase::Phase;
use self::progress::RestartProgress;
use super::context::Context;
use super::decision::Decision;
use super::timers::Timers;
use super::workload::resolve::ResolvedWorkload;
use crate::api::{Outcome, RestartMethod, RestartState, RestartStatus, Severity, Timer, Wait};

pub fn decide<'a>(
    ctx: &'a Context<'a>,
    resolved: &'a ResolvedWorkload<'a>,
    slot_is_free: &dyn Fn() -> bool,
    decision: &mut Decision,
) {
    let stored = decision.state.workload.take();
    let Some(policy) = &resolved.policy else {
        decision.state.key_id.clear();
        decision
            .results
            .timers
            .stop_if(|timer| matches!(timer, Timer::Wait(_) | Timer::MarkerUnseen(_) | Timer::MarkerRemoved));
        return resume::decide(ctx, resolved.workload, decision);
    };
    let restart = RestartContext { ctx, resolved, policy };
    let mut state = stored.map_or_else(|| detect::first_state(&restart), |state| *state);
    decision.state.key_id = ctx.store.key_id.clone();

    stop_waits_unless_pending(&state, &mut decision.results.timers);
    let current = detect::detect_changes(&restart, &mut state);
    pending::drop_if_needless(&restart, &current, &mut state, &mut decision.results.timers);
    let phase = loop {
        stop_waits_unless_pending(&state, &mut decision.results.timers);
        let progress = progress::update(&restart, &mut state, &mut decision.results);
        state.history.set_outcome(progress.as_ref().map_or(Outcome::Completed, RestartProgress::outcome));
        match phase::compute(&restart, &current, &state, progress, slot_is_free, &mut decision.results.timers) {
            // A restart that leaves no marker is stored as active before its first write, so that a crash cannot repeat
            // it. The loop's second pass then returns that write as a `Step`.
            Phase::Starting(method) if method != RestartMethod::Template => {
                state = transitions::started(&restart, &current, &state, method)
            }
            phase => break phase,
        }
    };
    plan(&restart, &phase, &current, &state, decision);

    decision.state.workload = Some(state.into());
    decision.restart = published_status(&restart, &phase, decision);
    // Resuming a paused Deployment starts a rollout, so anything that interrupts a restart also prevents resuming.
    if resolved.workload.paused && !holds::is_interrupted(&restart) {
        resume::decide(ctx, resolved.workload, decision);
    }
}

fn stop_waits_unless_pending(state: &RestartState, timers: &mut Timers) {
    if state.pending.is_none() {
        timers.stop_if(|timer| matches!(timer, Timer::Wait(_)));
    }
}

/// Adds the findings and the action for `phase` to the decision.
fn plan(
    restart: &RestartContext,
    phase: &Phase,
    current: &CurrentInputs,
    state: &RestartState,
    decision: &mut Decision,
) {
    let (change, results) = (describe_change(state), &mut decision.results);
    let pending_message = format!("A restart is pending for {change}.");
    results.timers.stop_unless(Timer::Wait(Wait::Slot), matches!(phase, Phase::Queued));
    match phase {
        Phase::InSync | Phase::Reverted => {}
        Phase::Debouncing | Phase::WaitingForRollout => restart.not_ready_yet(results, pending_message),
        Phase::Skipped(reason) => results.findings.extend(pending::skipped_findings(restart, state, reason)),
        Phase::Held(hold) => {
            restart.not_ready_yet(results, pending_message);
            results.add(hold.finding(restart, &change));
        }
        Phase::Queued => {
            decision.wants_slot = true;
            restart.not_ready_yet(results, pending_message);
            let mut finding = holds::no_slot(restart).finding(restart, &change);
            if !results.timers.has_run_for(Timer::Wait(Wait::Slot), restart.ctx.settings.checks.stuck_after) {
                finding.severity = Severity::Info;
            }
            results.add(finding);
        }
        Phase::Starting(method) => {
            restart.not_ready_yet(results, format!("Restarting for {change}."));
            // The change stays pending until the marker has been written.
            decision.action =
                writes::mark(restart, transitions::started(restart, current, state, *method), &decision.state);
        }
        Phase::Rolling(step) | Phase::Stuck(step) => {
            decision.action = writes::for_step(restart, step, state, &decision.state)
        }
    }
}

/// The phase as `status.restart` shows it.
fn published_status(restart: &RestartContext, phase: &Phase, decision: &Decision) -> Option<RestartStatus> {
    let write_keeps_failing =
        decision.action.is_some() && decision.state.write_failure.as_ref().is_some_and(|it| it.is_persistent());
    let (name, reason) = match phase {
        // Publish no phase while a condition is unchecked. InSync would claim that nothing has changed, which is not
        // known.
        Phase::InSync if !decision.results.unchecked.is_empty() => return None,
        _ if write_keeps_failing => ("Held", HoldReason::WriteRefused.into()),
        Phase::Held(hold) => (phase.into(), hold.reason.into()),
        Phase::Skipped(reason) => (phase.into(), reason.into()),
        Phase::Starting(method) => (phase.into(), method.into()),
        Phase::Rolling(_) | Phase::Stuck(_) => (phase.into(), decision.state.active_restart()?.method.into()),
        _ => (phase.into(), ""),
    };
    Some(RestartStatus::new(name, reason, restart.ctx.reports.status(restart.resolved.workload.meta), restart.ctx.now))
}
