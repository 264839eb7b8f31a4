//! A restart would spread a regenerated value to the pods that still have the one that works.

use super::{Case, Hold};
use crate::api::annotations::HOLDS;
use crate::api::{SecretMemory, Severity, text};
use crate::checks::Verdict;
use crate::inputs::generated::{
    advance, can_invent, digest, has_unseen_volume, key_dependants, overwritten, remembered, remembered_as, suspicion,
    volumes,
};
use crate::model::{Application, Kind, Name, Source, View};
use crate::plan::restart::track::Current;

/// A Secret, and the keys of it that may be the pending change and that a sync wrote.
fn synced_changes<'a>(case: &Case<'a>, current: &Current) -> Vec<(View<'a, Source>, Vec<Name>)> {
    let inputs =
        current.inputs.iter().filter(|input| input.source.kind == Kind::Secret && current.changed.contains(&input.id));
    let change = |input: &crate::inputs::Input| {
        let secret = case.scene.model.get::<Source>(&input.source.within(case.consumer.workload.namespace()))?;
        let only = input.id.splitn(3, '/').nth(2).filter(|key| !key.contains(' '));
        let used = secret.keys.iter().map(|key| &key.name).filter(|key| only.is_none_or(|only| only == *key));
        let keys: Vec<Name> = used.filter(|key| secret.is_from_sync(key)).cloned().collect();
        (!keys.is_empty()).then_some((secret, keys))
    };
    inputs.filter_map(change).collect()
}

/// What the app remembers, or will: the workload may be judged first.
fn knowledge<'a>(case: &Case<'a>, secret: View<'a, Source>) -> Option<(View<'a, Application>, Option<SecretMemory>)> {
    let app = *case.scene.apps_of(secret.meta).first()?;
    let memory = remembered(case.scene, app, secret.id());
    Some((app, memory.map(|memory| advance(case.scene, app, secret, memory, false).unwrap_or_else(|| memory.clone()))))
}

pub fn value_replaced(case: &Case, current: &Current) -> Option<Hold> {
    let why = synced_changes(case, current).into_iter().find_map(|(secret, keys)| danger(case, secret, keys))?;
    let until = format!(
        "when the old value is back, which `syncproof pin` can find, or with {HOLDS}: \"false\". Until then its running \
         pods may be the only ones that work"
    );
    Some(Hold::new(Severity::Warning, why, until))
}

fn danger<'a>(case: &Case<'a>, secret: View<'a, Source>, mut keys: Vec<Name>) -> Option<String> {
    let (scene, name) = (case.scene, secret.id().local());
    let (app, memory) = knowledge(case, secret).map_or((None, None), |(app, memory)| (Some(app), memory));
    if let Some(SecretMemory { replacement: Some(replacement), values, .. }) = &memory {
        let is_original = |key: &str| replacement.originals.get(key) == digest(secret, key).as_ref();
        let is_undone =
            replacement.originals.iter().all(|(key, _)| is_original(key)) && overwritten(secret, values).is_empty();
        keys.retain(|key| !is_undone && !is_original(remembered_as(secret, key)));
    }
    if keys.is_empty() {
        return None;
    }

    let regeneration = memory.as_ref().and_then(|memory| memory.regeneration.as_ref());
    let generated = regeneration.is_some_and(|known| {
        known.keys.is_empty()
            || keys.iter().any(|key| known.keys.iter().any(|known| known == remembered_as(secret, key)))
    });
    if generated || app.is_some_and(|app| suspicion(scene, app, secret).is_some()) {
        return Some(format!("Argo CD replaced a generated value in {name}"));
    }
    // The app saw nothing of what came before this write.
    let unseen = memory.as_ref().is_none_or(|memory| memory.unseen_write == secret.meta.synced());
    let left_by_helm = secret.meta.writers.iter().any(|writer| writer.is_helm());
    let takes_over = memory.as_ref().is_some_and(|memory| memory.from_helm) || (left_by_helm && unseen);
    if takes_over && app.is_some_and(|app| can_invent(&app)) {
        return Some(format!("Argo CD replaced what Helm had installed in {name}"));
    }
    let what = match secret.meta.hook() {
        Some(_) => format!("the hook {name}"),
        // With the app in another cluster, this is the only sign of a generated value.
        None if left_by_helm && app.is_none() => format!("{name}, which Helm had installed"),
        None => return None,
    };
    let users = key_dependants(scene, secret.id(), &keys);
    let older = volumes(scene, &users, secret.meta.synced()?);
    let unseen_volumes = users.iter().filter(|user| has_unseen_volume(scene, **user));
    let holders: Vec<_> = older
        .iter()
        .map(ToString::to_string)
        .chain(unseen_volumes.map(|user| format!("the volume of {}", user.id().local())))
        .collect();
    (!holders.is_empty()).then(|| format!("Argo CD changed {what}, and {} may keep the old value", text::list(holders)))
}

/// The Secret has changed, and its app does not show yet whether a new commit is behind that.
pub fn sync_unknown(case: &Case, current: &Current, verdict: &mut Verdict) -> Option<Hold> {
    let scene = case.scene;
    let (app, secret) = synced_changes(case, current).into_iter().find_map(|(secret, _)| {
        let app = *scene.apps_of(secret.meta).first().filter(|app| can_invent(app))?;
        advance(scene, app, secret, remembered(scene, app, secret.id())?, false).is_none().then_some((app, secret))
    })?;
    // The app decides after one such wait. The second bounds ours if it is never judged.
    let patience = scene.settings.judging.sync_settle * 2 + super::RECOVERY_POLL;
    let why = format!("{} does not show yet which sync changed {}", app.id(), secret.id().local());
    let until = format!("when it does, or after {}", text::duration(patience));
    (!verdict.lasted("sync unknown", patience, scene.now)).then(|| Hold::new(Severity::Info, why, until))
}
