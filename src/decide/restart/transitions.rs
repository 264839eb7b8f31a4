//! Turns a pending change into an active restart.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::context::RestartContext;
use super::current::CurrentInputs;
use super::{backoff, history};
use crate::api::{ActiveRestart, InputId, RestartMethod, RestartState};
use crate::model::{Kind, LocalId};

/// The state after starting a restart with `method`.
pub fn started(
    restart: &RestartContext,
    current: &CurrentInputs,
    state: &RestartState,
    method: RestartMethod,
) -> RestartState {
    let mut next = RestartState { sequence: state.sequence.saturating_add(1), ..state.clone() };
    let generation = (method == RestartMethod::Template).then(|| generation_after_marking(restart));
    activate(restart, current, &mut next, method, generation);
    next
}

pub fn generation_after_marking(restart: &RestartContext) -> i64 {
    restart.resolved.template_owner.meta.generation.saturating_add(1)
}

/// Moves the pending change into `state.active`, and makes the current inputs the baseline.
pub fn activate(
    restart: &RestartContext,
    current: &CurrentInputs,
    state: &mut RestartState,
    method: RestartMethod,
    generation: Option<i64>,
) {
    let (resolved, now) = (restart.resolved, restart.ctx.now);
    backoff::record(state, now);
    history::record_start(restart, state);
    let (mut inputs, mut change) = match state.rebase(&current.fingerprints) {
        Some(pending) => (pending.inputs, pending.change),
        None => (Vec::new(), resolved.change(now, None, false)),
    };
    // Pods that an unfinished restart has not replaced lack that restart's change too, so both changes must be
    // env-only.
    let unfinished = state.active.take();
    let unfinished = unfinished.as_deref();
    change.env_only &= unfinished.is_none_or(|unfinished| unfinished.change.env_only);
    // While pods stay unready, a further change is no progress. Otherwise frequent changes would hide a stuck restart.
    let struggling = unfinished.filter(|_| resolved.has_unready_pod());
    let continued = unfinished.filter(|unfinished| passes_on_slot(restart, unfinished));
    let template_works = resolved.live_pods().any(|owned| resolved.has_current_template(owned) && owned.pod.ready);
    let cause = |source: &LocalId| (InputId::Whole(source.clone()), current.content_of(restart, source));
    let causes = sources_of(&inputs).into_iter().take(ActiveRestart::MAX_INPUTS).map(cause).collect();
    // Only the pods that read a changed input are evicted, which includes those that an unfinished restart has left.
    if let Some(unfinished) = unfinished.filter(|_| resolved.workload.kind() == Kind::PodOwner) {
        inputs = inputs.into_iter().chain(unfinished.inputs.clone()).collect::<BTreeSet<_>>().into_iter().collect();
    }
    inputs.truncate(ActiveRestart::MAX_INPUTS);
    state.active = Some(Box::new(ActiveRestart {
        method,
        // Argo Rollouts replaces the pods created before `restartAt`, so that must be later than all of them.
        started: if method == RestartMethod::RestartAt { next_second(now.max(resolved.newest_pod())) } else { now },
        token: current.inputs_hash,
        inputs,
        causes,
        change,
        newest_pod: resolved.newest_pod(),
        time_without_pods: resolved.time_without_pods(now),
        generation,
        remaining: resolved.pods.len().try_into().unwrap_or(u32::MAX),
        advanced: struggling.map_or(now, |unfinished| unfinished.advanced),
        was_failing: !template_works && unfinished.is_none_or(|unfinished| unfinished.was_failing),
        first_started: continued.map(|unfinished| unfinished.first_started.unwrap_or(unfinished.started)),
        needs_no_slot: continued.map_or(resolved.is_down(), |unfinished| unfinished.needs_no_slot),
        expected_pods: unfinished.map_or(0, |unfinished| unfinished.expected_pods),
        ..ActiveRestart::default()
    }));
}

/// Whether a restart that supersedes `unfinished` takes over what is left of its slot, and needs none of its own. That
/// lets a corrected value reach a stuck rollout at once, and keeps frequent changes from renewing a slot.
pub fn passes_on_slot(restart: &RestartContext, unfinished: &ActiveRestart) -> bool {
    let expiry = unfinished.slot_expiry(restart.ctx.settings.restarts.rollout_slot_timeout);
    expiry > Some(restart.ctx.now) || restart.resolved.has_unready_pod()
}

/// The distinct objects that hold `inputs`, which must be sorted.
pub fn sources_of(inputs: &[InputId]) -> Vec<&LocalId> {
    let mut sources: Vec<_> = inputs.iter().filter_map(InputId::source).collect();
    sources.dedup();
    sources
}

pub fn next_second(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second() + 1).unwrap_or(time)
}
