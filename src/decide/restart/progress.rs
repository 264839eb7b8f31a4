//! Follows an active restart until the old pods are gone and the new ones are ready.

use jiff::SignedDuration;

use super::context::{RestartContext, describe};
use super::stall::{is_failure_of_change, report_stall, reverted_finding};
use super::{eviction, holds};
use crate::api::{ActiveRestart, Outcome, RestartMethod, RestartState, Timer};
use crate::decide::action::WriteTarget;
use crate::decide::results::Results;
use crate::decide::timers::Timers;
use crate::decide::workload::freshness::{Freshness, freshness};
use crate::decide::workload::rollout::RolloutStatus;
use crate::model::{CacheStatus, Kind, OwnedPod, Pod, View};

/// How many times a removed marker is written again before `RestartReverted` is reported.
const MAX_MARKER_RETRIES: u32 = 2;
/// The delay before a removed marker is written again, so that the other writer can finish.
const MARKER_RETRY_DELAY: SignedDuration = SignedDuration::from_secs(2);
/// How long to wait for the watch to show the marker write. After that, an admission webhook is assumed to have removed
/// the marker from the write.
const MARKER_TIMEOUT: SignedDuration = SignedDuration::from_secs(30);

pub enum RestartProgress {
    Advancing(Step),
    /// No old pod has gone for `--stuck-after`, or the workload's own controller has given up.
    Stalled(Step),
    /// Evictions have stopped, because of a hold, a newer change or a switch to report-only.
    Interrupted,
    /// The marker was removed too often.
    Reverted,
}

impl RestartProgress {
    pub fn outcome(&self) -> Outcome {
        match self {
            Self::Advancing(_) | Self::Interrupted => Outcome::Rolling,
            Self::Stalled(_) => Outcome::Stuck,
            Self::Reverted => Outcome::Reverted,
        }
    }
}

/// What an active restart does next.
pub enum Step {
    Wait,
    RewriteMarker,
    SetRestartAt,
    Evict(WriteTarget),
    /// Runs a CronJob once, or re-creates a Job.
    StartJob,
}

impl Step {
    /// Whether this step is the single write that starts a restart by `restartAt` or by a new Job.
    pub fn is_first_write(&self) -> bool {
        matches!(self, Step::SetRestartAt | Step::StartJob)
    }
}

/// Records the progress of the active restart, and reports its problems. Returns `None` if there is no active restart,
/// or if it has just finished.
pub fn update(restart: &RestartContext, state: &mut RestartState, results: &mut Results) -> Option<RestartProgress> {
    let (resolved, workload, sequence) = (restart.resolved, restart.resolved.workload, state.sequence);
    let marker = marker_state(restart, state, &mut results.timers);
    let active = state.active.as_deref_mut()?;
    // The marker was removed and the policy has changed to evictions, as `RestartReverted` advises. Continue by
    // evicting.
    if marker == MarkerState::Removed && restart.policy.method == RestartMethod::Evict {
        active.method = RestartMethod::Evict;
        active.newest_pod = resolved.newest_pod();
        active.time_without_pods = resolved.time_without_pods(restart.ctx.now);
        active.advanced = restart.ctx.now;
    }
    // A replacement that fails and goes away before it was ready must not look like a scale-down.
    let is_old_or_ready = |owned: &OwnedPod| owned.pod.ready || !active.predates(owned.pod.meta.created);
    if eviction::is_replaced(restart, active) && resolved.live_pods().all(is_old_or_ready) {
        active.expected_pods = 0;
    }
    let rollout = rollout_status(restart, active, sequence);
    let first_write = if workload.kind().is_batch() {
        Some(Step::StartJob)
    } else {
        let is_unsent = active.generation.is_none() && workload.restart_at < Some(active.started);
        (active.method == RestartMethod::RestartAt && is_unsent).then_some(Step::SetRestartAt)
    };
    if first_write.is_none() && marker != MarkerState::Unseen && is_finished(restart, active, &rollout) {
        state.active = None;
        return None;
    }
    restart.not_ready_yet(results, format!("Restarting for {}.", describe(&active.inputs)));
    if workload.kind().is_batch() || marker == MarkerState::Unseen {
        return Some(RestartProgress::Advancing(first_write.unwrap_or(Step::Wait)));
    }
    // Requeue when the restart's rollout slot expires, because another workload may be waiting for the slot.
    results
        .timers
        .requeue_at(active.slot_expiry(restart.ctx.settings.restarts.rollout_slot_timeout).unwrap_or_default());

    let may_write = state.pending.is_none() && !holds::is_interrupted(restart);
    if marker == MarkerState::Removed && active.method == RestartMethod::Template {
        if active.retries >= MAX_MARKER_RETRIES {
            results.add(reverted_finding(restart, active));
            return Some(RestartProgress::Reverted);
        }
        let is_due = may_write && results.timers.has_run_for(Timer::MarkerRemoved, MARKER_RETRY_DELAY);
        return Some(RestartProgress::Advancing(if is_due { Step::RewriteMarker } else { Step::Wait }));
    }

    // A promoted Rollout is done, but a rollback would put the old pods that it keeps back into service.
    let only_keeps_old_pods =
        rollout.ready() >= rollout.wanted && rollout.old.iter().all(|it| resolved.awaits_scale_down(it));
    if active.method == RestartMethod::Template && workload.status.promoted && only_keeps_old_pods {
        (active.needs_no_slot, active.failed) = (true, false);
        return Some(RestartProgress::Advancing(Step::Wait));
    }

    let remaining = rollout.old.len().try_into().unwrap_or(u32::MAX);
    if remaining < active.remaining {
        active.remaining = remaining;
        // Replacing the unready pods of a superseded restart with more unready pods is no progress.
        if active.first_started.is_none() || rollout.ready() > 0 {
            active.advanced = restart.ctx.now;
        }
    }
    let evict = |pod: View<Pod>| Step::Evict(pod.meta.into());
    let step = match active.method {
        RestartMethod::Evict if !may_write => {
            active.failed = false;
            return Some(RestartProgress::Interrupted);
        }
        RestartMethod::Evict => eviction::next(restart, active, &rollout, &mut results.timers).map(evict),
        RestartMethod::Template if may_write => {
            eviction::next_blocking(restart, active, &rollout, &mut results.timers).map(evict)
        }
        _ => first_write,
    };
    let is_stalled = report_stall(restart, active, &rollout, results);
    active.failed = is_stalled && is_failure_of_change(restart, active, &rollout, &mut results.timers);
    let step = step.unwrap_or(Step::Wait);
    Some(if is_stalled { RestartProgress::Stalled(step) } else { RestartProgress::Advancing(step) })
}

#[derive(PartialEq)]
enum MarkerState {
    /// The restart uses no marker, or its marker is not known to have been removed.
    NotRemoved,
    /// The watch has not shown the marker write yet.
    Unseen,
    /// The marker is gone, and the controller has gone back to the old pods.
    Removed,
}

fn marker_state(restart: &RestartContext, state: &RestartState, timers: &mut Timers) -> MarkerState {
    let (resolved, sequence) = (restart.resolved, state.sequence);
    let marking = state.active.as_deref().filter(|active| active.method == RestartMethod::Template);
    let is_unseen = marking.is_some_and(|active| Some(resolved.template_owner.meta.generation) < active.generation);
    let is_removed = marking.is_some_and(|active| {
        let is_marked = resolved.template().marker.as_ref().is_some_and(|marker| marker.sequence >= sequence);
        let is_restored = |owned: &OwnedPod| owned.current && !owned.pod.meta.deleting;
        !is_marked && resolved.is_observed() && rollout_status(restart, active, sequence).old.iter().any(is_restored)
    });
    timers.stop_if(|timer| matches!(timer, Timer::MarkerUnseen(of) if !is_unseen || *of != sequence));
    if is_unseen && !timers.has_run_for(Timer::MarkerUnseen(sequence), MARKER_TIMEOUT) {
        timers.stop(Timer::MarkerRemoved);
        return MarkerState::Unseen;
    }
    timers.stop_unless(Timer::MarkerRemoved, is_removed);
    if is_removed { MarkerState::Removed } else { MarkerState::NotRemoved }
}

/// A pod is new if this restart created it, or if it started after the change. All other pods are old.
fn rollout_status<'a>(restart: &RestartContext<'a>, active: &ActiveRestart, sequence: u32) -> RolloutStatus<'a> {
    let inputs = if active.inputs.len() < ActiveRestart::MAX_INPUTS { &active.inputs[..] } else { &[] };
    let rollout = RolloutStatus::new(restart.resolved, |owned| {
        let is_replacement = match active.method {
            RestartMethod::Template => owned.pod.marker.is_some_and(|marker| marker >= sequence),
            _ => active.predates(owned.pod.meta.created),
        };
        !is_replacement
            && restart.resolved.is_affected(owned.pod, inputs)
            && freshness(owned.pod, &active.change) != Freshness::Fresh
    });
    match restart.resolved.workload.kind() {
        Kind::PodOwner => rollout.wanting_all_and_at_least(active.expected_pods),
        _ => rollout,
    }
}

fn is_finished(restart: &RestartContext, active: &ActiveRestart, rollout: &RolloutStatus) -> bool {
    let (resolved, status) = (restart.resolved, &restart.resolved.workload.status);
    // Evictions leave the workload's status unchanged, so only a complete list of pods shows that they are done.
    let is_unavailable =
        |kind| restart.ctx.store.cache_status.get(kind, resolved.workload.namespace()) == CacheStatus::Unavailable;
    if active.method != RestartMethod::Template && [Kind::Pod, Kind::ReplicaSet].into_iter().any(is_unavailable) {
        return false;
    }
    if !resolved.pods.is_empty() {
        return rollout.is_finished();
    }
    // No pod can be seen, so the workload's status is the only evidence.
    resolved.is_observed() && status.ready >= resolved.workload.replicas && status.updated >= status.total
}
