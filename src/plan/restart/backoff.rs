//! Slows the restarts of a workload whose sources keep changing.

use jiff::{SignedDuration, Timestamp};

use crate::api::WorkloadMemory;

/// The span in which restarts are counted, the longest delay, and the quiet time that ends a backoff.
const SPAN: SignedDuration = SignedDuration::from_mins(10);
const FREE_RESTARTS: usize = 3;

/// The earliest time for the next restart.
pub fn not_before(memory: &WorkloadMemory, first_delay: SignedDuration) -> Option<Timestamp> {
    let doublings = memory.backoff_step.checked_sub(1)?.min(16);
    Some(*memory.restarts.last()? + (first_delay * (1 << doublings)).min(SPAN))
}

/// Counts a restart. Call it while the change is still pending.
pub fn record(memory: &mut WorkloadMemory, now: Timestamp) {
    let changed = memory.pending.as_ref().map_or(now, |pending| pending.first_seen);
    if memory.restarts.last().is_some_and(|last| changed >= *last + SPAN) {
        memory.backoff_step = 0;
    }
    memory.restarts.retain(|at| now < *at + SPAN);
    memory.restarts.push(now);
    memory.restarts.drain(..memory.restarts.len().saturating_sub(FREE_RESTARTS));
    if memory.backoff_step > 0 || memory.restarts.len() == FREE_RESTARTS {
        memory.backoff_step = memory.backoff_step.saturating_add(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Pending;

    #[test]
    fn the_delay_doubles_after_three_restarts_and_ends_after_ten_quiet_minutes() {
        let (mut memory, mut now) = (WorkloadMemory::default(), Timestamp::UNIX_EPOCH);
        let mut restart_after = |quiet: i64| {
            let first_seen = now + SignedDuration::from_secs(quiet);
            memory.pending = Some(Box::new(Pending { first_seen, ..Pending::default() }));
            now = not_before(&memory, SignedDuration::from_secs(30)).unwrap_or(first_seen).max(first_seen);
            record(&mut memory, now);
            now.duration_since(first_seen).as_secs()
        };
        assert_eq!([0; 10].map(&mut restart_after), [0, 0, 0, 30, 60, 120, 240, 480, 600, 600]);
        assert_eq!([600, 0, 0, 0].map(&mut restart_after), [0, 0, 0, 30]);
    }
}
