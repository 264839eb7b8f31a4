//! `RolloutIncomplete`: a rollout is done only when the new pods are ready and the old ones gone.

use jiff::{SignedDuration, Timestamp};

use crate::api::{Code, Finding, Severity};
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::decide::workload::rollout::RolloutStatus;
use crate::model::{Kind, OwnedPod, Pod, Update, View};

/// Run it after the checks that can name the cause.
pub fn check(ctx: &Context, resolved: &ResolvedWorkload, results: &mut Results) {
    let (workload, status) = (resolved.workload, &resolved.workload.status);
    let waits_by_design = workload.paused
        || status.awaiting_promotion
        || matches!(workload.update, Update::OnDelete | Update::Partitioned(_));
    // `RestartStuck` speaks for a rollout of our own.
    let ours = ctx.internal_state(workload.meta).is_some_and(|state| state.active_restart().is_some());
    if workload.kind().is_batch() || workload.replicas == 0 || workload.meta.deleting || waits_by_design || ours {
        return;
    }
    let earlier = ctx.previous_finding(workload.meta, Code::RolloutIncomplete);
    if !resolved.is_observed() {
        return results.findings.extend(earlier.cloned());
    }
    let rollout = RolloutStatus::new(resolved, |owned| !resolved.has_current_template(owned));
    let (new, old) = (&rollout.new, &rollout.old);
    let unready: Vec<&OwnedPod> = new.iter().filter(|owned| !owned.pod.ready).collect();
    let mut by_pods = || {
        // A pod that fails after its template has proven itself is no matter of the rollout.
        let unproven = !unready.is_empty()
            && (status.mid_update || (unready.len() == new.len() && new.iter().all(|it| it.pod.never_ready)));
        // A Rollout keeps old pods for as long as its steps and its analysis say.
        workload.kind() != Kind::Rollout
            && !status.revision.is_empty()
            && (unproven || !old.is_empty())
            && results.timers.is_due(deadline(ctx, resolved, earlier.is_some()))
    };
    if !(status.deadline_exceeded || status.aborted || by_pods()) {
        return;
    }

    let state = match (status.aborted, old.is_empty(), unready.is_empty()) {
        (true, ..) => "was aborted, so the old pods stay",
        (_, false, false) => "is past its deadline: old pods remain, and new ones are not ready",
        (_, false, true) => "is past its deadline: old pods remain",
        (_, true, false) => "is past its deadline: its new pods are not ready",
        (_, true, true) => "is past its deadline: pods are missing",
    };
    let cause = Code::RolloutIncomplete.cause_among(&results.findings);
    let severity = match cause {
        Some(_) => Severity::Info,
        None if status.ready == 0 && !resolved.live_pods().any(|owned| owned.pod.ready) => Severity::Critical,
        None => Severity::Warning,
    };
    let trouble =
        unready.iter().take(3).map(|it| format!("New pod {} is not ready: {}.", it.pod.name(), trouble(it.pod)));
    let left = old.iter().take(3).map(|owned| {
        let state = if owned.pod.meta.deleting { "is stuck terminating" } else { "remains" };
        format!("Old pod {} {state}.", owned.pod.name())
    });
    let culprit = unready.first().copied().or(old.iter().find(|it| it.pod.meta.deleting));
    let describe =
        Command::kubectl(&ctx.settings.clusters, "describe", culprit.map_or(workload.meta, |it| it.pod.meta));
    let fix = format!("See why with `{describe}`. Correct that, or revert the change in Git.");
    let message = format!("The rollout of {} {state}.", workload.id());
    let finding = Finding::about(workload.id(), Code::RolloutIncomplete, severity, message);
    let cause = cause.map(|code| format!("The cause is reported as {code}."));
    results.add(finding.evidence(cause).evidence(trouble).evidence(left).fix(fix));
}

/// Counted from the last sign of progress in the cluster, so that a rollout in its normal course needs no timer.
fn deadline(ctx: &Context, resolved: &ResolvedWorkload, reported: bool) -> Timestamp {
    let workload = resolved.workload;
    let steps = resolved.pods.iter().flat_map(|it| [Some(it.pod.meta.created), it.pod.gone_by.as_deref().copied()]);
    // Any write may have begun a rollout, but one to a workload that is already stuck is no progress.
    let writes = workload.meta.writers.iter().filter(|_| !reported).map(|writer| writer.at);
    let patience = workload.progress_deadline.unwrap_or(ctx.settings.checks.stuck_after);
    let latest = steps.chain(writes).flatten().max().unwrap_or(workload.meta.created);
    latest + patience + SignedDuration::from_secs(workload.min_ready_seconds.into())
}

/// In words that stay the same while the kubelet alternates between trying and backing off.
fn trouble<'a>(pod: View<'a, Pod>) -> &'a str {
    let containers = &pod.facts.containers;
    let mut waiting = containers.iter().map(|container| container.waiting.as_str());
    match waiting.find(|reason| !["", "PodInitializing"].contains(reason)) {
        _ if pod.unschedulable.is_some() => "no node can take it",
        Some("ErrImagePull" | "ImagePullBackOff") => "its image cannot be pulled",
        _ if containers.iter().any(|container| container.restarts > 0) => "its containers keep exiting",
        Some(reason) => reason,
        None => "it has not passed its probes",
    }
}
