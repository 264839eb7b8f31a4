//! `SurgeUnschedulable`.

use std::collections::BTreeSet;

use serde_json::json;

use crate::api::{Code, Finding, Severity, text};
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::model::{Kind, Name, Node, Placement, View};

/// Node pools that an autoscaler may grow.
const CLOUD_POOLS: [&str; 3] =
    ["cloud.google.com/gke-nodepool", "eks.amazonaws.com/nodegroup", "kubernetes.azure.com/agentpool"];

pub fn check(ctx: &Context, resolved: &ResolvedWorkload, results: &mut Results) {
    let workload = resolved.workload;
    let Some(placement) = workload.placement.as_deref().filter(|_| workload.replicas > 0) else { return };
    let known = results.needs(ctx, Kind::Node, "");
    let nodes = ctx.store.list::<Node>(Kind::Node, "").filter(|node| known && placement.admits(*node));
    let nodes: Vec<View<Node>> = nodes.collect();
    let full = full_topology(placement, &nodes, workload.replicas);
    let grows = |key: &str| key == "kubernetes.io/hostname" && is_autoscaled(ctx, &nodes);
    let certain = full.is_some_and(|(key, _)| !grows(key));

    let is_rolling = resolved.live_pods().any(|owned| !owned.current);
    let mut repelled = resolved.live_pods().filter(|owned| {
        is_rolling && owned.current && owned.pod.unschedulable.as_ref().is_some_and(|why| why.contains("anti-affinity"))
    });
    let patience = ctx.settings.checks.stuck_after;
    let pending = repelled.find(|owned| certain || results.timers.is_due(owned.pod.meta.created + patience));

    let (severity, effect) = match pending {
        Some(_) => (Severity::Critical, "is stuck"),
        None if certain => (Severity::Warning, "will get stuck"),
        None if full.is_some() => (Severity::Info, "depends on the autoscaler adding a node"),
        None => return,
    };
    let message = format!(
        "A rollout of {} {effect}: required anti-affinity leaves no node for a surge pod, and no old pod may go first.",
        workload.id()
    );
    let pod_starts = full.map(|(key, places)| {
        let replicas = text::count(workload.replicas as usize, "replica");
        format!("It has {replicas}, and the nodes that can take them have {} of {key}.", text::count(places, "value"))
    });
    let patch = json!({ "spec": { "strategy": { "rollingUpdate": { "maxSurge": 0, "maxUnavailable": 1 } } } });
    let fix = format!(
        "Set `maxSurge: 0` and `maxUnavailable: 1` in Git. Until then: `{}`.",
        Command::kubectl(&ctx.settings.clusters, "patch", workload.meta).merging(&patch)
    );
    let finding = Finding::about(workload.id(), Code::SurgeUnschedulable, severity, message)
        .evidence(pending.map(|owned| format!("The scheduler finds no node for pod {}.", owned.pod.name())))
        .evidence(pod_starts)
        .evidence(["maxUnavailable is 0, or a percentage that rounds down to 0."]);
    results.add(finding.fix(fix));
}

/// A topology key all of whose values the replicas take, and the number of those. A cordoned node counts as a
/// place, or each drain would raise the finding.
fn full_topology<'a>(placement: &'a Placement, nodes: &[View<Node>], replicas: u32) -> Option<(&'a Name, usize)> {
    placement.topology_keys.iter().find_map(|key| {
        // Anti-affinity does not apply on a node that lacks the label.
        let places = nodes.iter().map(|node| node.meta.labels.get(key)).collect::<Option<BTreeSet<_>>>()?.len();
        (1..=replicas as usize).contains(&places).then_some((key, places))
    })
}

fn is_autoscaled(ctx: &Context, nodes: &[View<Node>]) -> bool {
    let labelled = |key: &str| nodes.iter().any(|node| node.meta.labels.get(key).is_some());
    let is_unseen = !ctx.store.is_known(Kind::ConfigMap, "kube-system");
    labelled("karpenter.sh/nodepool")
        || (is_unseen && CLOUD_POOLS.into_iter().any(labelled))
        || ctx.store.find(Kind::ConfigMap, "kube-system", "cluster-autoscaler-status").is_some()
}
