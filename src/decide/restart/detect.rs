//! Detects changes of a workload's inputs, and records them as a pending restart.

use std::collections::BTreeSet;

use compact_str::ToCompactString;

use super::context::RestartContext;
use super::current::CurrentInputs;
use super::transitions;
use crate::api::{PendingRestart, RestartMethod, RestartState};
use crate::decide::key_vault::{Agreement, agreement, vault_writers};
use crate::decide::workload::csi_mounts::track_mounts;
use crate::decide::workload::inputs::WriteTime;
use crate::model::{ConfigObject, Digest, KeySet, Name};

/// The state of a workload that is seen for the first time. Its pods are assumed to have the current values.
pub fn first_state(restart: &RestartContext) -> RestartState {
    let sequence = restart.resolved.template().marker.as_ref().map_or(0, |marker| marker.sequence);
    RestartState { since: restart.ctx.now, sequence, ..RestartState::default() }
}

pub fn detect_changes(restart: &RestartContext, state: &mut RestartState) -> CurrentInputs {
    track_mounts(restart.ctx, restart.resolved, restart.policy, state);
    let mut current = CurrentInputs::compare_and_rebase(restart, state);
    track_agreed_hashes(restart, &current, state);
    record_settings(restart, &current, state);

    // A marker with a higher sequence number than the report's means that a restart was made, and a crash lost its
    // record. Under `workloadRef` the marker can also come from another Rollout, whose restart replaces these pods too.
    // If the marker matches the current inputs, that restart is adopted and not repeated.
    let mut pods_may_differ = false;
    if let Some(marker) = &restart.resolved.template().marker
        && marker.sequence > state.sequence
    {
        state.sequence = marker.sequence;
        let has_our_key = marker.key_id == restart.ctx.store.key_id;
        if has_our_key && marker.inputs == current.inputs_hash.to_string() {
            update_pending(restart, &current, state, false);
            let generation = restart.resolved.template_owner.meta.generation;
            transitions::activate(restart, &current, state, RestartMethod::Template, Some(generation));
            current.changed.clear();
        } else {
            pods_may_differ = has_our_key;
        }
    }
    update_pending(restart, &current, state, pods_may_differ);
    current
}

/// Records what the operator's flags mean for this workload, so that a command need not know them.
fn record_settings(restart: &RestartContext, current: &CurrentInputs, state: &mut RestartState) {
    let ignored = current.inputs.iter().filter(|input| !input.triggers_restart);
    let ignored: BTreeSet<Name> = ignored.map(|input| input.source.to_compact_string()).collect();
    state.ignored = ignored.into_iter().collect();
    state.disabled_by = match restart.ctx.settings {
        settings if settings.dry_run => "--dry-run",
        settings if settings.restarts.webhook_url.is_some() => "--webhook-url",
        _ => "",
    }
    .into();
}

fn track_agreed_hashes(restart: &RestartContext, current: &CurrentInputs, state: &mut RestartState) {
    let (ctx, namespace) = (restart.ctx, restart.resolved.workload.namespace());
    let sources = current.inputs.iter().filter_map(|it| ctx.store.get::<ConfigObject>(&it.source.within(namespace)));
    let mut hashes = Vec::new();
    for source in sources.filter(|source| !source.vault_hashes.is_empty()) {
        for (provider, output) in vault_writers(ctx, source.id()).into_iter().filter(|(_, it)| it.keys == KeySet::All) {
            let agrees = agreement(output, &source) == Agreement::Agrees;
            let hash = if agrees { output.hash } else { state.agreed_hashes.get(provider.name()).copied() };
            hashes.extend(hash.map(|hash| (provider.name().into(), hash)));
        }
    }
    state.agreed_hashes = hashes.into_iter().collect();
}

/// Merges the changed inputs into `state.pending`. `pods_may_differ` means that the pods may hold values other than the
/// baseline, so a restart is pending even if no input has changed.
fn update_pending(restart: &RestartContext, current: &CurrentInputs, state: &mut RestartState, pods_may_differ: bool) {
    let now = restart.ctx.now;
    if let Some(pending) = &mut state.pending {
        pending.inputs.retain(|id| current.get(id).is_some_and(|input| input.triggers_restart));
    }
    let previous = state.pending.take().filter(|pending| pending.pods_may_differ || !pending.inputs.is_empty());
    if previous.is_none() && current.changed.is_empty() && !pods_may_differ {
        return;
    }

    // `written` is set only for the first change of a pending restart, because `managedFields` has only the time of the
    // latest write.
    let is_first_change = previous.is_none() && !pods_may_differ;
    let written = if is_first_change { write_time(restart, current, state) } else { None };
    let is_new = previous.is_none();
    let mut pending = previous.unwrap_or_else(|| {
        let pod_starts_before = restart.resolved.pod_starts(written.map(|it| it.at));
        Box::new(PendingRestart { first_seen: now, pod_starts_before, ..PendingRestart::default() })
    });
    pending.pods_may_differ |= pods_may_differ;
    pending.inputs.extend(current.changed.iter().cloned());
    pending.inputs.sort_unstable();
    pending.inputs.dedup();
    let env_only = !pending.pods_may_differ && current.among(&pending.inputs).all(|input| input.env_only);
    pending.inputs.truncate(PendingRestart::MAX_INPUTS);

    // A new value of a changed input starts the quiet period again. Other inputs are left out of this hash, so that a
    // deploy that adds a reference does not extend the wait.
    let target = if pending.pods_may_differ {
        current.inputs_hash
    } else {
        Digest::of_public(current.entries(pending.inputs.iter().chain(&current.changed)))
    };
    if is_new || pending.target != target {
        pending.target = target;
        pending.change = restart.resolved.change(now, written.filter(|it| it.is_certain).map(|it| it.at), env_only);
    }
    state.pending = Some(pending);
}

/// When the last of the changed inputs was written. `None` if `managedFields` has no time for one of them.
fn write_time(restart: &RestartContext, current: &CurrentInputs, state: &RestartState) -> Option<WriteTime> {
    let times = current.changed.iter().map(|id| current.get(id)?.changed_by(state.baseline.get(id)?.fingerprint));
    let times: Vec<WriteTime> = times.collect::<Option<_>>()?;
    // A time from before the baseline belongs to the old value. A pod from the future is later than any time.
    let baseline_taken = state.baseline_taken();
    let is_certain = times.iter().all(|time| time.is_certain && time.at > baseline_taken)
        && restart.resolved.time_without_pods(restart.ctx.now).is_none();
    Some(WriteTime { at: times.iter().map(|time| time.at).max()?, is_certain })
}
