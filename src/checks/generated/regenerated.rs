//! Secrets that each render invents anew, and auto-sync that writes them.

use super::advice::{self, SHORTCUTS, real_fix, stakes, vouch};
use super::remember::{Secrets, secret_id};
use crate::api::{Code, Finding, Regeneration, Severity, Sign, text};
use crate::checks::Verdict;
use crate::inputs::generated::{OTHER_KEYS, dependants, key_dependants};
use crate::inputs::{Command, Scene};
use crate::model::{Application, AutoSync, INSTANCE_LABEL, Id, View, Workload};

pub fn check(scene: &Scene, app: View<Application>, secrets: &Secrets, verdict: &mut Verdict) {
    let (mut regenerated, mut all_users) = (Vec::new(), Vec::new());
    for (key, regeneration) in secrets.iter().filter_map(|(key, memory)| Some((key, memory.regeneration.as_ref()?))) {
        let id = secret_id(key);
        let is_hook = app.resource(&id).is_some_and(|entry| entry.hook);
        // A fresh token for each run of a hook Job is by design. And a hook stays listed after it has left Git.
        if is_hook && dependants(scene, &id).is_empty() {
            continue;
        }
        let keys = if regeneration.keys.iter().any(|key| key == OTHER_KEYS) { &[] } else { &regeneration.keys[..] };
        let users = key_dependants(scene, &id, keys);
        verdict.add(finding(scene, app, &id, regeneration, &users));
        all_users.extend(users);
        regenerated.push((id, is_hook));
    }
    if let Some(auto_sync) = app.auto_sync.filter(|_| !regenerated.is_empty()) {
        all_users.sort_by_key(|user| user.id());
        all_users.dedup_by_key(|user| user.id());
        verdict.add(
            unattended(scene, app, auto_sync, &regenerated).evidence(stakes(scene, &all_users)).evidence(SHORTCUTS),
        );
    }
}

fn finding<'a>(
    scene: &Scene<'a>,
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
    let (hedge, seen) = match regeneration.sign {
        Sign::Differs => (
            "",
            format!("It went OutOfSync at {revision}, which was already synced, and nobody else had written to it."),
        ),
        Sign::DiffersFromHelm => {
            (" probably", "Helm installed it, and Argo CD's render differs from it before the first sync.".into())
        }
        Sign::Rewritten => {
            ("", format!("A second sync of {revision}, with the same source, wrote other values than the first."))
        }
        Sign::ReplacedHelm => {
            ("", format!("The first sync, of {revision}, replaced the values that Helm had installed."))
        }
    };
    let message = format!("Each new render of {name}{hedge} invents the {what} anew, and the next sync writes them.");
    let cause = "Argo CD renders without the cluster, so `lookup` finds nothing. It renders anew for each commit or source \
                 edit, on a hard refresh, and when its cache expires, by default after a day.";
    let unmarked = regeneration.sign == Sign::DiffersFromHelm
        && scene.model.object(secret).is_some_and(|object| object.meta.labels.get(INSTANCE_LABEL) != Some(name));
    let otherwise = if unmarked {
        format!(" The difference may also be just Argo CD's tracking mark. {}", vouch(scene, app))
    } else {
        String::new()
    };
    Finding::about(secret, Code::SecretRegenerated, Severity::Warning, message)
        .evidence([seen.as_str(), cause])
        .evidence(stakes(scene, users))
        .evidence(SHORTCUTS)
        .fix(real_fix(&Command::syncproof(scene.settings, "pin", app)) + &otherwise)
}

fn unattended(scene: &Scene, app: View<Application>, auto_sync: AutoSync, regenerated: &[(Id, bool)]) -> Finding {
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
            advice::auto_sync_off(&scene.settings.clusters, app.meta)
        ),
    };
    Finding::about(app.id(), Code::SelfHealRotatesSecrets, Severity::Critical, message)
        .fix(format!("{turn_off} Turn it on again after `{}`.", Command::syncproof(scene.settings, "pin", app)))
}
