//! `RolloutIncomplete`: a rollout is done only when the new pods are ready and the old ones gone.

use jiff::{SignedDuration, Timestamp};

use super::Verdict;
use crate::api::{Code, Finding, Severity};
use crate::inputs::{Command, Consumer, Scene};
use crate::model::{Kind, Member, Pod, Update, View};

/// Run it after the checks that can name the cause.
pub fn check(scene: &Scene, consumer: &Consumer, verdict: &mut Verdict) {
    let (workload, progress) = (consumer.workload, &consumer.workload.progress);
    let waits_by_design = workload.paused
        || progress.awaiting_promotion
        || matches!(workload.update, Update::OnDelete | Update::Partitioned(_));
    // `RestartStuck` speaks for a rollout of our own.
    let ours = scene.memory(workload.meta).is_some_and(|memory| memory.rollout().is_some());
    if workload.kind().is_batch() || workload.replicas == 0 || workload.meta.deleting || waits_by_design || ours {
        return;
    }
    let earlier = scene.earlier_finding(workload.meta, Code::RolloutIncomplete);
    if !consumer.is_observed() {
        return verdict.findings.extend(earlier.cloned());
    }
    // After a rollback, a DaemonSet keeps the pods of an earlier generation that had the same template.
    let all_updated = workload.kind() == Kind::DaemonSet && progress.updated >= progress.total;
    let is_new = |member: &Member| member.current || (all_updated && !member.pod.meta.deleting);
    let (new, old): (Vec<&Member>, Vec<&Member>) = consumer.pods.iter().partition(|member| is_new(member));
    let unready: Vec<&Member> =
        new.iter().copied().filter(|member| !member.pod.ready && !member.pod.meta.deleting).collect();
    let mut by_pods = || {
        // A pod that fails after its template has proven itself is no matter of the rollout.
        let unproven = !unready.is_empty()
            && (progress.mid_update || (unready.len() == new.len() && new.iter().all(|it| it.pod.never_ready)));
        // A Rollout keeps old pods for as long as its steps and its analysis say.
        workload.kind() != Kind::Rollout
            && !progress.revision.is_empty()
            && (unproven || !old.is_empty())
            && verdict.reached(deadline(scene, consumer, earlier.is_some()))
    };
    if !(progress.deadline_exceeded || progress.aborted || by_pods()) {
        return;
    }

    let state = match (progress.aborted, old.is_empty(), unready.is_empty()) {
        (true, ..) => "was aborted, so the old pods stay",
        (_, false, false) => "is past its deadline: old pods remain, and new ones are not ready",
        (_, false, true) => "is past its deadline: old pods remain",
        (_, true, false) => "is past its deadline: its new pods are not ready",
        (_, true, true) => "is past its deadline: pods are missing",
    };
    let explained = |finding: &Finding| {
        finding.code == Code::SourceMissing
            || (finding.code, finding.severity) == (Code::SurgeUnschedulable, Severity::Critical)
    };
    let cause = verdict.findings.iter().find(|finding| explained(finding)).map(|finding| finding.code);
    let severity = match cause {
        Some(_) => Severity::Info,
        None if progress.ready == 0 && !consumer.live_pods().any(|member| member.pod.ready) => Severity::Critical,
        None => Severity::Warning,
    };
    let trouble =
        unready.iter().take(3).map(|it| format!("New pod {} is not ready: {}.", it.pod.name(), trouble(it.pod)));
    let left = old.iter().take(3).map(|member| {
        let state = if member.pod.meta.deleting { "is stuck terminating" } else { "remains" };
        format!("Old pod {} {state}.", member.pod.name())
    });
    let culprit = unready.first().or(old.iter().find(|it| it.pod.meta.deleting));
    let describe =
        Command::kubectl(&scene.settings.clusters, "describe", culprit.map_or(workload.meta, |it| it.pod.meta));
    let fix = format!("See why with `{describe}`. Correct that, or revert the change in Git.");
    let message = format!("The rollout of {} {state}.", workload.id());
    let finding = Finding::about(workload.id(), Code::RolloutIncomplete, severity, message);
    let cause = cause.map(|code| format!("The cause is reported as {code}."));
    verdict.add(finding.evidence(cause).evidence(trouble).evidence(left).fix(fix));
}

/// Counted from the last sign of progress in the cluster, so that a rollout in its normal course needs no timer.
fn deadline(scene: &Scene, consumer: &Consumer, reported: bool) -> Timestamp {
    let workload = consumer.workload;
    let steps = consumer.pods.iter().flat_map(|it| [Some(it.pod.meta.created), it.pod.gone_by.as_deref().copied()]);
    // Any write may have begun a rollout, but one to a workload that is already stuck is no progress.
    let writes = workload.meta.writers.iter().filter(|_| !reported).map(|writer| writer.at);
    let patience = workload.progress_deadline.unwrap_or(scene.settings.judging.stuck_after);
    let latest = steps.chain(writes).flatten().max().unwrap_or(workload.meta.created);
    latest + patience + SignedDuration::from_secs(workload.min_ready_seconds.into())
}

/// In words that stay the same while the kubelet alternates between trying and backing off.
fn trouble<'a>(pod: View<'a, Pod>) -> &'a str {
    let processes = &pod.facts.containers;
    let mut waiting = processes.iter().map(|process| process.waiting.as_str());
    match waiting.find(|reason| !["", "PodInitializing"].contains(reason)) {
        _ if pod.unschedulable.is_some() => "no node can take it",
        Some("ErrImagePull" | "ImagePullBackOff") => "its image cannot be pulled",
        _ if processes.iter().any(|process| process.restarts > 0) => "its containers keep exiting",
        Some(reason) => reason,
        None => "it has not passed its probes",
    }
}
