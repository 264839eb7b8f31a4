//! Takes subjects from the queue, reconciles them, and makes the writes that result.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use jiff::Timestamp;
use kube::runtime::scheduler;
use tokio::time::Instant;

use super::backlog::Backlog;
use super::cluster::{ClusterRuntime, ClusterState};
use super::other_release::ANSWER_WITHIN;
use super::queue::QueueReceiver;
use super::report_cache::CachedReport;
use super::status_writer;
use crate::act::events::EventRecord;
use crate::act::notify::{Notification, Reload};
use crate::decide::action::{Action, ActionError, EventKind, EventSpec, WriteTarget};
use crate::decide::argocd::hub;
use crate::decide::reconcile::{Permit, Reconciled};
use crate::model::{Id, Kind, Relation};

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
    let mut backlog = Backlog::new();
    let mut is_idle = false;
    loop {
        let not_busy = scheduler.as_mut().hold_unless(|subject| !backlog.busy.contains(&**subject));
        tokio::select! {
            biased;
            Some(done) = actions.next() => {
                backlog.finish_action(&done);
                cluster.actions_in_flight.store(actions.len(), Relaxed);
            }
            Some(subject) = not_busy.into_future().map(|(subject, _)| subject) => backlog.add(subject),
            () = cluster.resync_ready.notified() => {}
            () = std::future::ready(()), if !is_idle => {
                let Some(subject) = backlog.next(&cluster) else {
                    is_idle = true;
                    continue;
                };
                match reconcile(&cluster, &subject, backlog.has_room(&subject)) {
                    Reconciled { action: Some((target, action)), .. } => {
                        backlog.start_action(subject);
                        actions.push(perform(&cluster, target, action));
                        cluster.actions_in_flight.store(actions.len(), Relaxed);
                        *cluster.last_action_started.lock() = Instant::now();
                    }
                    Reconciled { is_waiting: true, .. } if !backlog.has_room(&subject) => backlog.await_room(subject),
                    _ => {}
                }
                // The watches, the probes and the Lease share this thread.
                tokio::task::yield_now().await;
            }
        }
        is_idle = false;
    }
}

/// Runs the reconcile step, and queues what follows from it. Without `has_room`, an action is held back.
pub(super) fn reconcile(cluster: &ClusterRuntime, id: &Id, has_room: bool) -> Reconciled {
    let state = &mut *cluster.state.lock();
    if !cluster.is_active() {
        return Reconciled::default();
    }
    if state.is_syncing_for(id) {
        state.deferred.insert(id.clone());
        return Reconciled::default();
    }
    if is_left_to_spoke(cluster, state, id) {
        return Reconciled::default();
    }
    let permit = match state.reports.entry(id).map_or(Permit::Act, CachedReport::permit) {
        Permit::Act if !has_room => Permit::Wait,
        permit => permit,
    };
    if state.reports.entry(id).is_some_and(|entry| entry.other_release.is_some()) {
        cluster.queue.add_after(id.clone(), ANSWER_WITHIN);
    }
    let (started, now) = (Instant::now(), Timestamp::now());
    let mut reconciled = state.reconciler.reconcile(&state.store, &mut state.reports, id, permit, now);
    cluster.metrics.count_reconcile(id.kind, started.elapsed());
    if reconciled.panicked {
        cluster.metrics.count_reconcile_error("panic");
        tracing::error!(subject = %id, "checking this object failed, which is a bug; its report is now Unknown");
    }
    if reconciled.has_ended {
        state.store.remove(id);
        cluster.queue.add(id.clone());
    }
    if let Some(at) = reconciled.requeue_at {
        cluster.queue.add_after(id.clone(), at.duration_since(now).unsigned_abs().min(LONGEST_SLEEP));
    }
    for affected in std::mem::take(&mut reconciled.affected) {
        if affected.kind == Kind::Application {
            cluster.queue.add_after(affected, APP_DELAY);
        } else {
            cluster.queue.add(affected);
        }
    }
    status_writer::enqueue(cluster, &mut state.reports, id);
    reconciled
}

/// Whether a spoke keeps the subject's report fresh. If that has ended, this operator takes the report back.
fn is_left_to_spoke(cluster: &ClusterRuntime, state: &mut ClusterState, id: &Id) -> bool {
    if !state.reports.entry(id).is_some_and(|entry| entry.is_published) {
        return false;
    }
    let publisher = state.store.get(id).and_then(|app| hub::publisher(&state.ctx(&cluster.settings), app));
    let Some(fresh_for) = publisher.and_then(|publisher| state.reports.fresh_for(&publisher.cluster)) else {
        state.reports.entry(id).into_iter().for_each(|entry| (entry.is_published, entry.dirty) = (false, true));
        return false;
    };
    cluster.queue.add_after(id.clone(), fresh_for.min(LONGEST_SLEEP));
    // An app of apps repeats the findings of its children.
    state.store.related(Relation::Manages, id).for_each(|it| cluster.queue.add_after(it.meta.id.clone(), APP_DELAY));
    true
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
