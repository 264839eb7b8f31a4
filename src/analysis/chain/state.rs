//! Describes the state of each object in the chain in short phrases, such as "2 of 2 ready".

use std::collections::BTreeSet;

use crate::analysis::snapshot::EvaluatedSnapshot;
use crate::api::text;
use crate::model::{
    Application, Delivery, Facts, Id, Kind, Pod, Refresh, SecretProvider, Store, View, Workload, short_revision,
};

pub fn state(snapshot: &EvaluatedSnapshot, id: &Id) -> Vec<String> {
    let store = &snapshot.store;
    let Some(object) = store.object(id) else {
        return vec![if store.is_known(id.kind, &id.namespace) { "absent" } else { "not checked" }.into()];
    };
    let mut words = match &object.facts {
        // A manifest has no status to describe.
        Facts::Application(_)
        | Facts::SecretProvider(_)
        | Facts::VolumeClaim(_)
        | Facts::Workload(_)
        | Facts::Pod(_)
            if snapshot.manifests.contains(id) =>
        {
            let containers = object.view::<Workload>().map(|workload| &workload.facts.template.containers);
            containers.map(|all| images(all.iter().map(|container| &*container.image))).into_iter().collect()
        }
        Facts::Application(app) => application(app),
        Facts::ConfigObject(facts) => vec![text::count(facts.keys.len(), "key")],
        Facts::SecretProvider(facts) => provider(facts),
        Facts::SecretStore(store) if store.failure.is_some() => vec!["not ready".into()],
        Facts::VolumeClaim(claim) => vec![if claim.bound { "bound" } else { "not bound" }.into()],
        Facts::Workload(facts) => workload(store, View { meta: &object.meta, facts }),
        Facts::Pod(facts) => pod(store, View { meta: &object.meta, facts }),
        Facts::Unreadable(fault) => vec![format!("malformed: {fault}")],
        _ => Vec::new(),
    };
    let apps = snapshot.ctx().apps_of(&object.meta);
    let out_of_sync = apps.iter().any(|app| app.resource(id).is_some_and(|entry| entry.out_of_sync));
    let flags =
        [(object.meta.hook().is_some(), "hook"), (out_of_sync, "OutOfSync"), (object.meta.deleting, "terminating")];
    words.extend(flags.iter().filter(|(set, _)| *set).map(|(_, word)| (*word).to_owned()));
    words
}

fn provider(provider: &SecretProvider) -> Vec<String> {
    let object = provider.vault_object.as_ref().map(|object| format!("{} in vault {}", object.name, object.vault));
    let refreshed = match (provider.refresh, provider.last_success.map(text::time)) {
        (Refresh::Polled, None) => Some("never polled".into()),
        (Refresh::Polled, Some(at)) => Some(format!("polled at {at}")),
        _ if !provider.is_freshness_known() => Some("freshness unknown".into()),
        (Refresh::At(due), _) => Some(format!("due for renewal at {}", text::time(due))),
        (_, at) => at.map(|at| format!("refreshed at {at}")),
    };
    object.into_iter().chain(refreshed).collect()
}

fn application(app: &Application) -> Vec<String> {
    let revisions = text::list(app.compared.revisions.iter().map(|revision| short_revision(revision)));
    let mut words =
        vec![if revisions.is_empty() { app.sync.to_string() } else { format!("{} at {revisions}", app.sync) }];
    if !app.is_idle() {
        words.push("syncing".to_owned());
    }
    if app.operation.as_ref().is_some_and(|operation| operation.failed()) {
        words.push("last sync failed".to_owned());
    }
    if !app.destination.local {
        words.push(format!("deploys to {}", app.destination.cluster));
    }
    words
}

fn workload(store: &Store, workload: View<Workload>) -> Vec<String> {
    let state = match workload.kind() {
        Kind::CronJob | Kind::Job if workload.paused => Some("suspended".into()),
        Kind::CronJob | Kind::PodOwner => None,
        Kind::Job => Some(if workload.status.finished.is_some() { "finished" } else { "not finished" }.into()),
        _ => Some(format!("{} of {} ready", workload.status.ready, workload.replicas)),
    };
    // Show the template's images only if the workload has no pods. Otherwise each pod shows its own.
    let owner = if store.pods(workload).is_empty() { store.template_owner(workload) } else { None };
    let images = owner.map(|owner| images(owner.template.containers.iter().map(|container| &*container.image)));
    state.into_iter().chain(images).collect()
}

fn pod(store: &Store, pod: View<Pod>) -> Vec<String> {
    let waiting = pod.containers.iter().map(|container| container.waiting.as_str()).find(|reason| !reason.is_empty());
    let state = match waiting {
        _ if pod.finished => "finished",
        _ if pod.ready => "ready",
        _ if pod.unschedulable.is_some() => "unschedulable",
        Some(reason) => reason,
        None => "not ready",
    };
    let running = images(pod.containers.iter().filter(|container| !container.init).map(|container| &*container.image));
    let mut words = vec![state.to_owned(), running];
    if !store.is_current(pod) {
        words.push("old template".into());
    }
    words
}

fn images<'a>(all: impl Iterator<Item = &'a str>) -> String {
    text::list(all.collect::<BTreeSet<_>>())
}

/// Describes which keys of `config_object` the workload reads.
pub fn usage(store: &Store, workload: &Id, config_object: &Id) -> Option<String> {
    let owner = store.template_owner(store.get(workload)?)?;
    let references = owner
        .facts
        .template
        .references
        .iter()
        .filter(|reference| config_object.kind.is_config_object() && reference.source == config_object.local());
    let keys: BTreeSet<_> = references
        .filter(|reference| reference.delivery != Delivery::Setup)
        .map(|reference| reference.key.as_deref())
        .collect();
    let what = if keys.contains(&None) { "all keys".to_owned() } else { text::list(keys.iter().flatten()) };
    (!keys.is_empty()).then(|| format!("reads {what}"))
}
