//! `RefreshOverdue` and `RevisionUnconfirmed`: how much "Synced" is worth.

use crate::api::{Code, ConditionType, Finding, Reason, Severity, Timer, text};
use crate::decide::argocd::interlock::interlock;
use crate::decide::argocd::sync::{reconcile_skipped, revisions, unconfirmed_revision};
use crate::decide::command::{Cluster, Command};
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::model::{AppCondition, Application, REFRESH, SyncState, SyncTarget, View};

pub fn check<'a>(ctx: &Context<'a>, app: View<'a, Application>, results: &mut Results) {
    let is_managed = !reconcile_skipped(app.meta) && !app.meta.deleting;
    results.timers.stop_unless(Timer::ComparisonFailing, is_managed && blocking_error(&app).is_some());
    results.timers.stop_unless(Timer::RefreshRequested, is_managed && app.meta.annotations.get(REFRESH).is_some());
    if !is_managed {
        return;
    }
    let overdue = failing(ctx, app, results).or_else(|| silent(ctx, app, results));
    results.findings.extend(overdue);
    if let Some(unconfirmed) = unconfirmed_revision(&app) {
        results.add(revision_unconfirmed(ctx, app, unconfirmed.deployed));
    }
}

fn blocking_error(app: &Application) -> Option<&AppCondition> {
    if app.sync == SyncState::Unknown { app.comparison_error() } else { None }
}

/// Argo CD tries, and cannot render or compare.
fn failing(ctx: &Context, app: View<Application>, results: &mut Results) -> Option<Finding> {
    let error = blocking_error(&app)?;
    let message = format!("Argo CD cannot compare {} with Git ({}), so no commit is deployed.", app.id(), error.type_);
    results.unknown(ConditionType::RolloutUnproven, Reason::NotCompared, &message);
    let limit = ctx.settings.checks.refresh_grace;
    results.timers.is_grace_over(Timer::ComparisonFailing, limit, error.since.unwrap_or(app.meta.created)).then(|| {
        Finding::about(app.id(), Code::RefreshOverdue, Severity::Warning, message)
            .evidence([format!("Argo CD says: {}", error.message)])
            .fix(format!(
                "`{}` has Argo CD's full words. Correct the source, or look at the repo server.",
                Command::kubectl(&ctx.settings.clusters, "get", app.meta).text("-o jsonpath='{.status.conditions}'")
            ))
    })
}

/// Argo CD does not even try.
fn silent(ctx: &Context, app: View<Application>, results: &mut Results) -> Option<Finding> {
    let (checks, id) = (&ctx.settings.checks, app.id());
    let polls = !checks.refresh_overdue_after.is_zero();
    let untouched = app.sync == SyncState::Unknown && app.resources.is_empty() && app.conditions.is_empty();
    let message = match app.reconciled {
        Some(at) if polls && results.timers.is_due(at + checks.refresh_overdue_after) => {
            format!(
                "Argo CD last compared {id} with Git at {}, so {} says nothing about now.",
                text::time(at),
                app.sync
            )
        }
        None if untouched && polls && results.timers.is_due(app.meta.created + checks.refresh_overdue_after) => {
            format!("Argo CD has never compared {id} with Git.")
        }
        _ if ignores_refresh(ctx, app, results) => format!("Argo CD does not answer the request to refresh {id}."),
        _ => return None,
    };
    let home = if app.controller_namespace.is_empty() { app.namespace() } else { &app.controller_namespace };
    let pods = Command::new(&ctx.settings.clusters, Cluster::ArgoCd, "kubectl get pods").namespace(home);
    let fix = format!(
        "Look at the application controller, and at the shard that holds this cluster: `{}`. An app outside Argo CD's \
         namespace must be in its application.namespaces. If Argo CD's polling is off on purpose, pass \
         --refresh-overdue-after=0s.",
        pods.text("-l app.kubernetes.io/name=argocd-application-controller")
    );
    let request = app.meta.annotations.get(REFRESH).map(|kind| format!("{REFRESH}: {kind} is still set."));
    Some(Finding::about(id, Code::RefreshOverdue, Severity::Warning, message).evidence(request).fix(fix))
}

fn ignores_refresh(ctx: &Context, app: View<Application>, results: &mut Results) -> bool {
    let grace = ctx.settings.checks.refresh_grace;
    let compared = app.reconciled.unwrap_or(app.meta.created);
    // A timer would cost two writes for each refresh, so it serves only where the object holds no time.
    app.meta.annotations.get(REFRESH).is_some()
        && match app.refresh_requested {
            // An annotation that Git or a template keeps setting comes back, and is answered each time.
            Some(requested) => results.timers.is_due(requested.max(compared) + grace),
            None => {
                results.timers.is_grace_over(Timer::RefreshRequested, grace, compared)
                    && results.timers.is_due(compared + grace)
            }
        }
}

/// It leaves out the present revision, or each commit to a monorepo would rewrite the report of every app.
fn revision_unconfirmed<'a>(ctx: &Context<'a>, app: View<'a, Application>, deployed: Option<&SyncTarget>) -> Finding {
    let message = format!(
        "{} is Synced at a revision that no full sync deployed. That is normal after a commit that does not concern \
         it, but a changed hook has not run, and a stale render would look the same.",
        app.id()
    );
    let last = match deployed {
        Some(render) if render.revisions == app.compared.revisions => {
            "The source has changed since the last full sync.".into()
        }
        Some(render) => format!("The last full sync was of revision {}.", revisions(render)),
        None => "Argo CD has never synced it.".into(),
    };
    let hooks: Vec<_> = app.resources.iter().filter(|entry| entry.hook).collect();
    let [refresh, sync, verify] = ["refresh", "sync", "verify"].map(|verb| Command::syncproof(ctx.settings, verb, app));
    let repairs = match interlock(ctx, app) {
        None => format!(
            "`{refresh}` renders it anew, and `{sync}` runs its hooks. If a hard refresh changes nothing that should have \
             changed, restart the repo server and Redis."
        ),
        Some(lock) => format!("Do not refresh or sync it, because {}.", lock.why),
    };
    Finding::about(app.id(), Code::RevisionUnconfirmed, Severity::Info, message)
        .evidence([last])
        .evidence((!hooks.is_empty()).then(|| format!("Its known hooks: {}.", text::list(hooks))))
        .fix(format!("`{verify}` checks the pods. {repairs}"))
}
