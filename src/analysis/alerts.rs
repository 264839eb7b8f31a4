//! Decides which condition alerts for a problem, so that one cause sends one alert.

use std::collections::{BTreeMap, BTreeSet};

use super::causes;
use crate::api::{Code, ConditionType, Finding, Status};
use crate::model::{Id, ObjectKey};

#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    Effect,
    /// The same cause shows on another object of the namespace. The chart's alerts still count it towards a group.
    Duplicate,
}

/// A condition whose findings all belong to problems that alert elsewhere.
pub struct Covered<'a> {
    pub subject: &'a Id,
    pub condition: ConditionType,
    pub role: Role,
    /// The finding that alerts in its place.
    pub by: &'a Finding,
}

pub struct AlertPlan<'a> {
    pub covered: Vec<Covered<'a>>,
    /// The findings about stores, which have no report of their own.
    pub stores: Vec<&'a Finding>,
}

impl<'a> AlertPlan<'a> {
    /// `reports` must come in a stable order.
    pub fn of(reports: &[(&'a Id, &'a Status)]) -> Self {
        let mut plan = Self { covered: Vec::new(), stores: Vec::new() };
        let mut covers: BTreeMap<(Code, &ObjectKey), (Role, &Finding)> = BTreeMap::new();
        for problem in causes::group(reports.iter().map(|(_, status)| *status)) {
            let causes = problem.cause.occurrences.len();
            let mut alerting = problem.occurrences().map(|it| it.finding).enumerate().filter(|(_, it)| it.alerts());
            let Some((_, first)) = alerting.next() else { continue };
            if first.object.id().is_some_and(|id| id.kind.is_store()) {
                plan.stores.push(first);
                covers.insert((first.code, &first.object), (Role::Effect, first));
            }
            // Each namespace keeps an alert for a cause that spans several, because alerts are routed by namespace.
            let mut leaders = BTreeMap::from([(&first.object.namespace, first)]);
            for (index, finding) in alerting {
                let is_cause = index < causes;
                let leader =
                    if is_cause { *leaders.entry(&finding.object.namespace).or_insert(finding) } else { first };
                if !leader.is_same_fault(finding) {
                    covers.insert(
                        (finding.code, &finding.object),
                        (if is_cause { Role::Duplicate } else { Role::Effect }, leader),
                    );
                }
            }
        }

        let mut seen = BTreeSet::new();
        for (&(subject, status), &condition) in
            reports.iter().flat_map(|it| ConditionType::DRIFT.iter().map(move |type_| (it, type_)))
        {
            let own =
                Vec::from_iter(status.own_findings().filter(|it| it.alerts() && it.code.condition() == condition));
            let cover = |finding: &&'a Finding| {
                let key = (finding.code, &finding.object);
                // Two apps that fight over an object both have the finding.
                covers.get(&key).copied().or(seen.contains(&key).then_some((Role::Duplicate, *finding)))
            };
            let all: Option<Vec<_>> = own.iter().map(cover).collect();
            plan.covered.extend(all.and_then(|all| all.first().copied()).map(|(role, by)| Covered {
                subject,
                condition,
                role,
                by,
            }));
            seen.extend(own.iter().map(|finding| (finding.code, &finding.object)));
        }
        plan
    }
}
