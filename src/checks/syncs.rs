//! `SyncNotRetried` and `SyncStuck`.

use compact_str::format_compact;
use jiff::Timestamp;
use serde_json::json;

use super::{Verdict, interlock};
use crate::api::{Code, Finding, Severity, text};
use crate::inputs::{Command, Scene, abandoned_sync, is_unattended, revisions};
use crate::model::{Application, Kind, Managed, Operation, Outcome, SyncPhase, View};

pub fn check<'a>(scene: &Scene<'a>, app: View<'a, Application>, verdict: &mut Verdict) {
    if is_unattended(app.meta) {
        return;
    }
    if let Some(operation) = abandoned_sync(&app).filter(|_| !app.meta.deleting) {
        verdict.add(not_retried(scene, app, operation));
    }
    if let Some(operation) = app.operation.as_ref().filter(|operation| operation.running)
        && let Some(started) = operation.started
        && has_run_too_long(scene, app, operation, started, verdict)
    {
        verdict.add(stuck(scene, app, operation, started));
    }
}

fn not_retried<'a>(scene: &Scene<'a>, app: View<'a, Application>, operation: &Operation) -> Finding {
    let message = format!(
        "{} is OutOfSync, and auto-sync has given up on revision {}: it does not repeat a sync that failed, not even \
         with self-heal.",
        app.id(),
        revisions(&app.compared)
    );
    let when = operation.finished.map(|at| format!(" at {}", text::time(at))).unwrap_or_default();
    let failed = app.resources.iter().filter(|entry| entry.outcome == Some(Outcome::Failed));
    let start = match interlock(scene, app) {
        None => format!("run `{}`, or push a commit.", Command::syncproof(scene.settings, "sync", app)),
        Some(lock) => format!("make a sync safe, which it is not, because {}. {}", lock.why, lock.way_out),
    };
    Finding::about(app.id(), Code::SyncNotRetried, Severity::Warning, message)
        .evidence([format!("The sync ended as {}{when}: {}", operation.phase, operation.message)])
        .evidence(failed.map(|entry| format!("It failed on {entry}.")))
        .fix(format!(
            "Remove what made the sync fail. Then {start} A refresh starts no sync, and neither does an edit of \
             ignoreDifferences or syncOptions."
        ))
}

/// The time spent waiting for a sync window does not count, and only we can note when that wait ended.
fn has_run_too_long(
    scene: &Scene,
    app: View<Application>,
    operation: &Operation,
    started: Timestamp,
    verdict: &mut Verdict,
) -> bool {
    let [waiting, resumed] =
        ["waiting", "resumed"].map(|state| format_compact!("sync {} {state}", started.as_second()));
    if operation.waits_for_window {
        verdict.timers.insert(waiting, started);
        return false;
    }
    let limit = scene.settings.judging.sync_stuck_after;
    let timers = scene.reports.status(app.meta).map(|status| &status.internal.timers);
    match timers.is_some_and(|timers| timers.contains_key(&waiting) || timers.contains_key(&resumed)) {
        true => verdict.lasted(resumed, limit, started),
        false => verdict.reached(started + limit),
    }
}

fn stuck(scene: &Scene, app: View<Application>, operation: &Operation, started: Timestamp) -> Finding {
    const TERMINATING_REPEATS: &str = "Terminating the sync alone only repeats the wait.";
    let hooks: Vec<&Managed> = app.resources.iter().filter(|entry| entry.outcome == Some(Outcome::Running)).collect();
    let claim = hooks.iter().find(|hook| hook.id().is_some_and(|id| id.kind == Kind::PersistentVolumeClaim));
    let patch = json!({ "status": { "operationState": { "phase": "Terminating" } } });
    let terminate =
        format!("`{}` ends it.", Command::kubectl(&scene.settings.clusters, "patch", app.meta).merging(&patch));
    let (state, fix) = if operation.phase == SyncPhase::Terminating {
        (
            "does not terminate".to_owned(),
            "Look at the application controller, and at the hooks' finalizers.".to_owned(),
        )
    } else if operation.finished.is_some() || operation.retries > 0 {
        ("keeps failing and retrying".to_owned(), format!("Remove what makes it fail. {terminate}"))
    } else if let Some(claim) = claim {
        (
            format!("waits for the hook {claim} to be bound"),
            format!(
                "Remove the claim's hook annotations in Git: it may bind only once a pod uses it, and that pod waits \
                 for the hook. {TERMINATING_REPEATS} After the commit, {terminate}"
            ),
        )
    } else {
        let state = match operation.message.strip_prefix("waiting ") {
            Some(wait) => format!("waits {wait}"),
            None if !hooks.is_empty() => format!("waits for {}", text::list(&hooks)),
            None => "has not ended".to_owned(),
        };
        (state, format!("Fix or remove what it waits for. {TERMINATING_REPEATS} After that, {terminate}"))
    };
    let message = format!(
        "The sync of {} that began at {} {state}. No other can start meanwhile.",
        app.id(),
        text::time(started)
    );
    // The rest counts the attempts, and would rewrite the report with each.
    let said = operation.message.split("Retrying attempt").next().unwrap_or_default().trim_end();
    Finding::about(app.id(), Code::SyncStuck, Severity::Warning, message)
        .evidence((!said.is_empty()).then(|| format!("Argo CD says: {said}")))
        .evidence(hooks.iter().map(|hook| format!("The hook {hook} has not finished.")))
        .fix(fix)
}
