//! A sync changed a password, and a volume still has the first one.

use jiff::{SignedDuration, Timestamp};

use super::advice;
use crate::api::annotations::RENDER_STABLE;
use crate::api::{Code, Finding, SecretMemory, Severity, text};
use crate::checks::Verdict;
use crate::inputs::generated::{
    OTHER_KEYS, Volume, crash_loops, key_dependants, last_start, live_pods, overwritten, remembered, volumes,
};
use crate::inputs::{Command, Scene};
use crate::model::{Name, Pod, Source, View, Workload};

/// One sync can create a claim and, this much later, a hook.
const ONE_SYNC: SignedDuration = SignedDuration::from_mins(10);

struct Change {
    at: Timestamp,
    /// Empty if the write was not watched, and so may have changed nothing.
    keys: Vec<Name>,
}

pub fn check(scene: &Scene, secret: View<Source>, verdict: &mut Verdict) {
    let Some(change) = change(scene, secret) else { return };
    let watched = !change.keys.is_empty();
    let keys = if change.keys.iter().any(|key| key == OTHER_KEYS) { &[] } else { &change.keys[..] };
    let users = key_dependants(scene, secret.id(), keys);
    let older = volumes(scene, &users, if watched { change.at } else { sync_start(scene, secret, change.at) });
    if older.is_empty() {
        return;
    }
    let pods = users.iter().flat_map(|user| live_pods(scene, *user));
    let (since, before): (Vec<_>, Vec<_>) = pods.partition(|pod| last_start(*pod) >= change.at);
    let crashing: Vec<_> = since.iter().filter(|pod| crash_loops(**pod)).map(|pod| pod.name()).collect();
    if crashing.is_empty() && (!watched || new_value_works(scene, &users, &older, &since, change.at, verdict)) {
        return;
    }

    let what = match watched {
        true => format!("A sync changed {} of {}", advice::keys(&change.keys), secret.id()),
        false => format!("A sync wrote {}, probably with new values,", secret.id()),
    };
    let (severity, outlook) = match crashing.len() {
        0 => (Severity::Warning, "Pods that start from now on get a value that the stored data may not accept."),
        _ => (Severity::Critical, "Pods that started since are crash-looping."),
    };
    let message = format!("{what} after {} had been set up. {outlook}", text::list(&older));
    let working: Vec<_> = before.iter().filter(|pod| pod.ready).map(|pod| pod.name()).collect();
    let created =
        |volume: &Volume| format!("{} was created at {}.", volume.claim.id.local(), text::time(volume.claim.created));
    let fix = format!(
        "Put the original value back: `{}` finds it and prepares the lasting fix. Do not restart the pods that still \
         work, and do not delete the volume. If the change was meant, make it in the data too, then restart the consumers.",
        Command::syncproof_for(scene, "pin", secret.meta)
    );
    let finding = Finding::about(secret.id(), Code::CredentialNewerThanVolume, severity, message)
        .evidence([format!("Argo CD wrote it at {}.", text::time(change.at))])
        .evidence(older.iter().take(3).map(created))
        .evidence((!crashing.is_empty()).then(|| format!("Crash-looping: {}.", text::list(&crashing))))
        .evidence((!working.is_empty()).then(|| format!("Still running from before: {}.", text::list(&working))));
    verdict.add(finding.fix(fix));
}

fn change(scene: &Scene, secret: View<Source>) -> Option<Change> {
    let written = secret.meta.synced()?;
    let app = scene.apps_of(secret.meta).first().copied();
    let memory = app.and_then(|app| remembered(scene, app, secret.id()));
    if let Some(replacement) = memory.and_then(|memory| memory.replacement.as_ref()) {
        let keys = overwritten(secret, &replacement.originals);
        return (!keys.is_empty()).then_some(Change { at: replacement.at, keys });
    }
    let unseen = memory.is_none_or(|memory| memory.unseen_write == Some(written));
    let vouched_for = app.is_some_and(|app| app.meta.annotations.is_true(RENDER_STABLE));
    let regenerated = memory.is_some_and(|memory: &SecretMemory| memory.regeneration.is_some());
    let suspect = regenerated || (secret.meta.hook().is_some() && !vouched_for);
    let stands = secret.keys.iter().any(|key| secret.is_from_sync(&key.name));
    (unseen && suspect && stands).then_some(Change { at: written, keys: Vec::new() })
}

/// A time before the sync that wrote then, so that a claim of that same sync does not count as older.
fn sync_start(scene: &Scene, secret: View<Source>, written: Timestamp) -> Timestamp {
    let apps = scene.apps_of(secret.meta);
    let starts = apps.iter().flat_map(|app| {
        app.history.iter().map(|deployed| deployed.started).chain(app.operation.iter().map(|sync| sync.started))
    });
    let before = |time: Timestamp, span| time.checked_sub(span).unwrap_or(time);
    match starts.flatten().filter(|started| *started <= written).max() {
        Some(started) => before(started, SignedDuration::from_secs(1)),
        None => before(written, ONE_SYNC),
    }
}

/// A database ignores the variable once its volume is set up, so where it has clients only they can tell.
fn new_value_works<'a>(
    scene: &Scene<'a>,
    users: &[View<'a, Workload>],
    older: &[Volume],
    started_since: &[View<Pod>],
    changed: Timestamp,
    verdict: &mut Verdict,
) -> bool {
    let is_client = |user: &&View<Workload>| older.iter().all(|volume| volume.user.id() != user.id());
    let clients: Vec<_> = users.iter().filter(is_client).flat_map(|user| live_pods(scene, *user)).collect();
    let tried = clients.is_empty() || clients.iter().any(|pod| last_start(*pod) >= changed);
    let latest = started_since.iter().map(|pod| last_start(*pod)).max();
    let trial = latest.and_then(|start| start.checked_add(scene.settings.judging.sync_settle).ok());
    tried && started_since.iter().all(|pod| pod.ready) && trial.is_some_and(|ends| verdict.reached(ends))
}
