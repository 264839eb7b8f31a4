//! What differs between renders, and the hooks that something depends on.

use std::collections::BTreeSet;

use crate::model::ObjectKey;
use crate::render::rendered::{Field, RenderedChart, RenderedObject};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RenderIssue {
    /// As the first render names it.
    pub object: ObjectKey,
    pub fault: IssueKind,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum IssueKind {
    Drifts(Field),
    /// Another render has no object of this name.
    Renamed,
    /// A Secret or claim that each full sync deletes.
    Hook,
}

impl RenderIssue {
    /// Whether `other` is rid of this hazard of `baseline`, as far as a single render can tell.
    pub fn is_gone(&self, baseline: &RenderedChart, other: &RenderedChart) -> bool {
        let rendered = other.get(&self.object);
        match &self.fault {
            IssueKind::Drifts(field) => rendered.is_none_or(|rendered| !rendered.fields.contains_key(field)),
            IssueKind::Hook => rendered.is_none_or(|rendered| rendered.hook.is_none()),
            IssueKind::Renamed => {
                let template = baseline.get(&self.object).map(|rendered| &rendered.template);
                let mut new =
                    other.iter().filter(|(name, _)| name.kind == self.object.kind && !baseline.contains_key(name));
                !new.any(|(_, rendered)| Some(&rendered.template) == template)
            }
        }
    }
}

/// The hazards that renders of the same chart and values show.
pub fn issues(first: &RenderedChart, others: &[RenderedChart]) -> BTreeSet<RenderIssue> {
    let mut found = BTreeSet::new();
    for (name, rendered) in first.iter().filter(|(name, rendered)| !is_transient(first, name, rendered)) {
        let mut add = |fault| found.insert(RenderIssue { object: name.clone(), fault });
        for other in others {
            let Some(again) = other.get(name) else {
                add(IssueKind::Renamed);
                continue;
            };
            let fields = rendered.fields.keys().chain(again.fields.keys());
            for field in fields.filter(|field| rendered.fields.get(field) != again.fields.get(field)) {
                add(IssueKind::Drifts(field.clone()));
            }
        }
        let is_needed = name.is_claim() || (name.is_secret() && long_lived_users(first, name).next().is_some());
        if is_needed && rendered.hook.is_some_and(|hook| hook.deleted_by_sync) {
            add(IssueKind::Hook);
        }
    }
    let added = others.iter().filter(|other| other.len() > first.len()).flat_map(|other| {
        other.iter().filter(move |(name, rendered)| !first.contains_key(name) && !is_transient(other, name, rendered))
    });
    found.extend(added.map(|(name, _)| RenderIssue { object: name.clone(), fault: IssueKind::Renamed }));
    found
}

pub fn long_lived_users<'a>(
    rendering: &'a RenderedChart,
    target: &'a ObjectKey,
) -> impl Iterator<Item = &'a ObjectKey> {
    // A database that is itself a hook still outlives the sync.
    let serves = |kind: &str| ["Deployment", "StatefulSet", "DaemonSet", "Rollout"].contains(&kind);
    let lasting = move |(name, user): &(&ObjectKey, &RenderedObject)| {
        serves(&name.kind) || (name.kind != "Job" && user.hook.is_none())
    };
    users(rendering, target).filter(lasting).map(|(name, _)| name)
}

fn users<'a>(
    rendering: &'a RenderedChart,
    target: &'a ObjectKey,
) -> impl Iterator<Item = (&'a ObjectKey, &'a RenderedObject)> {
    rendering.iter().filter(move |(_, user)| user.uses.iter().any(|used| used.target == *target))
}

/// Argo CD never compares a hook, so one that serves only the sync may change as it likes. A Secret or claim that
/// nothing mounts may still be read through the API, or by another chart.
fn is_transient(rendering: &RenderedChart, name: &ObjectKey, rendered: &RenderedObject) -> bool {
    let may_have_other_users = (name.is_secret() || name.is_claim()) && users(rendering, name).next().is_none();
    rendered.hook.is_some() && !may_have_other_users && long_lived_users(rendering, name).next().is_none()
}
