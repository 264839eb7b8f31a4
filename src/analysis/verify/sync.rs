//! The claims about the Application's own status.

use super::claim::{Claim, ClaimName};
use super::evidence::Evidence;
use super::expected::{Expected, Reached};
use crate::api::text;
use crate::config::Repair;
use crate::decide::argocd::repair::asks_for;
use crate::decide::argocd::sync::revisions;
use crate::model::{Application, Operation, REFRESH, ResourceResult, SyncFailure, SyncState, View, short_revision};

pub fn claims(app: View<Application>, expected: &Expected, evidence: &Evidence) -> Vec<Claim> {
    let at = revisions(&app.compared);
    let mut claims =
        vec![fault(app).unwrap_or_else(|| ClaimName::Synced.holds(format!("Argo CD says Synced at {at}.")))];
    for (wanted, reached) in expected.reached(&app, evidence.checkout.as_ref()) {
        let (wanted, name) = (short_revision(wanted), ClaimName::Revision);
        claims.push(match reached {
            Reached::Exactly => name.holds(format!("That is the expected revision {wanted}.")),
            Reached::Contained => name.holds(format!("That commit contains {wanted}.")),
            Reached::Earlier => name.unchecked(format!(
                "Argo CD synced {wanted}, and has moved on to {at}. Pass --repo to check that it contains {wanted}."
            )),
            Reached::No if evidence.checkout.is_some() => {
                name.fails(format!("Argo CD is at {at}, which does not contain {wanted}."))
            }
            Reached::No => {
                name.fails(format!("Argo CD is at {at}, not at {wanted}. With --repo, a later commit counts too."))
            }
        });
    }
    claims.extend(app.hydration.as_ref().map(|hydration| {
        match &hydration.failure {
            Some((_, cause)) => ClaimName::Hydration.fails(format!("The source hydrator has failed: {cause}")),
            None if hydration.is_running => ClaimName::Hydration.fails("The source hydrator is running."),
            None if hydration.dry_revision.is_empty() => {
                ClaimName::Hydration.fails("The source hydrator has not run yet.")
            }
            None => ClaimName::Hydration
                .holds(format!("The source hydrator rendered {}.", short_revision(&hydration.dry_revision))),
        }
    }));
    claims
}

/// With `has_pods`, the other claims speak for an app that Argo CD does not call Healthy yet.
pub fn health(app: View<Application>, has_pods: bool) -> Option<Claim> {
    let text = format!("Argo CD says {}.", app.health);
    match app.health.as_str() {
        "" => None,
        "Healthy" | "Suspended" => Some(ClaimName::Health.holds(text)),
        "Degraded" => Some(ClaimName::Health.fails(text)),
        _ if has_pods => Some(ClaimName::Health.unchecked(format!("{text} With --strict, it must say Healthy."))),
        _ => Some(ClaimName::Health.fails(text)),
    }
}

/// Whether Argo CD's last comparison is of the app as it is, and nothing is about to change that.
pub fn is_at_rest(app: View<Application>) -> bool {
    app.sync == SyncState::Synced && unsettled(app).is_none()
}

/// The failed sync of the current revision, if it failed only on objects that have been brought in sync since.
pub fn mended_sync(app: &Application) -> Option<&Operation> {
    let failed = || app.resources.iter().filter(|entry| entry.outcome == Some(ResourceResult::Failed));
    let is_mended = app.sync == SyncState::Synced && failed().next().is_some() && failed().all(|entry| !entry.hook);
    failed_sync(app).filter(|_| is_mended)
}

fn failed_sync(app: &Application) -> Option<&Operation> {
    app.operation.as_ref().filter(|last| last.failed() && !last.dry_run && last.target == app.compared)
}

fn unsettled(app: View<Application>) -> Option<String> {
    Some(if let Some(error) = app.comparison_error() {
        format!("Argo CD cannot compare the app: {}", error.message)
    } else if app.compared.revisions.is_empty() || app.compared.sources != app.sources_digest {
        "Argo CD has not compared the app's current Git sources yet.".into()
    } else if app.meta.annotations.get(REFRESH).is_some() {
        "A refresh is under way.".into()
    } else if !app.is_idle() {
        "A sync is under way.".into()
    } else {
        return None;
    })
}

fn fault(app: View<Application>) -> Option<Claim> {
    let name = ClaimName::Synced;
    if let Some(why) = unsettled(app) {
        return Some(name.fails(why));
    }
    if let Some(last) = failed_sync(&app).filter(|_| mended_sync(&app).is_none()) {
        // The operator may repair an object that the sync failed on, or sync again.
        let may_be_repaired = asks_for(app, Repair::RetrySync)
            || app.resources.iter().any(|entry| entry.failure == Some(SyncFailure::ResourceVersion));
        let text = format!("The sync of {} failed: {}", revisions(&last.target), last.message);
        return Some(name.fails(text).final_if(!may_be_repaired));
    }
    let differing = app.resources.iter().filter(|entry| entry.out_of_sync);
    (app.sync != SyncState::Synced).then(|| match text::list(differing).as_str() {
        "" => name.fails(format!("The app is {}.", app.sync)),
        differing => name.fails(format!("The app is {}: {differing}.", app.sync)),
    })
}
