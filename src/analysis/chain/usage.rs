//! Describes who writes a Secret or ConfigMap, who reads which key, and what a change would restart.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::api::{RestartMethod, RestartState, text};
use crate::decide::context::Context;
use crate::decide::requeue::users_of;
use crate::decide::workload::inputs::read_inputs;
use crate::decide::workload::manual_restart::rollout_obstacle;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::model::{ConfigObject, Delivery, FieldManager, Id, Kind, Reference, Relation, View};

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
    pub fn of(ctx: &Context, id: &Id) -> Self {
        let users = users_of(ctx, id);
        let workloads = users.iter().filter_map(|user| ResolvedWorkload::of(ctx, ctx.store.get(user)?));
        // The Jobs of a CronJob are left out.
        let workloads: Vec<_> = workloads.filter(|it| !it.workload.meta.is_scheduled_job()).collect();
        let providers = ctx.store.related(Relation::Writes, id).map(|writer| writer.meta.id.local().to_string());
        let on_rotation = |it: &ResolvedWorkload| format!("{} {}.", it.workload.id().local(), effect(ctx, it, id));
        Self {
            written_by: providers.chain(ctx.store.get(id).map(managers).unwrap_or_default()).collect(),
            read_by: workloads.iter().flat_map(|resolved| reads(resolved, id)).collect(),
            on_rotation: workloads.iter().map(on_rotation).collect(),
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

fn reads(resolved: &ResolvedWorkload, object: &Id) -> BTreeSet<String> {
    let workload = resolved.workload.id().local();
    let describe = |reference: &Reference| {
        let what = reference.key.as_ref().map_or("all keys".to_owned(), |key| format!("key {key}"));
        let how = match reference.delivery {
            Delivery::Env => format!("{what} in the environment"),
            Delivery::SubPath => format!("{what} in a subPath mount"),
            Delivery::File => format!("{what} in a volume"),
            Delivery::Setup => "only for pod setup".to_owned(),
        };
        let container = reference.container.and_then(|index| resolved.template().containers.get(usize::from(index)));
        let place = container.map(|container| format!(" of container {}", container.name)).unwrap_or_default();
        format!("{workload}: {how}{place}{}", if reference.optional { " (optional)" } else { "" })
    };
    let lines: BTreeSet<String> = references(resolved, object).map(describe).collect();
    if lines.is_empty() { [format!("{workload}: names it in an annotation")].into() } else { lines }
}

fn effect(ctx: &Context, resolved: &ResolvedWorkload, object: &Id) -> String {
    let inputs = resolved.policy.iter().flat_map(|policy| read_inputs(ctx, resolved, policy, &RestartState::default()));
    let triggers_restart = inputs.into_iter().any(|input| input.triggers_restart && input.source == object.local());
    let policy = if triggers_restart { resolved.policy.as_ref() } else { None };
    let has = |wanted: &[Delivery]| references(resolved, object).any(|reference| wanted.contains(&reference.delivery));
    let keys: BTreeSet<_> = references(resolved, object).map(|reference| reference.key.as_deref()).collect();
    let named = policy.is_some_and(|policy| policy.rule(object.kind).names(&object.name));
    let trigger = if named || keys.contains(&None) {
        "any key".into()
    } else {
        keys.iter().flatten().copied().collect::<Vec<_>>().join(" or ")
    };

    match (policy, rollout_obstacle(ctx, resolved)) {
        (Some(policy), _) if policy.report_only => "is reported, and not restarted".into(),
        (Some(_), _) if resolved.workload.kind().is_batch() => format!("is run again if {trigger} changes"),
        (Some(_), _) if resolved.workload.replicas == 0 => "has no pods to restart".into(),
        (Some(policy), Some(obstacle)) if policy.method == RestartMethod::Template => {
            format!("cannot be restarted: {obstacle}")
        }
        (Some(policy), _) if policy.window().is_some() => format!("restarts in its window if {trigger} changes"),
        (Some(_), _) => format!("restarts if {trigger} changes"),
        (None, _) if resolved.workload.kind() == Kind::CronJob => "gets the new value at its next run".into(),
        (None, _) if has(&[Delivery::Env, Delivery::SubPath]) => {
            "keeps the old value, as it is not opted in to restart on this change".into()
        }
        (None, _) if has(&[Delivery::File]) => "gets new files from the kubelet, and is not restarted".into(),
        (None, _) => "is not restarted".into(),
    }
}
