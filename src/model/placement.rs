//! Which nodes the pods of a template may run on.

use super::cluster::{Node, Taint};
use super::name::Name;
use super::view::View;

/// The scheduling constraints of a pod template. Kept only if required anti-affinity keeps its pods apart.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    /// The anti-affinity topology keys: no two pods may run on nodes that have the same value for one of these labels.
    pub topology_keys: Box<[Name]>,
    /// A node must meet all requirements of at least one alternative. Each alternative is `nodeSelector` joined with
    /// one required node affinity term.
    pub alternatives: Box<[Box<[Requirement]>]>,
    pub tolerations: Box<[Toleration]>,
}

/// One expression of a label selector.
#[derive(Clone, Debug, PartialEq)]
pub struct Requirement {
    pub key: Name,
    pub operator: Name,
    pub values: Box<[Name]>,
}

/// An empty key matches any key, and an empty effect matches any effect.
#[derive(Clone, Debug, PartialEq)]
pub struct Toleration {
    pub key: Name,
    /// `None` matches any value.
    pub value: Option<Name>,
    pub effect: Name,
}

impl Requirement {
    pub fn is_met_by(&self, label: Option<&str>) -> bool {
        let listed = label.is_some_and(|label| self.values.iter().any(|value| value == label));
        let order = || Some(label?.parse::<i64>().ok()?.cmp(&self.values.first()?.parse().ok()?));
        match self.operator.as_str() {
            "In" => listed,
            "NotIn" => !listed,
            "Exists" => label.is_some(),
            "DoesNotExist" => label.is_none(),
            "Gt" => order().is_some_and(|order| order.is_gt()),
            "Lt" => order().is_some_and(|order| order.is_lt()),
            _ => false,
        }
    }
}

impl Placement {
    pub fn admits(&self, node: View<Node>) -> bool {
        let label = |key: &str| if key == "metadata.name" { Some(node.name()) } else { node.meta.labels.get(key) };
        let tolerated = |taint: &Taint| {
            self.tolerations.iter().any(|toleration| {
                (toleration.key.is_empty() || toleration.key == taint.key)
                    && toleration.value.as_ref().is_none_or(|value| *value == taint.value)
                    && (toleration.effect.is_empty() || toleration.effect == taint.effect)
            })
        };
        node.taints.iter().all(tolerated)
            && self.alternatives.iter().any(|all| all.iter().all(|rule| rule.is_met_by(label(&rule.key))))
    }
}
