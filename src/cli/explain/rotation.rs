//! For a Secret or ConfigMap: who writes it, who reads which key, and what a change would restart.

use std::collections::BTreeSet;

use crate::api::{Method, WorkloadMemory, text};
use crate::checks::obstacle;
use crate::cli::page::{BOLD, Page};
use crate::inputs::{Consumer, Scene, read_inputs, users_of};
use crate::model::{Delivery, Id, Kind, Reference, Relation, Source, View};

pub fn describe(page: &mut Page, scene: &Scene, id: &Id) {
    if !id.kind.is_source() {
        return;
    }
    let users = users_of(scene, id);
    let workloads = users.iter().filter_map(|user| scene.model.get(user));
    let consumers = workloads.filter_map(|workload| Consumer::gather(scene, workload));
    let consumers: Vec<_> = consumers.filter(|it| scene.model.parent(it.workload.meta).is_none()).collect();

    let declared = scene.model.related(Relation::Writes, id).map(|writer| writer.meta.id.local().to_string());
    let writers = declared.chain(scene.model.get(id).map(managers).unwrap_or_default());
    section(page, "Written by", writers.collect(), "Nobody is on record.");
    let readers = consumers.iter().flat_map(|consumer| reads(consumer, id));
    section(page, "Read by", readers.collect(), "No workload's pod template refers to it.");
    if !consumers.is_empty() {
        let effect =
            |consumer: &Consumer| format!("{} {}.", consumer.workload.id().local(), effect(scene, consumer, id));
        section(page, "On a rotation, with the operator running", consumers.iter().map(effect).collect(), "");
    }
}

fn section(page: &mut Page, title: &str, lines: Vec<String>, otherwise: &str) {
    page.gap();
    page.line([(BOLD, &title)]);
    if lines.is_empty() {
        page.paragraph("  ", otherwise);
    }
    lines.iter().for_each(|line| page.paragraph("  - ", line));
}

fn managers(source: View<Source>) -> Vec<String> {
    let describe = |writer: &crate::model::Writer| {
        let owned = source.keys.iter().filter(|key| source.key_writers(Some(&key.name)).any(|owner| owner == writer));
        let when = writer.at.map(|at| format!(", last at {}", text::time(at))).unwrap_or_default();
        format!("{}: {}{when}", writer.manager, text::list(owned.map(|key| &key.name)))
    };
    source.key_writers(None).map(describe).collect()
}

fn references<'a>(consumer: &Consumer<'a>, source: &Id) -> impl Iterator<Item = &'a Reference> + use<'a> {
    let source = source.local();
    consumer.template().references.iter().filter(move |reference| reference.source == source)
}

fn reads(consumer: &Consumer, source: &Id) -> BTreeSet<String> {
    let workload = consumer.workload.id().local();
    let describe = |reference: &Reference| {
        let what = reference.key.as_ref().map_or("all keys".to_owned(), |key| format!("key {key}"));
        let how = match reference.delivery {
            Delivery::Env => format!("{what} in the environment"),
            Delivery::SubPath => format!("{what} in a subPath mount"),
            Delivery::File => format!("{what} in a volume"),
            Delivery::Setup => "only to set its pods up".to_owned(),
        };
        let container = reference.container.and_then(|index| consumer.template().containers.get(usize::from(index)));
        let place = container.map(|container| format!(" of container {}", container.name)).unwrap_or_default();
        format!("{workload}: {how}{place}{}", if reference.optional { " (optional)" } else { "" })
    };
    let lines: BTreeSet<String> = references(consumer, source).map(describe).collect();
    if lines.is_empty() { [format!("{workload}: names it in an annotation")].into() } else { lines }
}

fn effect(scene: &Scene, consumer: &Consumer, source: &Id) -> String {
    let inputs =
        consumer.policy.iter().flat_map(|policy| read_inputs(scene, consumer, policy, &WorkloadMemory::default()));
    let armed = inputs.into_iter().any(|input| input.armed && input.source == source.local());
    let policy = consumer.policy.as_ref().filter(|_| armed);
    let has = |wanted: &[Delivery]| references(consumer, source).any(|reference| wanted.contains(&reference.delivery));
    let keys: BTreeSet<_> = references(consumer, source).map(|reference| reference.key.as_deref()).collect();
    let named = policy.is_some_and(|policy| policy.rule(source.kind).names(&source.name));
    let trigger = if named || keys.contains(&None) {
        "any key".into()
    } else {
        keys.iter().flatten().copied().collect::<Vec<_>>().join(" or ")
    };

    match (policy, obstacle(scene, consumer)) {
        (Some(policy), _) if policy.report_only => "is reported, and not restarted".into(),
        (Some(_), _) if consumer.workload.kind().is_batch() => format!("is run again if {trigger} changes"),
        (Some(_), _) if consumer.workload.replicas == 0 => "has no pods to restart".into(),
        (Some(policy), Some(obstacle)) if policy.method == Method::Template => {
            format!("cannot be restarted: {obstacle}")
        }
        (Some(policy), _) if policy.window().is_some() => format!("restarts in its window if {trigger} changes"),
        (Some(_), _) => format!("restarts if {trigger} changes"),
        (None, _) if consumer.workload.kind() == Kind::CronJob => "gets the new value at its next run".into(),
        (None, _) if has(&[Delivery::Env, Delivery::SubPath]) => {
            "keeps the old value, as it is not opted in for this".into()
        }
        (None, _) if has(&[Delivery::File]) => "gets new files from the kubelet, and is not restarted".into(),
        (None, _) => "is not restarted".into(),
    }
}
