//! Which nodes the pods of a template may run on.

use super::cluster::{Node, Taint};
use super::name::Name;
use super::view::View;

/// Kept only for a template whose pods are required to avoid each other.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    /// The node labels of which no two pods may share a value.
    pub topology_keys: Box<[Name]>,
    /// A node must meet all requirements of one of these: `nodeSelector` joined with each required affinity term.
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

/// An empty key or effect stands for any.
#[derive(Clone, Debug, PartialEq)]
pub struct Toleration {
    pub key: Name,
    /// `None` for any.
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
