//! A few words on the state of each link.

use std::collections::BTreeSet;

use crate::api::text;
use crate::cli::look::Look;
use crate::inputs::short_revision;
use crate::model::{AppSource, Application, Delivery, Facts, Id, Kind, Model, Object, Pod, View, Workload};

pub fn source(source: &AppSource) -> String {
    let revision = if source.target_revision.is_empty() { "HEAD" } else { &source.target_revision };
    format!("{} {} at {revision}", source.repository, source.path)
}

pub fn state(look: &Look, id: &Id) -> Vec<String> {
    let model = &look.model;
    let Some(object) = model.object(id) else {
        return vec![
            if model.coverage.get(id.kind, &id.namespace).is_known() { "absent" } else { "not checked" }.into(),
        ];
    };
    let mut words = match &object.facts {
        Facts::Application(app) => application(app),
        Facts::Source(source) => vec![text::count(source.keys.len(), "key")],
        Facts::KeyVaultSecret(vault) => {
            let polled = vault.heartbeat.map_or("never polled".into(), |at| format!("polled at {}", text::time(at)));
            vec![format!("{} in vault {}", vault.object.name, vault.object.vault), polled]
        }
        Facts::Claim(claim) => vec![if claim.bound { "bound" } else { "not bound" }.into()],
        Facts::Workload(facts) => workload(model, View { meta: &object.meta, facts }),
        Facts::Pod(facts) => pod(model, View { meta: &object.meta, facts }),
        Facts::Unreadable(fault) => vec![format!("malformed: {fault}")],
        _ => Vec::new(),
    };
    let apps = look.scene().apps_of(&object.meta);
    let out_of_sync = apps.iter().any(|app| app.resource(id).is_some_and(|entry| entry.out_of_sync));
    let flags =
        [(object.meta.hook().is_some(), "hook"), (out_of_sync, "OutOfSync"), (object.meta.deleting, "terminating")];
    words.extend(flags.iter().filter(|(set, _)| *set).map(|(_, word)| (*word).to_owned()));
    words
}

fn application(app: &Application) -> Vec<String> {
    let revisions = text::list(app.compared.revisions.iter().map(|revision| short_revision(revision)));
    let mut words =
        vec![if revisions.is_empty() { app.sync.to_string() } else { format!("{} at {revisions}", app.sync) }];
    words.extend((!app.is_idle()).then(|| "syncing".to_owned()));
    words.extend(app.operation.iter().filter(|operation| operation.failed()).map(|_| "last sync failed".to_owned()));
    words.extend((!app.destination.local).then(|| format!("deploys to {}", app.destination.cluster)));
    words
}

fn workload(model: &Model, workload: View<Workload>) -> Vec<String> {
    let state = match workload.kind() {
        Kind::CronJob | Kind::Job if workload.paused => Some("suspended".into()),
        Kind::CronJob => None,
        Kind::Job => Some(if workload.progress.finished.is_some() { "finished" } else { "not finished" }.into()),
        _ => Some(format!("{} of {} ready", workload.progress.ready, workload.replicas)),
    };
    // Those that have pods show their images there.
    let holder = model.template_holder(workload).filter(|_| model.pods(workload).is_empty());
    let images = holder.map(|holder| images(holder.template.containers.iter().map(|container| &*container.image)));
    state.into_iter().chain(images).collect()
}

fn pod(model: &Model, pod: View<Pod>) -> Vec<String> {
    let waiting = pod.containers.iter().map(|process| process.waiting.as_str()).find(|reason| !reason.is_empty());
    let state = match waiting {
        _ if pod.finished => "finished",
        _ if pod.ready => "ready",
        _ if pod.unschedulable.is_some() => "unschedulable",
        Some(reason) => reason,
        None => "not ready",
    };
    let running = images(pod.containers.iter().filter(|process| !process.init).map(|process| &*process.image));
    [state.to_owned(), running].into_iter().chain((!is_current(model, pod)).then(|| "old template".into())).collect()
}

fn images<'a>(all: impl Iterator<Item = &'a str>) -> String {
    text::list(all.collect::<BTreeSet<_>>())
}

pub fn is_current(model: &Model, pod: View<Pod>) -> bool {
    let owners = std::iter::successors(model.parent(pod.meta), |owner| model.parent(&owner.meta));
    let members = owners.take(2).find_map(Object::view::<Workload>).map(|workload| model.pods(workload));
    !members.unwrap_or_default().iter().any(|member| member.pod.id() == pod.id() && !member.current)
}

/// Which keys of `source` a workload reads.
pub fn usage(model: &Model, workload: &Id, source: &Id) -> Option<String> {
    let holder = model.template_holder(model.get(workload)?)?;
    let references =
        holder.facts.template.references.iter().filter(|to| source.kind.is_source() && to.source == source.local());
    let keys: BTreeSet<_> =
        references.filter(|to| to.delivery != Delivery::Setup).map(|to| to.key.as_deref()).collect();
    let what = if keys.contains(&None) { "all keys".to_owned() } else { text::list(keys.iter().flatten()) };
    (!keys.is_empty()).then(|| format!("reads {what}"))
}
