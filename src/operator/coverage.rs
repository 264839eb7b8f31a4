//! Works out which reports are up to date, so that a command need not trust one that is unmaintained or lags.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::cluster::ClusterRuntime;
use super::lease::LeaseApi;
use crate::api::Coverage;
use crate::model::Kind;

const POLL: Duration = Duration::from_millis(500);
const RETRY: Duration = Duration::from_secs(60);

/// The namespaces in which every subject with a baseline or a history of values has been reconciled, and its report written.
pub fn current(cluster: &ClusterRuntime) -> Coverage {
    let state = cluster.state.lock();
    let ctx = state.ctx(&cluster.settings);
    let mut namespaces: BTreeMap<&str, bool> = BTreeMap::new();
    if cluster.is_active() && !state.is_syncing_locally() && state.resync.is_done() {
        for (id, report) in state.reports.iter().filter(|(_, report)| report.status.internal.follows_values()) {
            let is_watched = || {
                let mut kinds = [Kind::Secret, Kind::ConfigMap, id.kind].into_iter();
                ctx.in_scope(&id.namespace) && kinds.all(|kind| state.store.is_known(kind, &id.namespace))
            };
            let is_written = !report.dirty && !report.write.running && report.other_release.is_none();
            *namespaces.entry(&id.namespace).or_insert_with(is_watched) &= is_written && !cluster.queue.is_waiting(id);
        }
    }
    Coverage::new(ctx.now, namespaces.into_iter().filter(|(_, is_current)| *is_current).map(|(name, _)| name))
}

/// Without leader election nothing renews the Lease, so it is written only when there is something new to say.
pub async fn publish(cluster: Arc<ClusterRuntime>, lease: LeaseApi) {
    let mut published = Coverage::default();
    loop {
        tokio::time::sleep(POLL).await;
        let due = cluster.state.lock().last_config_change + Coverage::MARGIN;
        let coverage = current(&cluster);
        let is_news =
            (published.at < due && due <= coverage.at) || !coverage.namespaces.is_subset(&published.namespaces);
        if is_news && !coverage.namespaces.is_empty() {
            // The spec stays empty, because an old `renewTime` would say that the operator has stopped.
            match async { lease.write(lease.read().await?, None, Some(&coverage)).await }.await {
                Ok(()) => published = coverage,
                Err(error) => {
                    tracing::debug!(%error, "cannot write the Lease, so `verify` will not rely on the reports");
                    tokio::time::sleep(RETRY).await;
                }
            }
        }
    }
}
