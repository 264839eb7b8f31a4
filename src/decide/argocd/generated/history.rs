//! Follows a Secret's values from sync to sync.
//!
//! Secrets and Applications come through separate watches, so a change can be seen before or after the sync that made
//! it. A change is recorded only once the Application shows that sync, or the wait for it has ended.

use std::collections::BTreeSet;

use compact_str::ToCompactString;
use jiff::{SignedDuration, Timestamp};

use super::evidence::{is_at_rest, is_compared, is_shared, render_id, revision_name};
use super::lookup::{MAX_KEYS, OTHER_KEYS};
use super::origin::may_be_generated;
use super::syncs::{CLOCK_SKEW, overwritten_sync, shows_time, sync_that_wrote, was_synced};
use crate::api::{KeyDigests, Regeneration, RegenerationEvidence, Replacement, SecretHistory};
use crate::decide::argocd::sync::successful_full_sync;
use crate::decide::context::Context;
use crate::model::{Application, ConfigObject, Digest, Name, ResourceResult, View};

/// The current digest of `key`, which is a key of the Secret or [`OTHER_KEYS`].
pub fn key_digest(secret: View<ConfigObject>, key: &str) -> Option<Digest> {
    if key != OTHER_KEYS {
        return secret.key(key).map(|key| key.digest);
    }
    let others = secret.keys.get(MAX_KEYS..).filter(|others| !others.is_empty())?;
    Some(Digest::of_public(others.iter().map(|key| key.digest.0.to_be_bytes())))
}

/// The name under which the history stores `key`: `key` itself, or [`OTHER_KEYS`].
pub fn tracked_key_name<'k>(secret: View<ConfigObject>, key: &'k str) -> &'k str {
    if secret.keys.iter().skip(MAX_KEYS).any(|other| other.name == key) { OTHER_KEYS } else { key }
}

fn is_from_sync(secret: View<ConfigObject>, key: &str) -> bool {
    match key {
        OTHER_KEYS => {
            secret.keys.iter().skip(MAX_KEYS).all(|key| !secret.is_edited(&key.name)) && secret.meta.synced().is_some()
        }
        key => secret.is_from_sync(key),
    }
}

fn live_values<'a>(secret: View<'a, ConfigObject>) -> impl Iterator<Item = (Name, Digest)> + use<'a> {
    let names = secret.facts.keys.iter().take(MAX_KEYS).map(|key| key.name.as_str()).chain([OTHER_KEYS]);
    names.filter_map(move |name| Some((name.into(), key_digest(secret, name)?)))
}

pub fn authorities(secret: View<ConfigObject>) -> Vec<Name> {
    let all = secret.certificates.iter().flat_map(|certificates| &certificates.authorities);
    all.map(ToCompactString::to_compact_string).collect()
}

/// The keys that a sync has changed from their digests in `values`.
pub fn keys_overwritten_by_sync(secret: View<ConfigObject>, values: &KeyDigests) -> Vec<Name> {
    let differing = values.iter().filter(|(key, old)| key_digest(secret, key).is_some_and(|now| now != **old));
    differing.filter(|(key, _)| is_from_sync(secret, key)).map(|(key, _)| key.clone()).collect()
}

pub fn initial_history(ctx: &Context, app: View<Application>, secret: View<ConfigObject>) -> SecretHistory {
    let from_helm = secret.meta.was_installed_by_helm() && secret.meta.synced().is_none();
    let blank = SecretHistory { from_helm, unseen_write: secret.meta.synced(), ..SecretHistory::default() };
    record_current_state(ctx, app, secret, blank)
}

/// Returns `previous` updated with the Secret's current values. If a sync changed a value and the app's status does not
/// show that sync yet, returns `None`, unless `waited` says that the wait is over.
pub fn advance(
    ctx: &Context,
    app: View<Application>,
    secret: View<ConfigObject>,
    previous: &SecretHistory,
    waited: bool,
) -> Option<SecretHistory> {
    let mut history = previous.clone();
    let changed = keys_overwritten_by_sync(secret, &previous.values);
    if let Some(written) = secret.meta.synced()
        && !changed.is_empty()
    {
        let sync = match sync_that_wrote(&app, written, SignedDuration::ZERO).filter(|sync| !sync.running) {
            // A hub's watch can lag by any time.
            None if !waited || (ctx.settings.has_hub() && !shows_time(&app, written)) => return None,
            certain => certain.or_else(|| sync_that_wrote(&app, written, CLOCK_SKEW)),
        };
        let sync = sync.or_else(|| overwritten_sync(&app, written, previous));
        let render = sync.map(|sync| render_id(sync.target)).unwrap_or_default();
        let started = sync.and_then(|sync| sync.started).unwrap_or_default();
        let is_repeat =
            render == previous.render || (secret.meta.hook().is_none() && was_synced(&app, &render, written, previous));
        let repeated = !render.is_empty() && is_repeat && started > previous.rendered;
        if may_be_generated(ctx, app, secret.meta) && !is_shared(ctx, app, secret) {
            let revision = revision_name(sync.map_or(&app.compared, |sync| sync.target));
            record_regeneration(&mut history, &changed, repeated, revision);
        }
        record_replacement(&mut history, secret, &changed, written);
        let originals = previous.values.iter().filter(|(key, _)| changed.contains(key));
        let originals = originals.map(|(key, value)| (key.clone(), *value)).collect();
        history.last_change = history.replacement.is_none().then_some(Replacement { at: written, originals });
        if history.replacement.is_some() {
            history.suspect_render = if render.is_empty() { render_id(&app.compared) } else { render.clone() };
        }
        history.render = render;
        history.rendered = started;
        history.from_helm = false;
    }
    Some(record_current_state(ctx, app, secret, history))
}

/// Records the `changed` keys as generated if there is evidence: the sync replaced Helm's values, the sync `repeated`
/// an earlier render, or the Secret was already suspected. One change at a new commit is not evidence, because it may
/// be an edit in Git.
fn record_regeneration(history: &mut SecretHistory, changed: &[Name], repeated: bool, revision: Name) {
    let previous = history.regeneration.take();
    let known = previous.as_ref().map(|previous| previous.keys.as_slice());
    let evidence = match known {
        _ if history.from_helm => Some(RegenerationEvidence::ReplacedHelm),
        _ if repeated => Some(RegenerationEvidence::Rewritten),
        Some([]) => previous.as_ref().map(|previous| previous.evidence),
        _ => None,
    };
    let keys: BTreeSet<Name> = known.unwrap_or_default().iter().chain(changed).take(2 * MAX_KEYS).cloned().collect();
    let revision = previous
        .as_ref()
        .filter(|previous| Some(previous.evidence) == evidence)
        .map_or(revision, |previous| previous.revision.clone());
    history.regeneration =
        evidence.map(|evidence| Regeneration { evidence, revision, keys: keys.into_iter().collect() }).or(previous);
}

/// Records the original digests of the `changed` keys that are generated or belong to a hook.
fn record_replacement(history: &mut SecretHistory, secret: View<ConfigObject>, changed: &[Name], at: Timestamp) {
    let generated = |key: &Name| history.regeneration.as_ref().is_some_and(|known| known.keys.contains(key));
    let is_at_risk = |key: &Name| changed.contains(key) && (secret.meta.hook().is_some() || generated(key));
    let replaced: Vec<_> = history.values.iter().filter(|(key, _)| is_at_risk(key)).collect();
    if replaced.is_empty() {
        return;
    }
    let previous = history.replacement.take().map(|previous| previous.originals).unwrap_or_default();
    // The previous originals come last, because the later of two entries for one key is kept.
    let all = replaced.into_iter().chain(previous.iter()).filter(|(key, _)| key_digest(secret, key).is_some());
    let originals: KeyDigests = all.map(|(key, value)| (key.clone(), *value)).collect();
    // If all keys have their original values again, they were pinned, because a random value would not repeat.
    if originals.iter().all(|(key, original)| key_digest(secret, key).as_ref() == Some(original)) {
        history.regeneration = None;
    }
    history.replacement = Some(Replacement { at, originals });
}

/// Updates the history with the Secret's current values, render and CAs. Values that someone edited are left out. The
/// caller has already recorded any change by a sync.
fn record_current_state(
    ctx: &Context,
    app: View<Application>,
    secret: View<ConfigObject>,
    mut history: SecretHistory,
) -> SecretHistory {
    let origin = last_render(&app, secret).filter(|(render, _)| !render.is_empty() && *render != history.render);
    let is_restored = |key: &Name, value: &Digest| {
        let original = history.replacement.as_ref().and_then(|replacement| replacement.originals.get(key));
        history.regeneration.is_some() && original == Some(value)
    };
    let followed = live_values(secret)
        .filter(|(key, value)| history.from_helm || !secret.is_edited(key) || is_restored(key, value));
    // A missing key stays in the history until a new render is synced, because someone may have removed it by hand.
    let kept = history.values.iter().filter(|(key, _)| origin.is_none() || key_digest(secret, key).is_some());
    let mut values: Vec<_> = kept.map(|(key, value)| (key.clone(), *value)).take(2 * MAX_KEYS).collect();
    values.extend(followed);
    history.values = values.into_iter().collect();
    if let Some((render, started)) = origin {
        history.render = render;
        history.rendered = started;
    }
    let agrees = app.resource(secret.id()).is_some_and(|entry| !entry.out_of_sync && is_compared(ctx, app, entry));
    let never_synced = app.operation.is_none() && is_at_rest(&app);
    history.from_helm &= secret.meta.synced().is_none() && !(agrees && never_synced);
    if history.replacement.is_none() {
        history.authorities = authorities(secret);
    }
    history
}

/// The render that the Secret's values come from, and the start of its sync.
fn last_render(app: &Application, secret: View<ConfigObject>) -> Option<(Name, Timestamp)> {
    let written = secret.meta.synced()?;
    let ended_after = |finished: Option<Timestamp>| finished.is_some_and(|at| written.duration_since(at) <= CLOCK_SKEW);
    let applied = app.resource(secret.id()).is_some_and(|entry| entry.outcome == Some(ResourceResult::Applied));
    let latest =
        successful_full_sync(app).or(app.operation.as_ref().filter(|sync| applied && !sync.running && !sync.dry_run));
    let (render, started, finished) = match (latest, app.history.last()) {
        (Some(sync), _) => (&sync.target, sync.started, sync.finished),
        (None, Some(deployed)) if app.is_idle() => (&deployed.target, deployed.started, deployed.finished),
        _ => return None,
    };
    ended_after(finished).then(|| (render_id(render), started.or(finished).unwrap_or_default()))
}
