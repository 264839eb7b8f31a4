//! Parses PersistentVolumeClaims, Nodes and Events.

use crate::api::FIELD_MANAGER;
use crate::client::json::Json;
use crate::client::redact::redact;
use crate::model::{CLUSTER_EVENTS_NAMESPACE, Kind, LocalId, Node, Taint, VolumeClaim, WarningEvent};

pub fn claim(json: &Json) -> VolumeClaim {
    VolumeClaim { bound: json["status"]["phase"].str() == "Bound" }
}

pub fn node(json: &Json) -> Node {
    let taint =
        |json: &Json| Taint { key: json["key"].name(), value: json["value"].name(), effect: json["effect"].name() };
    let temporary_prefixes =
        ["node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "karpenter.sh/", "ToBeDeletedBy"];
    let is_temporary = |taint: &Taint| temporary_prefixes.iter().any(|prefix| taint.key.starts_with(prefix));
    let taints = json["spec"]["taints"].items().iter().map(taint).filter(|taint| taint.effect != "PreferNoSchedule");
    let (temporary, permanent): (Vec<_>, Vec<_>) = taints.partition(is_temporary);
    Node { taints: permanent.into(), is_cordoned: json["spec"]["unschedulable"].is_true() || !temporary.is_empty() }
}

/// Returns `None` unless the Event is a Warning about a secret provider or a store, and was not recorded by syncproof.
pub fn warning(json: &Json) -> Option<WarningEvent> {
    let about = &json["involvedObject"];
    let kind = about["kind"].str().parse().ok().filter(|kind: &Kind| kind.is_provider() || kind.is_store())?;
    // The Events of a cluster-scoped object are in `default`. One in another namespace could be from any tenant.
    let is_misplaced = !kind.is_namespaced() && json["metadata"]["namespace"].str() != CLUSTER_EVENTS_NAMESPACE;
    if json["type"].str() != "Warning" || json["source"]["component"].str() == FIELD_MANAGER || is_misplaced {
        return None;
    }
    let times = ["lastTimestamp", "series.lastObservedTime", "eventTime", "metadata.creationTimestamp"];
    let message = json["message"].str();
    let is_name = |word: &str| word == about["name"].str() || message.contains(&format!("Azure Key Vault '{word}'"));
    Some(WarningEvent {
        about: LocalId::new(kind, about["name"].str()),
        reason: json["reason"].name(),
        message: redact(message, is_name),
        at: times.iter().filter_map(|path| json.at(path).time()).max().unwrap_or_default(),
    })
}
