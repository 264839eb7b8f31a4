//! Tracks a subject's deadlines and stored timers, and the earliest time at which it needs another reconcile.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::context::Context;
use super::stored_state::not_in_future;
use crate::api::{SmallMap, Timer};
use crate::model::Meta;

/// A timer runs until it is stopped. Code that starts a timer must also stop it when the timed state ends.
pub struct Timers {
    started: BTreeMap<Timer, Timestamp>,
    next_requeue: Option<Timestamp>,
    now: Timestamp,
    one_shot: bool,
}

impl Timers {
    pub fn new(ctx: &Context, subject: &Meta) -> Self {
        let stored = ctx.reports.status(subject).into_iter().flat_map(|status| status.internal.timers.iter());
        let started = stored.map(|(timer, since)| (timer.clone(), not_in_future(*since, ctx.now))).collect();
        Self { started, next_requeue: None, now: ctx.now, one_shot: ctx.settings.one_shot }
    }

    /// Reconciles the subject again at `time`. A time that has already come is ignored.
    pub fn requeue_at(&mut self, time: Timestamp) {
        if time > self.now {
            self.next_requeue = Some(self.next_requeue.map_or(time, |other| other.min(time)));
        }
    }

    pub fn requeue_after(&mut self, delay: SignedDuration) {
        self.requeue_at(self.now + delay);
    }

    /// Whether `time` has come. If not, the subject is requeued for that time.
    pub fn is_due(&mut self, time: Timestamp) -> bool {
        self.requeue_at(time);
        time <= self.now
    }

    /// Starts the timer unless it is running, and returns when it started.
    pub fn start(&mut self, timer: Timer) -> Timestamp {
        *self.started.entry(timer).or_insert(self.now)
    }

    pub fn is_running(&self, timer: &Timer) -> bool {
        self.started.contains_key(timer)
    }

    pub fn stop_if(&mut self, has_ended: impl Fn(&Timer) -> bool) {
        self.started.retain(|timer, _| !has_ended(timer));
    }

    pub fn stop(&mut self, timer: Timer) {
        self.started.remove(&timer);
    }

    pub fn stop_unless(&mut self, timer: Timer, state_lasts: bool) {
        if !state_lasts {
            self.stop(timer);
        }
    }

    /// Starts the timer unless it is running, and returns whether it has run for `duration`.
    pub fn has_run_for(&mut self, timer: Timer, duration: SignedDuration) -> bool {
        let started = self.start(timer);
        self.is_due(started + duration)
    }

    /// Like `has_run_for`, for the grace period of a finding. A one-shot command cannot keep a timer, so it counts from
    /// `earliest`: the earliest time at which the state can have begun.
    pub fn is_grace_over(&mut self, timer: Timer, grace: SignedDuration, earliest: Timestamp) -> bool {
        if self.one_shot { self.is_due(earliest + grace) } else { self.has_run_for(timer, grace) }
    }

    /// The timers to store, and when to reconcile again.
    pub fn finish(self) -> (SmallMap<Timer, Timestamp>, Option<Timestamp>) {
        (self.started.into_iter().collect(), self.next_requeue)
    }
}
