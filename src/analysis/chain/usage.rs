//! Describes who writes a Secret or ConfigMap, who reads which key, and what a change would restart.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::analysis::rotation::carriers::{Carried, Carriers, Certainty, Keys};
use crate::analysis::rotation::readers::{Judge, Use, describe, owner, uses};
use crate::analysis::rotation::verdict::Assumptions;
use crate::analysis::snapshot::EvaluatedSnapshot;
use crate::api::annotations::{RESTART_STRATEGY, RESTART_WINDOW};
use crate::api::{RestartMethod, RestartState, text};
use crate::decide::requeue::users_of;
use crate::decide::workload::inputs::read_inputs;
use crate::decide::workload::manual_restart::rollout_obstacle;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::model::{ConfigObject, Delivery, FieldManager, Id, Kind, Name, ObjectKey, Reference, Relation, View};

/// Each entry is one human-readable line.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UsageView {
    pub written_by: Vec<String>,
    pub read_by: Vec<String>,
    /// What happens to each workload if the data changes while the operator runs.
    pub on_rotation: Vec<String>,
}

impl UsageView {
    pub fn of(snapshot: &EvaluatedSnapshot, id: &Id) -> Self {
        let (ctx, store) = (snapshot.ctx(), &snapshot.store);
        // The operator's reports also know the workloads that name the object in a renamed annotation.
        let tracking = snapshot.stored.iter().filter(|(user, status)| {
            user.namespace == id.namespace && status.internal.workload.as_ref().is_some_and(|it| it.tracks(&id.local()))
        });
        let users: BTreeSet<Id> =
            users_of(&ctx, id).into_iter().chain(tracking.map(|(user, _)| user.clone())).collect();
        let workloads = users.iter().filter_map(|user| ResolvedWorkload::of(&ctx, store.get(user)?));
        // The Jobs of a CronJob are left out, unless they run.
        let workloads: Vec<_> = workloads.filter(|it| !it.workload.meta.is_scheduled_job()).collect();

        let carried = Carried { keys: Keys::new(), named: Keys::new(), certainty: Certainty::Certain };
        let carriers = Carriers { objects: [(id.clone(), carried)].into(), ..Carriers::default() };
        let judge = Judge::new(snapshot, &carriers, Assumptions::default());
        let mut running: BTreeMap<ObjectKey, Vec<Use>> = BTreeMap::new();
        uses(store, &carriers).into_iter().for_each(|it| running.entry(owner(store, it.pod)).or_default().push(it));

        let mut lines: BTreeMap<(ObjectKey, String), BTreeSet<&str>> = BTreeMap::new();
        let mut effects: BTreeMap<ObjectKey, String> = BTreeMap::new();
        for resolved in &workloads {
            let key = resolved.workload.id().key();
            lines.extend(reads(resolved, id).into_iter().map(|line| ((key.clone(), line), BTreeSet::new())));
            effects.insert(key, effect(snapshot, resolved, id));
        }
        for (key, uses) in &running {
            for it in uses {
                let old = lines.entry((key.clone(), usage(it.reference, Some(&it.container.name)))).or_default();
                old.extend(judge.is_clearly_old(*it).then(|| it.pod.name()));
            }
            effects.entry(key.clone()).or_insert_with(|| without_restart(uses.iter().map(|it| it.reference)).into());
        }
        let line = |((owner, usage), old): ((ObjectKey, String), BTreeSet<&str>)| match old.is_empty() {
            true => format!("{}: {usage}", owner.local()),
            false => format!("{}: {usage}. Started before the last write: {}", owner.local(), text::list(old)),
        };
        let providers = store.related(Relation::Writes, id).map(|writer| writer.meta.id.local().to_string());
        Self {
            written_by: providers.chain(store.get(id).map(managers).unwrap_or_default()).collect(),
            read_by: lines.into_iter().map(line).collect(),
            on_rotation: effects.iter().map(|(owner, effect)| format!("{} {effect}.", owner.local())).collect(),
        }
    }
}

fn managers(object: View<ConfigObject>) -> Vec<String> {
    let describe = |writer: &FieldManager| {
        let keys = object.keys.iter().filter(|key| object.key_writers(Some(&key.name)).any(|owner| owner == writer));
        let when = writer.at.map(|at| format!(", last at {}", text::time(at))).unwrap_or_default();
        format!("{}: {}{when}", writer.manager, text::list(keys.map(|key| &key.name)))
    };
    object.key_writers(None).map(describe).collect()
}

fn references<'a>(resolved: &ResolvedWorkload<'a>, object: &Id) -> impl Iterator<Item = &'a Reference> + use<'a> {
    let object = object.local();
    resolved.template().references.iter().filter(move |reference| reference.source == object)
}

fn usage(reference: &Reference, container: Option<&Name>) -> String {
    let place = container.map(|container| format!(" of container {container}")).unwrap_or_default();
    format!("{}{place}{}", describe(reference), if reference.optional { " (optional)" } else { "" })
}

fn reads(resolved: &ResolvedWorkload, object: &Id) -> Vec<String> {
    let container = |it: &Reference| Some(&resolved.template().containers.get(usize::from(it.container?))?.name);
    let lines = Vec::from_iter(references(resolved, object).map(|reference| usage(reference, container(reference))));
    if lines.is_empty() { vec!["names it in an annotation".into()] } else { lines }
}

/// What a change does to a workload. The operator's report decides, because it reflects the operator's flags.
fn effect(snapshot: &EvaluatedSnapshot, resolved: &ResolvedWorkload, object: &Id) -> String {
    let (ctx, workload, source) = (snapshot.ctx(), resolved.workload, object.local());
    let state = snapshot.stored.get(workload.id()).and_then(|status| status.internal.workload.as_deref());
    let inputs =
        resolved.policy.iter().flat_map(|policy| read_inputs(&ctx, resolved, policy, &RestartState::default()));
    let is_opted_in = inputs.into_iter().any(|input| input.triggers_restart && input.source == source);
    let has_operator = snapshot.stored.keys().any(|subject| subject.namespace == object.namespace);
    if !state.map_or(is_opted_in && !has_operator, |state| state.tracks(&source)) {
        return match workload.kind() {
            Kind::CronJob => "gets the new value at its next run".into(),
            _ if is_opted_in => {
                "is not restarted: it is annotated for that, but the operator's flags leave it out".into()
            }
            _ => without_restart(references(resolved, object)).into(),
        };
    }

    let policy = resolved.policy.as_ref();
    let keys: BTreeSet<_> = match state {
        Some(state) => {
            state.baseline.iter().filter(|(it, _)| it.source() == Some(&source)).map(|(it, _)| it.key()).collect()
        }
        None if policy.is_some_and(|policy| policy.rule(object.kind).names(&object.name)) => [None].into(),
        None => references(resolved, object).map(|reference| reference.key.as_deref()).collect(),
    };
    let trigger =
        if keys.contains(&None) { "any key".into() } else { Vec::from_iter(keys.into_iter().flatten()).join(" or ") };
    let annotations = &workload.meta.annotations;
    let uses_template =
        policy.map_or(annotations.get(RESTART_STRATEGY) != Some("evict"), |it| it.method == RestartMethod::Template);
    let effect = match (rollout_obstacle(&ctx, resolved), state.map_or("", |state| &state.disabled_by)) {
        _ if policy.is_some_and(|policy| policy.report_only) => return "is reported, and not restarted".into(),
        (_, flag) if !flag.is_empty() => return format!("is not restarted, because the operator runs with {flag}"),
        _ if workload.kind().is_batch() => format!("is run again if {trigger} changes"),
        _ if workload.replicas == 0 => return "has no pods to restart".into(),
        (Some(obstacle), _) if uses_template => return format!("cannot be restarted: {obstacle}"),
        _ if annotations.get(RESTART_WINDOW).is_some() => format!("restarts in its window if {trigger} changes"),
        _ => format!("restarts if {trigger} changes"),
    };
    let needs_flag = workload.kind() == Kind::Rollout && policy.is_some_and(|policy| !policy.has_own_annotation);
    match state {
        Some(_) => effect,
        None if needs_flag => format!("{effect} and the operator has --is-Argo-Rollouts (it has no report)"),
        None => format!("{effect}, going by its annotations (it has no report)"),
    }
}

fn without_restart<'a>(references: impl Iterator<Item = &'a Reference>) -> &'static str {
    match references.map(|reference| reference.delivery).min() {
        Some(Delivery::Env | Delivery::SubPath) => {
            "keeps the old value, as it is not opted in to restart on this change"
        }
        Some(Delivery::File) => "gets new files from the kubelet, and is not restarted",
        _ => "is not restarted",
    }
}
