//! Sends Events and notifications from queues of their own, so that no restart waits for them.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::mpsc::{Receiver, Sender, channel};

use super::metrics::Metrics;
use crate::act::events::EventRecord;
use crate::act::notify::{Notification, Notifier};
use crate::client::writer::Writer;

const EVENT_BACKLOG: usize = 4096;
const NOTIFICATION_BACKLOG: usize = 1024;
const EVENT_SPACING: Duration = Duration::from_millis(10);

/// An Event or notification that finds its queue full is dropped, and counted as a failure.
pub struct EventRecorder {
    events: Sender<EventRecord>,
    unsent_events: AtomicUsize,
    notifications: Sender<Notification>,
    notifier: Option<Notifier>,
    metrics: Arc<Metrics>,
}

impl EventRecorder {
    pub fn new(
        notifier: Option<Notifier>,
        metrics: Arc<Metrics>,
    ) -> (Self, Receiver<EventRecord>, Receiver<Notification>) {
        let (events, event_receiver) = channel(EVENT_BACKLOG);
        let (notifications, notification_receiver) = channel(NOTIFICATION_BACKLOG);
        let recorder = Self { events, unsent_events: AtomicUsize::new(0), notifications, notifier, metrics };
        (recorder, event_receiver, notification_receiver)
    }

    pub fn record_event(&self, event: EventRecord) {
        if self.events.try_send(event).is_ok() {
            self.unsent_events.fetch_add(1, Relaxed);
        } else {
            self.metrics.count_write("event", false);
        }
    }

    pub fn has_unsent_events(&self) -> bool {
        self.unsent_events.load(Relaxed) > 0
    }

    pub fn notify(&self, notification: Notification) {
        let is_wanted = self.notifier.as_ref().is_some_and(|notifier| notifier.wants(&notification));
        if is_wanted && self.notifications.try_send(notification).is_err() {
            self.metrics.count_notification(false);
        }
    }

    pub async fn send_events(&self, writer: &Writer, mut events: Receiver<EventRecord>) {
        let mut was_failing = false;
        while let Some(event) = events.recv().await {
            let outcome = writer.publish(&event).await;
            self.metrics.count_write("event", outcome.is_ok());
            if let Err(error) = &outcome
                && !was_failing
            {
                tracing::warn!(subject = %event.subject.id, %error, "cannot write an Event");
            }
            was_failing = outcome.is_err();
            self.unsent_events.fetch_sub(1, Relaxed);
            tokio::time::sleep(EVENT_SPACING).await;
        }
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
