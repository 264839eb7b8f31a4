//! Interprets the sync operations and the history in an Application's status.

use jiff::Timestamp;

use crate::api::text;
use crate::config::parse_switch;
use crate::model::{
    Application, HistoryEntry, Meta, Operation, SKIP_RECONCILE, SyncPhase, SyncState, SyncTarget, View, short_revision,
};

/// Whether the app has the skip-reconcile annotation, which stops Argo CD from updating its status.
pub fn reconcile_skipped(app: &Meta) -> bool {
    app.annotations.get(SKIP_RECONCILE).is_some_and(|value| parse_switch(value) == Ok(true))
}

/// The failed operation that keeps auto-sync from trying this revision again.
pub fn abandoned_sync(app: &Application) -> Option<&Operation> {
    let operation = app.operation.as_ref().filter(|operation| operation.failed())?;
    // Argo CD's SyncError condition is enough even if the revisions differ, because Argo CD treats a commit outside
    // `manifest-generate-paths` as the same revision.
    let has_sync_error = app.condition("SyncError").is_some_and(|condition| condition.message.starts_with("Failed"));
    let is_same_render = operation.target.matches(&app.compared) && app.compared_as_specified();
    (app.auto_sync.is_some() && app.sync == SyncState::OutOfSync && app.is_idle() && (has_sync_error || is_same_render))
        .then_some(operation)
}

/// The latest operation, if it was a full sync and succeeded.
pub fn successful_full_sync(app: &Application) -> Option<&Operation> {
    app.operation.as_ref().filter(|sync| sync.phase == SyncPhase::Succeeded && sync.is_full_sync())
}

pub struct FullSync<'a> {
    pub target: &'a SyncTarget,
    pub finished: Option<Timestamp>,
}

/// The last successful full sync, from the latest operation or else from the history.
pub fn last_full_sync(app: &Application) -> Option<FullSync<'_>> {
    if let Some(sync) = successful_full_sync(app).filter(|sync| !sync.target.revisions.is_empty()) {
        return Some(FullSync { target: &sync.target, finished: sync.finished });
    }
    // Skip the history entry of a sync with the `apply` strategy, which runs no hooks. A partial sync adds no entry.
    let skipped_hooks = |entry: &HistoryEntry| {
        app.operation.as_ref().is_some_and(|sync| {
            sync.skips_hooks && !sync.partial && sync.started == entry.started && sync.target.matches(&entry.target)
        })
    };
    let entry = app.history.iter().rfind(|entry| !skipped_hooks(entry))?;
    Some(FullSync { target: &entry.target, finished: entry.finished })
}

/// The app is Synced at a revision that no full sync deployed.
pub struct Unconfirmed<'a> {
    /// What the last full sync deployed, if there was one.
    pub deployed: Option<&'a SyncTarget>,
}

pub fn unconfirmed_revision(app: &Application) -> Option<Unconfirmed<'_>> {
    if app.sync != SyncState::Synced || !app.is_idle() || app.compared.revisions.is_empty() {
        return None;
    }
    let Some(FullSync { target: deployed, finished }) = last_full_sync(app) else {
        // Under `revisionHistoryLimit: 0` any later operation erases the record of what was deployed.
        let may_be_erased = app.history.is_empty() && app.operation.is_some();
        return (!may_be_erased).then_some(Unconfirmed { deployed: None });
    };
    // Just after a sync to a new commit, the last comparison is older than the sync, so a mismatch means nothing.
    let lags = app.reconciled.zip(finished).is_some_and(|(compared, synced)| compared < synced);
    (!deployed.matches(&app.compared) && !lags).then_some(Unconfirmed { deployed: Some(deployed) })
}

/// Why a sync cannot be started now, completing "… because".
pub fn sync_obstacle(app: View<Application>) -> Option<String> {
    if let Some(error) = app.comparison_error() {
        return Some(format!("Argo CD reports {}: {}", error.type_, error.message.trim_end_matches('.')));
    }
    let obstacle = match refresh_obstacle(app.meta) {
        Some(obstacle) => obstacle,
        // Argo CD would accept the request and lose it.
        None if !app.is_idle() => "another operation is in progress",
        None if app.compared.revisions.is_empty() || !app.compared_as_specified() => {
            "Argo CD has not compared its current Git source yet"
        }
        None => return None,
    };
    Some(obstacle.to_owned())
}

/// Why Argo CD would not answer a refresh, completing "… because".
pub fn refresh_obstacle(app: &Meta) -> Option<&'static str> {
    if app.deleting {
        return Some("it is being deleted");
    }
    reconcile_skipped(app).then_some("it has the annotation argocd.argoproj.io/skip-reconcile")
}

/// Formats the revisions for a message. Commit hashes are shortened, and chart versions are not.
pub fn revisions(render: &SyncTarget) -> String {
    text::list(render.revisions.iter().map(|revision| text::clip(short_revision(revision), 80)))
}
