//! Compares a workload's current inputs with its baseline.

use compact_str::ToCompactString;

use super::context::RestartContext;
use crate::api::{Baseline, BaselineEntry, Fingerprint, InputId, RestartState};
use crate::decide::workload::inputs::{Input, InputValue, read_inputs};
use crate::decide::workload::reloader::RELOADER_KINDS;
use crate::model::{ConfigObject, Digest, LocalId, Name};

pub struct CurrentInputs {
    /// Sorted by id.
    pub inputs: Vec<Input>,
    /// The fingerprints that a pod would get if it started at this moment. A restart makes them the stored baseline.
    pub fingerprints: Baseline,
    /// A hash of the inputs that can trigger a restart. It goes into the restart marker.
    pub inputs_hash: Digest,
    /// The inputs that differ from the stored baseline.
    pub changed: Vec<InputId>,
}

impl CurrentInputs {
    /// Compares the inputs with the baseline. A difference that must not restart the workload, such as a new reference
    /// or an ignored Secret, is written into the baseline.
    pub fn compare_and_rebase(restart: &RestartContext, state: &mut RestartState) -> Self {
        let inputs = read_inputs(restart.ctx, restart.resolved, restart.policy, state);
        let lists = hash_of_lists(restart);
        let (mut baseline, mut latest, mut changed) = (Vec::new(), Vec::new(), Vec::new());
        for input in &inputs {
            let Some([before, now]) = compare_input(restart, input, &state.baseline, state.lists == lists) else {
                continue;
            };
            if before != now {
                changed.push(input.id.clone());
            }
            baseline.push((input.id.clone(), before));
            latest.push((input.id.clone(), now));
        }
        state.baseline = baseline.into_iter().collect();
        // Store the hash of the named lists only while every listed kind can be read. Otherwise an object that becomes
        // readable later would look newly created.
        let namespace = restart.resolved.workload.namespace();
        let is_known = |kind| restart.policy.rule(kind).named.is_empty() || restart.ctx.store.is_known(kind, namespace);
        state.lists = if RELOADER_KINDS.into_iter().all(is_known) { lists } else { None };

        let mut current =
            Self { inputs, fingerprints: latest.into_iter().collect(), inputs_hash: Digest::default(), changed };
        let triggers = current.inputs.iter().filter(|input| input.triggers_restart).map(|input| &input.id);
        let owner = restart.resolved.template_owner.meta.uid.to_compact_string();
        current.inputs_hash = Digest::of_public(current.entries(triggers).chain([owner]));
        current
    }

    pub fn get(&self, id: &InputId) -> Option<&Input> {
        self.inputs.binary_search_by(|input| input.id.cmp(id)).ok().map(|index| &self.inputs[index])
    }

    /// The inputs that `ids` names.
    pub fn among<'a>(&'a self, ids: &'a [InputId]) -> impl Iterator<Item = &'a Input> {
        ids.iter().filter_map(|id| self.get(id))
    }

    /// The id and the current fingerprint of each input in `ids`, as text for hashing.
    pub fn entries<'a>(&'a self, ids: impl Iterator<Item = &'a InputId>) -> impl Iterator<Item = Name> {
        ids.filter_map(|id| Some([id.to_compact_string(), self.fingerprints.get(id)?.to_compact_string()])).flatten()
    }

    /// A digest of the content of `source`, which is the same for every workload that reads it.
    pub fn content_of(&self, restart: &RestartContext, source: &LocalId) -> Digest {
        match restart.ctx.store.get::<ConfigObject>(&source.within(restart.resolved.workload.namespace())) {
            Some(found) => found.content(),
            None => {
                let own = self.inputs.iter().filter(|input| input.source == *source);
                Digest::of_public(own.filter_map(|input| self.fingerprints.get(&input.id)).map(ToString::to_string))
            }
        }
    }
}

/// Returns the input's baseline entry and its current entry. The two differ only if a restart is needed. Returns `None`
/// if the input has never been readable.
fn compare_input(
    restart: &RestartContext,
    input: &Input,
    baseline: &Baseline,
    lists_are_unchanged: bool,
) -> Option<[BaselineEntry; 2]> {
    let selection = &restart.ctx.settings.selection;
    let stored = baseline.get(&input.id);
    let before = match stored {
        Some(stored) => Some(stored.fingerprint),
        None => implied_baseline(restart, input, baseline, lists_are_unchanged),
    };
    let now = match input.value {
        InputValue::Present(fingerprint) => fingerprint,
        InputValue::Absent if before.is_none() || (selection.reload_on_delete && !input.required) => {
            Fingerprint::Absent
        }
        // The last known value is kept, so that an object that comes back unchanged causes no restart.
        InputValue::Absent | InputValue::Unknown => before?,
    };

    let is_ignored_deletion = input.value == InputValue::Absent && stored.is_some_and(|stored| stored.ignores_deletion);
    let triggers_restart = input.triggers_restart && !is_ignored_deletion;
    // Creating a required object needs no restart, because the pods were waiting for it. Creating an optional object
    // does under `syncproof.dev/restart`, because the pods are running without it.
    let pods_run_without_it =
        restart.policy.has_own_annotation && input.referenced && !input.source_required && now != Fingerprint::NoKey;
    let before = match before {
        Some(Fingerprint::Absent) if !selection.reload_on_create && !pods_run_without_it => now,
        Some(before) if triggers_restart => before,
        _ => now,
    };
    let ignores_deletion = selection.reload_on_delete && !triggers_restart;
    Some([before, now].map(|fingerprint| BaselineEntry { fingerprint, ignores_deletion }))
}

/// Infers the value that the pods hold for an input that is not in the baseline. `None` if it cannot be inferred.
fn implied_baseline(
    restart: &RestartContext,
    input: &Input,
    baseline: &Baseline,
    lists_are_unchanged: bool,
) -> Option<Fingerprint> {
    let source = restart.ctx.store.get(&input.source.within(restart.resolved.workload.namespace()));
    if source.is_some_and(|source| input.is_outdated_under_another_id(source, baseline)) {
        return Some(Fingerprint::Outdated);
    }
    // If the named lists have not changed, an object that they select for the first time has just been created.
    let was_created = !input.referenced && input.source.kind.is_config_object() && lists_are_unchanged;
    was_created.then_some(Fingerprint::Absent)
}

/// A hash of Reloader's named lists and exclusions. `None` if the workload has no named list.
fn hash_of_lists(restart: &RestartContext) -> Option<Name> {
    let rules = RELOADER_KINDS.map(|kind| restart.policy.rule(kind));
    if rules.iter().all(|rule| rule.named.is_empty()) {
        return None;
    }
    let words = rules.iter().flat_map(|rule| {
        rule.named.iter().map(|pattern| pattern.text).chain([","]).chain(rule.excluded.iter().copied()).chain([","])
    });
    Some(Digest::of_public(words).short().into())
}
