//! Applies the watch of DriftReports to the report cache.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::cluster::ClusterRuntime;
use super::other_release::{Author, OtherRelease, STAND_BACK_FOR};
use super::watch_errors::WatchErrors;
use crate::act::reports::ReportVersion;
use crate::client::collection::Collection;
use crate::client::error::ApiError;
use crate::client::json::Json;
use crate::model::{CacheStatus, Id, Name};
use crate::observe::parse::report::{StoredReport, parse_report};
use crate::observe::watch::handler::WatchHandler;

/// Handles the reports in one scope.
pub struct ReportWatch {
    cluster: Arc<ClusterRuntime>,
    scope: Name,
    errors: WatchErrors,
    /// When the last warning about another release was logged.
    warned: Mutex<Option<Instant>>,
}

impl ReportWatch {
    pub fn new(cluster: &Arc<ClusterRuntime>, scope: &str) -> Self {
        cluster.state.lock().reports.set_status(scope, CacheStatus::Syncing);
        let errors = WatchErrors::new(&Collection::reports(scope));
        Self { cluster: cluster.clone(), scope: scope.into(), errors, warned: Mutex::default() }
    }

    /// Passes over a report that is not where this operator would put it. A spoke's own Application can have the same
    /// namespace and name as one on the hub.
    fn parse(&self, json: &Json) -> Option<StoredReport> {
        parse_report(json)
            .filter(|it| it.spoke_namespace.as_deref() == self.cluster.writer.spoke_namespace(&it.subject))
    }

    fn warn_of(&self, other: &OtherRelease, subject: &Id) {
        let mut warned = self.warned.lock();
        if !other.is_running || warned.is_some_and(|at| at.elapsed() < STAND_BACK_FOR) {
            return;
        }
        *warned = Some(Instant::now());
        let outcome = if other.has_priority { "this release stands back" } else { "that release must stand back" };
        tracing::warn!(
            %subject,
            other_release_namespace = other.namespace.as_deref().unwrap_or("unknown"),
            "another release of syncproof writes reports in this namespace, and {outcome}. Give each namespace to one \
             release"
        );
    }
}

impl WatchHandler for ReportWatch {
    fn begin_list(&self) {
        self.cluster.state.lock().reports.begin_list(&self.scope);
        self.set_status(CacheStatus::Syncing);
    }

    fn apply(&self, _: &'static str, json: &Json) {
        let Some(report) = self.parse(json) else { return };
        let (state, subject) = (&mut *self.cluster.state.lock(), report.subject.clone());
        let is_old = state.reports.is_listing(&subject) || !self.cluster.fence.is_open();
        let author = Author::of(&report, &self.cluster.release, &state.store.key_id, is_old);
        if let Author::Other(other) = &author {
            self.warn_of(other, &subject);
        }
        if state.reports.observe(report, author) && self.cluster.is_active() {
            self.cluster.queue.add(subject);
        }
    }

    fn delete(&self, json: &Json) {
        let Some(report) = self.parse(json) else { return };
        let state = &mut *self.cluster.state.lock();
        state.reports.observe_deletion(&report.subject, &ReportVersion::of(&report));
        if self.cluster.fence.is_open() {
            self.cluster.queue.add(report.subject);
        } else {
            state.reports.prune(&report.subject, state.store.object(&report.subject).is_some());
        }
    }

    fn set_status(&self, status: CacheStatus) {
        let state = &mut *self.cluster.state.lock();
        let previous = state.reports.status_of(&self.scope);
        // Reconciles wait for reports that are syncing, so reports that cannot be read keep their status while
        // retrying.
        if status == previous || (status == CacheStatus::Syncing && previous != CacheStatus::Synced) {
            return;
        }
        state.reports.set_status(&self.scope, status);
        match status {
            CacheStatus::Syncing => return,
            CacheStatus::Synced => state.reports.end_list(&self.scope),
            CacheStatus::NotInstalled => tracing::error!("the DriftReport CRD is not installed"),
            _ => {}
        }
        // No report is written while this cache syncs. The resync queues the reports that fell behind.
        self.cluster.cache_settled(state, true);
    }

    fn set_error(&self, error: Option<&ApiError>) {
        self.errors.set(&self.cluster.metrics, error);
    }
}
