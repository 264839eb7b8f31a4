//! A work queue of subjects, and a rate limit for its consumer.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use kube::runtime::scheduler::ScheduleRequest;
use parking_lot::Mutex;
use tokio::time::{Instant, Interval, MissedTickBehavior};

use crate::model::Id;

/// Timers round up to whole milliseconds. An item for "now" is dated back by this much, so that it needs no sleep.
const TIMER_SLACK: Duration = Duration::from_millis(3);

/// The consumer passes this to kube's `scheduler`, which keeps one entry for each subject: the earliest. The id is in
/// an `Arc` because the scheduler holds it twice.
pub type QueueReceiver = UnboundedReceiver<ScheduleRequest<Arc<Id>>>;

pub struct WorkQueue {
    sender: UnboundedSender<ScheduleRequest<Arc<Id>>>,
    /// The subjects that were added without a delay and have not been taken. The scheduler does not count them.
    waiting: Mutex<BTreeSet<Arc<Id>>>,
}

impl WorkQueue {
    pub fn new() -> (Self, QueueReceiver) {
        let (sender, receiver) = unbounded();
        (Self { sender, waiting: Mutex::default() }, receiver)
    }

    pub fn add(&self, subject: Id) {
        let (subject, now) = (Arc::new(subject), Instant::now());
        self.waiting.lock().insert(subject.clone());
        self.send(subject, now.checked_sub(TIMER_SLACK).unwrap_or(now));
    }

    pub fn add_after(&self, subject: Id, delay: Duration) {
        self.send(subject.into(), Instant::now() + delay);
    }

    /// The consumer has taken that subject from the scheduler.
    pub fn taken(&self, subject: &Id) {
        self.waiting.lock().remove(subject);
    }

    pub fn is_waiting(&self, subject: &Id) -> bool {
        self.waiting.lock().contains(subject)
    }

    pub fn depth(&self) -> usize {
        self.waiting.lock().len()
    }

    fn send(&self, message: Arc<Id>, run_at: Instant) {
        // This fails only at shutdown.
        let _ = self.sender.unbounded_send(ScheduleRequest { message, run_at });
    }
}

/// Lets concurrent tasks go ahead one at a time, at a fixed interval.
pub struct Pace(tokio::sync::Mutex<Interval>);

impl Pace {
    pub fn new(interval: Duration) -> Self {
        let mut interval = tokio::time::interval(interval);
        interval.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self(interval.into())
    }

    pub async fn tick(&self) {
        self.0.lock().await.tick().await;
    }
}
