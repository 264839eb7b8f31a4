//! Reads who else writes the objects that Argo CD keeps syncing. A read that is forbidden or fails is done without.

use kube::Client;

use super::parse::writers::{other_writers, scale_target};
use crate::client::collection::Collection;
use crate::client::discovery::url_of;
use crate::client::json::Json;
use crate::client::list::Lister;
use crate::client::request::{get, get_metadata};
use crate::client::urls::ObjectUrl;
use crate::config::CheckSettings;
use crate::model::{Application, Endpoint, Id, Kind, ManagedResource, Name, Object, OtherWriters, Store};

const AUTOSCALERS: Endpoint =
    Endpoint { group: "autoscaling", versions: &["v1"], plural: "horizontalpodautoscalers", custom: false };

pub struct LoopEvidence {
    writers: OtherWriters,
    autoscaler: Option<Name>,
}

/// Each object that a sync loop names, with its app. An untrusted app could name any object, so it names none.
pub fn looping_objects(store: &Store, checks: &CheckSettings) -> Vec<(Id, ManagedResource)> {
    let apps = store.all(Kind::Application).filter_map(Object::view::<Application>);
    let trusted = apps.filter(|app| app.destination.local && checks.trusts_apps_in(app.namespace()));
    let undone = trusted.flat_map(|app| app.facts.undone_resources(checks.sync_loop_count).map(move |it| (app, it)));
    undone.map(|(app, entry)| (app.id().clone(), entry.clone())).collect()
}

/// Reads only the metadata of a kind that is not watched.
pub async fn read_evidence(client: &Client, entry: &ManagedResource) -> Option<LoopEvidence> {
    entry.kubectl_name()?;
    let response = match entry.id() {
        Some(id) => get(client, ObjectUrl::of(&id)).await,
        None => get_metadata(client, url_of(client, &entry.group, &entry.version, &entry.key()).await?).await,
    };
    let writers = other_writers(&response.ok()?.json());
    let mut autoscaler = None;
    if writers.fields.iter().any(|field| field.path.is_replicas()) {
        let collection =
            Collection { endpoint: AUTOSCALERS, scope: entry.namespace.clone(), fields: None, labels: None };
        let note = |json: &Json| {
            if scale_target(json) == entry.key() {
                autoscaler = Some(json["metadata"]["name"].name());
            }
        };
        let _ = collection.list(&Lister::new(client), AUTOSCALERS.versions[0], note).await;
    }
    Some(LoopEvidence { writers, autoscaler })
}

impl LoopEvidence {
    pub fn names_a_field(&self) -> bool {
        !self.writers.fields.is_empty()
    }

    pub fn store(self, entry: &ManagedResource, store: &mut Store) {
        store.autoscalers.extend(self.autoscaler.map(|name| (entry.key(), name)));
        store.other_writers.insert(entry.key(), self.writers);
    }
}

/// Completes the store of a one-shot command.
pub async fn read_all_evidence(client: &Client, store: &mut Store, checks: &CheckSettings) {
    for (_, entry) in looping_objects(store, checks) {
        if let Some(evidence) = read_evidence(client, &entry).await {
            evidence.store(&entry, store);
        }
    }
}
