//! Claims, nodes and Events.

use crate::model::{Claim, Kind, LocalId, Node, Taint, Warning};
use crate::observe::Json;
use crate::observe::redact::redact;

pub fn claim(json: &Json) -> Claim {
    Claim { bound: json["status"]["phase"].str() == "Bound" }
}

pub fn node(json: &Json) -> Node {
    let taint =
        |json: &Json| Taint { key: json["key"].name(), value: json["value"].name(), effect: json["effect"].name() };
    let passing = ["node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "karpenter.sh/", "ToBeDeletedBy"];
    let lasts = |taint: &Taint| {
        taint.effect != "PreferNoSchedule" && !passing.iter().any(|prefix| taint.key.starts_with(prefix))
    };
    Node { taints: json["spec"]["taints"].items().iter().map(taint).filter(lasts).collect() }
}

/// `None` unless a vault's controller warns about one of its objects.
pub fn warning(json: &Json) -> Option<Warning> {
    let about = &json["involvedObject"];
    let kind = about["kind"]
        .str()
        .parse()
        .ok()
        .filter(|kind| matches!(kind, Kind::AzureKeyVaultSecret | Kind::ExternalSecret))?;
    if json["type"].str() != "Warning" || json["source"]["component"].str() == crate::api::FIELD_MANAGER {
        return None;
    }
    let times = ["lastTimestamp", "series.lastObservedTime", "eventTime", "metadata.creationTimestamp"];
    let message = json["message"].str();
    let is_name = |word: &str| word == about["name"].str() || message.contains(&format!("Azure Key Vault '{word}'"));
    Some(Warning {
        about: LocalId::new(kind, about["name"].str()),
        reason: json["reason"].name(),
        message: redact(message, is_name),
        at: times.iter().filter_map(|path| json.at(path).time()).max().unwrap_or_default(),
    })
}
