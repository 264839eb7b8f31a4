//! Loads a subject's stored state, which may have been written with another HMAC key or by a clock that was ahead.

use jiff::Timestamp;

use super::context::Context;
use crate::api::{CLOCK_TOLERANCE, Fingerprint, InternalState, RestartState};
use crate::model::Meta;

pub fn load(ctx: &Context, subject: &Meta) -> InternalState {
    let mut state = match (ctx.internal_state(subject), ctx.reports.status(subject)) {
        (Some(state), _) => state.clone(),
        // A command always has a key of its own, and takes the restart's state from the report as it is.
        (None, Some(status)) if !ctx.settings.one_shot => {
            let workload = status.internal.workload.as_deref().map(|state| without_digests(state, ctx.now).into());
            InternalState { workload, ..InternalState::default() }
        }
        (None, _) => InternalState::default(),
    };
    if let Some((restart, status)) = state.workload.as_mut().zip(ctx.reports.status(subject)) {
        restart.history = status.history.clone();
    }
    clamp_times(&mut state, ctx.now);
    state
}

/// What remains valid under a new HMAC key: the restart under way, the backoff, and which inputs the pods lack.
fn without_digests(state: &RestartState, now: Timestamp) -> RestartState {
    let pending = state.pending.iter().flat_map(|pending| &pending.inputs);
    RestartState {
        since: now,
        baseline: pending.map(|input| (input.clone(), Fingerprint::Outdated.into())).collect(),
        lists: None,
        mounts: Default::default(),
        agreed_hashes: Default::default(),
        ..state.clone()
    }
}

/// Moves the times from which waits are counted back to `now`, so that no wait is longer than its limit.
fn clamp_times(state: &mut InternalState, now: Timestamp) {
    let clamp = |time: &mut Timestamp| *time = not_in_future(*time, now);
    state.cleaned.iter_mut().for_each(clamp);
    let Some(restart) = &mut state.workload else { return };
    restart.restarts.iter_mut().chain([&mut restart.since]).for_each(clamp);
    if let Some(pending) = &mut restart.pending {
        [&mut pending.first_seen, &mut pending.change.seen].into_iter().for_each(clamp);
    }
    if let Some(active) = &mut restart.active {
        [&mut active.advanced, &mut active.change.seen].into_iter().for_each(clamp);
        // `started` must not change, because it names a new Job and is the value of `restartAt`.
        if active.first_started.unwrap_or(active.started) > now + CLOCK_TOLERANCE {
            active.first_started = Some(now);
        }
    }
}

pub fn not_in_future(time: Timestamp, now: Timestamp) -> Timestamp {
    if time > now + CLOCK_TOLERANCE { now } else { time }
}
