//! A sync changed a password, and a volume still has the first one.

use jiff::{SignedDuration, Timestamp};

use crate::api::annotations::RENDER_STABLE;
use crate::api::{Code, Finding, SecretHistory, Severity, text};
use crate::decide::argocd::generated::advice;
use crate::decide::argocd::generated::history::{OTHER_KEYS, history_of, overwritten};
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::consumers::{Volume, consumers_of_keys, crash_loops, last_start, live_pods, volumes};
use crate::model::{ConfigObject, Name, Pod, View, Workload};

/// One sync can create a claim and, this much later, a hook.
const ONE_SYNC: SignedDuration = SignedDuration::from_mins(10);

struct CredentialChange {
    at: Timestamp,
    /// Empty if the write was not watched, and so may have changed nothing.
    keys: Vec<Name>,
}

pub fn check(ctx: &Context, secret: View<ConfigObject>, results: &mut Results) {
    let Some(change) = change(ctx, secret) else { return };
    let watched = !change.keys.is_empty();
    let keys = if change.keys.iter().any(|key| key == OTHER_KEYS) { &[] } else { &change.keys[..] };
    let users = consumers_of_keys(ctx, secret.id(), keys);
    let older = volumes(ctx, &users, if watched { change.at } else { sync_start(ctx, secret, change.at) });
    if older.is_empty() {
        return;
    }
    let pods = users.iter().flat_map(|user| live_pods(ctx, *user));
    let (since, before): (Vec<_>, Vec<_>) = pods.partition(|pod| last_start(*pod) >= change.at);
    let crashing: Vec<_> = since.iter().filter(|pod| crash_loops(**pod)).map(|pod| pod.name()).collect();
    if crashing.is_empty() && (!watched || new_value_works(ctx, &users, &older, &since, change.at, results)) {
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
        Command::syncproof_for(ctx, "pin", secret.meta)
    );
    let finding = Finding::about(secret.id(), Code::CredentialNewerThanVolume, severity, message)
        .evidence([format!("Argo CD wrote it at {}.", text::time(change.at))])
        .evidence(older.iter().take(3).map(created))
        .evidence((!crashing.is_empty()).then(|| format!("Crash-looping: {}.", text::list(&crashing))))
        .evidence((!working.is_empty()).then(|| format!("Still running from before: {}.", text::list(&working))));
    results.add(finding.fix(fix));
}

fn change(ctx: &Context, secret: View<ConfigObject>) -> Option<CredentialChange> {
    let written = secret.meta.synced()?;
    let app = ctx.apps_of(secret.meta).first().copied();
    let history = app.and_then(|app| history_of(ctx, app, secret.id()));
    if let Some(replacement) = history.and_then(|history| history.replacement.as_ref()) {
        let keys = overwritten(secret, &replacement.originals);
        return (!keys.is_empty()).then_some(CredentialChange { at: replacement.at, keys });
    }
    let unseen = history.is_none_or(|history| history.unseen_write == Some(written));
    let marked_stable = app.is_some_and(|app| app.meta.annotations.is_true(RENDER_STABLE));
    let regenerated = history.is_some_and(|history: &SecretHistory| history.regeneration.is_some());
    let suspect = regenerated || (secret.meta.hook().is_some() && !marked_stable);
    let stands = secret.keys.iter().any(|key| secret.is_from_sync(&key.name));
    (unseen && suspect && stands).then_some(CredentialChange { at: written, keys: Vec::new() })
}

/// A time before the sync that wrote then, so that a claim of that same sync does not count as older.
fn sync_start(ctx: &Context, secret: View<ConfigObject>, written: Timestamp) -> Timestamp {
    let apps = ctx.apps_of(secret.meta);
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
    ctx: &Context<'a>,
    users: &[View<'a, Workload>],
    older: &[Volume],
    started_since: &[View<Pod>],
    changed: Timestamp,
    results: &mut Results,
) -> bool {
    let is_client = |user: &&View<Workload>| older.iter().all(|volume| volume.user.id() != user.id());
    let clients: Vec<_> = users.iter().filter(is_client).flat_map(|user| live_pods(ctx, *user)).collect();
    let tried = clients.is_empty() || clients.iter().any(|pod| last_start(*pod) >= changed);
    let latest = started_since.iter().map(|pod| last_start(*pod)).max();
    let trial = latest.and_then(|start| start.checked_add(ctx.settings.checks.sync_settle).ok());
    tried && started_since.iter().all(|pod| pod.ready) && trial.is_some_and(|ends| results.timers.is_due(ends))
}
