//! The store: objects by namespace, kind and name, with reverse indexes kept in step.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use strum::EnumCount;

use super::slot::Slot;
use super::*;

/// How many rewrites of one source are remembered.
pub const REWRITES_KEPT: usize = 32;

#[derive(Debug, Default)]
pub struct Model {
    spaces: BTreeMap<Name, Space>,
    pub coverage: Coverages,
    /// Names the key behind every digest here.
    pub key_id: Name,
}

#[derive(Debug, Default)]
struct Space {
    objects: [BTreeSet<Slot>; Kind::COUNT],
    /// From an object, which need not exist, to those that point at it.
    edges: BTreeMap<LocalId, Vec<(Relation, Id)>>,
    /// Workloads that name sources by pattern.
    pattern_readers: BTreeSet<LocalId>,
    rewrites: HashMap<LocalId, VecDeque<Rewrite>>,
}

/// How one object points at another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    /// By name only; compare the owner's UID before trusting it.
    OwnedBy,
    /// A template refers to a source, a claim or another workload's template.
    Reads,
    Writes,
    /// An Application lists it, which is only a claim.
    Manages,
    /// An Event, a mount status or a Job's stand-in is about it.
    Describes,
}

/// The result of a look-up that tells "absent" from "cannot know".
pub enum Lookup<'a, T> {
    Found(View<'a, T>),
    Absent,
    Unknown,
}

impl Model {
    pub fn new(key_id: &str) -> Self {
        Self { key_id: key_id.into(), ..Self::default() }
    }

    /// Stores `object`. Returns `None` if the model already held exactly that, else what it held.
    #[expect(clippy::mutable_key_type, reason = "a slot is ordered by its name alone")]
    pub fn put(&mut self, object: Object) -> Option<Option<Box<Object>>> {
        let id = object.meta.id.clone();
        let space = self.spaces.entry(id.namespace.clone()).or_default();
        let objects = &mut space.objects[id.kind as usize];
        if let Some(slot) = objects.get(id.name.as_str()).filter(|slot| *slot.object == object) {
            slot.listed.set(true);
            return None;
        }
        let edges = object.edges();
        if object.view::<Workload>().is_some_and(|workload| workload.names_sources) {
            space.pattern_readers.insert(id.local());
        } else if id.kind.is_workload() {
            space.pattern_readers.remove(&id.local());
        }
        let old = objects.replace(Slot { object: Box::new(object), listed: true.into() });
        let old = old.map(|slot| slot.object);
        self.relink(&id, &old.as_ref().map(|old| old.edges()).unwrap_or_default(), &edges);
        Some(old)
    }

    pub fn remove(&mut self, id: &Id) -> Option<Box<Object>> {
        let space = self.spaces.get_mut(&id.namespace)?;
        let old = space.objects[id.kind as usize].take(id.name.as_str())?.object;
        space.pattern_readers.remove(&id.local());
        space.rewrites.remove(&id.local());
        self.relink(id, &old.edges(), &BTreeSet::new());
        self.drop_if_empty(&id.namespace);
        Some(old)
    }

    fn relink(&mut self, from: &Id, old: &BTreeSet<(Relation, Id)>, new: &BTreeSet<(Relation, Id)>) {
        for (relation, to) in new.difference(old) {
            let edges = self.spaces.entry(to.namespace.clone()).or_default().edges.entry(to.local()).or_default();
            // Most objects have a few edges, for which doubling would waste the most.
            edges.reserve_exact(usize::from(edges.len() < 8));
            edges.push((*relation, from.clone()));
        }
        for (relation, to) in old.difference(new) {
            let Some(space) = self.spaces.get_mut(&to.namespace) else { continue };
            let Some(edges) = space.edges.get_mut(&to.local()) else { continue };
            edges.retain(|edge| (edge.0, &edge.1) != (*relation, from));
            if edges.is_empty() {
                space.edges.remove(&to.local());
                self.drop_if_empty(&to.namespace);
            }
        }
    }

    fn drop_if_empty(&mut self, namespace: &str) {
        let empty = |space: &Space| space.edges.is_empty() && space.objects.iter().all(BTreeSet::is_empty);
        if self.spaces.get(namespace).is_some_and(empty) {
            self.spaces.remove(namespace);
        }
    }

    /// Starts a list of `kind` in `scope`, which is empty for all namespaces.
    pub fn begin_list(&mut self, kind: Kind, scope: &str) {
        for (_, space) in self.spaces.iter().filter(|(name, _)| scope.is_empty() || *name == scope) {
            space.objects[kind as usize].iter().for_each(|slot| slot.listed.set(false));
        }
    }

    /// What has not been stored since [`Model::begin_list`].
    pub fn unlisted(&self, kind: Kind, scope: &str) -> Vec<Id> {
        let spaces = self.spaces.iter().filter(|(name, _)| scope.is_empty() || *name == scope);
        let slots = spaces.flat_map(|(_, space)| space.objects[kind as usize].iter());
        slots.filter(|slot| !slot.listed.get()).map(|slot| slot.object.meta.id.clone()).collect()
    }

    pub fn note_rewrite(&mut self, source: &Id, rewrite: Rewrite) {
        let Some(space) = self.spaces.get_mut(&source.namespace) else { return };
        let rewrites = space.rewrites.entry(source.local()).or_default();
        if rewrites.len() == REWRITES_KEPT {
            rewrites.pop_front();
        }
        rewrites.push_back(rewrite);
    }

    /// Oldest first.
    pub fn rewrites(&self, source: &Id) -> impl DoubleEndedIterator<Item = &Rewrite> + use<'_> {
        self.spaces.get(&source.namespace).and_then(|space| space.rewrites.get(&source.local())).into_iter().flatten()
    }

    pub fn object(&self, id: &Id) -> Option<&Object> {
        self.find(id.kind, &id.namespace, &id.name)
    }

    pub fn find(&self, kind: Kind, namespace: &str, name: &str) -> Option<&Object> {
        Some(&self.spaces.get(namespace)?.objects[kind as usize].get(name)?.object)
    }

    pub fn get<T: Variant>(&self, id: &Id) -> Option<View<'_, T>> {
        self.object(id)?.view()
    }

    pub fn lookup<T: Variant>(&self, id: &Id) -> Lookup<'_, T> {
        match self.object(id) {
            _ if !self.coverage.get(id.kind, &id.namespace).is_known() => Lookup::Unknown,
            Some(object) => object.view().map_or(Lookup::Unknown, Lookup::Found),
            None => Lookup::Absent,
        }
    }

    pub fn namespaces(&self) -> impl Iterator<Item = &str> {
        self.spaces.keys().map(Name::as_str)
    }

    pub fn objects(&self, kind: Kind, namespace: &str) -> impl Iterator<Item = &Object> + use<'_> {
        let slots = self.spaces.get(namespace).map(|space| space.objects[kind as usize].iter());
        slots.into_iter().flatten().map(|slot| &*slot.object)
    }

    pub fn list<T: Variant>(&self, kind: Kind, namespace: &str) -> impl Iterator<Item = View<'_, T>> + use<'_, T> {
        self.objects(kind, namespace).filter_map(Object::view)
    }

    /// The objects that point at `target` in that way, in a stable order.
    pub fn related(&self, relation: Relation, target: &Id) -> impl Iterator<Item = &Object> + use<'_> {
        let edges = self.spaces.get(&target.namespace).and_then(|space| space.edges.get(&target.local()));
        let mut ids: Vec<&Id> =
            edges.into_iter().flatten().filter(|edge| edge.0 == relation).map(|edge| &edge.1).collect();
        ids.sort_unstable();
        ids.into_iter().filter_map(|id| self.object(id))
    }

    pub fn pattern_readers(&self, namespace: &str) -> impl Iterator<Item = View<'_, Workload>> + use<'_> {
        self.spaces.get(namespace).into_iter().flat_map(|space| {
            space
                .pattern_readers
                .iter()
                .filter_map(|id| space.objects[id.kind as usize].get(id.name.as_str())?.object.view())
        })
    }
}
