//! Maintains the history of each of an app's Secrets in the app's internal state: adds, updates and drops entries.
//!
//! A conclusion that depends on both the app and a Secret must hold for `--sync-settle`, because either watch may lag
//! behind the other.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::evidence::{
    is_at_rest, proves_stable, regeneration_evidence, render_id, revision_name, was_synced_as_compared,
};
use super::history::{advance, initial_history};
use super::lookup::{history_key, secret_id};
use super::origin::{Origin, origin};
use crate::api::{ConditionType, InternalState, Reason, Regeneration, RegenerationEvidence, SecretHistory, Timer};
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::timers::Timers;
use crate::decide::workload::consumers::{crash_loops, last_start, live_pods, long_lived_consumers};
use crate::model::{Application, ConfigObject, Id, Kind, ManagedResource, Name, View};

pub type SecretHistories = BTreeMap<Name, SecretHistory>;

/// The most keys that one app's report tracks, which bounds its size. Each Secret counts as one extra key.
const MAX_KEYS: usize = 1024;

/// Updates the history of the app's Secrets in `state`.
pub fn track_secrets(ctx: &Context, app: View<Application>, state: &mut InternalState, results: &mut Results) {
    let mut previous = std::mem::take(&mut state.secrets);
    let managed = ctx.managed(app).into_iter().filter(|(entry, _)| !entry.requires_pruning && entry.is_secret());
    let secrets = managed.filter_map(|(entry, object)| Some((entry, object.view::<ConfigObject>()?)));
    let is_at_risk = |(entry, secret): &(&ManagedResource, View<ConfigObject>)| match origin(ctx, app, secret.meta) {
        Origin::Chart | Origin::Unknown => true,
        Origin::Git => entry.hook,
        Origin::Vault => false,
    };
    let mut rendered: Vec<_> = secrets.filter(is_at_risk).collect();
    // Put the most important Secrets first, because those beyond `MAX_KEYS` are dropped.
    rendered.sort_by_cached_key(|(entry, secret)| {
        let history = previous.get(&history_key(secret.id()));
        let notable = history.is_some_and(|history| history.regeneration.is_some() || history.replacement.is_some());
        (!notable, !entry.out_of_sync, ctx.store.readers(secret.id()).is_empty())
    });

    let live: BTreeSet<Name> = rendered.iter().map(|(_, secret)| history_key(secret.id())).collect();
    results.timers.stop_if(|timer| match timer {
        Timer::SecretChanged(key) | Timer::SecretOutOfSync(key) | Timer::SecretStable(key) => !live.contains(key),
        Timer::SecretNotRendered(key) => live.contains(key) || !previous.contains_key(key),
        _ => false,
    });

    let mut secrets = Vec::new();
    for (entry, secret) in rendered {
        let key = history_key(secret.id());
        let history = update_history(ctx, app, entry, secret, previous.remove(&key), results);
        secrets.push((key, history));
    }
    previous.retain(|key, _| !is_removed_from_app(ctx, app, key, results));

    let total = secrets.len();
    let mut used = 0;
    let mut kept = SecretHistories::new();
    for (key, history) in secrets.into_iter().chain(previous) {
        used += history.values.iter().count() + 1;
        if used > MAX_KEYS {
            break;
        }
        kept.insert(key, history);
    }
    if kept.len() < total {
        let message = format!("Its Secrets have more than {MAX_KEYS} keys, so not all of them are tracked.");
        results.unknown(ConditionType::SyncUnsafe, Reason::TooManySecrets, message);
    }
    if !kept.is_empty() {
        state.key_id = ctx.store.key_id.clone();
    }
    state.secrets = kept;
}

/// Whether `is_true` has been true for `--sync-settle`.
fn has_settled(ctx: &Context, timer: Timer, is_true: bool, timers: &mut Timers) -> bool {
    timers.stop_unless(timer.clone(), is_true);
    is_true && timers.is_grace_over(timer, ctx.settings.checks.sync_settle, Timestamp::UNIX_EPOCH)
}

fn update_history(
    ctx: &Context,
    app: View<Application>,
    entry: &ManagedResource,
    secret: View<ConfigObject>,
    previous: Option<SecretHistory>,
    results: &mut Results,
) -> SecretHistory {
    let key = history_key(secret.id());
    let previous = previous.unwrap_or_else(|| initial_history(ctx, app, secret));
    let timers = &mut results.timers;
    let mut advanced = advance(ctx, app, secret, &previous, false);
    if has_settled(ctx, Timer::SecretChanged(key.clone()), advanced.is_none(), timers) {
        advanced = advance(ctx, app, secret, &previous, true);
    }
    let Some(mut history) = advanced else {
        timers.stop_if(|timer| matches!(timer, Timer::SecretOutOfSync(of) | Timer::SecretStable(of) if *of == key));
        return previous;
    };

    let evidence = regeneration_evidence(ctx, app, secret);
    let is_new = evidence.is_some() && history.regeneration.is_none();
    // Before the first sync there is no write that the Secret's watch could still deliver, so no wait is needed.
    let is_before_first_sync = evidence == Some(RegenerationEvidence::DiffersFromHelm);
    let differs = has_settled(ctx, Timer::SecretOutOfSync(key.clone()), is_new && !is_before_first_sync, timers);
    let is_suspect = history.regeneration.is_some() || history.replacement.is_some();
    let looks_stable = evidence.is_none() && is_suspect && proves_stable(ctx, app, entry, &history);
    let is_stable = has_settled(ctx, Timer::SecretStable(key), looks_stable, timers);
    match evidence {
        Some(evidence) if is_new && (is_before_first_sync || differs) => {
            history.regeneration =
                Some(Regeneration { evidence, revision: revision_name(&app.compared), keys: Vec::new() });
            history.suspect_render = render_id(&app.compared);
        }
        None if is_stable => {
            history.regeneration = None;
            if let Some(replacement) = &history.replacement
                && has_reached_all_pods(ctx, secret.id(), replacement.at)
            {
                history.replacement = None;
            }
        }
        None if entry.out_of_sync && secret.meta.writers.is_empty() && was_synced_as_compared(&app, entry) => {
            let message = format!(
                "{} differs at a synced revision, and has no managedFields to say who wrote it. Dump it with \
                 --show-managed-fields.",
                secret.id()
            );
            results.unknown(ConditionType::SyncUnsafe, Reason::WritersUnknown, message);
        }
        _ => {}
    }
    history
}

/// Whether every pod that uses the Secret has started since `written`, and is not in a crash loop.
fn has_reached_all_pods(ctx: &Context, secret: &Id, written: Timestamp) -> bool {
    let mut pods = long_lived_consumers(ctx, secret).into_iter().flat_map(|user| live_pods(ctx, user));
    pods.all(|pod| last_start(pod) >= written && !crash_loops(pod))
}

/// Whether to drop the history of a Secret that is not among the app's live Secrets. It is dropped if the app has
/// stopped rendering the Secret, and kept if the Secret is only temporarily absent.
fn is_removed_from_app(ctx: &Context, app: View<Application>, key: &str, results: &mut Results) -> bool {
    let id = secret_id(key);
    let known = ctx.store.is_known(Kind::Secret, &id.namespace);
    let listed = app.resource(&id).is_some_and(|entry| !entry.requires_pruning);
    // An absent Secret is expected back if the app lists it or a workload uses it. The app may not list an absent hook.
    let awaited = ctx.store.object(&id).is_none() && (listed || !long_lived_consumers(ctx, &id).is_empty());
    let looks_gone = known && !awaited && is_at_rest(&app);
    !app.destination.local || has_settled(ctx, Timer::SecretNotRendered(key.into()), looks_gone, &mut results.timers)
}
