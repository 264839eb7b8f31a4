//! Builds the findings for an active restart that is paused, stalled or reverted.

use super::context::{RestartContext, describe};
use super::eviction::why_stopped;
use crate::api::{ActiveRestart, Code, FIELD_MANAGER, Finding, RestartMethod, Severity, text};
use crate::decide::argocd::generated::credential::secret_that_breaks_new_pods;
use crate::decide::command::Command;
use crate::decide::results::Results;
use crate::decide::timers::Timers;
use crate::decide::workload::manual_restart::{delete_blocking_pod, switch_to_evictions};
use crate::decide::workload::rollout::RolloutStatus;
use crate::model::{Id, Kind, OwnedPod, Pod, View};

/// Adds the findings of a paused or stalled restart. Returns whether it has stalled.
pub fn report_stall(
    restart: &RestartContext,
    active: &ActiveRestart,
    rollout: &RolloutStatus,
    results: &mut Results,
) -> bool {
    let (resolved, workload, change) = (restart.resolved, restart.resolved.workload, describe(&active.inputs));
    let is_overdue = results.timers.is_due(active.advanced + restart.ctx.settings.checks.stuck_after);
    let old_pods = (!rollout.old.is_empty()).then(|| {
        let names = text::list(rollout.old.iter().map(|owned| owned.pod.name()));
        format!("{} left from before the change: {names}.", text::count(rollout.old.len(), "pod"))
    });
    if workload.status.awaiting_promotion || workload.paused {
        let message = format!("{} is paused, and its stable pods do not have the change to {change}.", workload.id());
        let (severity, fix) = match workload.status.promotes_itself && !workload.paused {
            true => (Severity::Info, "It continues by itself when its pause ends."),
            false => (if is_overdue { Severity::Warning } else { Severity::Info }, "Promote or resume it."),
        };
        results.add(restart.finding(Code::PodsRunOldConfig, severity, message).evidence(old_pods).fix(fix));
        return false;
    }
    // A Rollout keeps old pods for as long as its steps and analysis take, so its own controller decides.
    let follows_own_steps = workload.kind() == Kind::Rollout
        && active.method == RestartMethod::Template
        && resolved.is_observed()
        && !workload.status.promoted;
    if !has_given_up(restart, active) && (follows_own_steps || !is_overdue) {
        return false;
    }
    let unready: Vec<View<Pod>> = resolved.live_pods().map(|owned| owned.pod).filter(|pod| !pod.ready).collect();
    let severity = if resolved.is_down() && !unready.is_empty() { Severity::Critical } else { Severity::Warning };
    let message = format!("The restart of {} for {change} is not completing.", workload.id());
    let reasons = unready.iter().take(3).map(|pod| format!("Pod {} is not ready: {}", pod.name(), why_not_ready(pod)));
    let terminating = rollout.old.iter().filter(|owned| is_stuck_terminating(restart, owned)).take(3);
    let breaking = secret_that_breaks_new_pods(restart.ctx, resolved);
    let finding = restart
        .finding(Code::RestartStuck, severity, message)
        .related(breaking.iter().map(Id::key))
        .evidence(workload.status.aborted.then_some("The Rollout was aborted."))
        .evidence((active.expected_pods > 0).then_some("No pod has replaced the one that was evicted last."))
        .evidence(reasons)
        .evidence(terminating.map(|owned| format!("Pod {} is stuck terminating.", owned.pod.name())))
        .evidence(old_pods.clone());
    results.add(match particular_fix(restart, active, rollout) {
        Some(fix) => finding.fix(fix),
        None => finding,
    });
    if old_pods.is_some() {
        let message = format!("{} still has pods without the change to {change}.", workload.id());
        let finding = restart.finding(Code::PodsRunOldConfig, Severity::Warning, message).evidence(old_pods);
        results.add(finding.fix("The old pods are replaced once the restart can continue; see RestartStuck."));
    }
    true
}

/// Whether the workload's controller has aborted the restart's rollout, or has found it past its progress deadline.
fn has_given_up(restart: &RestartContext, active: &ActiveRestart) -> bool {
    let status = &restart.resolved.workload.status;
    (status.deadline_exceeded || status.aborted)
        && restart.resolved.is_observed()
        && active.method == RestartMethod::Template
}

/// Whether a stalled restart shows that its change is bad: the pods worked before, and now they start and do not get
/// ready.
pub fn is_failure_of_change(
    restart: &RestartContext,
    active: &ActiveRestart,
    rollout: &RolloutStatus,
    timers: &mut Timers,
) -> bool {
    let fails = |owned: &OwnedPod| {
        !owned.pod.ready && !owned.pod.cannot_pull_image() && owned.pod.containers.iter().any(|it| it.started.is_some())
    };
    // A restart that supersedes a stalled one is stalled from its start, before its own change has been tried.
    let was_tried =
        has_given_up(restart, active) || timers.is_due(active.started + restart.ctx.settings.checks.stuck_after);
    !active.was_failing && was_tried && (rollout.new.iter().any(fails) || restart.resolved.workload.status.aborted)
}

fn is_stuck_terminating(restart: &RestartContext, owned: &OwnedPod) -> bool {
    owned.pod.gone_by.as_deref().is_some_and(|gone_by| *gone_by <= restart.ctx.now)
}

/// The fix for a restart that is stuck for another reason than new pods that are not ready.
fn particular_fix(restart: &RestartContext, active: &ActiveRestart, rollout: &RolloutStatus) -> Option<String> {
    let kubectl = |verb, pod: View<Pod>| Command::kubectl(&restart.ctx.settings.clusters, verb, pod.meta);
    if let Some(pod) = rollout.blocking_pod(restart.resolved).filter(|_| active.method == RestartMethod::Template) {
        return Some(delete_blocking_pod(restart.ctx, pod));
    }
    let is_evicting = active.method == RestartMethod::Evict && !restart.resolved.has_unready_pod();
    if let Some(why) =
        why_stopped(restart).filter(|_| is_evicting && rollout.old.iter().any(|it| !it.pod.meta.deleting))
    {
        let command = switch_to_evictions(restart.ctx, restart.resolved);
        return Some(format!("No further pod is evicted, because {why}. To evict regardless, run `{command}`."));
    }
    let terminating = rollout.old.iter().find(|owned| is_stuck_terminating(restart, owned))?;
    (rollout.ready() == rollout.new.len()).then(|| {
        format!(
            "Pod {} may still run with the old values. `{}` shows whether a finalizer or its node keeps it.",
            terminating.pod.name(),
            kubectl("get", terminating.pod).text("-o yaml")
        )
    })
}

fn why_not_ready(pod: &Pod) -> &str {
    if let Some(message) = &pod.unschedulable {
        return message;
    }
    // A crash loop gets one fixed text. It alternates between several states, and the report should not change with
    // each.
    if pod.containers.iter().any(|container| container.restarts > 0) {
        return "its containers keep exiting";
    }
    let mut waiting = pod.containers.iter().map(|container| container.waiting.as_str());
    waiting.find(|reason| !reason.is_empty()).unwrap_or("no reason given")
}

pub fn reverted_finding(restart: &RestartContext, active: &ActiveRestart) -> Finding {
    let owner = restart.resolved.template_owner.meta;
    // Guess that the latest other writer removed the marker. `managedFields` does not record who removed a field.
    let others = owner.writers.iter().filter(|writer| *writer.manager != *FIELD_MANAGER);
    let writer = match others.max_by_key(|writer| writer.at) {
        // The write did not raise the generation, so the marker was never stored.
        _ if Some(owner.generation) < active.generation => "an admission webhook",
        latest => latest.map_or("another writer", |writer| &writer.manager),
    };
    let controller = owner.controller().map(|controller| format!("It is controlled by {}.", controller.name));
    let message = format!(
        "The restart of {} was undone {} times, most likely by {writer}, and its old pods remain.",
        restart.resolved.workload.id(),
        active.retries + 1
    );
    let fix = format!(
        "Switch to evictions, which do not change the spec: `{}`. Also set that annotation wherever the workload \
         is defined.",
        switch_to_evictions(restart.ctx, restart.resolved)
    );
    restart.finding(Code::RestartReverted, Severity::Warning, message).evidence(controller).fix(fix)
}
