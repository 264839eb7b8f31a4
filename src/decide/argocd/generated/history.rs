//! Follows a Secret's values from sync to sync.
//!
//! Secrets and Applications come through separate watches, so a change can be seen before the sync that made it, or
//! after. Nothing is concluded until the two fit together.

use std::collections::BTreeSet;

use compact_str::{ToCompactString, format_compact};
use jiff::{SignedDuration, Timestamp};

use super::evidence::{is_at_rest, is_compared, is_shared, may_generate_values, render_id, revision_name};
use crate::api::{KeyDigests, Regeneration, RegenerationEvidence, Replacement, SecretHistory};
use crate::decide::argocd::sync::successful_full_sync;
use crate::decide::context::Context;
use crate::model::{Application, ConfigObject, Digest, Id, Name, Operation, ResourceResult, View};

/// Stands for the keys beyond [`MAX_KEYS`]. No real key has this name.
pub const OTHER_KEYS: &str = "*";
const MAX_KEYS: usize = 64;
/// Argo CD dates a sync, and the API server a write.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(5);

pub fn history_key(secret: &Id) -> Name {
    format_compact!("{}/{}", secret.namespace, secret.name)
}

pub fn history_of<'a>(ctx: &Context<'a>, app: View<Application>, secret: &Id) -> Option<&'a SecretHistory> {
    ctx.internal_state(app.meta)?.secrets.get(&history_key(secret))
}

/// The digest of one of the keys that [`SecretHistory::values`] names.
pub fn key_digest(secret: View<ConfigObject>, key: &str) -> Option<Digest> {
    if key != OTHER_KEYS {
        return secret.key(key).map(|key| key.digest);
    }
    let others = secret.keys.get(MAX_KEYS..).filter(|others| !others.is_empty())?;
    Some(Digest::of_public(others.iter().map(|key| key.digest.0.to_be_bytes())))
}

/// The name under which `key` is remembered.
pub fn history_key_of<'k>(secret: View<ConfigObject>, key: &'k str) -> &'k str {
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

/// The keys whose value a sync has put in the place of the one in `values`.
pub fn overwritten(secret: View<ConfigObject>, values: &KeyDigests) -> Vec<Name> {
    let differing = values.iter().filter(|(key, old)| key_digest(secret, key).is_some_and(|now| now != **old));
    differing.filter(|(key, _)| is_from_sync(secret, key)).map(|(key, _)| key.clone()).collect()
}

pub fn first_sight(app: View<Application>, secret: View<ConfigObject>) -> SecretHistory {
    let from_helm = secret.meta.was_installed_by_helm() && secret.meta.synced().is_none();
    let blank = SecretHistory { from_helm, unseen_write: secret.meta.synced(), ..SecretHistory::default() };
    absorb(app, secret, blank)
}

/// Takes in the Secret as it is now. `None` while the app does not show which sync changed it, unless `waited`.
pub fn advance(
    ctx: &Context,
    app: View<Application>,
    secret: View<ConfigObject>,
    earlier: &SecretHistory,
    waited: bool,
) -> Option<SecretHistory> {
    let mut history = earlier.clone();
    let changed = overwritten(secret, &earlier.values);
    if let Some(written) = secret.meta.synced().filter(|_| !changed.is_empty()) {
        let sync = match sync_behind(&app, written, SignedDuration::ZERO).filter(|sync| !sync.running) {
            None if !waited => return None,
            certain => certain.or_else(|| sync_behind(&app, written, CLOCK_SKEW)),
        };
        let render = sync.map(|sync| render_id(&sync.render)).unwrap_or_default();
        let started = sync.and_then(|sync| sync.started).unwrap_or_default();
        let repeated = !render.is_empty() && render == earlier.render && started > earlier.rendered;
        if may_generate_values(&app) && !is_shared(ctx, app, secret) {
            let revision = revision_name(sync.map_or(&app.compared, |sync| &sync.render));
            note_regeneration(&mut history, &changed, repeated, revision);
        }
        note_replacement(&mut history, secret, &changed, written);
        if history.replacement.is_some() {
            history.suspect_render = if render.is_empty() { render_id(&app.compared) } else { render.clone() };
        }
        (history.render, history.rendered, history.from_helm) = (render, started, false);
    }
    Some(absorb(app, secret, history))
}

/// The latest operation, if a write at that time can be its work.
fn sync_behind(app: &Application, written: Timestamp, slack: SignedDuration) -> Option<&Operation> {
    app.operation.as_ref().filter(|sync| {
        let began = sync.started.is_some_and(|started| started.duration_since(written) <= CLOCK_SKEW);
        let lasted = sync.running || sync.finished.is_some_and(|finished| written.duration_since(finished) <= slack);
        began && lasted && !sync.dry_run
    })
}

/// One change at a new commit cannot be told from an edit in Git, unless there was a sign before.
fn note_regeneration(history: &mut SecretHistory, changed: &[Name], repeated: bool, revision: Name) {
    let earlier = history.regeneration.take();
    let known = earlier.as_ref().map(|earlier| earlier.keys.as_slice());
    let evidence = match known {
        _ if history.from_helm => Some(RegenerationEvidence::ReplacedHelm),
        _ if repeated => Some(RegenerationEvidence::Rewritten),
        Some([]) => earlier.as_ref().map(|earlier| earlier.evidence),
        _ => None,
    };
    let keys: BTreeSet<Name> = known.unwrap_or_default().iter().chain(changed).take(2 * MAX_KEYS).cloned().collect();
    let revision = earlier
        .as_ref()
        .filter(|earlier| Some(earlier.evidence) == evidence)
        .map_or(revision, |earlier| earlier.revision.clone());
    history.regeneration =
        evidence.map(|evidence| Regeneration { evidence, revision, keys: keys.into_iter().collect() }).or(earlier);
}

fn note_replacement(history: &mut SecretHistory, secret: View<ConfigObject>, changed: &[Name], at: Timestamp) {
    let generated = |key: &Name| history.regeneration.as_ref().is_some_and(|known| known.keys.contains(key));
    let at_stake = |key: &Name| changed.contains(key) && (secret.meta.hook().is_some() || generated(key));
    let replaced: Vec<_> = history.values.iter().filter(|(key, _)| at_stake(key)).collect();
    if replaced.is_empty() {
        return;
    }
    let earlier = history.replacement.take().map(|earlier| earlier.originals).unwrap_or_default();
    // Of two entries for one key the later stays.
    let all = replaced.into_iter().chain(earlier.iter()).filter(|(key, _)| key_digest(secret, key).is_some());
    let originals: KeyDigests = all.map(|(key, value)| (key.clone(), *value)).collect();
    // Chance does not bring a value back: it has been pinned.
    if originals.iter().all(|(key, original)| key_digest(secret, key).as_ref() == Some(original)) {
        history.regeneration = None;
    }
    history.replacement = Some(Replacement { at, originals });
}

/// Brings the memory up to date with all that is not a change by a sync.
fn absorb(app: View<Application>, secret: View<ConfigObject>, mut history: SecretHistory) -> SecretHistory {
    let origin = origin(&app, secret).filter(|(render, _)| !render.is_empty() && *render != history.render);
    let is_restored = |key: &Name, value: &Digest| {
        let original = history.replacement.as_ref().and_then(|replacement| replacement.originals.get(key));
        history.regeneration.is_some() && original == Some(value)
    };
    let followed = live_values(secret)
        .filter(|(key, value)| history.from_helm || !secret.is_edited(key) || is_restored(key, value));
    // A key that is gone may have been removed by hand, until a new render says otherwise.
    let kept = history.values.iter().filter(|(key, _)| origin.is_none() || key_digest(secret, key).is_some());
    let mut values: Vec<_> = kept.map(|(key, value)| (key.clone(), *value)).take(2 * MAX_KEYS).collect();
    values.extend(followed);
    history.values = values.into_iter().collect();
    if let Some((render, started)) = origin {
        (history.render, history.rendered) = (render, started);
    }
    let agrees = app.resource(secret.id()).is_some_and(|entry| !entry.out_of_sync && is_compared(&app, entry));
    let never_synced = app.operation.is_none() && is_at_rest(&app);
    history.from_helm &= secret.meta.synced().is_none() && !(agrees && never_synced);
    if history.replacement.is_none() {
        history.authorities = authorities(secret);
    }
    history
}

/// The render that the Secret's values come from, and the start of its sync.
fn origin(app: &Application, secret: View<ConfigObject>) -> Option<(Name, Timestamp)> {
    let written = secret.meta.synced()?;
    let ended_after = |finished: Option<Timestamp>| finished.is_some_and(|at| written.duration_since(at) <= CLOCK_SKEW);
    let applied = app.resource(secret.id()).is_some_and(|entry| entry.outcome == Some(ResourceResult::Applied));
    let latest =
        successful_full_sync(app).or(app.operation.as_ref().filter(|sync| applied && !sync.running && !sync.dry_run));
    let (render, started, finished) = match (latest, app.history.last()) {
        (Some(sync), _) => (&sync.render, sync.started, sync.finished),
        (None, Some(deployed)) if app.is_idle() => (&deployed.render, deployed.started, deployed.finished),
        _ => return None,
    };
    ended_after(finished).then(|| (render_id(render), started.or(finished).unwrap_or_default()))
}
