//! `HookSecretRecreated` and `HookVolumeRecreated`: a long-lived workload uses a hook that every full sync deletes.

use crate::api::annotations::RENDER_STABLE;
use crate::api::{Code, Finding, Severity, text};
use crate::decide::argocd::generated::advice::{impact, permanent_fix, render_stable_hint};
use crate::decide::argocd::generated::credential::breaks_new_pods;
use crate::decide::argocd::generated::origin::is_vouched_for;
use crate::decide::argocd::render_stable::is_render_stable;
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::consumers::long_lived_consumers;
use crate::model::{Application, ConfigObject, Kind, Meta, Name, View, VolumeClaim, Workload};

/// If `object` is a hook that full syncs delete and long-lived workloads use, returns its app and those workloads.
fn deleted_while_in_use<'a>(ctx: &Context<'a>, object: &Meta) -> Option<(Name, Vec<View<'a, Workload>>)> {
    if !object.hook()?.deleted_by_sync {
        return None;
    }
    // Skip an object that a controller created. Its hook annotations were copied from its owner, which is the real
    // hook.
    if !object.owners.is_empty() && object.tracked_instance().is_none() {
        return None;
    }
    let app = ctx.app_name(object)?;
    let users = long_lived_consumers(ctx, &object.id);
    (!users.is_empty()).then_some((app, users))
}

fn hook_annotations(object: &Meta) -> impl Iterator<Item = (&str, &str)> {
    object.annotations.iter().filter(|(key, _)| key.ends_with("/hook") || key.ends_with("/hook-delete-policy"))
}

fn hook_evidence(object: &Meta) -> impl Iterator<Item = String> {
    hook_annotations(object).map(|(key, value)| format!("{key}: {value}"))
}

fn depend_on_it(users: &[View<Workload>]) -> String {
    let names = text::list(users.iter().map(|user| user.id().local()));
    format!("{names} depend{} on it", if users.len() == 1 { "s" } else { "" })
}

pub fn check_secret<'a>(ctx: &Context<'a>, secret: View<ConfigObject>, results: &mut Results) {
    let Some((app, users)) = deleted_while_in_use(ctx, secret.meta) else { return };
    let message = format!(
        "{} is a hook: each full sync of {app} deletes it and recreates it with newly rendered values, although {}.",
        secret.id(),
        depend_on_it(&users),
    );
    let finding = |severity| {
        Finding::about(secret.id(), Code::HookSecretRecreated, severity, &message)
            .related(ctx.app_key(secret.meta))
            .evidence(hook_evidence(secret.meta))
    };
    let apps = ctx.apps_of(secret.meta);
    if let Some(app) = apps.iter().find(|app| is_vouched_for(ctx, **app, secret.meta)) {
        let reason = match is_render_stable(ctx, *app) {
            true => format!("The app has {RENDER_STABLE}, so the values do not change."),
            false => "The values come from a vault, so they change only with a rotation.".into(),
        };
        let gap = format!("{reason} But a pod that starts during a sync may find no Secret.");
        results.add(finding(Severity::Info).evidence([gap]).fix("Remove the hook annotations from the Secret."));
        return;
    }
    let has_broken_pods = |app: View<'a, Application>| {
        let secrets = ctx.managed(app).into_iter().filter_map(|(_, object)| object.view::<ConfigObject>());
        secrets.filter(|it| it.kind() == Kind::Secret).any(|secret| breaks_new_pods(ctx, secret))
    };
    let may_be_stable = apps.first().filter(|app| !has_broken_pods(**app));
    let stable_hint = may_be_stable.map(|app| format!(" {}", render_stable_hint(ctx, *app))).unwrap_or_default();
    results.add(
        finding(Severity::Warning)
            .evidence(["Argo CD never compares hooks, so the app can still show Synced."])
            .evidence(impact(ctx, &users))
            .fix(permanent_fix(&Command::syncproof_for(ctx, "pin", secret.meta)) + &stable_hint),
    );
}

pub fn check_claim(ctx: &Context, claim: View<VolumeClaim>, results: &mut Results) {
    if !claim.bound && !ctx.settings.without_cluster {
        return;
    }
    let Some((app, users)) = deleted_while_in_use(ctx, claim.meta) else { return };
    let message = format!(
        "{} is a hook: the next full sync of {app} deletes it with its data, although {}.",
        claim.id(),
        depend_on_it(&users)
    );
    let annotate = Command::kubectl(&ctx.settings.clusters, "annotate", claim.meta);
    let fix = format!(
        "Do not sync yet. Remove the hook annotations from the claim in Git, then from the live claim: `{}`. To be \
         safe, first set its PersistentVolume's reclaim policy to Retain.",
        hook_annotations(claim.meta).fold(annotate, |annotate, (key, _)| annotate.removing(key)),
    );
    let caveats = [
        "Neither helm.sh/resource-policy: keep nor Prune=false stops the deletion of a hook.",
        "A claim in use stays Terminating, and the sync waits for it. The claim is deleted when the last pod that \
         uses it is gone.",
    ];
    let finding = Finding::about(claim.id(), Code::HookVolumeRecreated, Severity::Critical, message);
    results.add(finding.evidence(hook_evidence(claim.meta)).evidence(caveats).fix(fix));
}
