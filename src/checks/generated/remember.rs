//! Keeps an app's memory of its Secrets: what goes in, and when it is forgotten.
//!
//! Whatever rests on both the app and a Secret must last for `--sync-settle`, as either may be behind the other.

use std::collections::BTreeMap;

use compact_str::format_compact;
use jiff::Timestamp;

use crate::api::{ConditionType, Reason, Regeneration, SecretMemory, Sign};
use crate::checks::Verdict;
use crate::inputs::Scene;
use crate::inputs::generated::{
    advance, can_invent, crash_loops, dependants, first_sight, is_at_rest, last_start, live_pods, memory_key,
    proves_stable, render_id, revision_name, suspicion, was_synced_as_compared,
};
use crate::model::{Application, Id, Kind, Managed, Name, Source, View};

pub type Secrets = BTreeMap<Name, SecretMemory>;

/// Bounds the report. A Secret counts as one key more than it has.
const MAX_KEYS: usize = 1024;

pub fn secrets(scene: &Scene, app: View<Application>, mut earlier: Secrets, verdict: &mut Verdict) -> Secrets {
    let managed =
        scene.managed(app).into_iter().filter(|(entry, _)| !entry.requires_pruning && (entry.hook || can_invent(&app)));
    let sources = managed.filter_map(|(entry, object)| Some((entry, object.view::<Source>()?)));
    let mut rendered: Vec<_> = sources.filter(|(_, source)| source.kind() == Kind::Secret).collect();
    rendered.sort_by_cached_key(|(entry, secret)| {
        let memory = earlier.get(&memory_key(secret.id()));
        let notable = memory.is_some_and(|memory| memory.regeneration.is_some() || memory.replacement.is_some());
        (!notable, !entry.out_of_sync, scene.model.readers(secret.id()).is_empty())
    });

    let mut secrets = Vec::new();
    for (entry, secret) in rendered {
        let key = memory_key(secret.id());
        let memory = follow(scene, app, entry, secret, earlier.remove(&key), verdict);
        secrets.push((key, memory));
    }
    earlier.retain(|key, _| !has_left(scene, app, key, verdict));

    let total = secrets.len();
    let mut used = 0;
    let fits = |(_, memory): &(Name, SecretMemory)| {
        used += memory.values.iter().count() + 1;
        used <= MAX_KEYS
    };
    let kept: Secrets = secrets.into_iter().chain(earlier).take_while(fits).collect();
    if kept.len() < total {
        let message = format!("Its Secrets have more than {MAX_KEYS} keys, so not all of them are followed.");
        verdict.unknown(ConditionType::SyncUnsafe, Reason::TooManySecrets, message);
    }
    kept
}

fn settled(scene: &Scene, state: &str, secret: &str, verdict: &mut Verdict) -> bool {
    verdict.lasted(format_compact!("{secret} {state}"), scene.settings.judging.sync_settle, Timestamp::UNIX_EPOCH)
}

fn follow(
    scene: &Scene,
    app: View<Application>,
    entry: &Managed,
    secret: View<Source>,
    earlier: Option<SecretMemory>,
    verdict: &mut Verdict,
) -> SecretMemory {
    let key = memory_key(secret.id());
    let earlier = earlier.unwrap_or_else(|| first_sight(app, secret));
    let advanced = advance(scene, app, secret, &earlier, false)
        .or_else(|| settled(scene, "changed", &key, verdict).then(|| advance(scene, app, secret, &earlier, true))?);
    let Some(mut memory) = advanced else { return earlier };

    let in_doubt = memory.regeneration.is_some() || memory.replacement.is_some();
    match suspicion(scene, app, secret) {
        // No sync has happened that the Secret could be behind.
        Some(sign)
            if memory.regeneration.is_none()
                && (sign == Sign::DiffersFromHelm || settled(scene, "differs", &key, verdict)) =>
        {
            memory.regeneration = Some(Regeneration { sign, revision: revision_name(&app.compared), keys: Vec::new() });
            memory.doubted = render_id(&app.compared);
        }
        None if in_doubt && proves_stable(app, entry, &memory) && settled(scene, "stable", &key, verdict) => {
            memory.regeneration = None;
            memory.replacement.take_if(|replacement| has_reached_all(scene, secret.id(), replacement.at));
        }
        None if entry.out_of_sync && secret.meta.writers.is_empty() && was_synced_as_compared(&app, entry) => {
            let message = format!(
                "{} differs at a synced revision, and has no managedFields to say who wrote it. Dump it with \
                 --show-managed-fields.",
                secret.id()
            );
            verdict.unknown(ConditionType::SyncUnsafe, Reason::WritersUnknown, message);
        }
        _ => {}
    }
    memory
}

/// Whether every consumer runs, and with the values written at that time.
fn has_reached_all(scene: &Scene, secret: &Id, written: Timestamp) -> bool {
    let mut pods = dependants(scene, secret).into_iter().flat_map(|user| live_pods(scene, user));
    pods.all(|pod| last_start(pod) >= written && !crash_loops(pod))
}

pub fn secret_id(key: &str) -> Id {
    let (namespace, name) = key.split_once('/').unwrap_or_default();
    Id::new(Kind::Secret, namespace, name)
}

/// Whether a Secret that is not among the app's live ones is no longer rendered, and not just away for now.
fn has_left(scene: &Scene, app: View<Application>, key: &str, verdict: &mut Verdict) -> bool {
    let id = secret_id(key);
    let known = scene.model.coverage.get(Kind::Secret, &id.namespace).is_known();
    let listed = app.resource(&id).is_some_and(|entry| !entry.requires_pruning);
    // A hook that is absent is not listed.
    let awaited = scene.model.object(&id).is_none() && (listed || !dependants(scene, &id).is_empty());
    !app.destination.local || (known && !awaited && is_at_rest(&app) && settled(scene, "left", key, verdict))
}
