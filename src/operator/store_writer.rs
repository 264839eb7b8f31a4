//! Applies watch events to the store, and queues the subjects that they affect.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kube::Client;
use parking_lot::Mutex;

use super::cluster::{ClusterRuntime, ClusterState};
use super::watch_errors::WatchErrors;
use crate::act::notify::Notification;
use crate::client::collection::Collection;
use crate::client::error::ApiError;
use crate::client::json::Json;
use crate::decide::requeue::{possible_users_of, subjects_to_requeue};
use crate::model::{CacheStatus, ConfigObject, Id, Kind, Name, Object, Put, Rewrite};
use crate::observe::scopes::{cache_status_after, read_namespace};
use crate::observe::watch::handler::WatchHandler;

/// With only Roles, a Namespace can be read but not watched.
const NAMESPACE_POLL: Duration = Duration::from_secs(5);

/// Handles one kind in one scope.
pub struct StoreWriter {
    cluster: Arc<ClusterRuntime>,
    kind: Kind,
    scope: Name,
    /// The last status other than `Syncing`.
    settled: Mutex<Option<CacheStatus>>,
    errors: WatchErrors,
}

impl StoreWriter {
    /// The kind is `Syncing` until its first list ends.
    pub fn new(cluster: &Arc<ClusterRuntime>, kind: Kind, scope: &str) -> Self {
        cluster.state.lock().store.cache_status.set(kind, scope, CacheStatus::Syncing);
        let errors = WatchErrors::new(&Collection::new(kind, scope));
        Self { cluster: cluster.clone(), kind, scope: scope.into(), settled: Mutex::default(), errors }
    }

    /// Polls the scope's Namespace, in place of a watch.
    pub async fn poll_namespace(self, client: Client) {
        let mut was_failing = false;
        loop {
            let read = read_namespace(&client, &self.cluster.parser, &self.scope).await;
            if read.is_err() != was_failing {
                was_failing = read.is_err();
                self.cluster.metrics.set_watch_failing("namespaces", &self.scope, was_failing);
                if let Err(error) = &read {
                    let namespace = self.scope.as_str();
                    tracing::warn!(namespace, %error, "cannot read the Namespace, so a pause or mute on it is not seen");
                }
            }
            let status = read.as_ref().map_or_else(cache_status_after, |_| CacheStatus::Synced);
            if let Ok(Some(object)) = read {
                self.put(object);
            }
            self.set_status(status);
            tokio::time::sleep(NAMESPACE_POLL).await;
        }
    }

    pub fn put(&self, object: Object) {
        let (state, id) = (&mut *self.cluster.state.lock(), object.meta.id.clone());
        let old = match state.store.put(object) {
            Put::Unchanged => return,
            Put::Added => None,
            Put::Replaced(old) => Some(old),
        };
        state.store.note_values(&id, old.as_deref(), Timestamp::now());
        if id.kind.is_config_object() && self.cluster.has_synced() {
            self.note_data_change(state, &id, old.as_deref());
        }
        let has_readers = || {
            possible_users_of(&state.store, &id).next().is_some()
                || state.store.standalone_readers(&id).next().is_some()
        };
        if id.kind.is_config_object() && has_readers() {
            state.last_config_change = Timestamp::now();
        }
        self.requeue_affected(state, &id, old.as_deref());
    }

    fn remove(&self, state: &mut ClusterState, id: &Id) {
        let Some(old) = state.store.remove(id) else { return };
        state.store.note_values(id, Some(&old), Timestamp::now());
        if self.cluster.settings.selection.reload_on_delete {
            self.call_webhook(state, &old);
        }
        if !self.cluster.fence.is_open() {
            state.reconciler.retire(&mut state.reports, id, Timestamp::now());
            state.reports.prune(id, false);
        }
        self.requeue_affected(state, id, Some(&old));
    }

    fn requeue_affected(&self, state: &mut ClusterState, id: &Id, old: Option<&Object>) {
        if !self.cluster.is_active() {
            return;
        }
        let affected = || subjects_to_requeue(&state.ctx(&self.cluster.settings), old, state.store.object(id));
        match catch_unwind(AssertUnwindSafe(affected)) {
            Ok(subjects) => subjects.into_iter().for_each(|subject| self.cluster.queue.add(subject)),
            // After a panic the affected subjects are not known, so all subjects are reconciled.
            Err(_) => self.cluster.start_resync(state),
        }
    }

    /// Handles the two features that depend on events and not on state: `SecretFlapping`, and `--webhook-url`.
    fn note_data_change(&self, state: &mut ClusterState, id: &Id, old: Option<&Object>) {
        let Some(object) = state.store.object(id) else { return };
        let Some(new) = object.view::<ConfigObject>() else { return };
        let Some(old) = old.and_then(Object::view::<ConfigObject>) else {
            if self.cluster.settings.selection.reload_on_create {
                self.call_webhook(state, object);
            }
            return;
        };
        if old.same_content(&new) {
            return;
        }
        self.call_webhook(state, object);
        if possible_users_of(&state.store, id).next().is_some() {
            // The field manager that changes a value becomes the owner of its key.
            let changed = new.keys.iter().find(|key| old.key(&key.name).is_none_or(|old| old.digest != key.digest));
            let writer = changed.and_then(|key| new.key_writers(Some(&key.name)).max_by_key(|writer| writer.at));
            let manager = writer.map_or("an unnamed writer", |writer| &writer.manager).into();
            state.store.note_rewrite(id, Rewrite { at: Timestamp::now(), manager });
        }
    }

    fn call_webhook(&self, state: &ClusterState, object: &Object) {
        let (cluster, is_selected) =
            (&self.cluster, object.view::<ConfigObject>().is_some_and(|source| source.selected));
        if is_selected && cluster.fence.is_open() && state.ctx(&cluster.settings).in_scope(&object.meta.id.namespace) {
            cluster.recorder.notify(Notification::SourceChanged);
        }
    }
}

impl WatchHandler for StoreWriter {
    fn begin_list(&self) {
        self.cluster.state.lock().store.begin_list(self.kind, &self.scope);
        self.set_status(CacheStatus::Syncing);
    }

    fn apply(&self, version: &'static str, json: &Json) {
        if let Some(object) = self.cluster.parser.parse(self.kind, version, json) {
            self.put(object);
        }
    }

    fn delete(&self, json: &Json) {
        let id = Id::new(self.kind, json["metadata"]["namespace"].str(), json["metadata"]["name"].str());
        self.remove(&mut self.cluster.state.lock(), &id);
    }

    fn set_status(&self, status: CacheStatus) {
        let (state, kind, scope) = (&mut *self.cluster.state.lock(), self.kind, self.scope.as_str());
        if status == CacheStatus::Syncing {
            // Reconciles wait for a syncing kind. So a Forbidden or Unavailable kind keeps its status while it retries.
            // Events and Nodes keep theirs too: no restart depends on them, and the Events watch often has to relist.
            if state.store.is_known(kind, scope) && !matches!(kind, Kind::Event | Kind::Node) {
                state.store.cache_status.set(kind, scope, status);
            }
            return;
        }
        if status == CacheStatus::NotInstalled {
            state.store.begin_list(kind, scope);
        }
        if status.is_known() {
            for deleted in state.store.unlisted(kind, scope) {
                self.remove(state, &deleted);
            }
        }
        state.store.cache_status.set(kind, scope, status);
        // After a relist that ends in the same status, each object that differed has queued its own subjects.
        let has_changed = self.settled.lock().replace(status) != Some(status);
        if has_changed {
            tracing::debug!(resource = kind.endpoint().resource(), namespace = scope, ?status, "cache status changed");
        }
        self.cluster.cache_settled(state, has_changed);
    }

    fn set_error(&self, error: Option<&ApiError>) {
        self.errors.set(&self.cluster.metrics, error);
    }
}
