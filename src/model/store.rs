//! The store: the cached objects by namespace, kind and name, and the reverse indexes of their references.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use jiff::Timestamp;
use strum::EnumCount;

use super::argocd_config::{ARGOCD_CONFIG, ArgoCdConfig, ConfigLookup};
use super::cache_status::CacheStatuses;
use super::config_object::{ConfigObject, Rewrite};
use super::key::{Id, LocalId, ObjectKey};
use super::kind::Kind;
use super::name::Name;
use super::object::{Object, Variant};
use super::pod::Pod;
use super::pod_owner;
use super::relation::Relation;
use super::value_history::ValueHistory;
use super::view::View;
use super::workload::{ImageRole, Workload};
use super::workload_index::WorkloadIndex;
use super::writers::OtherWriters;

/// How many rewrites are kept for each Secret or ConfigMap.
pub const REWRITES_KEPT: usize = 32;

#[derive(Debug, Default)]
pub struct Store {
    namespaces: BTreeMap<Name, NamespaceStore>,
    pub cache_status: CacheStatuses,
    /// Identifies the HMAC key with which every digest in the store was made.
    pub key_id: Name,
    /// The `argocd-cm` of each namespace for which a command has fetched it. It is kept apart from the objects, because
    /// those may be from another cluster.
    pub fetched_argocd_configs: BTreeMap<Name, ConfigLookup<ArgoCdConfig>>,
    /// Filled on demand for the objects of a sync loop, of any kind. A dump fills it for every object.
    pub other_writers: BTreeMap<ObjectKey, OtherWriters>,
    /// The HorizontalPodAutoscaler of each workload, likewise.
    pub autoscalers: BTreeMap<ObjectKey, Name>,
    /// Only from files: the objects of unwatched kinds that have an annotation for workloads, with its key.
    pub misplaced_annotations: BTreeMap<ObjectKey, Name>,
}

#[derive(Debug, Default)]
struct NamespaceStore {
    /// One list per kind, sorted by name. A map would store each name a second time.
    objects: [Vec<StoreEntry>; Kind::COUNT],
    /// Maps an object, which need not exist, to the objects that refer to it.
    edges: BTreeMap<LocalId, Vec<(Relation, Id)>>,
    workloads: WorkloadIndex,
    rewrites: HashMap<LocalId, VecDeque<Rewrite>>,
    /// Kept for as long as anything refers to the object, even if that is deleted and created again.
    values: HashMap<LocalId, ValueHistory>,
}

#[derive(Debug)]
struct StoreEntry {
    object: Box<Object>,
    /// Cleared when a list starts and set when the object is stored, to find the objects that the list did not return.
    listed: bool,
}

impl NamespaceStore {
    /// The index of the object, or the index at which to insert it.
    fn position(&self, kind: Kind, name: &str) -> Result<usize, usize> {
        self.objects[kind as usize].binary_search_by(|entry| entry.object.meta.id.name.as_str().cmp(name))
    }

    fn find(&self, kind: Kind, name: &str) -> Option<&Object> {
        Some(&self.objects[kind as usize][self.position(kind, name).ok()?].object)
    }
}

/// What [`Store::put`] changed.
pub enum Put {
    Unchanged,
    Added,
    Replaced(Box<Object>),
}

/// The result of [`Store::lookup`]. `Unknown` means that the kind's cache is not synced or the object is unreadable.
pub enum Lookup<'a, T> {
    Found(View<'a, T>),
    Absent,
    Unknown,
}

impl Store {
    pub fn new(key_id: &str) -> Self {
        Self { key_id: key_id.into(), ..Self::default() }
    }

    pub fn put(&mut self, mut object: Object) -> Put {
        let id = object.meta.id.clone();
        let ns_store = self.namespaces.entry(id.namespace.clone()).or_default();
        let position = ns_store.position(id.kind, &id.name);
        let entries = &mut ns_store.objects[id.kind as usize];
        if let Ok(index) = position {
            object.continue_from(&entries[index].object);
            if *entries[index].object == object {
                entries[index].listed = true;
                return Put::Unchanged;
            }
        }
        let (edges, index) = (object.edges(), position.unwrap_or_else(|index| index));
        let entry = StoreEntry { object: Box::new(object), listed: true };
        let old = match position {
            Ok(_) => Some(std::mem::replace(&mut entries[index], entry).object),
            Err(_) => {
                entries.insert(index, entry);
                None
            }
        };
        ns_store.workloads.replace(old.as_ref().and_then(|old| old.view()), entries[index].object.view());
        self.relink(&id, &old.as_ref().map(|old| old.edges()).unwrap_or_default(), &edges);
        self.update_pod_owners(&id, old.as_deref());
        old.map_or(Put::Added, Put::Replaced)
    }

    pub fn remove(&mut self, id: &Id) -> Option<Box<Object>> {
        let ns_store = self.namespaces.get_mut(&id.namespace)?;
        let index = ns_store.position(id.kind, &id.name).ok()?;
        let old = ns_store.objects[id.kind as usize].remove(index).object;
        ns_store.workloads.replace(old.view(), None);
        ns_store.rewrites.remove(&id.local());
        self.relink(id, &old.edges(), &BTreeSet::new());
        self.update_pod_owners(id, Some(&old));
        self.drop_if_empty(&id.namespace);
        Some(old)
    }

    /// Derives the [`Kind::PodOwner`] of the pod `id` again, now that the pod is no longer `old`.
    fn update_pod_owners(&mut self, id: &Id, old: Option<&Object>) {
        let owner_id =
            |pod: View<Pod>| Some(Id::new(Kind::PodOwner, &id.namespace, &pod_owner::owner_of(pod.meta)?.name));
        let old = old.and_then(Object::view::<Pod>);
        let new = (id.kind == Kind::Pod).then(|| self.get::<Pod>(id)).flatten();
        let is_covered = match (old, new) {
            (Some(old), Some(new)) => {
                (&old.meta.owners, &old.meta.annotations, &old.spec, old.finished)
                    == (&new.meta.owners, &new.meta.annotations, &new.spec, new.finished)
            }
            (None, Some(new)) => {
                owner_id(new).and_then(|id| self.get(&id)).is_some_and(|it| pod_owner::covers(it, new))
            }
            _ => false,
        };
        let owners: BTreeSet<Id> = old.into_iter().chain(new).filter(|_| !is_covered).filter_map(owner_id).collect();
        for owner in owners {
            let pods = self.related(Relation::OwnedBy, &owner).filter_map(Object::view::<Pod>);
            match pod_owner::derive(&owner, pods.filter(|pod| !pod.finished).collect()) {
                Some(derived) => drop(self.put(derived)),
                // The owner of annotated pods outlives them, because a restart can evict the only one.
                None if self.object(&owner).is_some_and(|it| it.meta.annotations.iter().next().is_some()) => {}
                None => drop(self.remove(&owner)),
            }
        }
    }

    /// Removes and returns all objects of `kind`.
    pub fn take_all(&mut self, kind: Kind) -> Vec<Object> {
        let ids: Vec<Id> = self.all(kind).map(|object| object.meta.id.clone()).collect();
        ids.iter().filter_map(|id| Some(*self.remove(id)?)).collect()
    }

    fn relink(&mut self, from: &Id, old: &BTreeSet<(Relation, Id)>, new: &BTreeSet<(Relation, Id)>) {
        for (relation, to) in new.difference(old) {
            let edges = self.namespaces.entry(to.namespace.clone()).or_default().edges.entry(to.local()).or_default();
            // Grow short lists one entry at a time. Most objects have only a few edges, so doubling would waste memory.
            if edges.len() < 8 {
                edges.reserve_exact(1);
            }
            edges.push((*relation, from.clone()));
        }
        for (relation, to) in old.difference(new) {
            let Some(ns_store) = self.namespaces.get_mut(&to.namespace) else { continue };
            let Some(edges) = ns_store.edges.get_mut(&to.local()) else { continue };
            edges.retain(|edge| (edge.0, &edge.1) != (*relation, from));
            if edges.is_empty() {
                ns_store.edges.remove(&to.local());
                ns_store.values.remove(&to.local());
                self.drop_if_empty(&to.namespace);
            }
        }
    }

    fn drop_if_empty(&mut self, namespace: &str) {
        let empty = |ns_store: &NamespaceStore| ns_store.edges.is_empty() && ns_store.objects.iter().all(Vec::is_empty);
        if self.namespaces.get(namespace).is_some_and(empty) {
            self.namespaces.remove(namespace);
        }
    }

    /// Starts a list of `kind` in `scope`, which is empty for all namespaces.
    pub fn begin_list(&mut self, kind: Kind, scope: &str) {
        for (_, ns_store) in self.namespaces.iter_mut().filter(|(name, _)| scope.is_empty() || *name == scope) {
            ns_store.objects[kind as usize].iter_mut().for_each(|entry| entry.listed = false);
        }
    }

    /// The objects that have not been stored again since [`Store::begin_list`].
    pub fn unlisted(&self, kind: Kind, scope: &str) -> Vec<Id> {
        let namespaces = self.namespaces.iter().filter(|(name, _)| scope.is_empty() || *name == scope);
        let entries = namespaces.flat_map(|(_, ns_store)| ns_store.objects[kind as usize].iter());
        entries.filter(|entry| !entry.listed).map(|entry| entry.object.meta.id.clone()).collect()
    }

    pub fn note_rewrite(&mut self, id: &Id, rewrite: Rewrite) {
        let Some(ns_store) = self.namespaces.get_mut(&id.namespace) else { return };
        let rewrites = ns_store.rewrites.entry(id.local()).or_default();
        if rewrites.len() == REWRITES_KEPT {
            rewrites.pop_front();
        }
        rewrites.push_back(rewrite);
    }

    /// The recorded rewrites of a Secret or ConfigMap, oldest first.
    pub fn rewrites(&self, id: &Id) -> impl DoubleEndedIterator<Item = &Rewrite> + use<'_> {
        self.namespaces.get(&id.namespace).and_then(|ns_store| ns_store.rewrites.get(&id.local())).into_iter().flatten()
    }

    /// Records how the Secret or ConfigMap `id` differs from `old`, if anything refers to it.
    pub fn note_values(&mut self, id: &Id, old: Option<&Object>, now: Timestamp) {
        let is_watching = self.is_known(id.kind, &id.namespace);
        let Some(ns_store) = self.namespaces.get_mut(&id.namespace) else { return };
        let known = ns_store.values.remove(&id.local());
        if !id.kind.is_config_object()
            || !ns_store.edges.contains_key(&id.local())
            || (old.is_none() && known.is_none())
        {
            return;
        }
        let (mut history, new) = (known.unwrap_or_default(), ns_store.find(id.kind, &id.name).and_then(Object::view));
        history.record(old.and_then(Object::view), new, is_watching.then_some(now));
        self.set_values(id, history);
    }

    pub fn set_values(&mut self, id: &Id, history: ValueHistory) {
        if let Some(ns_store) = self.namespaces.get_mut(&id.namespace).filter(|_| !history.is_empty()) {
            ns_store.values.insert(id.local(), history);
        }
    }

    pub fn values(&self, id: &Id) -> Option<&ValueHistory> {
        self.namespaces.get(&id.namespace)?.values.get(&id.local())
    }

    pub fn object(&self, id: &Id) -> Option<&Object> {
        self.find(id.kind, &id.namespace, &id.name)
    }

    pub fn find(&self, kind: Kind, namespace: &str, name: &str) -> Option<&Object> {
        self.namespaces.get(namespace)?.find(kind, name)
    }

    pub fn get<T: Variant>(&self, id: &Id) -> Option<View<'_, T>> {
        self.object(id)?.view()
    }

    /// Whether an object of `kind` that the store lacks in `namespace` is really absent from the cluster.
    pub fn is_known(&self, kind: Kind, namespace: &str) -> bool {
        self.cache_status.get(kind, namespace).is_known()
    }

    pub fn lookup<T: Variant>(&self, id: &Id) -> Lookup<'_, T> {
        match self.object(id) {
            _ if !self.is_known(id.kind, &id.namespace) => Lookup::Unknown,
            Some(object) => object.view().map_or(Lookup::Unknown, Lookup::Found),
            None => Lookup::Absent,
        }
    }

    pub fn argocd_config(&self, namespace: &str) -> ConfigLookup<&ArgoCdConfig> {
        let cached =
            || self.find(Kind::ConfigMap, namespace, ARGOCD_CONFIG)?.view::<ConfigObject>()?.facts.argocd.as_deref();
        match self.fetched_argocd_configs.get(namespace) {
            Some(ConfigLookup::Found(config)) => ConfigLookup::Found(config),
            Some(ConfigLookup::Absent) => ConfigLookup::Absent,
            Some(ConfigLookup::Unreadable) => ConfigLookup::Unreadable,
            None => match cached() {
                Some(config) => ConfigLookup::Found(config),
                None if self.is_known(Kind::ConfigMap, namespace) => ConfigLookup::Absent,
                None => ConfigLookup::Unreadable,
            },
        }
    }

    pub fn namespaces(&self) -> impl Iterator<Item = &str> {
        self.namespaces.keys().map(Name::as_str)
    }

    pub fn objects(&self, kind: Kind, namespace: &str) -> impl Iterator<Item = &Object> + use<'_> {
        let entries = self.namespaces.get(namespace).map(|ns_store| ns_store.objects[kind as usize].iter());
        entries.into_iter().flatten().map(|entry| &*entry.object)
    }

    /// The objects of `kind` in every namespace.
    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Object> + use<'_> {
        self.namespaces().flat_map(move |namespace| self.objects(kind, namespace))
    }

    pub fn list<T: Variant>(&self, kind: Kind, namespace: &str) -> impl Iterator<Item = View<'_, T>> + use<'_, T> {
        self.objects(kind, namespace).filter_map(Object::view)
    }

    /// The objects that refer to `target` through `relation`, in a stable order.
    pub fn related(&self, relation: Relation, target: &Id) -> impl Iterator<Item = &Object> + use<'_> {
        let edges = self.namespaces.get(&target.namespace).and_then(|ns_store| ns_store.edges.get(&target.local()));
        let mut ids: Vec<&Id> =
            edges.into_iter().flatten().filter(|edge| edge.0 == relation).map(|edge| &edge.1).collect();
        ids.sort_unstable();
        ids.into_iter().filter_map(|id| self.object(id))
    }

    /// The objects of `kind` whose names start with `prefix`.
    pub fn with_prefix<'a>(
        &'a self,
        kind: Kind,
        namespace: &str,
        prefix: &'a str,
    ) -> impl Iterator<Item = &'a Object> + use<'a> {
        let rest = self.namespaces.get(namespace).into_iter().flat_map(move |ns_store| {
            &ns_store.objects[kind as usize][ns_store.position(kind, prefix).unwrap_or_else(|index| index)..]
        });
        rest.map(|entry| &*entry.object).take_while(move |object| object.meta.id.name.starts_with(prefix))
    }

    /// The workloads with a named list that may select `source`. No regular expression is run to find them.
    pub fn possible_list_readers<'a>(&'a self, source: &Id) -> Vec<View<'a, Workload>> {
        let Some(ns_store) = self.namespaces.get(&source.namespace) else { return Vec::new() };
        ns_store
            .workloads
            .possibly_listing(&source.name)
            .filter_map(|id| ns_store.find(id.kind, &id.name)?.view())
            .collect()
    }

    /// The workloads that run an image with this base name in this role, sorted.
    pub fn with_image<'a>(
        &'a self,
        namespace: &str,
        base_name: &'a str,
        role: ImageRole,
    ) -> impl Iterator<Item = View<'a, Workload>> + use<'a> {
        self.namespaces.get(namespace).into_iter().flat_map(move |ns_store| {
            ns_store.workloads.with_image(base_name, role).filter_map(|id| ns_store.find(id.kind, &id.name)?.view())
        })
    }
}
