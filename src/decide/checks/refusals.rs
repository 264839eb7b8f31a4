//! `SyncRefused`: the API server or Argo CD refuses one of an app's objects. `model/refusal.rs` has the cures.

use serde_json::json;

use super::syncs::sync_again;
use crate::api::{Code, Finding, Severity, text};
use crate::decide::argocd::sync::{abandoned_sync, reconcile_skipped};
use crate::decide::command::{Cluster, Command};
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::model::{
    Application, ErrorClass, ManagedResource, Refusal, RefusalStep, SELECTOR_CURE, SyncError, View, Workload,
};

pub fn check<'a>(ctx: &Context<'a>, app: View<'a, Application>, results: &mut Results) {
    if reconcile_skipped(app.meta) || app.meta.deleting {
        return;
    }
    let mut standing = Vec::from_iter(app.errors.iter().filter(|error| stands(&app, error)));
    while let Some(first) = standing.first().copied() {
        // Objects that are refused for the same reason are one finding, unless each needs its own command.
        let is_same = |error: &SyncError| match first.class {
            ErrorClass::Known(refusal) => match refusal.step {
                None => error.class == first.class,
                Some(RefusalStep::CreateNamespace) => {
                    error.class == first.class
                        && app.resources[error.resource].namespace == app.resources[first.resource].namespace
                }
                Some(_) => error.resource == first.resource,
            },
            _ => error.resource == first.resource,
        };
        let same = standing.extract_if(.., |error| is_same(error)).map(|error| &app.resources[error.resource]);
        let others = Vec::from_iter(same.filter(|entry| **entry != app.resources[first.resource]));
        results.add(finding(ctx, app, first, &others));
    }
}

/// Whether the next attempt would be refused too, as far as the app's status shows.
fn stands(app: &Application, error: &SyncError) -> bool {
    if error.is_from_diff {
        return matches!(error.class, ErrorClass::Known(refusal) if !refusal.may_pass);
    }
    let Some(operation) = app.operation.as_ref().filter(|it| !it.dry_run && (it.running || it.failed())) else {
        return false;
    };
    let entry = &app.resources[error.resource];
    let is_current = operation.running
        || abandoned_sync(app).is_some()
        || (operation.target.matches(&app.compared) && app.compared_as_specified());
    is_current
        && (entry.out_of_sync || entry.hook || !app.comparison_succeeded())
        && match error.class {
            ErrorClass::Known(refusal) => !(refusal.may_pass && operation.running),
            ErrorClass::Ignored => false,
            // With auto-sync, `SyncNotRetried` quotes the error.
            ErrorClass::Unknown => !operation.running && app.auto_sync.is_none(),
        }
}

fn finding<'a>(
    ctx: &Context<'a>,
    app: View<'a, Application>,
    error: &SyncError,
    others: &[&ManagedResource],
) -> Finding {
    let entry = &app.resources[error.resource];
    let is_own = ctx.may_speak_for(app, entry);
    let (because, cure) = match error.class {
        ErrorClass::Known(refusal) => (format!(", because {}", refusal.cause), cure(ctx, app, entry, refusal, is_own)),
        _ => (String::new(), "syncproof does not know this error. Fix what it says.".into()),
    };
    let message = format!("The sync of {} is refused for {}{because}.", app.id(), entry.key());
    let live = entry.id().filter(|_| is_own && app.destination.local).and_then(|id| ctx.store.get::<Workload>(&id));
    let is_immutable = matches!(error.class, ErrorClass::Known(it) if it.step == Some(RefusalStep::DeleteKeepingPods));
    let live = live.filter(|_| is_immutable);
    let label = live.and_then(|workload| workload.claim_version_label);
    let cure = match label {
        // A StatefulSet with another selector would not adopt the pods that the old one leaves.
        _ if live.is_some_and(|workload| workload.selects_by_version) => SELECTOR_CURE.into(),
        Some(_) => {
            cure.replacen("Undo that change in Git. Or,", "Take the version out of those labels in Git. Then,", 1)
        }
        None => cure,
    };
    let is_retried = error.is_from_diff || !app.is_idle();
    let then = if is_retried { String::new() } else { format!(" Then {}", sync_again(ctx, app)) };
    let object = if is_own { entry.key() } else { app.id().key() };
    Finding::new(Code::SyncRefused, Severity::Warning, object, message)
        .related(others.iter().filter(|other| ctx.may_speak_for(app, other)).map(|other| other.key()))
        .evidence([format!("The error is: {}", error.message)])
        .evidence(label.map(|key| {
            format!("Most likely it is the label {key} in volumeClaimTemplates, which has the chart's version.")
        }))
        .evidence((!others.is_empty()).then(|| format!("The same goes for {}.", text::list(others))))
        .fix(cure + &then)
}

fn cure(ctx: &Context, app: View<Application>, entry: &ManagedResource, refusal: &Refusal, is_own: bool) -> String {
    let flags = &ctx.settings.clusters;
    let kubectl = |verb| Command::on_resource(flags, verb, &app, entry);
    let command = match refusal.step {
        None => return refusal.cure.into(),
        Some(_) if !is_own => None,
        Some(RefusalStep::Delete) => kubectl("delete"),
        Some(RefusalStep::DeleteKeepingPods) => kubectl("delete").map(|delete| delete.text("--cascade=orphan")),
        Some(RefusalStep::ClearRollingUpdate) => {
            let patch = json!({ "spec": { "strategy": { "type": "Recreate", "rollingUpdate": null } } });
            kubectl("patch").map(|command| command.merging(&patch))
        }
        Some(RefusalStep::CreateNamespace) => Some(&entry.namespace)
            .filter(|name| name.starts_with(|c: char| c.is_ascii_alphanumeric()))
            .map(|name| Command::new(flags, Cluster::of(&app), "kubectl create namespace").arg(name)),
    };
    command.map_or("Fix what the error says.".into(), |command| refusal.cure.replace("COMMAND", &command.to_string()))
}
