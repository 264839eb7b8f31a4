//! Finds the issues in renders of a chart: fields and names that differ, and hooks in use that each full sync deletes.

use std::collections::BTreeSet;

use crate::api::Code;
use crate::model::{Name, ObjectKey};
use crate::render::rendered::{Field, RenderedChart, RenderedObject};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RenderIssue {
    /// The object as the first render names it, unless only a later render has it.
    pub object: ObjectKey,
    pub kind: IssueKind,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum IssueKind {
    Drifts(Field),
    /// One render has an object of this name and another does not.
    Renamed,
    /// A Secret or PersistentVolumeClaim that each full sync deletes.
    Hook,
}

impl RenderIssue {
    /// The Secret's key, if the issue is that its value differs between renders.
    pub fn generated_key(&self) -> Option<&Name> {
        match &self.kind {
            IssueKind::Drifts(Field::Key(key)) if self.object.is_secret() => Some(key),
            _ => None,
        }
    }

    pub fn is_generated_key(&self) -> bool {
        self.generated_key().is_some()
    }

    /// The code in `preflight -o json`. Two of them describe only charts, and so are not in the catalogue.
    pub fn code(&self) -> &'static str {
        match self.kind {
            IssueKind::Hook if self.object.is_claim() => Code::HookVolumeRecreated.into(),
            IssueKind::Hook => Code::HookSecretRecreated.into(),
            IssueKind::Renamed => "NameRegenerated",
            IssueKind::Drifts(_) if self.is_generated_key() => Code::SecretRegenerated.into(),
            IssueKind::Drifts(_) => "FieldRegenerated",
        }
    }

    /// Whether this issue of `baseline` is absent from `other`, as far as a single render can show.
    pub fn is_gone(&self, baseline: &RenderedChart, other: &RenderedChart) -> bool {
        counterpart(&self.object, baseline, other).is_none_or(|rendered| match &self.kind {
            IssueKind::Drifts(field) => !rendered.fields.contains_key(field),
            IssueKind::Hook => rendered.hook.is_none(),
            IssueKind::Renamed => false,
        })
    }

    /// Whether `others` have this issue too. A name that differs between renders cannot be compared.
    pub fn is_among(&self, others: &BTreeSet<Self>) -> bool {
        let is_renamed = |issue: &Self| issue.kind == IssueKind::Renamed && issue.object.kind == self.object.kind;
        others.contains(self) || (is_renamed(self) && others.iter().any(is_renamed))
    }
}

/// The object of `other` that stands for `name` of `chart`: the one of that name, or else one that the same template
/// renders under a new name.
pub fn counterpart<'a>(
    name: &ObjectKey,
    chart: &RenderedChart,
    other: &'a RenderedChart,
) -> Option<&'a RenderedObject> {
    let template = chart.get(name).map(|rendered| &rendered.template);
    let mut new = other.iter().filter(|(new, _)| new.kind == name.kind && !chart.contains_key(new));
    other.get(name).or_else(|| new.find(|(_, it)| Some(&it.template) == template).map(|(_, rendered)| rendered))
}

/// Finds the issues in several renders of the same chart with the same values.
pub fn issues(first: &RenderedChart, others: &[RenderedChart]) -> BTreeSet<RenderIssue> {
    let mut found = BTreeSet::new();
    for (name, rendered) in first.iter().filter(|(name, rendered)| !is_transient(first, name, rendered)) {
        found.extend(differences(name, rendered, others));
        let is_needed = name.is_claim() || (name.is_secret() && long_lived_users(first, name).next().is_some());
        if is_needed && rendered.hook.is_some_and(|hook| hook.deleted_by_sync) {
            found.insert(RenderIssue { object: name.clone(), kind: IssueKind::Hook });
        }
    }
    let added = others.iter().filter(|other| other.len() > first.len()).flat_map(|other| {
        other.iter().filter(move |(name, rendered)| !first.contains_key(name) && !is_transient(other, name, rendered))
    });
    found.extend(added.map(|(name, _)| RenderIssue { object: name.clone(), kind: IssueKind::Renamed }));
    found
}

/// What differs in the hooks that are used only during the sync. That is harmless, unless it is a copy of an issue.
pub fn hook_drift(first: &RenderedChart, others: &[RenderedChart]) -> BTreeSet<RenderIssue> {
    let hooks = first.iter().filter(|(name, rendered)| is_transient(first, name, rendered));
    hooks.flat_map(|(name, rendered)| differences(name, rendered, others)).collect()
}

fn differences(name: &ObjectKey, rendered: &RenderedObject, others: &[RenderedChart]) -> Vec<RenderIssue> {
    let kinds = others.iter().flat_map(|other| match other.get(name) {
        Some(again) => rendered.differing_fields(again).cloned().map(IssueKind::Drifts).collect(),
        None => vec![IssueKind::Renamed],
    });
    kinds.map(|kind| RenderIssue { object: name.clone(), kind }).collect()
}

pub fn long_lived_users<'a>(chart: &'a RenderedChart, target: &'a ObjectKey) -> impl Iterator<Item = &'a ObjectKey> {
    // These kinds outlive the sync even if they are hooks, as a database can be.
    let is_long_running = |kind: &str| ["Deployment", "StatefulSet", "DaemonSet", "Rollout"].contains(&kind);
    let is_long_lived = move |(name, user): &(&ObjectKey, &RenderedObject)| {
        is_long_running(&name.kind) || (name.kind != "Job" && user.hook.is_none())
    };
    users(chart, target).filter(is_long_lived).map(|(name, _)| name)
}

pub fn users<'a>(
    chart: &'a RenderedChart,
    target: &'a ObjectKey,
) -> impl Iterator<Item = (&'a ObjectKey, &'a RenderedObject)> {
    chart.iter().filter(move |(_, user)| user.uses.iter().any(|used| used.target == *target))
}

/// Whether the object is a hook that is used only during the sync. Such a hook may differ between renders, because Argo
/// CD never compares hooks. A Secret or claim with no user in the chart does not count: it may be read through the API
/// or by another chart.
fn is_transient(chart: &RenderedChart, name: &ObjectKey, rendered: &RenderedObject) -> bool {
    let may_have_other_users = (name.is_secret() || name.is_claim()) && users(chart, name).next().is_none();
    rendered.hook.is_some() && !may_have_other_users && long_lived_users(chart, name).next().is_none()
}
