//! `SecretRegenerated` and `SelfHealRotatesSecrets`: each render generates new Secret values, and auto-sync writes
//! them.

use crate::api::{Code, Finding, Regeneration, RegenerationEvidence, Severity, text};
use crate::decide::argocd::generated::advice;
use crate::decide::argocd::generated::advice::{impact, permanent_fix, render_stable_hint, rotation_hint};
use crate::decide::argocd::generated::evidence::{Certainty, certainty};
use crate::decide::argocd::generated::lookup::{OTHER_KEYS, secret_id};
use crate::decide::argocd::generated::tracking::SecretHistories;
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::consumers::{consumers_of_keys, long_lived_consumers};
use crate::model::{Application, AutoSync, Id, View, Workload};

const NO_LOOKUP: &str = "Argo CD renders without access to the cluster, so `lookup` finds nothing. It renders again for \
                         each commit or edit of the Git source, on a hard refresh, and when its cache expires, by \
                         default after a day.";

pub fn check(ctx: &Context, app: View<Application>, secrets: &SecretHistories, results: &mut Results) {
    let (mut regenerated, mut all_users, mut may_be_rotation) = (Vec::new(), Vec::new(), true);
    for (key, regeneration) in secrets.iter().filter_map(|(key, history)| Some((key, history.regeneration.as_ref()?))) {
        let id = secret_id(key);
        let is_hook = app.resource(&id).is_some_and(|entry| entry.hook);
        // Skip a hook that no long-lived workload uses. A new token for each run of a hook Job is intended, and Argo CD
        // keeps listing a hook after it is removed from Git.
        if is_hook && long_lived_consumers(ctx, &id).is_empty() {
            continue;
        }
        let keys = if regeneration.keys.iter().any(|key| key == OTHER_KEYS) { &[] } else { &regeneration.keys[..] };
        let users = consumers_of_keys(ctx, &id, keys);
        let certainty = certainty(ctx, app, &id, regeneration.evidence);
        results.add(finding(ctx, app, &id, regeneration, certainty, &users));
        may_be_rotation &= certainty == Certainty::MayBeRotation;
        all_users.extend(users);
        regenerated.push((id, is_hook));
    }
    if let Some(auto_sync) = app.auto_sync
        && !regenerated.is_empty()
    {
        all_users.sort_by_key(|user| user.id());
        all_users.dedup_by_key(|user| user.id());
        let finding = auto_sync_finding(ctx, app, auto_sync, &regenerated, may_be_rotation);
        results.add(finding.evidence(impact(ctx, &all_users)));
    }
}

fn finding<'a>(
    ctx: &Context<'a>,
    app: View<Application>,
    secret: &Id,
    regeneration: &Regeneration,
    certainty: Certainty,
    users: &[View<'a, Workload>],
) -> Finding {
    let (name, revision) = (app.name(), &regeneration.revision);
    let what = match &regeneration.keys[..] {
        [] => format!("values of {secret}"),
        keys => format!("{} of {secret}", advice::keys(keys)),
    };
    let observation = match regeneration.evidence {
        RegenerationEvidence::Differs => format!(
            "The Secret went OutOfSync at {revision}, which was already synced, although nobody else had written to it."
        ),
        RegenerationEvidence::DiffersFromHelm => {
            "Helm installed the Secret, and Argo CD's render differs from it before the first sync.".into()
        }
        RegenerationEvidence::Rewritten => format!(
            "A second sync of {revision}, with the same Git source, wrote different values from the first sync."
        ),
        RegenerationEvidence::RendersDiffer => "Two renders of the same files gave different values.".into(),
        RegenerationEvidence::ReplacedHelm => {
            format!("The first sync, of {revision}, replaced the values that Helm had installed.")
        }
    };
    let hedge = if certainty == Certainty::Proved { "" } else { " probably" };
    let regenerates =
        format!("new render of {name}{hedge} regenerates the {what}, and the next sync writes the new values.");
    let cure = permanent_fix(&Command::syncproof(ctx.settings, "pin", app));
    let (message, cause, fix) = match certainty {
        Certainty::Proved | Certainty::Likely => (format!("Each {regenerates}"), NO_LOOKUP, cure),
        Certainty::MayBeTrackingLabel => (
            format!("Unless the only difference from Helm's Secret is Argo CD's tracking label, each {regenerates}"),
            "The Secret lacks that label, which is enough to make it OutOfSync. Argo CD does not say what differs.",
            format!("{} Otherwise: {cure}", render_stable_hint(ctx, app)),
        ),
        Certainty::MayBeRotation => (
            format!("Each {regenerates}"),
            "The render has inputs outside Git, so a rotation in a vault would look the same.",
            format!("{} Otherwise: {cure}", rotation_hint(ctx, app)),
        ),
    };
    Finding::about(secret, Code::SecretRegenerated, Severity::Warning, message)
        .related([app.id().key()])
        .evidence([observation.as_str(), cause])
        .evidence(impact(ctx, users))
        .fix(fix)
}

fn auto_sync_finding(
    ctx: &Context,
    app: View<Application>,
    auto_sync: AutoSync,
    regenerated: &[(Id, bool)],
    may_be_rotation: bool,
) -> Finding {
    // Self-heal runs no hooks.
    let when = match auto_sync.self_heal && regenerated.iter().any(|(_, is_hook)| !is_hook) {
        true => "at each commit, and through self-heal also after a hard refresh or when the cached render expires",
        false => "at each commit that it syncs",
    };
    let secrets = text::list(regenerated.iter().map(|(id, _)| id.local()));
    let (severity, hedge, otherwise) = match may_be_rotation {
        true => (Severity::Warning, " probably", rotation_hint(ctx, app) + " Otherwise: "),
        false => (Severity::Critical, "", String::new()),
    };
    let message = format!("Auto-sync of {}{hedge} writes new values to {secrets} {when}.", app.id());
    let turn_off = match &app.application_set {
        Some(set) => format!("Remove syncPolicy.automated for this app from the template of ApplicationSet {set}."),
        None => format!(
            "Turn auto-sync off, in Git too if the Application is kept there: `{}`.",
            advice::auto_sync_off(&ctx.settings.clusters, app.meta)
        ),
    };
    Finding::about(app.id(), Code::SelfHealRotatesSecrets, severity, message).fix(format!(
        "{otherwise}{turn_off} Turn it on again after `{}`.",
        Command::syncproof(ctx.settings, "pin", app)
    ))
}
