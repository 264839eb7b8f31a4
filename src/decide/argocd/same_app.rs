//! Finds the workloads that one Application deploys together.

use crate::decide::context::Context;
use crate::model::{FieldManager, INSTANCE_LABEL, Kind, Meta, View, Workload};

/// The app instance that the object's tracking annotation or instance label names. The label counts only on an object
/// that Argo CD has written, because Helm charts set it too.
pub fn tracking_mark(object: &Meta) -> Option<&str> {
    match object.tracked_instance() {
        Some(instance) => Some(instance),
        None if object.writers.iter().any(FieldManager::is_sync) => object.labels.get(INSTANCE_LABEL),
        None => None,
    }
}

/// The workloads of the same app, including `workload`.
///
/// Workloads with the same tracking mark count too, but only in the namespace of `workload`. That finds the hook Jobs
/// that the app does not list, and the workloads of an app that is in another cluster.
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
    found.retain(|other| other.backup_of.is_none() && !other.meta.is_scheduled_job());
    found.sort_by_key(View::id);
    found.dedup_by_key(|other| other.id());
    found
}
