//! A snapshot: the objects and reports that were read from a cluster or a dump.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::api::Coverage;
use crate::config::Settings;
use crate::model::{CacheStatus, Id, Kind, Object, Store};
use crate::observe::parse::report::StoredReport;

pub struct Snapshot {
    pub store: Store,
    pub settings: Arc<Settings>,
    /// The operator's reports.
    pub stored: Vec<StoredReport>,
    /// One sentence for each thing that could not be read.
    pub gaps: Vec<String>,
    /// What each operator says of its reports. `None` if that could not be read.
    pub coverage: Option<Vec<Coverage>>,
    /// The objects that are manifests from Git, and were never in a cluster.
    pub manifests: BTreeSet<Id>,
}

impl Snapshot {
    pub fn new(store: Store, settings: Arc<Settings>) -> Self {
        Self { store, settings, stored: Vec::new(), gaps: Vec::new(), coverage: None, manifests: BTreeSet::new() }
    }

    /// Adds the Applications and AppProjects of `other` that were not read already, with their reports and `argocd-cm`.
    /// `select` returns the object to add, if any.
    pub fn add_argocd(&mut self, other: &Self, select: impl Fn(&Object) -> Option<Object>) {
        let is_unread =
            |store: &Store, kind, scope: &str| store.cache_status.get(kind, scope) == CacheStatus::NotWatched;
        let objects = [Kind::Application, Kind::AppProject].into_iter().flat_map(|kind| other.store.all(kind));
        let objects = objects.filter(|it| is_unread(&self.store, it.meta.id.kind, &it.meta.id.namespace));
        let objects: BTreeMap<Id, Object> = objects.filter_map(select).map(|it| (it.meta.id.clone(), it)).collect();
        self.stored.extend(other.stored.iter().filter(|report| objects.contains_key(&report.subject)).cloned());
        objects.into_values().for_each(|object| drop(self.store.put(object)));
        let statuses = other.store.cache_status.iter().filter(|(kind, scope, _)| is_unread(&self.store, *kind, scope));
        for (kind, scope, status) in Vec::from_iter(statuses) {
            self.store.cache_status.set(kind, scope, status);
        }
        self.store.fetched_argocd_configs = other.store.fetched_argocd_configs.clone();
    }
}
