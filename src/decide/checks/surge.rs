//! `SurgeUnschedulable`: required anti-affinity leaves no node for the surge pod that a rollout needs.

use std::collections::BTreeSet;

use serde_json::json;

use crate::api::{Code, Finding, Severity, text};
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::model::{Kind, Name, Node, Placement, View};

/// The node labels of cloud node pools, which an autoscaler may grow.
const CLOUD_POOL_LABELS: [&str; 3] =
    ["cloud.google.com/gke-nodepool", "eks.amazonaws.com/nodegroup", "kubernetes.azure.com/agentpool"];

pub fn check(ctx: &Context, resolved: &ResolvedWorkload, results: &mut Results) {
    let workload = resolved.workload;
    if workload.replicas == 0 {
        return;
    }
    let Some(placement) = workload.placement.as_deref() else { return };
    let nodes_known = results.needs(ctx, Kind::Node, "");
    let nodes = ctx.store.list::<Node>(Kind::Node, "").filter(|node| nodes_known && placement.admits(*node));
    let nodes: Vec<View<Node>> = nodes.collect();
    let full = full_topology(placement, &nodes, workload.replicas);
    let grows = |key: &str| key == "kubernetes.io/hostname" && is_autoscaled(ctx, &nodes);
    let certain = full.is_some_and(|(key, _)| !grows(key));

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
    let capacity = full.map(|(key, domains)| {
        let replicas = text::count(workload.replicas as usize, "replica");
        format!("It has {replicas}, and the eligible nodes have {} of {key}.", text::count(domains, "value"))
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

/// Returns a topology key whose domains are all occupied by replicas, and the number of those domains. Cordoned nodes
/// count as available. Otherwise every drain would raise the finding.
fn full_topology<'a>(placement: &'a Placement, nodes: &[View<Node>], replicas: u32) -> Option<(&'a Name, usize)> {
    placement.topology_keys.iter().find_map(|key| {
        // Anti-affinity does not apply on a node that lacks the label.
        let domains = nodes.iter().map(|node| node.meta.labels.get(key)).collect::<Option<BTreeSet<_>>>()?.len();
        (1..=replicas as usize).contains(&domains).then_some((key, domains))
    })
}

fn is_autoscaled(ctx: &Context, nodes: &[View<Node>]) -> bool {
    let labelled = |key: &str| nodes.iter().any(|node| node.meta.labels.get(key).is_some());
    let status_unreadable = !ctx.store.is_known(Kind::ConfigMap, "kube-system");
    labelled("karpenter.sh/nodepool")
        || (status_unreadable && CLOUD_POOL_LABELS.into_iter().any(labelled))
        || ctx.store.find(Kind::ConfigMap, "kube-system", "cluster-autoscaler-status").is_some()
}
