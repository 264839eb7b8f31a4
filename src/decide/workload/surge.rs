//! Finds out whether required anti-affinity leaves a node for the surge pod that a rollout needs.

use std::collections::BTreeSet;

use crate::decide::context::Context;
use crate::model::{Kind, Name, Node, Placement, View, Workload};

/// The node labels of cloud node pools, which an autoscaler may grow.
const CLOUD_POOL_LABELS: [&str; 3] =
    ["cloud.google.com/gke-nodepool", "eks.amazonaws.com/nodegroup", "kubernetes.azure.com/agentpool"];

/// The replicas occupy every domain of a topology key.
#[derive(Clone, Copy)]
pub struct FullTopology<'a> {
    pub key: &'a Name,
    pub domains: usize,
    /// An autoscaler may add a domain.
    pub may_grow: bool,
    /// There is a schedulable node for each replica, so an evicted pod can be replaced.
    pub fits_all_replicas: bool,
}

pub fn full_topology<'a>(ctx: &Context<'a>, workload: View<'a, Workload>) -> Option<FullTopology<'a>> {
    let placement = workload.facts.placement.as_deref().filter(|_| ctx.store.is_known(Kind::Node, ""))?;
    let nodes: Vec<View<Node>> = ctx.store.list(Kind::Node, "").filter(|node| placement.admits(*node)).collect();
    let (key, domains) = occupied_key(placement, &nodes, workload.replicas)?;
    let open: BTreeSet<_> =
        nodes.iter().filter(|node| !node.is_cordoned).map(|node| node.meta.labels.get(key)).collect();
    let may_grow = key == "kubernetes.io/hostname" && is_autoscaled(ctx, &nodes);
    Some(FullTopology { key, domains, may_grow, fits_all_replicas: open.len() >= workload.replicas as usize })
}

/// Whether a rollout is certain to get stuck, because its surge pod cannot be scheduled.
pub fn is_surge_unschedulable(ctx: &Context, workload: View<Workload>) -> bool {
    full_topology(ctx, workload).is_some_and(|full| !full.may_grow)
}

/// Returns a topology key whose domains are all occupied by replicas, and the number of those domains. Cordoned nodes
/// count as available. Otherwise every drain would raise the finding.
fn occupied_key<'a>(placement: &'a Placement, nodes: &[View<Node>], replicas: u32) -> Option<(&'a Name, usize)> {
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
