//! Secrets that each render invents anew, and auto-sync that writes them.

use crate::api::{Code, Finding, Regeneration, RegenerationEvidence, Severity, text};
use crate::decide::argocd::generated::advice;
use crate::decide::argocd::generated::advice::{impact, real_fix, render_stable_hint};
use crate::decide::argocd::generated::history::OTHER_KEYS;
use crate::decide::argocd::generated::tracking::{Secrets, secret_id};
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::consumers::{consumers_of_keys, long_lived_consumers};
use crate::model::{Application, AutoSync, INSTANCE_LABEL, Id, View, Workload};

pub fn check(ctx: &Context, app: View<Application>, secrets: &Secrets, results: &mut Results) {
    let (mut regenerated, mut all_users) = (Vec::new(), Vec::new());
    for (key, regeneration) in secrets.iter().filter_map(|(key, history)| Some((key, history.regeneration.as_ref()?))) {
        let id = secret_id(key);
        let is_hook = app.resource(&id).is_some_and(|entry| entry.hook);
        // A fresh token for each run of a hook Job is by design. And a hook stays listed after it has left Git.
        if is_hook && long_lived_consumers(ctx, &id).is_empty() {
            continue;
        }
        let keys = if regeneration.keys.iter().any(|key| key == OTHER_KEYS) { &[] } else { &regeneration.keys[..] };
        let users = consumers_of_keys(ctx, &id, keys);
        results.add(finding(ctx, app, &id, regeneration, &users));
        all_users.extend(users);
        regenerated.push((id, is_hook));
    }
    if let Some(auto_sync) = app.auto_sync.filter(|_| !regenerated.is_empty()) {
        all_users.sort_by_key(|user| user.id());
        all_users.dedup_by_key(|user| user.id());
        results.add(
            unattended(ctx, app, auto_sync, &regenerated)
                .evidence(impact(ctx, &all_users))
                .evidence(Code::SecretRegenerated.entry().shortcuts),
        );
    }
}

fn finding<'a>(
    ctx: &Context<'a>,
    app: View<Application>,
    secret: &Id,
    regeneration: &Regeneration,
    users: &[View<'a, Workload>],
) -> Finding {
    let (name, revision) = (app.name(), &regeneration.revision);
    let what = match &regeneration.keys[..] {
        [] => format!("values of {secret}"),
        keys => format!("{} of {secret}", advice::keys(keys)),
    };
    let (hedge, seen) = match regeneration.evidence {
        RegenerationEvidence::Differs => (
            "",
            format!("It went OutOfSync at {revision}, which was already synced, and nobody else had written to it."),
        ),
        RegenerationEvidence::DiffersFromHelm => {
            (" probably", "Helm installed it, and Argo CD's render differs from it before the first sync.".into())
        }
        RegenerationEvidence::Rewritten => {
            ("", format!("A second sync of {revision}, with the same source, wrote other values than the first."))
        }
        RegenerationEvidence::ReplacedHelm => {
            ("", format!("The first sync, of {revision}, replaced the values that Helm had installed."))
        }
    };
    let message = format!("Each new render of {name}{hedge} invents the {what} anew, and the next sync writes them.");
    let cause = "Argo CD renders without the cluster, so `lookup` finds nothing. It renders anew for each commit or source \
                 edit, on a hard refresh, and when its cache expires, by default after a day.";
    let unmarked = regeneration.evidence == RegenerationEvidence::DiffersFromHelm
        && ctx.store.object(secret).is_some_and(|object| object.meta.labels.get(INSTANCE_LABEL) != Some(name));
    let otherwise = if unmarked {
        format!(" The difference may also be just Argo CD's tracking mark. {}", render_stable_hint(ctx, app))
    } else {
        String::new()
    };
    Finding::about(secret, Code::SecretRegenerated, Severity::Warning, message)
        .evidence([seen.as_str(), cause])
        .evidence(impact(ctx, users))
        .evidence(Code::SecretRegenerated.entry().shortcuts)
        .fix(real_fix(&Command::syncproof(ctx.settings, "pin", app)) + &otherwise)
}

fn unattended(ctx: &Context, app: View<Application>, auto_sync: AutoSync, regenerated: &[(Id, bool)]) -> Finding {
    // Self-heal runs no hooks.
    let when = match auto_sync.self_heal && regenerated.iter().any(|(_, is_hook)| !is_hook) {
        true => "at each commit, and through self-heal also after a hard refresh or when the cached render expires",
        false => "at each commit that it syncs",
    };
    let secrets = text::list(regenerated.iter().map(|(id, _)| id.local()));
    let message = format!("Auto-sync of {} gives {secrets} new values unattended: {when}.", app.id());
    let turn_off = match &app.application_set {
        Some(set) => format!("Remove syncPolicy.automated for this app from the template of ApplicationSet {set}."),
        None => format!(
            "Turn auto-sync off, in Git too if the Application is kept there: `{}`.",
            advice::auto_sync_off(&ctx.settings.clusters, app.meta)
        ),
    };
    Finding::about(app.id(), Code::SelfHealRotatesSecrets, Severity::Critical, message)
        .fix(format!("{turn_off} Turn it on again after `{}`.", Command::syncproof(ctx.settings, "pin", app)))
}
