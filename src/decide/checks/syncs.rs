//! `SyncNotRetried` and `SyncStuck`: auto-sync has given up after a failure, or a sync has run for too long.

use jiff::Timestamp;
use serde_json::json;

use crate::api::{Code, Finding, Severity, Timer, text};
use crate::decide::argocd::interlock::interlock;
use crate::decide::argocd::sync::{abandoned_sync, reconcile_skipped, revisions};
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::model::{Application, Kind, ManagedResource, Operation, ResourceResult, SyncPhase, View};

pub fn check<'a>(ctx: &Context<'a>, app: View<'a, Application>, results: &mut Results) {
    let running = app.operation.as_ref().filter(|operation| operation.running);
    let running_since = running.and_then(|operation| operation.started).map(|started| started.as_second());
    results.timers.stop_if(|timer| match timer {
        Timer::SyncAwaitsWindow(started) | Timer::SyncResumed(started) => running_since != Some(*started),
        _ => false,
    });
    if reconcile_skipped(app.meta) {
        return;
    }
    if let Some(operation) = abandoned_sync(&app)
        && !app.meta.deleting
    {
        results.add(not_retried(ctx, app, operation));
    }
    if let Some(operation) = running
        && let Some(started) = operation.started
        && has_run_too_long(ctx, operation, started, results)
    {
        results.add(stuck(ctx, app, operation, started));
    }
}

fn not_retried<'a>(ctx: &Context<'a>, app: View<'a, Application>, operation: &Operation) -> Finding {
    let message = format!(
        "{} is OutOfSync, and auto-sync has given up on revision {}: it does not repeat a sync that failed, not even \
         with self-heal.",
        app.id(),
        revisions(&app.compared)
    );
    let when = operation.finished.map(|at| format!(" at {}", text::time(at))).unwrap_or_default();
    let failed = app.resources.iter().filter(|entry| entry.outcome == Some(ResourceResult::Failed));
    let failed_on = |entry: &ManagedResource| {
        let error = app.errors.iter().find(|error| app.resources[error.resource] == *entry && !error.is_from_diff);
        // The operation's message has the error too, unless there were several or a dry run failed.
        match error.filter(|error| !error.message.is_empty() && !operation.message.contains(&*error.message)) {
            Some(error) => format!("It failed on {entry}: {}", error.message),
            None => format!("It failed on {entry}."),
        }
    };
    let next_step = sync_again(ctx, app);
    Finding::about(app.id(), Code::SyncNotRetried, Severity::Warning, message)
        .related(failed.clone().map(ManagedResource::key))
        .evidence([format!("The sync ended as {}{when}: {}", operation.phase, operation.message)])
        .evidence(failed.map(failed_on))
        .fix(format!(
            "Fix the cause of the failure. Then {next_step} A refresh starts no sync, and neither does an edit of \
             ignoreDifferences or syncOptions."
        ))
}

/// Completes "Then …", for an app whose sync has failed.
pub fn sync_again<'a>(ctx: &Context<'a>, app: View<'a, Application>) -> String {
    match interlock(ctx, app) {
        None => format!("run `{}`, or push a commit.", Command::syncproof(ctx.settings, "sync", app)),
        Some(lock) => format!("make the app safe to sync. A sync is unsafe because {}. {}", lock.why, lock.fix),
    }
}

/// Time spent waiting for a sync window does not count. Argo CD does not record when that wait ends, so a timer does.
fn has_run_too_long(ctx: &Context, operation: &Operation, started: Timestamp, results: &mut Results) -> bool {
    let (waiting, resumed) = (Timer::SyncAwaitsWindow(started.as_second()), Timer::SyncResumed(started.as_second()));
    let (timers, limit) = (&mut results.timers, ctx.settings.checks.sync_stuck_after);
    let has_waited = timers.is_running(&waiting) || timers.is_running(&resumed);
    timers.stop_unless(waiting.clone(), operation.waits_for_window);
    timers.stop_unless(resumed.clone(), !operation.waits_for_window);
    if operation.waits_for_window {
        timers.start(waiting);
        false
    } else if has_waited {
        timers.is_grace_over(resumed, limit, started)
    } else {
        timers.is_due(started + limit)
    }
}

fn stuck(ctx: &Context, app: View<Application>, operation: &Operation, started: Timestamp) -> Finding {
    const TERMINATING_REPEATS: &str = "If you only terminate the sync, the next sync waits in the same way.";
    let hooks: Vec<&ManagedResource> =
        app.resources.iter().filter(|entry| entry.outcome == Some(ResourceResult::Running)).collect();
    let claim = hooks.iter().find(|hook| hook.id().is_some_and(|id| id.kind == Kind::PersistentVolumeClaim));
    let patch = json!({ "status": { "operationState": { "phase": "Terminating" } } });
    let terminate = format!(
        "`{}` terminates the sync.",
        Command::kubectl(&ctx.settings.clusters, "patch", app.meta).merging(&patch)
    );
    let (state, fix) = if operation.phase == SyncPhase::Terminating {
        ("does not terminate".to_owned(), "Check the application controller and the hooks' finalizers.".to_owned())
    } else if operation.finished.is_some() || operation.retries > 0 {
        ("keeps failing and retrying".to_owned(), format!("Fix the cause of the failure. {terminate}"))
    } else if let Some(claim) = claim {
        (
            format!("waits for the hook {claim} to be bound"),
            format!(
                "Remove the claim's hook annotations in Git: the claim may not bind until a pod uses it, and that pod \
                 waits for the hook. {TERMINATING_REPEATS} After the commit, {terminate}"
            ),
        )
    } else {
        let state = match operation.message.strip_prefix("waiting ") {
            Some(wait) => format!("waits {wait}"),
            None if !hooks.is_empty() => format!("waits for {}", text::list(&hooks)),
            None => "has not ended".to_owned(),
        };
        (
            state,
            format!(
                "Fix or remove the resource that the sync waits for. {TERMINATING_REPEATS} After that, {terminate}"
            ),
        )
    };
    let message = format!(
        "The sync of {} that began at {} {state}. No other sync can start until it ends.",
        app.id(),
        text::time(started)
    );
    // Drop the attempt counter from the message. Otherwise every retry would rewrite the report.
    let argocd_message = operation.message.split("Retrying attempt").next().unwrap_or_default().trim_end();
    let is_awaited = |entry: &&ManagedResource| {
        let path = format!("/{entry}");
        matches!(entry.outcome, Some(ResourceResult::Running | ResourceResult::Failed))
            || argocd_message.split(' ').any(|word| word.ends_with(&path))
    };
    Finding::about(app.id(), Code::SyncStuck, Severity::Warning, message)
        .related(app.resources.iter().filter(is_awaited).map(ManagedResource::key))
        .evidence((!argocd_message.is_empty()).then(|| format!("Argo CD says: {argocd_message}")))
        .evidence(hooks.iter().map(|hook| format!("The hook {hook} has not finished.")))
        .fix(fix)
}
