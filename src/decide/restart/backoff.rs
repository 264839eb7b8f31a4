//! Slows the restarts of a workload whose inputs keep changing.

use jiff::{SignedDuration, Timestamp};

use crate::api::RestartState;

/// The span in which restarts are counted, the longest delay, and the quiet time that ends a backoff.
const SPAN: SignedDuration = SignedDuration::from_mins(10);
const FREE_RESTARTS: usize = 3;

/// The earliest time for the next restart.
pub fn not_before(state: &RestartState, first_delay: SignedDuration) -> Option<Timestamp> {
    let doublings = state.backoff_step.checked_sub(1)?.min(16);
    Some(*state.restarts.last()? + (first_delay * (1 << doublings)).min(SPAN))
}

/// Records a restart. Call this before `state.pending` is cleared.
pub fn record(state: &mut RestartState, now: Timestamp) {
    let changed = state.pending.as_ref().map_or(now, |pending| pending.first_seen);
    if state.restarts.last().is_some_and(|last| changed >= *last + SPAN) {
        state.backoff_step = 0;
    }
    state.restarts.retain(|at| now < *at + SPAN);
    state.restarts.push(now);
    state.restarts.drain(..state.restarts.len().saturating_sub(FREE_RESTARTS));
    if state.backoff_step > 0 || state.restarts.len() == FREE_RESTARTS {
        state.backoff_step = state.backoff_step.saturating_add(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::PendingRestart;

    #[test]
    fn the_delay_doubles_after_three_restarts_and_ends_after_ten_quiet_minutes() {
        let (mut state, mut now) = (RestartState::default(), Timestamp::UNIX_EPOCH);
        let mut restart_after = |quiet: i64| {
            let first_seen = now + SignedDuration::from_secs(quiet);
            state.pending = Some(Box::new(PendingRestart { first_seen, ..PendingRestart::default() }));
            now = not_before(&state, SignedDuration::from_secs(30)).unwrap_or(first_seen).max(first_seen);
            record(&mut state, now);
            now.duration_since(first_seen).as_secs()
        };
        assert_eq!([0; 10].map(&mut restart_after), [0, 0, 0, 30, 60, 120, 240, 480, 600, 600]);
        assert_eq!([600, 0, 0, 0].map(&mut restart_after), [0, 0, 0, 30]);
    }
}
