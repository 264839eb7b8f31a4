//! `RefreshOverdue` and `RevisionUnconfirmed`: an Application's sync status is out of date, or no full sync confirms
//! it.

use crate::api::{Code, ConditionType, Finding, Reason, Severity, Timer, text};
use crate::decide::argocd::interlock::interlock;
use crate::decide::argocd::render_check::render_result;
use crate::decide::argocd::sync::{reconcile_skipped, revisions, unconfirmed_revision};
use crate::decide::command::{Cluster, Command};
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::shared_password::{argocd_namespace, is_refused_by_redis};
use crate::model::{AppCondition, Application, ObjectKey, REFRESH, SyncState, SyncTarget, View};

pub fn check<'a>(ctx: &Context<'a>, app: View<'a, Application>, results: &mut Results) {
    let is_reconciled = !reconcile_skipped(app.meta) && !app.meta.deleting;
    results.timers.stop_unless(Timer::ComparisonFailing, is_reconciled && blocking_error(&app).is_some());
    results.timers.stop_unless(Timer::RefreshRequested, is_reconciled && app.meta.annotations.get(REFRESH).is_some());
    let is_unhydrated = app.hydration.as_ref().is_some_and(|it| it.is_running || it.failure.is_some());
    results.timers.stop_unless(Timer::HydrationFailing, is_reconciled && is_unhydrated);
    if !is_reconciled {
        return;
    }
    let overdue = comparison_failing(ctx, app, results)
        .or_else(|| hydration_failing(ctx, app, results))
        .or_else(|| not_compared(ctx, app, results));
    results.findings.extend(overdue);
    if let Some(unconfirmed) = unconfirmed_revision(&app)
        && !render_result(ctx, app).is_some_and(|result| result.is_confirmed)
    {
        results.add(revision_unconfirmed(ctx, app, unconfirmed.deployed));
    }
}

fn blocking_error(app: &Application) -> Option<&AppCondition> {
    if app.sync == SyncState::Unknown { app.comparison_error() } else { None }
}

/// Reports an app that Argo CD fails to render or compare.
fn comparison_failing(ctx: &Context, app: View<Application>, results: &mut Results) -> Option<Finding> {
    let error = blocking_error(&app)?;
    let message = format!("Argo CD cannot compare {} with Git ({}), so no commit is deployed.", app.id(), error.type_);
    results.unknown(ConditionType::RolloutUnproven, Reason::NotCompared, &message);
    let limit = ctx.settings.checks.refresh_grace;
    results.timers.is_grace_over(Timer::ComparisonFailing, limit, error.since.unwrap_or(app.meta.created)).then(|| {
        let get = Command::kubectl(&ctx.settings.clusters, "get", app.meta).text("-o jsonpath='{.status.conditions}'");
        let is_unreachable = error.message.contains("code = Unavailable");
        let cure = match is_refused_by_redis(&app) {
            true => {
                "Redis and the rest of Argo CD have different passwords. Restart those that started before it changed."
            }
            false if is_unreachable => "Check the repo server.",
            false => "Correct the Git source, or check the repo server.",
        };
        // A fault of Argo CD itself is one cause for all its apps.
        let argocd = match is_refused_by_redis(&app) {
            true => argocd_namespace(ctx, app).filter(|_| ctx.trusts(app.id())).or(Some(ctx.controller_namespace(app))),
            false => is_unreachable.then(|| ctx.controller_namespace(app)),
        };
        Finding::about(app.id(), Code::RefreshOverdue, Severity::Warning, message)
            .related(argocd.map(ObjectKey::namespace))
            .related(app.errors.iter().filter(|it| it.is_from_diff).map(|it| app.resources[it.resource].key()))
            .evidence([format!("Argo CD says: {}", error.message)])
            .fix(format!("`{get}` shows Argo CD's full message. {cure}"))
    })
}

/// Reports an app whose source hydrator keeps failing. The app stays Synced at the last hydrated commit.
fn hydration_failing(ctx: &Context, app: View<Application>, results: &mut Results) -> Option<Finding> {
    let (hydration, grace) = (app.hydration.as_ref()?, ctx.settings.checks.refresh_grace);
    let Some((failed, cause)) = &hydration.failure else {
        // Argo CD retries every few minutes, and shows no failure meanwhile.
        let is_retry = hydration.is_running && results.timers.is_running(&Timer::HydrationFailing);
        return ctx.previous_finding(app.meta, Code::RefreshOverdue).filter(|_| is_retry).cloned();
    };
    let message = format!("The source hydrator of {} is failing, so no new commit is deployed.", app.id());
    results.unknown(ConditionType::RolloutUnproven, Reason::NotCompared, &message);
    let is_overdue =
        results.timers.is_grace_over(Timer::HydrationFailing, grace, hydration.succeeded.unwrap_or(*failed))
            || results.timers.is_due(*failed + grace);
    let get = Command::kubectl(&ctx.settings.clusters, "get", app.meta);
    let fix = format!(
        "`{}` shows Argo CD's full message. Correct the dry source, or check the commit server.",
        get.text("-o jsonpath='{.status.sourceHydrator.currentOperation.message}'")
    );
    let finding = Finding::about(app.id(), Code::RefreshOverdue, Severity::Warning, message);
    is_overdue.then(|| finding.evidence([format!("Argo CD says: {cause}")]).fix(fix))
}

/// Reports an app that Argo CD has stopped comparing, has never compared, or does not refresh on request.
fn not_compared(ctx: &Context, app: View<Application>, results: &mut Results) -> Option<Finding> {
    let (checks, id) = (&ctx.settings.checks, app.id());
    let polls = !checks.refresh_overdue_after.is_zero();
    let has_no_status = app.sync == SyncState::Unknown && app.resources.is_empty() && app.conditions.is_empty();
    let message = match app.reconciled {
        Some(at) if polls && results.timers.is_due(at + checks.refresh_overdue_after) => {
            format!(
                "Argo CD last compared {id} with Git at {}, so the status {} may be out of date.",
                text::time(at),
                app.sync
            )
        }
        None if has_no_status && polls && results.timers.is_due(app.meta.created + checks.refresh_overdue_after) => {
            format!("Argo CD has never compared {id} with Git.")
        }
        _ if ignores_refresh(ctx, app, results) => format!("Argo CD has not acted on the request to refresh {id}."),
        _ => return None,
    };
    let argocd_namespace =
        if app.controller_namespace.is_empty() { app.namespace() } else { &app.controller_namespace };
    let pods = Command::new(&ctx.settings.clusters, Cluster::ArgoCd, "kubectl get pods").namespace(argocd_namespace);
    let fix = format!(
        "Check the application controller, and the shard that manages this cluster: `{}`. If the app is outside Argo \
         CD's namespace, its namespace must be listed in Argo CD's application.namespaces. If Argo CD's polling is off \
         on purpose, pass --refresh-overdue-after=0s.",
        pods.text("-l app.kubernetes.io/name=argocd-application-controller")
    );
    let request = app.meta.annotations.get(REFRESH).map(|kind| format!("{REFRESH}: {kind} is still set."));
    let finding = Finding::about(id, Code::RefreshOverdue, Severity::Warning, message);
    Some(finding.related([ObjectKey::namespace(ctx.controller_namespace(app))]).evidence(request).fix(fix))
}

fn ignores_refresh(ctx: &Context, app: View<Application>, results: &mut Results) -> bool {
    let grace = ctx.settings.checks.refresh_grace;
    let compared = app.reconciled.unwrap_or(app.meta.created);
    // Use a timer only if managedFields has no time for the request. A timer costs two report writes for each refresh.
    app.meta.annotations.get(REFRESH).is_some()
        && match app.refresh_requested {
            // Count from the last comparison if that is later. Git or a template may keep setting the annotation,
            // although Argo CD handles it each time.
            Some(requested) => results.timers.is_due(requested.max(compared) + grace),
            None => {
                results.timers.is_grace_over(Timer::RefreshRequested, grace, compared)
                    && results.timers.is_due(compared + grace)
            }
        }
}

/// The finding omits the current revision. Otherwise each commit to a monorepo would rewrite the report of every app.
fn revision_unconfirmed<'a>(ctx: &Context<'a>, app: View<'a, Application>, deployed: Option<&SyncTarget>) -> Finding {
    let message = format!(
        "{} is Synced at a revision that no full sync deployed. That is normal after a commit that does not affect \
         the app. But if the commit changed a hook, the hook has not run, and a stale render would look the same.",
        app.id()
    );
    let last = match deployed {
        Some(target) if target.revisions == app.compared.revisions => {
            "The Git source has changed since the last full sync.".into()
        }
        Some(target) => format!("The last full sync was of revision {}.", revisions(target)),
        None => "Argo CD has never synced the app.".into(),
    };
    let hooks: Vec<_> = app.resources.iter().filter(|entry| entry.hook).collect();
    let [refresh, sync, verify] = ["refresh", "sync", "verify"].map(|verb| Command::syncproof(ctx.settings, verb, app));
    let repairs = match interlock(ctx, app) {
        None if !app.overrides.is_empty() => format!("If a change is missing, see {} first.", Code::ParameterOverride),
        None => format!(
            "`{refresh}` renders the app again, and `{sync}` runs its hooks. If an expected change is still missing \
             after a hard refresh, restart the repo server and Redis."
        ),
        Some(lock) => format!("Do not refresh or sync the app, because {}.", lock.why),
    };
    Finding::about(app.id(), Code::RevisionUnconfirmed, Severity::Info, message)
        .evidence([last])
        .evidence((!hooks.is_empty()).then(|| format!("Its known hooks: {}.", text::list(hooks))))
        .fix(format!(
            "`{verify}` checks the pods, and with --repo and a checkout also the hooks and the render. {repairs}"
        ))
}
