//! Builds the graph of the objects that are upstream and downstream of one object.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::snapshot::EvaluatedSnapshot;
use crate::api::Finding;
use crate::decide::requeue::users_of;
use crate::model::{Application, Id, Kind, Object, ObjectKey, Relation, Workload};

pub struct ChainGraph<'a> {
    pub snapshot: &'a EvaluatedSnapshot,
    /// Maps each member to the members directly downstream of it. The order is store, secret provider, Secret or
    /// ConfigMap, its copies, workload, pod. A member need not exist in the cluster.
    links: BTreeMap<Id, BTreeSet<Id>>,
    pub apps: Vec<Id>,
}

impl<'a> ChainGraph<'a> {
    pub fn around(snapshot: &'a EvaluatedSnapshot, focus: &Id) -> Self {
        let mut chain = Self { snapshot, links: BTreeMap::new(), apps: Vec::new() };
        let (ctx, store) = (snapshot.ctx(), &snapshot.store);
        if let Some(app) = store.get::<Application>(focus) {
            let managed = ctx.managed(app).into_iter().map(|(_, object)| &object.meta.id);
            for id in managed.filter(|id| *id != focus && id.kind.is_subject()) {
                // Stop at Secrets and ConfigMaps, so that readers outside this app are left out.
                chain.walk(
                    id,
                    |id| if id.kind.is_config_object() { Vec::new() } else { downstream(snapshot, id) },
                    false,
                );
                chain.walk(id, |id| upstream(snapshot, id), true);
            }
            chain.apps.push(focus.clone());
            return chain;
        }
        let set_owner = match store.object(focus) {
            Some(set) if focus.kind == Kind::ReplicaSet => store.parent(&set.meta),
            _ => None,
        };
        let focus = set_owner.map_or(focus, |owner| &owner.meta.id);
        chain.walk(focus, |id| downstream(snapshot, id), false);
        chain.walk(focus, |id| upstream(snapshot, id), true);
        let objects = chain.links.keys().filter_map(|id| store.object(id));
        let apps: BTreeSet<&Id> = objects.flat_map(|object| ctx.apps_of(&object.meta)).map(|app| app.id()).collect();
        chain.apps = apps.into_iter().cloned().collect();
        chain
    }

    fn walk(&mut self, start: &Id, step: impl Fn(&Id) -> Vec<Id>, backwards: bool) {
        let (mut seen, mut open) = (BTreeSet::from([start.clone()]), vec![start.clone()]);
        while let Some(id) = open.pop() {
            self.links.entry(id.clone()).or_default();
            for next in step(&id) {
                let (from, to) = if backwards { (&next, &id) } else { (&id, &next) };
                self.links.entry(from.clone()).or_default().insert(to.clone());
                if seen.insert(next.clone()) {
                    open.push(next);
                }
            }
        }
    }

    pub fn members(&self) -> impl Iterator<Item = &Id> {
        self.apps.iter().chain(self.links.keys())
    }

    pub fn next(&self, id: &Id) -> impl Iterator<Item = &Id> + use<'_> {
        self.links.get(id).into_iter().flatten()
    }

    /// The members that have nothing upstream, grouped by the app that manages them. A member without an app is grouped
    /// under the app of a member up to two steps downstream.
    pub fn heads(&self) -> BTreeMap<Option<&Id>, Vec<&Id>> {
        let following: BTreeSet<&Id> = self.links.values().flatten().collect();
        let app_of = |id: &Id| {
            let apps = self.snapshot.ctx().apps_of(&self.snapshot.store.object(id)?.meta);
            self.apps.iter().find(|known| apps.iter().any(|app| app.id() == *known))
        };
        let mut heads: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for head in self.links.keys().filter(|id| !following.contains(id)) {
            let below = self.next(head).chain(self.next(head).flat_map(|next| self.next(next)));
            heads.entry([head].into_iter().chain(below).find_map(app_of)).or_default().push(head);
        }
        heads
    }

    /// The findings of the members, worst first.
    pub fn findings(&self) -> Vec<&'a Finding> {
        let statuses = self.members().filter_map(|member| self.snapshot.reports.get(member));
        let members: BTreeSet<ObjectKey> = self.members().map(Id::key).collect();
        // Drop an app's findings about objects on other chains. Keep those about objects that are not in the store,
        // which are on no chain.
        let is_elsewhere = |object: &ObjectKey| {
            !members.contains(object) && object.id().is_some_and(|id| self.snapshot.store.object(&id).is_some())
        };
        let mut findings: Vec<_> =
            statuses.flat_map(|status| status.own_findings()).filter(|it| !is_elsewhere(&it.object)).collect();
        findings.sort_by(|a, b| a.rank().cmp(&b.rank()));
        findings.dedup_by(|a, b| a.rank() == b.rank());
        findings
    }
}

fn downstream(snapshot: &EvaluatedSnapshot, id: &Id) -> Vec<Id> {
    let object = snapshot.store.object(id);
    if let Some(workload) = object.and_then(Object::view::<Workload>) {
        let jobs = snapshot.store.children(workload.meta).map(|child| &child.meta.id).filter(|id| id.kind == Kind::Job);
        let pods = snapshot.store.pods(workload).into_iter().map(|owned| owned.pod.id());
        return jobs.chain(pods).cloned().collect();
    }
    let written = object.map(Object::edges).unwrap_or_default().into_iter();
    let written = written.filter(|(relation, _)| *relation == Relation::Writes).map(|(_, target)| target);
    // Leave out the Jobs of a CronJob. They appear under the CronJob.
    let is_scheduled = |user: &Id| snapshot.store.object(user).is_some_and(|user| user.meta.is_scheduled_job());
    let pulling = snapshot.store.related(Relation::PullsFrom, id).map(|object| object.meta.id.clone());
    let pods = snapshot.store.standalone_readers(id).map(|pod| pod.id().clone());
    written
        .chain(pulling)
        .chain(pods)
        .chain(users_of(&snapshot.ctx(), id).into_iter().filter(|user| !is_scheduled(user)))
        .collect()
}

fn upstream(snapshot: &EvaluatedSnapshot, id: &Id) -> Vec<Id> {
    let store = &snapshot.store;
    let object = store.object(id);
    let owners = std::iter::successors(object.and_then(|it| store.parent(&it.meta)), |it| store.parent(&it.meta));
    // A pod's ReplicaSet is left out.
    let owner = owners.take(2).map(|owner| &owner.meta.id).find(|owner| owner.kind.is_workload());
    if let Some(owner) = owner
        && matches!(id.kind, Kind::Pod | Kind::Job)
    {
        return vec![owner.clone()];
    }
    match object.and_then(Object::view::<Workload>).and_then(|workload| store.template_owner(workload)) {
        Some(template_owner) => {
            let sources =
                template_owner.template.references.iter().map(|reference| reference.source.within(&id.namespace));
            let claims = template_owner
                .template
                .claims
                .iter()
                .map(|claim| Id::new(Kind::PersistentVolumeClaim, &id.namespace, claim));
            sources.chain(claims).collect()
        }
        None => {
            let edges = object.map(Object::edges).unwrap_or_default().into_iter();
            let is_upstream = |relation: &Relation| matches!(relation, Relation::PullsFrom | Relation::Reads);
            let pulled = edges.filter(|(relation, to)| is_upstream(relation) && store.object(to).is_some());
            let writers = store.related(Relation::Writes, id).map(|writer| writer.meta.id.clone());
            writers.chain(pulled.map(|(_, source)| source)).collect()
        }
    }
}
