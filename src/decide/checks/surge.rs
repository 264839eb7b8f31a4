//! `SurgeUnschedulable`: required anti-affinity leaves no node for the surge pod that a rollout needs.

use serde_json::json;

use crate::api::{Code, Finding, Severity, text};
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::decide::workload::surge::full_topology;
use crate::model::Kind;

pub fn check(ctx: &Context, resolved: &ResolvedWorkload, results: &mut Results) {
    let workload = resolved.workload;
    if workload.replicas == 0 || workload.placement.is_none() {
        return;
    }
    results.needs(ctx, Kind::Node, "");
    let full = full_topology(ctx, workload);
    let certain = full.is_some_and(|full| !full.may_grow);

    let is_rolling = resolved.live_pods().any(|owned| !owned.current);
    let mut unschedulable = resolved.live_pods().filter(|owned| {
        is_rolling && owned.current && owned.pod.unschedulable.as_ref().is_some_and(|why| why.contains("anti-affinity"))
    });
    let limit = ctx.settings.checks.stuck_after;
    let pending = unschedulable.find(|owned| certain || results.timers.is_due(owned.pod.meta.created + limit));

    let (severity, effect) = match pending {
        Some(_) => (Severity::Critical, "is stuck"),
        None if certain => (Severity::Warning, "will get stuck"),
        None if full.is_some() => (Severity::Info, "depends on the autoscaler adding a node"),
        None => return,
    };
    let message = format!(
        "A rollout of {} {effect}: required anti-affinity leaves no node for a surge pod, and no old pod may be \
         removed first.",
        workload.id()
    );
    let capacity = full.map(|full| {
        let replicas = text::count(workload.replicas as usize, "replica");
        format!(
            "It has {replicas}, and the eligible nodes have {} of {}.",
            text::count(full.domains, "value"),
            full.key
        )
    });
    let patch = json!({ "spec": { "strategy": { "rollingUpdate": { "maxSurge": 0, "maxUnavailable": 1 } } } });
    let fix = format!(
        "Set `maxSurge: 0` and `maxUnavailable: 1` in Git. Until then: `{}`.",
        Command::kubectl(&ctx.settings.clusters, "patch", workload.meta).merging(&patch)
    );
    let finding = Finding::about(workload.id(), Code::SurgeUnschedulable, severity, message)
        .evidence(pending.map(|owned| format!("The scheduler finds no node for pod {}.", owned.pod.name())))
        .evidence(capacity)
        .evidence(["maxUnavailable is 0, or a percentage that rounds down to 0."]);
    results.add(finding.fix(fix));
}
