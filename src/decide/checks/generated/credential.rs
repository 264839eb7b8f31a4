//! `CredentialNewerThanVolume`: a sync changed a password, but the data on a volume still expects the old password.

use jiff::{SignedDuration, Timestamp};

use crate::api::annotations::RENDER_STABLE;
use crate::api::{Code, Finding, SecretHistory, Severity, text};
use crate::decide::argocd::generated::advice;
use crate::decide::argocd::generated::history::keys_overwritten_by_sync;
use crate::decide::argocd::generated::lookup::{OTHER_KEYS, history_of};
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::consumers::{Volume, consumers_of_keys, crash_loops, last_start, live_pods, volumes};
use crate::model::{ConfigObject, Name, Pod, View, Workload};

/// The assumed length of a sync whose start is not known. A sync can create a claim and, this much later, a hook
/// Secret.
const ASSUMED_SYNC_DURATION: SignedDuration = SignedDuration::from_mins(10);

struct CredentialChange {
    at: Timestamp,
    /// The keys that changed. Empty if syncproof did not observe the write, which may then have changed nothing.
    keys: Vec<Name>,
}

pub fn check(ctx: &Context, secret: View<ConfigObject>, results: &mut Results) {
    let Some(change) = change(ctx, secret) else { return };
    let observed = !change.keys.is_empty();
    let keys = if change.keys.iter().any(|key| key == OTHER_KEYS) { &[] } else { &change.keys[..] };
    let users = consumers_of_keys(ctx, secret.id(), keys);
    let older_volumes = volumes(ctx, &users, if observed { change.at } else { sync_start(ctx, secret, change.at) });
    if older_volumes.is_empty() {
        return;
    }
    let pods = users.iter().flat_map(|user| live_pods(ctx, *user));
    let (started_since, started_before): (Vec<_>, Vec<_>) = pods.partition(|pod| last_start(*pod) >= change.at);
    let crashing: Vec<_> = started_since.iter().filter(|pod| crash_loops(**pod)).map(|pod| pod.name()).collect();
    if crashing.is_empty()
        && (!observed || new_value_works(ctx, &users, &older_volumes, &started_since, change.at, results))
    {
        return;
    }

    let what = match observed {
        true => format!("A sync changed {} of {}", advice::keys(&change.keys), secret.id()),
        false => format!("A sync wrote {}, probably with new values,", secret.id()),
    };
    let (severity, effect) = match crashing.len() {
        0 => (Severity::Warning, "Pods that start from now on get a value that the stored data may not accept."),
        _ => (Severity::Critical, "Pods that started after the change are crash-looping."),
    };
    let message = format!("{what} after {} had been set up. {effect}", text::list(&older_volumes));
    let working: Vec<_> = started_before.iter().filter(|pod| pod.ready).map(|pod| pod.name()).collect();
    let created =
        |volume: &Volume| format!("{} was created at {}.", volume.claim.id.local(), text::time(volume.claim.created));
    let fix = format!(
        "Restore the original value: `{}` finds it and prepares a permanent fix. Do not restart the pods that still \
         work, and do not delete the volume. If the change was intended, set the new value in the stored data too, \
         then restart the workloads that use the Secret.",
        Command::syncproof_for(ctx, "pin", secret.meta)
    );
    let finding = Finding::about(secret.id(), Code::CredentialNewerThanVolume, severity, message)
        .evidence([format!("Argo CD wrote the Secret at {}.", text::time(change.at))])
        .evidence(older_volumes.iter().take(3).map(created))
        .evidence((!crashing.is_empty()).then(|| format!("Crash-looping: {}.", text::list(&crashing))))
        .evidence(
            (!working.is_empty()).then(|| format!("Still running from before the change: {}.", text::list(&working))),
        );
    results.add(finding.fix(fix));
}

fn change(ctx: &Context, secret: View<ConfigObject>) -> Option<CredentialChange> {
    let written = secret.meta.synced()?;
    let app = ctx.apps_of(secret.meta).first().copied();
    let history = app.and_then(|app| history_of(ctx, app, secret.id()));
    if let Some(replacement) = history.and_then(|history| history.replacement.as_ref()) {
        let keys = keys_overwritten_by_sync(secret, &replacement.originals);
        return (!keys.is_empty()).then_some(CredentialChange { at: replacement.at, keys });
    }
    let unseen = history.is_none_or(|history| history.unseen_write == Some(written));
    let marked_stable = app.is_some_and(|app| app.meta.annotations.is_true(RENDER_STABLE));
    let regenerated = history.is_some_and(|history: &SecretHistory| history.regeneration.is_some());
    let suspect = regenerated || (secret.meta.hook().is_some() && !marked_stable);
    let has_synced_value = secret.keys.iter().any(|key| secret.is_from_sync(&key.name));
    (unseen && suspect && has_synced_value).then_some(CredentialChange { at: written, keys: Vec::new() })
}

/// Returns a time just before the start of the sync that wrote the Secret at `written`. A claim created by the same
/// sync must not count as older than the Secret.
fn sync_start(ctx: &Context, secret: View<ConfigObject>, written: Timestamp) -> Timestamp {
    let apps = ctx.apps_of(secret.meta);
    let starts = apps.iter().flat_map(|app| {
        app.history.iter().map(|entry| entry.started).chain(app.operation.iter().map(|sync| sync.started))
    });
    let before = |time: Timestamp, span| time.checked_sub(span).unwrap_or(time);
    match starts.flatten().filter(|started| *started <= written).max() {
        Some(started) => before(started, SignedDuration::from_secs(1)),
        None => before(written, ASSUMED_SYNC_DURATION),
    }
}

/// Whether the pods that started after the change are ready and have run for `--sync-settle`. If the database has
/// clients, a client must be among those pods: a database ignores its password variable once its volume is set up.
fn new_value_works<'a>(
    ctx: &Context<'a>,
    users: &[View<'a, Workload>],
    older_volumes: &[Volume],
    started_since: &[View<Pod>],
    changed: Timestamp,
    results: &mut Results,
) -> bool {
    let is_client = |user: &&View<Workload>| older_volumes.iter().all(|volume| volume.user.id() != user.id());
    let clients: Vec<_> = users.iter().filter(is_client).flat_map(|user| live_pods(ctx, *user)).collect();
    let client_has_tried = clients.is_empty() || clients.iter().any(|pod| last_start(*pod) >= changed);
    let latest = started_since.iter().map(|pod| last_start(*pod)).max();
    let settled_at = latest.and_then(|start| start.checked_add(ctx.settings.checks.sync_settle).ok());
    client_has_tried
        && started_since.iter().all(|pod| pod.ready)
        && settled_at.is_some_and(|at| results.timers.is_due(at))
}
