//! `RefreshOverdue` and `RevisionUnconfirmed`: how much "Synced" is worth.

use super::{Verdict, interlock};
use crate::api::{Code, ConditionType, Finding, Reason, Severity, text};
use crate::inputs::{Cluster, Command, Scene, is_unattended, revisions, unconfirmed_revision};
use crate::model::{Application, REFRESH, Render, SyncState, View};

pub fn check<'a>(scene: &Scene<'a>, app: View<'a, Application>, verdict: &mut Verdict) {
    if is_unattended(app.meta) || app.meta.deleting {
        return;
    }
    let overdue = failing(scene, app, verdict).or_else(|| silent(scene, app, verdict));
    verdict.findings.extend(overdue);
    if let Some(unconfirmed) = unconfirmed_revision(&app) {
        verdict.add(revision_unconfirmed(scene, app, unconfirmed.deployed));
    }
}

/// Argo CD tries, and cannot render or compare.
fn failing(scene: &Scene, app: View<Application>, verdict: &mut Verdict) -> Option<Finding> {
    let error = app.facts.comparison_error().filter(|_| app.sync == SyncState::Unknown)?;
    let message = format!("Argo CD cannot compare {} with Git ({}), so no commit is deployed.", app.id(), error.type_);
    verdict.unknown(ConditionType::RolloutUnproven, Reason::NotCompared, &message);
    let limit = scene.settings.judging.refresh_grace;
    verdict.lasted("not compared", limit, error.since.unwrap_or(app.meta.created)).then(|| {
        Finding::about(app.id(), Code::RefreshOverdue, Severity::Warning, message)
            .evidence([format!("Argo CD says: {}", error.message)])
            .fix(format!(
                "`{}` has Argo CD's full words. Correct the source, or look at the repo server.",
                Command::kubectl(&scene.settings.clusters, "get", app.meta).text("-o jsonpath='{.status.conditions}'")
            ))
    })
}

/// Argo CD does not even try.
fn silent(scene: &Scene, app: View<Application>, verdict: &mut Verdict) -> Option<Finding> {
    let (judging, id) = (&scene.settings.judging, app.id());
    let polls = !judging.refresh_overdue_after.is_zero();
    let untouched = app.sync == SyncState::Unknown && app.resources.is_empty() && app.conditions.is_empty();
    let message = match app.reconciled {
        Some(at) if polls && verdict.reached(at + judging.refresh_overdue_after) => {
            format!(
                "Argo CD last compared {id} with Git at {}, so {} says nothing about now.",
                text::time(at),
                app.sync
            )
        }
        None if untouched && polls && verdict.reached(app.meta.created + judging.refresh_overdue_after) => {
            format!("Argo CD has never compared {id} with Git.")
        }
        _ if ignores_refresh(scene, app, verdict) => format!("Argo CD does not answer the request to refresh {id}."),
        _ => return None,
    };
    let home = if app.controller_namespace.is_empty() { app.namespace() } else { &app.controller_namespace };
    let pods = Command::new(&scene.settings.clusters, Cluster::ArgoCd, "kubectl get pods").namespace(home);
    let fix = format!(
        "Look at the application controller, and at the shard that holds this cluster: `{}`. An app outside Argo CD's \
         namespace must be in its application.namespaces. If Argo CD's polling is off on purpose, pass \
         --refresh-overdue-after=0s.",
        pods.text("-l app.kubernetes.io/name=argocd-application-controller")
    );
    let request = app.meta.annotations.get(REFRESH).map(|kind| format!("{REFRESH}: {kind} is still set."));
    Some(Finding::about(id, Code::RefreshOverdue, Severity::Warning, message).evidence(request).fix(fix))
}

fn ignores_refresh(scene: &Scene, app: View<Application>, verdict: &mut Verdict) -> bool {
    let grace = scene.settings.judging.refresh_grace;
    let compared = app.reconciled.unwrap_or(app.meta.created);
    // A timer would cost two writes for each refresh, so it serves only where the object holds no time.
    app.meta.annotations.get(REFRESH).is_some()
        && match app.refresh_requested {
            // An annotation that Git or a template keeps setting comes back, and is answered each time.
            Some(requested) => verdict.reached(requested.max(compared) + grace),
            None => verdict.lasted("refresh", grace, compared) && verdict.reached(compared + grace),
        }
}

/// It leaves out the present revision, or each commit to a monorepo would rewrite the report of every app.
fn revision_unconfirmed<'a>(scene: &Scene<'a>, app: View<'a, Application>, deployed: Option<&Render>) -> Finding {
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
    let [refresh, sync, verify] =
        ["refresh", "sync", "verify"].map(|verb| Command::syncproof(scene.settings, verb, app));
    let repairs = match interlock(scene, app) {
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
