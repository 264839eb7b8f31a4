//! Takes subjects from the queue, reconciles them, and makes the writes that result.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use jiff::Timestamp;
use kube::runtime::scheduler;
use tokio::time::Instant;

use super::cluster::ClusterRuntime;
use super::queue::QueueReceiver;
use super::status_writer;
use crate::act::events::EventRecord;
use crate::act::notify::{Notification, Reload};
use crate::decide::action::{Action, ActionError, EventKind, EventSpec, WriteTarget};
use crate::model::{Id, Kind};

const PARALLEL_ACTIONS: usize = 8;
/// Sleeps use the monotonic clock, and deadlines the wall clock. This limits the harm if the wall clock jumps.
const LONGEST_SLEEP: Duration = Duration::from_secs(300);
/// Batches the findings of many objects into one reconcile of their Application, whose cost grows with its size.
const APP_DELAY: Duration = Duration::from_millis(100);
/// The fallback requeue after a write to the subject itself. Normally the write's watch event requeues it sooner.
const WATCH_DELAY: Duration = Duration::from_secs(1);
const AFTER_WRITE_DELAY: Duration = Duration::from_millis(50);

pub async fn run(cluster: Arc<ClusterRuntime>, subjects: QueueReceiver) {
    let mut scheduler = pin!(scheduler(subjects));
    let mut actions = FuturesUnordered::new();
    // A subject is not reconciled while its action runs.
    let mut busy: HashSet<Id> = HashSet::new();
    loop {
        let has_room = actions.len() < PARALLEL_ACTIONS;
        let due = async {
            if has_room {
                scheduler.as_mut().hold_unless(|subject| !busy.contains(&**subject)).next().await
            } else {
                scheduler.as_mut().hold().next().await
            }
        };
        let can_resync = {
            let state = cluster.state.lock();
            has_room && !state.resync.is_done() && !state.is_syncing()
        };
        let subject = tokio::select! {
            biased;
            Some(done) = actions.next() => {
                busy.remove(&done);
                cluster.actions_in_flight.store(actions.len(), Relaxed);
                continue;
            }
            Some(subject) = due => {
                cluster.queue.taken(&subject);
                Arc::unwrap_or_clone(subject)
            }
            () = std::future::ready(()), if can_resync => {
                let state = &mut *cluster.state.lock();
                match state.resync.pop(&state.store) {
                    Some(subject) if !busy.contains(&subject) => subject,
                    _ => continue,
                }
            }
            () = cluster.resync_ready.notified() => continue,
        };
        if let Some((target, action)) = reconcile(&cluster, &subject) {
            busy.insert(subject);
            actions.push(perform(&cluster, target, action));
            cluster.actions_in_flight.store(actions.len(), Relaxed);
        }
        tokio::task::consume_budget().await;
    }
}

/// Runs the reconcile step, and queues what follows from it. Returns the subject and its action, if there is one.
pub(super) fn reconcile(cluster: &ClusterRuntime, id: &Id) -> Option<(WriteTarget, Action)> {
    let state = &mut *cluster.state.lock();
    if !cluster.is_active() {
        return None;
    }
    if state.is_syncing_for(id) {
        state.deferred.insert(id.clone());
        return None;
    }
    let (started, now) = (Instant::now(), Timestamp::now());
    let reconciled = state.reconciler.reconcile(&state.store, &mut state.reports, id, now);
    cluster.metrics.count_reconcile(id.kind, started.elapsed());
    if reconciled.panicked {
        cluster.metrics.count_reconcile_error("panic");
        tracing::error!(subject = %id, "checking this object failed, which is a bug; its report is now Unknown");
    }
    if let Some(at) = reconciled.requeue_at {
        cluster.queue.add_after(id.clone(), at.duration_since(now).unsigned_abs().min(LONGEST_SLEEP));
    }
    for affected in reconciled.affected {
        if affected.kind == Kind::Application {
            cluster.queue.add_after(affected, APP_DELAY);
        } else {
            cluster.queue.add(affected);
        }
    }
    status_writer::enqueue(cluster, &mut state.reports, id);
    reconciled.action
}

/// Makes the write and records its outcome. Returns the subject's id.
async fn perform(cluster: &ClusterRuntime, subject: WriteTarget, action: Action) -> Id {
    let outcome = write(cluster, &subject.id, &action).await;
    let (id, write) = (subject.id.clone(), <&str>::from(&action.write));
    let deserves_event = {
        let state = &mut *cluster.state.lock();
        let deserves_event = match &outcome {
            Ok(()) => {
                state.reconciler.write_succeeded(&mut state.reports, &subject, action.state_on_success);
                true
            }
            Err(failure) => state.reconciler.write_failed(&mut state.reports, &subject, failure, Timestamp::now()),
        };
        status_writer::enqueue(cluster, &mut state.reports, &id);
        deserves_event
    };
    let changed_subject = outcome.is_ok() && action.target.id == id;
    cluster.queue.add_after(id.clone(), if changed_subject { WATCH_DELAY } else { AFTER_WRITE_DELAY });

    match &outcome {
        Ok(()) => tracing::info!(subject = %id, write, "{}", action.event.as_ref().map_or("done", |event| &event.note)),
        Err(error) if deserves_event => tracing::warn!(subject = %id, write, %error, "the write keeps being refused"),
        Err(error) => tracing::debug!(subject = %id, write, %error, "the write was refused"),
    }
    if outcome.is_err() {
        cluster.metrics.count_reconcile_error("write");
    }
    if deserves_event && let Some(event) = action.event {
        record_outcome(cluster, subject, event, outcome);
    }
    id
}

async fn write(cluster: &ClusterRuntime, subject: &Id, action: &Action) -> Result<(), ActionError> {
    if action.persist_before_write {
        status_writer::write_now(cluster, subject).await.map_err(ActionError::ReportNotStored)?;
    }
    cluster.writer.perform(&action.target, &action.write).await.map_err(ActionError::Write)
}

/// Counts the action, and sends its Event and notification.
fn record_outcome(cluster: &ClusterRuntime, subject: WriteTarget, event: EventSpec, outcome: Result<(), ActionError>) {
    cluster.metrics.count_action(&subject.id, &event.kind, outcome.is_ok());
    if let (Ok(()), EventKind::Restart { source, .. }) = (&outcome, &event.kind) {
        cluster
            .recorder
            .notify(Notification::Reloaded(Reload { workload: subject.id.clone(), source: source.clone() }));
    }
    let (succeeded, failed) = event.kind.reasons();
    let (reason, note) = match &outcome {
        Ok(()) => (succeeded, event.note),
        Err(error) => (failed, format!("Cannot act on {}: {error}", subject.id)),
    };
    cluster.recorder.record_event(EventRecord {
        subject,
        warning: outcome.is_err(),
        reason,
        note,
        at: Timestamp::now(),
    });
}
