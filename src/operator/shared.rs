//! The state that the operator's tasks share, and the queues between them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use jiff::Timestamp;
use kube::Client;
use kube::runtime::scheduler::ScheduleRequest;
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};
use tokio::time::Instant;

use super::ledger::Ledger;
use super::metrics::Metrics;
use crate::act::{Event, Fence, Notice, Notifier, Writer};
use crate::inputs::Scene;
use crate::model::{Id, Model};
use crate::observe::Parser;
use crate::plan::Slots;
use crate::settings::Settings;

/// Beyond these, Events and notifications are dropped rather than left to fill the memory.
const EVENT_BACKLOG: usize = 4096;
const NOTICE_BACKLOG: usize = 1024;
const TIMER_SLACK: Duration = Duration::from_millis(3);

/// A scheduler holds each message twice, in tables that double as they grow.
type Request = ScheduleRequest<Arc<Id>>;
pub type Requests = UnboundedReceiver<Request>;

pub struct Shared {
    pub settings: Arc<Settings>,
    pub parser: Parser,
    /// Never held across an `await`.
    pub state: Mutex<State>,
    pub fence: Fence,
    pub writer: Writer,
    pub notifier: Option<Notifier>,
    pub metrics: Metrics,
    pub sweep: Notify,
    pub actions_in_flight: AtomicUsize,
    pub events_in_flight: AtomicUsize,
    /// The caches have been full at least once.
    pub ready: AtomicBool,
    stopping: AtomicBool,
    subjects: UnboundedSender<Request>,
    reports: UnboundedSender<Request>,
    events: mpsc::Sender<Event>,
    notices: mpsc::Sender<Notice>,
}

pub struct State {
    pub model: Model,
    pub ledger: Ledger,
    pub slots: Slots,
}

pub struct Queues {
    pub subjects: Requests,
    pub reports: Requests,
    pub events: mpsc::Receiver<Event>,
    pub notices: mpsc::Receiver<Notice>,
}

impl State {
    pub fn scene<'a>(&'a self, settings: &'a Settings) -> Scene<'a> {
        Scene { model: &self.model, reports: &self.ledger, settings, now: Timestamp::now() }
    }

    pub fn is_filling(&self) -> bool {
        self.model.coverage.is_filling() || self.ledger.is_filling()
    }
}

impl Shared {
    pub fn new(
        client: Client,
        parser: Parser,
        settings: Arc<Settings>,
        notifier: Option<Notifier>,
    ) -> prometheus::Result<(Arc<Self>, Queues)> {
        let ((subjects, subject_queue), (reports, report_queue)) = (unbounded(), unbounded());
        let ((events, event_queue), (notices, notice_queue)) =
            (mpsc::channel(EVENT_BACKLOG), mpsc::channel(NOTICE_BACKLOG));
        let fence = Fence::default();
        let shared = Self {
            state: Mutex::new(State {
                model: parser.empty_model(),
                ledger: Ledger::default(),
                slots: Slots::default(),
            }),
            writer: Writer::new(client, fence.clone()),
            metrics: Metrics::new(std::env::var("METRICS_COUNT_BY_NAMESPACE").is_ok_and(|value| value == "enabled"))?,
            sweep: Notify::new(),
            actions_in_flight: AtomicUsize::new(0),
            events_in_flight: AtomicUsize::new(0),
            ready: AtomicBool::new(false),
            stopping: AtomicBool::new(false),
            settings,
            parser,
            fence,
            notifier,
            subjects,
            reports,
            events,
            notices,
        };
        Ok((
            Arc::new(shared),
            Queues { subjects: subject_queue, reports: report_queue, events: event_queue, notices: notice_queue },
        ))
    }

    /// Nothing is decided by a follower, or from a cache that is filling. Whatever ends such a time calls
    /// [`Shared::judge_everything`], so requests that fall into it can be dropped.
    pub fn may_judge(&self, state: &State) -> bool {
        self.fence.is_open() && !state.is_filling() && !self.stopping.load(Relaxed)
    }

    pub fn stop_judging(&self) {
        self.stopping.store(true, Relaxed);
    }

    pub fn judge_everything(&self) {
        self.sweep.notify_one();
    }

    pub fn judge_soon(&self, subjects: impl IntoIterator<Item = Id>) {
        subjects.into_iter().for_each(|subject| self.judge_after(subject, Duration::ZERO));
    }

    pub fn judge_after(&self, subject: Id, delay: Duration) {
        // Timers round up to whole milliseconds, so even "now" would cost a sleep and a wake-up.
        let now = Instant::now();
        let run_at = if delay.is_zero() { now.checked_sub(TIMER_SLACK).unwrap_or(now) } else { now + delay };
        // A queue closes only at shutdown.
        let _ = self.subjects.unbounded_send(ScheduleRequest { message: subject.into(), run_at });
    }

    pub fn report_at(&self, subject: Id, run_at: Instant) {
        let _ = self.reports.unbounded_send(ScheduleRequest { message: subject.into(), run_at });
    }

    pub fn announce(&self, event: Event) {
        match self.events.try_send(event) {
            Ok(()) => drop(self.events_in_flight.fetch_add(1, Relaxed)),
            Err(_) => self.metrics.count_write("event", false),
        }
    }

    pub fn notify(&self, notice: Notice) {
        let wanted = self.notifier.as_ref().is_some_and(|notifier| notifier.wants(&notice));
        if wanted && !self.settings.dry_run && self.notices.try_send(notice).is_err() {
            self.metrics.count_notification(false);
        }
    }
}
