//! Sends Events and notifications from queues of their own, so that no restart waits for them.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use parking_lot::Mutex;
use tokio::sync::mpsc::{Receiver, Sender, channel};

use super::fair_queue;
use super::metrics::Metrics;
use super::queue::Pace;
use crate::act::events::EventRecord;
use crate::act::notify::{Notification, Notifier};
use crate::client::writer::Writer;
use crate::model::Name;

const EVENT_BACKLOG: usize = 8192;
const EVENT_BACKLOG_PER_NAMESPACE: usize = 4096;
const NOTIFICATION_BACKLOG: usize = 1024;
const EVENT_SPACING: Duration = Duration::from_millis(10);

/// An Event or notification that finds its queue full is dropped, and counted as a failure.
pub struct EventRecorder {
    events: UnboundedSender<EventRecord>,
    /// The number of queued Events, by namespace.
    unsent_events: Mutex<HashMap<Name, usize>>,
    notifications: Sender<Notification>,
    notifier: Option<Notifier>,
    metrics: Arc<Metrics>,
}

impl EventRecorder {
    pub fn new(
        notifier: Option<Notifier>,
        metrics: Arc<Metrics>,
    ) -> (Self, UnboundedReceiver<EventRecord>, Receiver<Notification>) {
        let (events, event_receiver) = unbounded();
        let (notifications, notification_receiver) = channel(NOTIFICATION_BACKLOG);
        let recorder = Self { events, unsent_events: Mutex::default(), notifications, notifier, metrics };
        (recorder, event_receiver, notification_receiver)
    }

    pub fn record_event(&self, event: EventRecord) {
        let (mut unsent, namespace) = (self.unsent_events.lock(), event.subject.id.namespace.clone());
        let has_room = unsent.get(&namespace).is_none_or(|count| *count < EVENT_BACKLOG_PER_NAMESPACE)
            && unsent.values().sum::<usize>() < EVENT_BACKLOG;
        if has_room && self.events.unbounded_send(event).is_ok() {
            *unsent.entry(namespace).or_default() += 1;
        } else {
            self.metrics.count_write("event", false);
        }
    }

    pub fn has_unsent_events(&self) -> bool {
        !self.unsent_events.lock().is_empty()
    }

    pub fn notify(&self, notification: Notification) {
        let is_wanted = self.notifier.as_ref().is_some_and(|notifier| notifier.wants(&notification));
        if is_wanted && self.notifications.try_send(notification).is_err() {
            self.metrics.count_notification(false);
        }
    }

    pub async fn send_events(&self, writer: &Writer, events: UnboundedReceiver<EventRecord>) {
        let (pace, was_failing) = (&Pace::new(EVENT_SPACING), &AtomicBool::new(false));
        let send = |event: EventRecord| async move {
            pace.tick().await;
            let outcome = writer.publish(&event).await;
            self.metrics.count_write("event", outcome.is_ok());
            if let (false, Err(error)) = (was_failing.swap(outcome.is_err(), Relaxed), outcome) {
                tracing::warn!(subject = %event.subject.id, %error, "cannot write an Event");
            }
            self.unsent_events.lock().retain(|namespace, count| {
                *count -= usize::from(*namespace == event.subject.id.namespace);
                *count > 0
            });
        };
        fair_queue::for_each(events, 1, |event| &event.subject.id.namespace, send).await;
    }

    pub async fn send_notifications(&self, mut notifications: Receiver<Notification>) {
        while let Some(notification) = notifications.recv().await {
            let Some(notifier) = &self.notifier else { continue };
            let outcome = notifier.deliver(&notification).await;
            self.metrics.count_notification(outcome.is_ok());
            if let Err(error) = outcome {
                tracing::warn!(error, "a notification was not delivered");
            }
        }
    }
}
