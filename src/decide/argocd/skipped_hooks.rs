//! Finds what a sync that ran no hooks has rolled out.

use jiff::{SignedDuration, Timestamp};

use super::sync::last_full_sync;
use crate::decide::context::Context;
use crate::model::{
    Application, ManagedResource, Object, Operation, ReplicaSet, ResourceResult, SyncPhase, View, Workload,
};

/// A workload's controller creates the new ReplicaSet or pod within this time after the sync.
const CONTROLLER_DELAY: SignedDuration = SignedDuration::from_secs(30);

/// The latest operation, if it succeeded without running the hooks.
pub fn sync_without_hooks(app: &Application) -> Option<&Operation> {
    app.operation.as_ref().filter(|sync| sync.skips_hooks && !sync.dry_run && sync.phase == SyncPhase::Succeeded)
}

/// The hooks that do work, and that the latest operation did not run. A hook that deletes itself is not known here.
pub fn hooks_not_run<'a>(ctx: &Context<'a>, app: View<'a, Application>) -> Vec<&'a ManagedResource> {
    let runs_in_sync = |entry: &ManagedResource| {
        entry
            .id()
            .and_then(|id| ctx.store.object(&id))
            .is_none_or(|hook| !ctx.trusts(app.id()) || hook.meta.hook().is_some())
    };
    let hooks = app.facts.resources.iter().filter(|entry| entry.hook && entry.outcome.is_none());
    hooks.filter(|entry| ["Job", "Pod", "Workflow"].contains(&entry.kind.as_str()) && runs_in_sync(entry)).collect()
}

/// The workloads that got a pod template from [`sync_without_hooks`] that they never had before.
pub fn rolled_out_without_hooks<'a>(ctx: &Context<'a>, app: View<'a, Application>) -> Vec<View<'a, Workload>> {
    let Some(sync) = sync_without_hooks(&app) else { return Vec::new() };
    let (Some(started), Some(finished)) = (sync.started, sync.finished) else { return Vec::new() };
    let is_from_sync = |created: Timestamp| (started..=finished + CONTROLLER_DELAY).contains(&created);
    let is_new_render = last_full_sync(&app).is_none_or(|full| !full.target.matches(&sync.target));
    let has_new_template = |workload: &View<Workload>| {
        let sets: Vec<View<ReplicaSet>> = ctx.store.children(workload.meta).filter_map(Object::view).collect();
        match sets.iter().find(|set| set.revision == workload.status.revision) {
            // A self-heal that undoes an edit returns to an older ReplicaSet. That shows only if older ones are kept.
            Some(current) => is_from_sync(current.meta.created) && (sets.len() > 1 || is_new_render),
            // Other kinds leave no such trace, so only a sync of another render counts.
            None => {
                let current = ctx.store.pods(*workload).into_iter().filter(|owned| owned.current);
                is_new_render && current.map(|owned| owned.pod.meta.created).min().is_some_and(is_from_sync)
            }
        }
    };
    let applied = ctx.managed(app).into_iter().filter(|(entry, _)| entry.outcome == Some(ResourceResult::Applied));
    let workloads = applied.filter_map(|(_, object)| object.view::<Workload>());
    workloads.filter(|workload| !workload.kind().is_batch()).filter(has_new_template).collect()
}
