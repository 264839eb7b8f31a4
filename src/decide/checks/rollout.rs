//! `RolloutIncomplete`: a rollout was aborted, or has old pods or unready new pods after its deadline.

use jiff::{SignedDuration, Timestamp};

use crate::api::{Code, Finding, Severity};
use crate::decide::argocd::generated::advice::keep_old_pods;
use crate::decide::argocd::generated::credential::secret_that_breaks_new_pods;
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::manual_restart::delete_blocking_pod;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::decide::workload::rollout::RolloutStatus;
use crate::model::{Id, Kind, OwnedPod, Pod, Update, View};

/// Must run after the checks that can report the cause of a stuck rollout.
pub fn check(ctx: &Context, resolved: &ResolvedWorkload, results: &mut Results) {
    let (workload, status) = (resolved.workload, &resolved.workload.status);
    let waits_by_design = workload.paused
        || status.awaiting_promotion
        || matches!(workload.update, Update::OnDelete | Update::Partitioned(_));
    // A rollout that syncproof started is reported as `RestartStuck` instead.
    let is_own_restart = ctx.internal_state(workload.meta).is_some_and(|state| state.active_restart().is_some());
    if workload.kind().is_batch()
        || workload.replicas == 0
        || workload.meta.deleting
        || waits_by_design
        || is_own_restart
    {
        return;
    }
    let previous = ctx.previous_finding(workload.meta, Code::RolloutIncomplete);
    if !resolved.is_observed() {
        results.findings.extend(previous.cloned());
        return;
    }
    let rollout = RolloutStatus::new(resolved, |owned| !resolved.has_current_template(owned));
    let old = &rollout.old;
    let unready: Vec<&OwnedPod> = rollout.new.iter().filter(|owned| !owned.pod.ready).collect();
    let mut pods_are_overdue = || {
        // An unready pod counts only while the new template has not yet worked. A later failure is not a rollout
        // problem.
        let mut of_template = resolved.pods.iter().filter(|owned| resolved.has_current_template(owned));
        let has_worked = of_template.any(|it| it.pod.ready || !it.pod.never_ready || it.pod.meta.deleting);
        let new_pods_failing = !unready.is_empty() && (status.mid_update || !has_worked);
        // Skip Argo Rollouts, which keep old pods for as long as their steps and analysis require.
        workload.kind() != Kind::Rollout
            && !status.revision.is_empty()
            && (new_pods_failing || !old.is_empty())
            && results.timers.is_due(deadline(ctx, resolved, previous.is_some()))
    };
    if !(status.deadline_exceeded || status.aborted || pods_are_overdue()) {
        return;
    }

    let cause = Code::RolloutIncomplete.cause_among(&results.findings);
    let breaking = secret_that_breaks_new_pods(ctx, resolved);
    let is_down = status.ready == 0 && !resolved.live_pods().any(|owned| owned.pod.ready);
    let own_severity = if is_down { Severity::Critical } else { Severity::Warning };
    if let Some(pod) = rollout.blocking_pod(resolved).filter(|_| cause.is_none() && breaking.is_none()) {
        return results.add(blocked_by_old_pod(ctx, resolved, pod, own_severity));
    }
    let state = match (status.aborted, old.is_empty(), unready.is_empty()) {
        (true, ..) => "was aborted, so the old pods stay",
        (_, false, false) => "is past its deadline: old pods remain, and new ones are not ready",
        (_, false, true) => "is past its deadline: old pods remain",
        (_, true, false) => "is past its deadline: its new pods are not ready",
        (_, true, true) => "is past its deadline: pods are missing",
    };
    let severity = if cause.is_some() { Severity::Info } else { own_severity };
    let not_ready = unready
        .iter()
        .take(3)
        .map(|it| format!("New pod {} is not ready: {}.", it.pod.name(), not_ready_reason(it.pod)));
    let remaining = old.iter().take(3).map(|owned| {
        let state = if owned.pod.meta.deleting { "is stuck terminating" } else { "remains" };
        format!("Old pod {} {state}.", owned.pod.name())
    });
    let stuck_pod = unready.first().copied().or(old.iter().find(|it| it.pod.meta.deleting));
    let describe =
        Command::kubectl(&ctx.settings.clusters, "describe", stuck_pod.map_or(workload.meta, |it| it.pod.meta));
    let fix = match (&breaking, cause) {
        (Some(secret), _) => keep_old_pods(secret),
        (None, Some(cause)) => format!("Follow the fix of {cause}. The rollout then continues by itself."),
        (None, None) => format!("See why with `{describe}`. Correct that, or revert the change in Git."),
    };
    let message = format!("The rollout of {} {state}.", workload.id());
    let finding = Finding::about(workload.id(), Code::RolloutIncomplete, severity, message);
    results.add(finding.related(breaking.iter().map(Id::key)).evidence(not_ready).evidence(remaining).fix(fix));
}

fn blocked_by_old_pod(ctx: &Context, resolved: &ResolvedWorkload, pod: View<Pod>, severity: Severity) -> Finding {
    let id = resolved.workload.id();
    let message =
        format!("The rollout of {id} is blocked by {}, which is not ready and is of an earlier revision.", pod.id());
    let images = pod.containers.iter().filter_map(|status| {
        let wanted =
            resolved.template().containers.iter().find(|it| it.name == status.name && *it.image != *status.image)?;
        Some(format!("It runs {}, and the template has {}.", status.image, wanted.image))
    });
    Finding::about(id, Code::RolloutIncomplete, severity, message)
        .evidence([format!("Old pod {} is not ready: {}.", pod.name(), not_ready_reason(pod))])
        .evidence(images)
        .fix(delete_blocking_pod(ctx, pod) + " Do not revert the commit: the pod would not get that template either.")
}

/// When the rollout counts as stuck. The time runs from the last progress recorded in the cluster's objects, so a
/// normal rollout needs no stored timer.
fn deadline(ctx: &Context, resolved: &ResolvedWorkload, reported: bool) -> Timestamp {
    let workload = resolved.workload;
    let pod_changes =
        resolved.pods.iter().flat_map(|it| [Some(it.pod.meta.created), it.pod.gone_by.as_deref().copied()]);
    // Any write to the workload may have started a rollout. Once the rollout is reported as stuck, writes are not
    // progress.
    let writers = if reported { &[] } else { &workload.meta.writers[..] };
    let writes = writers.iter().map(|writer| writer.at);
    let limit = workload.progress_deadline.unwrap_or(ctx.settings.checks.stuck_after);
    let latest = pod_changes.chain(writes).flatten().max().unwrap_or(workload.meta.created);
    latest + limit + SignedDuration::from_secs(workload.min_ready_seconds.into())
}

/// Why the pod is not ready. The text stays the same while the kubelet alternates between retrying and backing off.
fn not_ready_reason<'a>(pod: View<'a, Pod>) -> &'a str {
    let containers = &pod.facts.containers;
    let mut waiting = containers.iter().map(|container| container.waiting.as_str());
    match waiting.find(|reason| !["", "PodInitializing"].contains(reason)) {
        _ if pod.unschedulable.is_some() => "it cannot be scheduled on any node",
        _ if pod.cannot_pull_image() => "its image cannot be pulled",
        _ if containers.iter().any(|container| container.restarts > 0) => "its containers keep exiting",
        Some(reason) => reason,
        None => "it has not passed its probes",
    }
}
