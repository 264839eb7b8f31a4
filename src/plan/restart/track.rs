//! Compares a workload's inputs with its baseline, and keeps the record of what is pending.

use compact_str::{ToCompactString, format_compact};

use super::{Case, backoff, start};
use crate::api::{Fingerprints, Method, Pending, WorkloadMemory};
use crate::inputs::{ABSENT, Input, NO_KEY, Reading, SOURCE_KINDS, UNARMED, follow_mounts, read_inputs};
use crate::model::{Digest, Name};

/// Bounds the report. The baseline, not this list, decides whether a restart is due.
const MAX_PENDING_INPUTS: usize = 64;
/// The baseline of an input whose pods are known to hold something else, but not what.
const OUTDATED: &str = "outdated";

/// The inputs as they are now.
pub struct Current {
    pub inputs: Vec<Input>,
    /// The baseline that fresh pods would have.
    pub fingerprints: Fingerprints,
    /// Stands for the armed part of `fingerprints`, and goes into the marker.
    pub token: Name,
    /// The ids of the inputs that differ from the baseline.
    pub changed: Vec<Name>,
}

pub fn track(case: &Case, earlier: Option<WorkloadMemory>) -> (WorkloadMemory, Current) {
    let marker = case.consumer.template().marker.as_ref();
    let mut memory = earlier.unwrap_or_else(|| WorkloadMemory {
        since: case.scene.now,
        sequence: marker.map_or(0, |marker| marker.sequence),
        ..WorkloadMemory::default()
    });
    follow_mounts(case.scene, case.consumer, case.policy, &mut memory);
    let mut current = compare(case, &mut memory);

    let mut unsure = false;
    if let Some(marker) = marker.filter(|marker| marker.sequence > memory.sequence) {
        memory.sequence = marker.sequence;
        // Ahead of the report: that restart was made, and its record lost. Under `workloadRef` it may have been
        // made for another Rollout, which serves just as well.
        if marker.key_id == case.scene.model.key_id && marker.inputs == current.token {
            note_change(case, &current, &mut memory, false);
            backoff::record(&mut memory, case.scene.now);
            start::begin(case, &current, &mut memory, Method::Template, case.consumer.holder.meta.generation);
            current.changed.clear();
        } else {
            unsure = marker.key_id == case.scene.model.key_id;
        }
    }
    note_change(case, &current, &mut memory, unsure);
    (memory, current)
}

/// Reads the inputs, and lets the baseline follow all that differs without being a change.
fn compare(case: &Case, memory: &mut WorkloadMemory) -> Current {
    let selection = &case.scene.settings.selection;
    let inputs = read_inputs(case.scene, case.consumer, case.policy, memory);
    let lists = list_hash(case);
    let (mut baseline, mut fingerprints, mut changed) = (Vec::new(), Vec::new(), Vec::new());
    for input in &inputs {
        // A source that starts to match an unchanged pattern has been created.
        let created = !input.referenced && input.source.kind.is_source() && memory.lists == lists;
        let stored = memory.baseline.get(&input.id);
        let was_unarmed = stored.is_some_and(|stored| stored.starts_with(UNARMED));
        let armed = input.armed && !(was_unarmed && input.reading == Reading::Absent);
        let is_behind = || {
            let source = case.scene.model.get(&input.source.within(case.consumer.workload.namespace()));
            source.is_some_and(|source| input.is_behind_under_another_id(source, &memory.baseline))
        };
        let before: Option<Name> = match stored {
            Some(stored) => Some(stored.trim_start_matches(UNARMED).into()),
            None if is_behind() => Some(OUTDATED.into()),
            None => created.then(|| ABSENT.into()),
        };
        let now = match (&input.reading, &before) {
            (Reading::Value(value), _) => value.clone(),
            (Reading::Absent, None) => ABSENT.into(),
            (Reading::Absent, _) if selection.reload_on_delete && !input.required => ABSENT.into(),
            // What was there is remembered, so that it can come back unchanged.
            (_, Some(before)) => before.clone(),
            (Reading::Unknown, None) => continue,
        };
        // Pods that lacked a required source could not start, but those that lacked an optional one run without it.
        let ran_without = case.policy.own && input.referenced && !input.source_required && now != NO_KEY;
        let counts = |before: &Name| armed && (before != ABSENT || selection.reload_on_create || ran_without);
        let before = before.filter(counts).unwrap_or_else(|| now.clone());
        if before != now {
            changed.push(input.id.clone());
        }
        let marked =
            |it: Name| if selection.reload_on_delete && !armed { format_compact!("{UNARMED}{it}") } else { it };
        baseline.push((input.id.clone(), marked(before)));
        fingerprints.push((input.id.clone(), marked(now)));
    }
    memory.baseline = baseline.into_iter().collect();
    // Until all sources could be read, one that is new to the baseline may not be new to the cluster.
    let known = |kind| {
        case.policy.rule(kind).named.is_empty()
            || case.scene.model.coverage.get(kind, case.consumer.workload.namespace()).is_known()
    };
    memory.lists = if SOURCE_KINDS.into_iter().all(known) { lists } else { Name::default() };

    let fingerprints: Fingerprints = fingerprints.into_iter().collect();
    let armed =
        inputs.iter().filter(|input| input.armed).filter_map(|input| Some([&input.id, fingerprints.get(&input.id)?]));
    let holder = case.consumer.holder.meta.uid.to_compact_string();
    let token = Digest::of_public(armed.flatten().chain([&holder])).to_compact_string();
    Current { inputs, fingerprints, token, changed }
}

fn list_hash(case: &Case) -> Name {
    let rules = SOURCE_KINDS.map(|kind| case.policy.rule(kind));
    if rules.iter().all(|rule| rule.named.is_empty()) {
        return Name::default();
    }
    let words = rules.iter().flat_map(|rule| {
        rule.named.iter().map(|pattern| pattern.text).chain([","]).chain(rule.excluded.iter().copied()).chain([","])
    });
    Digest::of_public(words).short().into()
}

/// `unsure` says that pods may hold anything, whatever the baseline claims.
fn note_change(case: &Case, current: &Current, memory: &mut WorkloadMemory, unsure: bool) {
    let input =
        |id: &Name| current.inputs.binary_search_by(|input| input.id.cmp(id)).ok().map(|at| &current.inputs[at]);
    let mut earlier = memory.pending.take();
    if let Some(pending) = &mut earlier {
        pending.inputs.retain(|id| input(id).is_some_and(|input| input.armed));
    }
    let earlier = earlier.filter(|pending| pending.tainted || !pending.inputs.is_empty());
    if earlier.is_none() && current.changed.is_empty() && !unsure {
        return;
    }

    // `managedFields` dates only the latest write, so it can vouch only for a first change.
    let times = current.changed.iter().map(|id| input(id)?.changed_by(memory.baseline.get(id)?));
    let written = times
        .collect::<Option<Vec<_>>>()
        .and_then(|times| times.into_iter().max())
        .filter(|_| earlier.is_none() && !unsure);
    let now = case.scene.now;
    let mut pending = earlier.unwrap_or_else(|| {
        Box::new(Pending { first_seen: now, before: case.consumer.census(written), ..Pending::default() })
    });
    pending.tainted |= unsure;
    // If the clock has been set back, no wait may grow by that much.
    pending.first_seen = pending.first_seen.min(now);
    pending.inputs.extend(current.changed.iter().cloned());
    pending.inputs.sort_unstable();
    pending.inputs.dedup();
    let env_only = !pending.tainted && pending.inputs.iter().all(|id| input(id).is_some_and(|input| input.env_only));
    pending.inputs.truncate(MAX_PENDING_INPUTS);

    // Only the inputs that have differed count here: a release that adds a reference is not a further change.
    let differing =
        pending.inputs.iter().chain(&current.changed).filter_map(|id| Some([id, current.fingerprints.get(id)?]));
    let target = if pending.tainted {
        current.token.clone()
    } else {
        Digest::of_public(differing.flatten()).to_compact_string()
    };
    if pending.target != target {
        pending.target = target;
        pending.change = case.consumer.change(now, written, env_only);
    }
    memory.pending = Some(pending);
}
