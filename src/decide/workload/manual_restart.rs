//! Explains why a new pod template would not replace the pods, and builds the commands that restart a workload by hand.

use super::consumers::long_lived_consumers;
use super::resolve::ResolvedWorkload;
use super::surge::is_surge_unschedulable;
use crate::api::annotations::RESTART_STRATEGY;
use crate::api::{Code, text};
use crate::decide::argocd::generated::advice::keep_old_pods;
use crate::decide::argocd::generated::credential::{secret_that_breaks_new_pods, secret_with_generated_value};
use crate::decide::command::{Cluster, Command};
use crate::decide::context::Context;
use crate::model::{Id, Kind, Pod, Update, View};

/// Why a change to the pod template would not replace all pods, as a clause for a message.
pub fn rollout_obstacle(ctx: &Context, resolved: &ResolvedWorkload) -> Option<String> {
    let workload = resolved.workload;
    let annotations = &workload.meta.annotations;
    match workload.update {
        Update::OnDelete => Some("its update strategy is OnDelete".into()),
        Update::Partitioned(partition) => Some(format!("its partition keeps the pods below ordinal {partition}")),
        // A pause that Reloader began is no obstacle, because `restart::resume` ends it.
        _ if workload.paused && annotations.get(&ctx.settings.selection.keys.paused_at).is_none() => {
            Some("someone has paused it".into())
        }
        _ => None,
    }
}

/// A sentence that begins with `lead` and says how to restart the workload. If a restart is held or could do harm, it
/// says so instead. Every finding that advises a restart uses this or `restart_afterwards`.
pub fn restart_advice(ctx: &Context, resolved: &ResolvedWorkload, lead: &str) -> String {
    advice_against_restart(ctx, resolved).unwrap_or_else(|| format!("{lead} {}.", restart_by_hand(ctx, resolved)))
}

/// A sentence to append to a fix that gives `object` a new value. Empty if no workload should be restarted by hand then.
pub fn restart_afterwards(ctx: &Context, object: &Id) -> String {
    let users = long_lived_consumers(ctx, object).into_iter().filter_map(|user| ResolvedWorkload::of(ctx, user));
    let by_hand = users.filter(|user| {
        !user.workload.kind().is_batch()
            && user.policy.as_ref().is_none_or(|policy| policy.report_only)
            && advice_against_restart(ctx, user).is_none()
    });
    match text::list(by_hand.map(|user| user.workload.id().local())).as_str() {
        "" => String::new(),
        users => format!(" Once {} has the new value, restart {users}.", object.local()),
    }
}

pub fn advice_against_restart(ctx: &Context, resolved: &ResolvedWorkload) -> Option<String> {
    if let Some(secret) = secret_that_breaks_new_pods(ctx, resolved) {
        return Some(keep_old_pods(&secret));
    }
    let missing = resolved.missing(ctx);
    let why = if ctx.previous_finding(resolved.workload.meta, Code::RestartHeld).is_some() {
        format!("its restart is held. {} says what ends the hold", Code::RestartHeld)
    } else if !missing.is_empty() {
        format!("new pods could not start without {}", text::list(&missing))
    } else {
        let secret = secret_with_generated_value(ctx, resolved)?;
        format!("a sync may have generated a new value in {}, and the running pods have the old one", secret.local())
    };
    Some(format!("Do not restart {} yet: {why}.", resolved.workload.id().local()))
}

/// How to replace the workload's pods by hand, as a clause such as "run `…`".
fn restart_by_hand(ctx: &Context, resolved: &ResolvedWorkload) -> String {
    let (workload, flags) = (resolved.workload, &ctx.settings.clusters);
    let command = match (workload.kind(), rollout_obstacle(ctx, resolved)) {
        (Kind::Job, _) => return "delete the Job and create it again".into(),
        (Kind::PodOwner, _) => return "delete its old pods one at a time, each once all the others are ready".into(),
        (Kind::CronJob, _) => Command::new(flags, Cluster::Destination, "kubectl create job")
            .namespace(workload.namespace())
            .text("--from")
            .arg(format!("cronjob/{}", workload.name()))
            .arg(workload.name())
            .ending_in("-$(date +%s)"),
        (_, Some(obstacle)) => {
            return format!(
                "delete the old pods one at a time (a rollout restart would not replace them, as {obstacle})"
            );
        }
        _ if is_surge_unschedulable(ctx, workload) => {
            return "delete the old pods one at a time (a rollout restart would get stuck: see SurgeUnschedulable)"
                .into();
        }
        // This patch does the same as Argo Rollouts' kubectl plugin, which may not be installed.
        (Kind::Rollout, None) => Command::kubectl(flags, "patch", workload.meta)
            .text(r#"--type merge -p "spec: {restartAt: '$(date -u +%FT%TZ)'}""#),
        (_, None) => Command::kubectl(flags, "rollout restart", workload.meta),
    };
    format!("run `{command}`")
}

/// The fix for a [`super::rollout::RolloutStatus::blocking_pod`].
pub fn delete_blocking_pod(ctx: &Context, pod: View<Pod>) -> String {
    // kubectl can wait for ever, because the pod comes back under the same name.
    let delete = Command::kubectl(&ctx.settings.clusters, "delete", pod.meta).text("--wait=false");
    format!(
        "A StatefulSet does not replace a pod that is not ready. Delete that pod, so that it starts again with the \
         change: `{delete}`."
    )
}

pub fn switch_to_evictions(ctx: &Context, resolved: &ResolvedWorkload) -> Command {
    Command::kubectl(&ctx.settings.clusters, "annotate", resolved.workload.meta).setting(RESTART_STRATEGY, "evict")
}
