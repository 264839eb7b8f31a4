//! The workloads that one Application deploys together.

use crate::decide::context::Context;
use crate::model::{FieldManager, INSTANCE_LABEL, Kind, Meta, View, Workload};

/// Helm sets the label too, so it counts only on what Argo CD has written.
pub fn tracking_mark(object: &Meta) -> Option<&str> {
    let by_label = || object.labels.get(INSTANCE_LABEL);
    let written = || object.writers.iter().any(FieldManager::is_sync);
    object.tracked_instance().or_else(|| by_label().filter(|_| written()))
}

/// The workloads of the same app, `workload` among them. Tracking marks count only within its namespace, where they
/// cover the hooks that an app no longer lists, and an Argo CD in another cluster.
pub fn workloads_in_same_app<'a>(ctx: &Context<'a>, workload: View<'a, Workload>) -> Vec<View<'a, Workload>> {
    let apps = ctx.apps_of(workload.meta);
    let mut found: Vec<View<Workload>> =
        apps.iter().flat_map(|app| ctx.managed(*app)).filter_map(|(_, object)| object.view()).collect();
    if let Some(mark) = tracking_mark(workload.meta) {
        let kinds: &[Kind] = if apps.is_empty() { &Kind::WORKLOADS } else { &[Kind::Job] };
        let neighbours = kinds.iter().flat_map(|kind| ctx.store.list::<Workload>(*kind, workload.namespace()));
        found.extend(neighbours.filter(|other| tracking_mark(other.meta) == Some(mark)));
    }
    found.push(workload);
    found.retain(|sibling| sibling.backup_of.is_none() && !sibling.meta.is_scheduled_job());
    found.sort_by_key(View::id);
    found.dedup_by_key(|sibling| sibling.id());
    found
}
