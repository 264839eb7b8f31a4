//! Parses the scheduling rules of a pod template.

use crate::client::json::Json;
use crate::model::{Placement, Requirement, Toleration};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

/// Returns `None` unless a required anti-affinity term keeps a new pod of this template away from an old pod.
pub fn placement(namespace: &str, template: &Json) -> Option<Placement> {
    let (labels, spec) = (&template["metadata"]["labels"], &template["spec"]);
    let matches_own_pods = |term: &&Json| {
        let has = |field: &str, entry: &str| term[field].items().iter().any(|item| item.str() == entry);
        let selector = &term["labelSelector"];
        let covers_own_namespace = match term["namespaceSelector"].exists() {
            true => requirements(&term["namespaceSelector"]).next().is_none(),
            false => term["namespaces"].items().is_empty(),
        };
        selector.exists()
            && (covers_own_namespace || has("namespaces", namespace))
            // `pod-template-hash` in `matchLabelKeys` confines the term to the pods of one revision.
            && !has("matchLabelKeys", "pod-template-hash")
            && term["mismatchLabelKeys"].items().iter().all(|key| !labels[key.str()].exists())
            && requirements(selector).all(|rule| rule.is_met_by(labels[&rule.key].text()))
    };
    let terms = spec["affinity"]["podAntiAffinity"][REQUIRED].items().iter().filter(matches_own_pods);
    let topology_keys: Box<[_]> = terms.map(|term| term["topologyKey"].name()).collect();
    if topology_keys.is_empty() {
        return None;
    }
    let node_terms = match spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"].items() {
        [] => &[Json::Null],
        terms => terms,
    };
    let alternative = |term: &Json| equalities(&spec["nodeSelector"]).chain(requirements(term)).collect();
    let toleration = |json: &Json| Toleration {
        key: json["key"].name(),
        value: (json["operator"].str() != "Exists").then(|| json["value"].name()),
        effect: json["effect"].name(),
    };
    Some(Placement {
        topology_keys,
        alternatives: node_terms.iter().map(alternative).collect(),
        tolerations: spec["tolerations"].items().iter().map(toleration).collect(),
    })
}

pub fn requirements(selector: &Json) -> impl Iterator<Item = Requirement> {
    let expressions = selector["matchExpressions"].items().iter().chain(selector["matchFields"].items());
    equalities(&selector["matchLabels"]).chain(expressions.map(|expression| Requirement {
        key: expression["key"].name(),
        operator: expression["operator"].name(),
        values: expression["values"].items().iter().map(Json::name).collect(),
    }))
}

fn equalities(labels: &Json) -> impl Iterator<Item = Requirement> {
    let equality = |(key, value): (&str, &Json)| Requirement {
        key: key.into(),
        operator: "In".into(),
        values: [value.name()].into(),
    };
    labels.entries().map(equality)
}
