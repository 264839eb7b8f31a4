//! Finds the workloads and volumes that depend on a Secret's values.

use jiff::Timestamp;

use crate::decide::context::Context;
use crate::model::{Id, Kind, Meta, Name, Object, Pod, View, Workload};

/// The workloads that use `object` and keep running after a sync. Jobs and hook CronJobs are left out.
pub fn long_lived_consumers<'a>(ctx: &Context<'a>, object: &Id) -> Vec<View<'a, Workload>> {
    let mut readers = ctx.store.readers(object);
    if object.kind == Kind::PersistentVolumeClaim {
        let sets = ctx.store.list::<Workload>(Kind::StatefulSet, &object.namespace);
        readers.extend(sets.filter(|set| is_replica_claim(*set, &object.name)));
    }
    readers.retain(|reader| reader.kind() != Kind::Job && !(reader.kind().is_batch() && reader.meta.hook().is_some()));
    readers
}

/// Whether `claim` is the name of a claim that the StatefulSet creates, or adopts, for a replica.
pub fn is_replica_claim(set: View<Workload>, claim: &str) -> bool {
    let stem = claim.rsplit_once('-').filter(|(_, ordinal)| ordinal.parse::<u32>().is_ok()).map(|(stem, _)| stem);
    let template = stem.and_then(|stem| stem.strip_suffix(set.name())?.strip_suffix('-'));
    template.is_some_and(|template| set.claim_templates.iter().any(|name| name == template))
}

/// The long-lived consumers of `secret` that use one of `keys`. An empty `keys` matches every key.
pub fn consumers_of_keys<'a>(ctx: &Context<'a>, secret: &Id, keys: &[Name]) -> Vec<View<'a, Workload>> {
    let local = secret.local();
    let uses = |owner: View<Workload>| {
        let mut references = owner.facts.template.references.iter().filter(|to| to.source == local);
        references.any(|to| keys.is_empty() || to.key.as_ref().is_none_or(|key| keys.contains(key)))
    };
    let mut users = long_lived_consumers(ctx, secret);
    users.retain(|user| ctx.store.template_owner(*user).is_some_and(uses));
    users
}

/// A claim, and the workload that mounts it.
pub struct Volume<'a> {
    pub user: View<'a, Workload>,
    pub claim: &'a Meta,
}

impl std::fmt::Display for Volume<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} of {}", self.claim.id.local(), self.user.id().local())
    }
}

/// The claims of `users` that existed at `time`.
pub fn volumes<'a>(ctx: &Context<'a>, users: &[View<'a, Workload>], time: Timestamp) -> Vec<Volume<'a>> {
    let mut volumes = Vec::new();
    for &user in users {
        let Some(owner) = ctx.store.template_owner(user) else { continue };
        let (kind, namespace) = (Kind::PersistentVolumeClaim, user.namespace());
        let mut claims: Vec<&Object> =
            owner.template.claims.iter().filter_map(|name| ctx.store.find(kind, namespace, name)).collect();
        if !user.claim_templates.is_empty() {
            claims.extend(ctx.store.objects(kind, namespace).filter(|it| is_replica_claim(user, &it.meta.id.name)));
        }
        let older = claims.into_iter().filter(|claim| claim.meta.created <= time);
        volumes.extend(older.map(|claim| Volume { user, claim: &claim.meta }));
    }
    volumes
}

/// Whether `user` has a claim while claims cannot be read. The claim's age is then unknown.
pub fn has_unreadable_volume(ctx: &Context, user: View<Workload>) -> bool {
    let mounts = ctx.store.template_owner(user).is_some_and(|owner| !owner.template.claims.is_empty());
    (mounts || !user.claim_templates.is_empty()) && !ctx.store.is_known(Kind::PersistentVolumeClaim, user.namespace())
}

/// The pods of `user` that are not terminating.
pub fn live_pods<'a>(ctx: &Context<'a>, user: View<'a, Workload>) -> impl Iterator<Item = View<'a, Pod>> + use<'a> {
    ctx.store.pods(user).into_iter().map(|owned| owned.pod).filter(|pod| !pod.meta.deleting)
}

/// When the pod last read its configuration: its latest container start, or its creation if no container has started.
pub fn last_start(pod: View<Pod>) -> Timestamp {
    pod.containers.iter().filter_map(|container| container.started).max().unwrap_or(pod.meta.created)
}

/// Whether the pod is in a crash loop. An unready pod with repeated restarts counts too, because between two back-offs
/// a container is briefly running or terminated.
pub fn crash_loops(pod: View<Pod>) -> bool {
    pod.containers
        .iter()
        .any(|container| container.waiting == "CrashLoopBackOff" || (container.restarts >= 2 && !pod.ready))
}
