//! Drops a pending change that needs no restart, and reports a pending change whose restart is skipped.

use jiff::SignedDuration;

use super::context::{RestartContext, describe};
use super::current::CurrentInputs;
use super::method::Obstacle;
use super::waits;
use crate::api::{Code, Finding, PendingRestart, RestartState, Severity, text};
use crate::decide::timers::Timers;
use crate::decide::workload::freshness::{Freshness, created_after, freshness};
use crate::decide::workload::inputs::{Input, InputValue};
use crate::decide::workload::manual_restart::restart_advice;
use crate::model::{Kind, OwnedPod, Pod, View};

/// A container that started this soon after a change was undone may still have read the temporary value.
const UNDO_MARGIN: SignedDuration = SignedDuration::from_secs(2);

/// The variant names are published as `status.restart.reason`, so they must not change.
#[derive(strum::IntoStaticStr)]
pub enum SkipReason {
    ReportOnly,
    NotRestartable(Obstacle),
    DryRun,
    WebhookUrl,
}

/// Drops the pending change if all pods have it already, or if it was undone before any pod read it.
pub fn drop_if_needless(
    restart: &RestartContext,
    current: &CurrentInputs,
    state: &mut RestartState,
    timers: &mut Timers,
) {
    let Some(pending) = state.pending.as_deref() else { return };
    if pods_are_fresh(restart, pending)
        || (was_undone(restart, current, pending) && waits::has_settled(restart, current, pending, timers))
    {
        state.rebase(&current.fingerprints);
    }
}

/// Whether every pod started after the change. Returns false if the workload should have pods and none can be seen.
fn pods_are_fresh(restart: &RestartContext, pending: &PendingRestart) -> bool {
    let (resolved, workload) = (restart.resolved, restart.resolved.workload);
    let mut live = resolved.live_pods().peekable();
    match workload.kind() {
        Kind::Job => false,
        Kind::CronJob => resolved.latest_run.is_some_and(|run| created_after(run, &pending.change)),
        _ if workload.replicas == 0 => live.peek().is_none(),
        _ => {
            restart.ctx.store.is_known(Kind::Pod, workload.namespace())
                && live.peek().is_some()
                && stale_pods(restart, pending).next().is_none()
        }
    }
}

/// The pods that lack the pending change, and are not terminating.
fn stale_pods<'a>(restart: &RestartContext<'a>, pending: &PendingRestart) -> impl Iterator<Item = View<'a, Pod>> {
    let (resolved, pods) = (restart.resolved, restart.resolved.live_pods().map(|owned| owned.pod));
    let inputs = if pending.inputs.len() < PendingRestart::MAX_INPUTS { &pending.inputs[..] } else { &[] };
    pods.filter(move |pod| resolved.is_affected(*pod, inputs) && freshness(*pod, &pending.change) != Freshness::Fresh)
}

/// Whether a promoted Rollout has the change in all pods that get traffic. The change stays pending until its other
/// pods are gone, because a rollback would put them back into service.
pub fn only_awaits_scale_down(restart: &RestartContext, pending: &PendingRestart) -> bool {
    let resolved = restart.resolved;
    let (retired, serving): (Vec<&OwnedPod>, Vec<_>) =
        resolved.live_pods().partition(|it| resolved.awaits_scale_down(it));
    !retired.is_empty()
        && !serving.is_empty()
        && serving.iter().all(|owned| freshness(owned.pod, &pending.change) == Freshness::Fresh)
}

/// Whether every input is back at its baseline value, and no pod or container started while the inputs differed.
fn was_undone(restart: &RestartContext, current: &CurrentInputs, pending: &PendingRestart) -> bool {
    // An input that cannot be read keeps its baseline value, which does not mean that it has gone back to that value.
    let is_unreadable = |input: &Input| {
        !matches!(input.value, InputValue::Present(_))
            && current.fingerprints.get(&input.id).is_some_and(|entry| !entry.is_absent())
    };
    // The latest start time at which a pod can have read the temporary value. It includes every pod that existed when
    // the undo was seen, because the operator's clock may be behind the cluster's.
    let undone = (pending.change.seen + UNDO_MARGIN).max(pending.change.newest_pod).max(pending.change.newest_start);
    current.changed.is_empty()
        && !pending.pods_may_differ
        && !current.among(&pending.inputs).any(is_unreadable)
        && restart.resolved.pod_starts(Some(undone)) <= pending.pod_starts_before
}

/// Reports that the pods lack the pending change, and why they will not get it.
pub fn skipped_findings(restart: &RestartContext, state: &RestartState, reason: &SkipReason) -> Vec<Finding> {
    let Some(pending) = state.pending.as_deref() else { return Vec::new() };
    let (explanation, cause) = match reason {
        SkipReason::ReportOnly => ("It is only reported, not restarted.", None),
        SkipReason::NotRestartable(obstacle) => ("It cannot be restarted.", obstacle.finding(restart)),
        SkipReason::DryRun => ("Without --dry-run it would be restarted now.", None),
        SkipReason::WebhookUrl => ("Without --webhook-url it would be restarted now.", None),
    };
    let resolved = restart.resolved;
    let stale: Vec<&str> = stale_pods(restart, pending).map(|pod| pod.name()).collect();
    let message = format!(
        "{} has not picked up the change to {}. {explanation}",
        resolved.workload.id(),
        describe(&pending.inputs)
    );
    let sources = pending.inputs.iter().filter_map(|input| input.source());
    let old_config = restart
        .finding(Code::PodsRunOldConfig, Severity::Warning, message)
        .related(sources.map(|source| source.within(resolved.workload.namespace()).key()))
        .evidence([format!("The change was first seen at {}.", text::time(pending.first_seen))])
        .evidence((!stale.is_empty()).then(|| format!("Pods that started before the change: {}.", text::list(stale))))
        .fix(restart_advice(restart.ctx, resolved, "To deliver the change,"));
    cause.into_iter().chain([old_config]).collect()
}
