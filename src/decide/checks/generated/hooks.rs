//! Hooks that something long-lived depends on.

use crate::api::annotations::RENDER_STABLE;
use crate::api::{Code, Finding, Severity, text};
use crate::decide::argocd::generated::advice::{impact, real_fix, render_stable_hint};
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::consumers::long_lived_consumers;
use crate::model::{ConfigObject, Meta, Name, View, VolumeClaim, Workload};

/// The app whose full syncs delete `object`, and the workloads that use it, if there are both.
fn deleted_under_users<'a>(ctx: &Context<'a>, object: &Meta) -> Option<(Name, Vec<View<'a, Workload>>)> {
    object.hook().filter(|hook| hook.deleted_by_sync)?;
    // A controller copies the annotations of its resource, which may be a hook, onto what it writes.
    let copied = !object.owners.is_empty() && object.tracked_instance().is_none();
    let app = ctx.app_name(object).filter(|_| !copied)?;
    let users = long_lived_consumers(ctx, &object.id);
    (!users.is_empty()).then_some((app, users))
}

fn hook_annotations(object: &Meta) -> impl Iterator<Item = (&str, &str)> {
    object.annotations.iter().filter(|(key, _)| key.ends_with("/hook") || key.ends_with("/hook-delete-policy"))
}

fn marks(object: &Meta) -> impl Iterator<Item = String> {
    hook_annotations(object).map(|(key, value)| format!("{key}: {value}"))
}

fn depend_on_it(users: &[View<Workload>]) -> String {
    let names = text::list(users.iter().map(|user| user.id().local()));
    format!("{names} depend{} on it", if users.len() == 1 { "s" } else { "" })
}

pub fn check_secret(ctx: &Context, secret: View<ConfigObject>, results: &mut Results) {
    let Some((app, users)) = deleted_under_users(ctx, secret.meta) else { return };
    let message = format!(
        "{} is a hook: each full sync of {app} deletes it and creates it with whatever the chart renders then, while {}.",
        secret.id(),
        depend_on_it(&users),
    );
    let finding = |severity| {
        Finding::about(secret.id(), Code::HookSecretRecreated, severity, &message).evidence(marks(secret.meta))
    };
    let apps = ctx.apps_of(secret.meta);
    if apps.iter().any(|app| app.meta.annotations.is_true(RENDER_STABLE)) {
        let gap = format!(
            "The app has {RENDER_STABLE}, so the values stay. A pod that starts during a sync may find no Secret."
        );
        return results
            .add(finding(Severity::Info).evidence([gap]).fix("Remove the hook annotations from the Secret."));
    }
    let otherwise = apps.first().map(|app| format!(" {}", render_stable_hint(ctx, *app))).unwrap_or_default();
    results.add(
        finding(Severity::Warning)
            .evidence(["Hooks are never compared, so the app can read Synced."])
            .evidence(impact(ctx, &users))
            .evidence(Code::HookSecretRecreated.entry().shortcuts)
            .fix(real_fix(&Command::syncproof_for(ctx, "pin", secret.meta)) + &otherwise),
    );
}

pub fn check_claim(ctx: &Context, claim: View<VolumeClaim>, results: &mut Results) {
    let Some((app, users)) = deleted_under_users(ctx, claim.meta).filter(|_| claim.bound) else { return };
    let message = format!(
        "{} is a hook: the next full sync of {app} deletes it with its data, while {}.",
        claim.id(),
        depend_on_it(&users)
    );
    let annotate = Command::kubectl(&ctx.settings.clusters, "annotate", claim.meta);
    let fix = format!(
        "Do not sync yet. Remove the hook annotations from the claim in Git, then from the live one: `{}`. To be safe, \
         first set its PersistentVolume's reclaim policy to Retain.",
        hook_annotations(claim.meta).fold(annotate, |annotate, (key, _)| annotate.removing(key)),
    );
    let caveats = [
        "Neither helm.sh/resource-policy: keep nor Prune=false stops the deletion of a hook.",
        "A claim in use stays Terminating, and the sync waits for it. It goes when its last pod does.",
    ];
    let finding = Finding::about(claim.id(), Code::HookVolumeRecreated, Severity::Critical, message);
    results.add(finding.evidence(marks(claim.meta)).evidence(caveats).fix(fix));
}
