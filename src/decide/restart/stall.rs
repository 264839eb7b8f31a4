//! Builds the findings for an active restart that is paused, stalled or reverted.

use super::context::{RestartContext, describe};
use crate::api::{ActiveRestart, Code, FIELD_MANAGER, Finding, RestartMethod, Severity, text};
use crate::decide::results::Results;
use crate::decide::workload::manual_restart::switch_to_evictions;
use crate::decide::workload::rollout::RolloutStatus;
use crate::model::{Pod, View};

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
        let severity = if is_overdue { Severity::Warning } else { Severity::Info };
        results.add(
            restart.finding(Code::PodsRunOldConfig, severity, message).evidence(old_pods).fix("Promote or resume it."),
        );
        return false;
    }
    let is_past_deadline =
        workload.status.deadline_exceeded && resolved.is_observed() && active.method == RestartMethod::Template;
    if !is_overdue && !is_past_deadline {
        return false;
    }
    let unready: Vec<View<Pod>> = resolved.live_pods().map(|owned| owned.pod).filter(|pod| !pod.ready).collect();
    let severity =
        if workload.status.ready == 0 && !unready.is_empty() { Severity::Critical } else { Severity::Warning };
    let message = format!("The restart of {} for {change} is not completing.", workload.id());
    let reasons = unready.iter().take(3).map(|pod| format!("Pod {} is not ready: {}", pod.name(), why_not_ready(pod)));
    results.add(restart.finding(Code::RestartStuck, severity, message).evidence(reasons).evidence(old_pods.clone()));
    if old_pods.is_some() {
        let message = format!("{} still has pods without the change to {change}.", workload.id());
        let finding = restart.finding(Code::PodsRunOldConfig, Severity::Warning, message).evidence(old_pods);
        results.add(finding.fix("The old pods are replaced once the restart can continue; see RestartStuck."));
    }
    true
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

pub fn reverted_finding(restart: &RestartContext, attempts: u32) -> Finding {
    let owner = restart.resolved.template_owner.meta;
    // Guess that the latest other writer removed the marker. `managedFields` does not record who removed a field.
    let others = owner.writers.iter().filter(|writer| *writer.manager != *FIELD_MANAGER);
    let writer = others.max_by_key(|writer| writer.at).map_or("another writer", |writer| &writer.manager);
    let controller = owner.controller().map(|controller| format!("It is controlled by {}.", controller.name));
    let message = format!(
        "The restart of {} was undone {} times, most likely by {writer}, and its old pods remain.",
        restart.resolved.workload.id(),
        attempts
    );
    let fix = format!(
        "Switch to evictions, which do not change the spec: `{}`. Also set that annotation wherever the workload \
         is defined.",
        switch_to_evictions(restart.ctx, restart.resolved)
    );
    restart.finding(Code::RestartReverted, Severity::Warning, message).evidence(controller).fix(fix)
}
