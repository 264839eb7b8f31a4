//! Says what replaces a pod that may have the old value: a restart that is under way, or a command.

use std::collections::BTreeSet;

use serde_json::json;

use super::readers::Use;
use crate::analysis::snapshot::EvaluatedSnapshot;
use crate::api::{Code, Finding, Status};
use crate::decide::command::{Cluster, Command, quoted};
use crate::decide::workload::manual_restart::{advice_against_restart, restart_advice, rollout_obstacle};
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::decide::workload::rollout::ordinal;
use crate::model::{Id, Kind, Pod, View};

/// The one step for the pods of one owner. `uses` are those that need a restart, and must not be empty.
pub fn next_step(snapshot: &EvaluatedSnapshot, uses: &[Use]) -> String {
    let live = Vec::from_iter(uses.iter().copied().filter(|it| !it.pod.meta.deleting));
    let Some(last) = live.iter().max_by_key(|it| (!it.pod.ready, ordinal(it.pod))) else {
        return "Wait: the pod is terminating.".into();
    };
    let (ctx, pod) = (snapshot.ctx(), last.pod);
    let Some(resolved) = snapshot.store.workload_of(pod.meta).and_then(|it| ResolvedWorkload::of(&ctx, it)) else {
        return without_workload(snapshot, pod);
    };
    let stored = snapshot.stored.get(resolved.workload.id()).filter(|it| it.internal.workload.is_some());
    if let Some(step) = stored.and_then(|status| by_operator(snapshot, &resolved, status, &live)) {
        return step;
    }
    if resolved.workload.kind() == Kind::Job {
        return "Wait for the Job to finish.".into();
    }
    let warning =
        finding(snapshot, resolved.workload.id(), Code::PodsRunOldConfig).filter(|it| it.fix.starts_with("Do not"));
    if let Some(warning) =
        warning.map(|finding| finding.fix.clone()).or_else(|| advice_against_restart(&ctx, &resolved))
    {
        return warning;
    }
    let status = &resolved.workload.status;
    let can_roll_out = rollout_obstacle(&ctx, &resolved).is_none();
    let is_being_replaced = |it: &Use| !snapshot.store.is_current(it.pod) && !status.revision.is_empty();
    match finding(snapshot, resolved.workload.id(), Code::RolloutIncomplete) {
        Some(stuck) => format!("{} {}", stuck.message, stuck.fix),
        None if can_roll_out && live.iter().all(is_being_replaced) => "Wait: a rollout is replacing its pods.".into(),
        None if can_roll_out || resolved.workload.paused => restart_advice(&ctx, &resolved, "To restart it,"),
        None if resolved.has_unready_pod() && pod.ready => {
            "Wait until all its pods are ready. Then delete the next old one.".into()
        }
        None if resolved.pods.iter().any(|it| it.pod.meta.deleting) => {
            "Wait until its terminating pod is replaced.".into()
        }
        None => format!("Delete its old pods one at a time. The next is `{}`.", delete(snapshot, pod)),
    }
}

/// What the operator does about the pods. `None` if it does nothing.
fn by_operator(
    snapshot: &EvaluatedSnapshot,
    resolved: &ResolvedWorkload,
    status: &Status,
    uses: &[Use],
) -> Option<String> {
    let (state, id) = (status.internal.workload.as_deref()?, resolved.workload.id());
    let explained = |code| finding(snapshot, id, code).map(|it| format!("{} {}", it.message, it.fix));
    let is_restarted = state.disabled_by.is_empty()
        && resolved.policy.as_ref().is_none_or(|policy| !policy.report_only)
        && uses.iter().any(|it| resolved.is_affected(it.pod, &[]));
    let sources: BTreeSet<Id> = uses.iter().filter(|it| state.tracks(&it.reference.source)).map(Use::source).collect();
    let is_unseen = sources.iter().filter_map(|id| snapshot.store.get(id)).any(|it| snapshot.will_operator_see(it));
    match status.restart.as_ref().map(|restart| restart.phase.as_str()) {
        _ if !is_restarted => None,
        Some("Held") => explained(Code::RestartHeld),
        Some("Stuck") => explained(Code::RestartStuck),
        Some("Reverted") => explained(Code::RestartReverted),
        Some("Skipped") => None,
        Some("Queued") => Some("Wait: its restart is queued.".into()),
        Some("Debouncing" | "WaitingForRollout") => Some("Wait: its restart is about to start.".into()),
        _ if state.is_restarting() => explained(Code::PodsRunOldConfig)
            .filter(|_| resolved.workload.status.awaiting_promotion)
            .or(Some("Wait: a restart is under way.".into())),
        _ => is_unseen.then(|| "Wait: the operator has yet to see the change.".into()),
    }
}

fn without_workload(snapshot: &EvaluatedSnapshot, pod: View<Pod>) -> String {
    let runs_once = pod.spec.as_ref().is_some_and(|spec| spec.runs_once);
    match pod.meta.controller().map(|controller| controller.kind) {
        Some(Some(Kind::Node)) => "It is a static pod. Restart it on its node.".into(),
        Some(_) if runs_once => "Wait for the pod to finish.".into(),
        Some(_) => format!("Delete its old pods one at a time. The next is `{}`.", delete(snapshot, pod)),
        None => {
            // The manifest is saved first, in case the pod is deleted and then refused.
            let (flags, file) = (&snapshot.settings.clusters, format!("pod-{}.yaml", pod.meta.uid));
            // The API server creates no pod with the containers that `kubectl debug` adds.
            let without_debug = json!({ "spec": { "ephemeralContainers": null } });
            let get =
                Command::kubectl(flags, "patch", pod.meta).text("--dry-run=client -o yaml").merging(&without_debug);
            let replace = Command::new(flags, Cluster::Destination, "kubectl replace --force -f").arg(&file);
            let first = if runs_once { "Wait for it to finish, or" } else { "Nothing would create it again, so" };
            format!("{first} save it and replace it: `{get} > {} && {replace}`.", quoted(&file))
        }
    }
}

fn delete(snapshot: &EvaluatedSnapshot, pod: View<Pod>) -> Command {
    // kubectl can wait for ever, because the pod may come back under the same name.
    Command::kubectl(&snapshot.settings.clusters, "delete", pod.meta).text("--wait=false")
}

fn finding<'a>(snapshot: &'a EvaluatedSnapshot, workload: &Id, code: Code) -> Option<&'a Finding> {
    snapshot.reports.get(workload)?.own_findings().find(|finding| finding.code == code)
}
