//! Applies the watch of a hub's Applications or AppProjects to the store, and drops the apps of other clusters.

use std::sync::Arc;

use super::health::Health;
use crate::client::error::ApiError;
use crate::client::json::Json;
use crate::model::{CacheStatus, Facts, Kind};
use crate::observe::parse::argocd::destination_cluster;
use crate::observe::watch::handler::WatchHandler;
use crate::operator::cluster::ClusterRuntime;
use crate::operator::store_writer::StoreWriter;

pub struct HubWatch {
    cluster: Arc<ClusterRuntime>,
    health: Arc<Health>,
    kind: Kind,
    activity: String,
    store: StoreWriter,
}

impl HubWatch {
    pub fn new(cluster: &Arc<ClusterRuntime>, health: &Arc<Health>, kind: Kind, scope: &str) -> Self {
        let activity = format!("watch {} {scope}", kind.endpoint().plural).trim_end().into();
        Self {
            cluster: cluster.clone(),
            health: health.clone(),
            kind,
            activity,
            store: StoreWriter::new(cluster, kind, scope),
        }
    }

    fn count_apps(&self) {
        let store = &self.cluster.state.lock().store;
        if !store.cache_status.lacks_hub() {
            self.health.set_app_count(&self.cluster, store.all(Kind::Application).count());
        }
    }
}

impl WatchHandler for HubWatch {
    fn begin_list(&self) {
        self.store.begin_list();
    }

    fn apply(&self, version: &'static str, json: &Json) {
        let destination = destination_cluster(json.at("spec.destination"));
        if self.kind == Kind::Application && !self.cluster.settings.checks.local_names().any(|it| it == destination) {
            self.health.note_other_destination(destination);
            // The app may have deployed to this cluster until now.
            return self.delete(json);
        }
        if let Some(mut object) = self.cluster.parser.parse(self.kind, version, json) {
            if let Facts::Application(app) = &mut object.facts {
                app.bind_to_spoke();
            }
            self.store.put(object);
            self.count_apps();
        }
    }

    fn delete(&self, json: &Json) {
        self.store.delete(json);
        self.count_apps();
    }

    fn set_status(&self, status: CacheStatus) {
        self.store.set_status(status);
        self.count_apps();
    }

    fn set_error(&self, error: Option<&ApiError>) {
        self.health.set(&self.activity, error);
    }
}
