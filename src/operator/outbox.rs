//! Events and notifications. They are sent from queues of their own, so that no restart waits for them.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::mpsc::Receiver;

use super::shared::Shared;
use crate::act::{Event, Notice};

const EVENT_SPACING: Duration = Duration::from_millis(10);

pub async fn publish_events(shared: Arc<Shared>, mut events: Receiver<Event>) {
    let mut failing = false;
    while let Some(event) = events.recv().await {
        let outcome = shared.writer.publish(&event).await;
        shared.metrics.count_write("event", outcome.is_ok());
        if let (Err(error), false) = (&outcome, failing) {
            tracing::warn!(subject = %event.subject.id, %error, "cannot write an Event");
        }
        failing = outcome.is_err();
        shared.events_in_flight.fetch_sub(1, Relaxed);
        tokio::time::sleep(EVENT_SPACING).await;
    }
}

pub async fn send_notices(shared: Arc<Shared>, mut notices: Receiver<Notice>) {
    while let Some(notice) = notices.recv().await {
        let Some(notifier) = &shared.notifier else { continue };
        let outcome = notifier.deliver(&notice).await;
        shared.metrics.count_notification(outcome.is_ok());
        if let Err(error) = outcome {
            tracing::warn!(error, "a notification was not delivered");
        }
    }
}
