//! The workloads that one Application deploys together.

use super::Scene;
use crate::model::{INSTANCE_LABEL, Kind, Meta, View, Workload};

/// Whether that field manager is Argo CD's application controller.
pub fn is_argocd(manager: &str) -> bool {
    matches!(manager, "argocd-controller" | "argocd-application-controller")
}

/// Helm sets the label too, so it counts only on what Argo CD has written.
pub fn tracking_mark(object: &Meta) -> Option<&str> {
    let by_label = || object.labels.get(INSTANCE_LABEL);
    let written = || object.writers.iter().any(|writer| is_argocd(&writer.manager));
    object.tracked_instance().or_else(|| by_label().filter(|_| written()))
}

/// The workloads of the same app, `workload` among them. Tracking marks count only within its namespace, where they
/// cover the hooks that an app no longer lists, and an Argo CD in another cluster.
pub fn siblings<'a>(scene: &Scene<'a>, workload: View<'a, Workload>) -> Vec<View<'a, Workload>> {
    let apps = scene.apps_of(workload.meta);
    let mut found: Vec<View<Workload>> =
        apps.iter().flat_map(|app| scene.managed(*app)).filter_map(|(_, object)| object.view()).collect();
    if let Some(mark) = tracking_mark(workload.meta) {
        let kinds: &[Kind] = if apps.is_empty() { &Kind::WORKLOADS } else { &[Kind::Job] };
        let neighbours = kinds.iter().flat_map(|kind| scene.model.list::<Workload>(*kind, workload.namespace()));
        found.extend(neighbours.filter(|other| tracking_mark(other.meta) == Some(mark)));
    }
    found.push(workload);
    found.retain(|sibling| sibling.stands_in_for.is_none() && !is_scheduled_run(sibling.meta));
    found.sort_by_key(View::id);
    found.dedup_by_key(|sibling| sibling.id());
    found
}

/// A Job of a CronJob, which speaks for it.
pub fn is_scheduled_run(job: &Meta) -> bool {
    job.owners.iter().any(|owner| owner.kind == Some(Kind::CronJob))
}
