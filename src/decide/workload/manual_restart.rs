//! Explains why a new pod template would not replace the pods, and builds the commands that restart a workload by hand.

use super::resolve::ResolvedWorkload;
use super::surge::is_surge_unschedulable;
use crate::api::annotations::RESTART_STRATEGY;
use crate::decide::command::{Cluster, Command};
use crate::decide::context::Context;
use crate::model::{Kind, Update};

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

/// How to replace the workload's pods by hand, as a clause such as "run `…`".
pub fn restart_by_hand(ctx: &Context, resolved: &ResolvedWorkload) -> String {
    let (workload, flags) = (resolved.workload, &ctx.settings.clusters);
    let command = match (workload.kind(), rollout_obstacle(ctx, resolved)) {
        (Kind::Job, _) => return "delete the Job and create it again".into(),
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

pub fn switch_to_evictions(ctx: &Context, resolved: &ResolvedWorkload) -> Command {
    Command::kubectl(&ctx.settings.clusters, "annotate", resolved.workload.meta).setting(RESTART_STRATEGY, "evict")
}
