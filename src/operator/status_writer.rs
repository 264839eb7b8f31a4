//! Writes the report cache to DriftReports at a limited rate, and sends an Event when a finding appears or clears.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::StreamExt;
use jiff::Timestamp;
use kube::runtime::scheduler;
use tokio::time::{Instant, sleep};

use super::cluster::ClusterRuntime;
use super::fair_queue;
use super::queue::{Pace, QueueReceiver};
use super::report_cache::{CachedReport, ReportCache, StatusHash, StoredVersion, announcements};
use crate::act::events::EventRecord;
use crate::api::{Severity, Status};
use crate::client::error::ApiError;
use crate::decide::action::WriteTarget;
use crate::model::Id;

const PARALLEL_WRITES: usize = 4;
/// Batches the reconciles of one burst of events into one write.
const BATCH_DELAY: Duration = Duration::from_millis(50);
/// The least time between two writes of one report.
const SPACING: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// Report writes wait for actions that have just started, which take priority. An action that hangs delays no report.
const ACTION_HEAD_START: Duration = Duration::from_millis(100);
const LONGEST_YIELD: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(10);
const MAX_EVENTS_PER_WRITE: usize = 10;

/// Queues a write of the subject's report if it may be out of date.
pub fn enqueue(cluster: &ClusterRuntime, reports: &mut ReportCache, subject: &Id) {
    let Some(entry) = reports.entry(subject) else { return };
    if !entry.dirty || entry.write.queued || entry.is_left_to_other_release() {
        return;
    }
    entry.write.queued = true;
    let spacing = entry.write.not_before.map_or(Duration::ZERO, |at| at.saturating_duration_since(Instant::now()));
    cluster.report_queue.add_after(subject.clone(), spacing.max(BATCH_DELAY));
}

pub async fn run(cluster: Arc<ClusterRuntime>, requests: QueueReceiver, per_second: u32) {
    let (cluster, pace) = (&*cluster, &Pace::new(Duration::from_secs(1) / per_second));
    let write_one = |subject: Arc<Id>| async move {
        if cluster.state.lock().reports.entry(&subject).is_some_and(|entry| entry.needs_write()) {
            pace.tick().await;
            let waiting = Instant::now();
            let has_new_action = || {
                cluster.actions_in_flight.load(Relaxed) > 0
                    && cluster.last_action_started.lock().elapsed() < ACTION_HEAD_START
            };
            while has_new_action() && waiting.elapsed() < LONGEST_YIELD {
                sleep(POLL).await;
            }
        }
        {
            let mut state = cluster.state.lock();
            let may_write = cluster.is_active() && !state.reports.is_syncing();
            let Some(entry) = state.reports.entry(&subject) else { return };
            entry.write.queued = false;
            if !may_write {
                return;
            }
        }
        // `write_now` logs a failure and queues the retry.
        let _ = write_now(cluster, &subject).await;
    };
    fair_queue::for_each(scheduler(requests), PARALLEL_WRITES, |subject| &subject.namespace, write_one).await;
}

/// At shutdown, waits for the running actions and then writes the remaining reports and Events.
pub async fn drain(cluster: &ClusterRuntime) {
    while cluster.actions_in_flight.load(Relaxed) > 0 {
        sleep(POLL).await;
    }
    let dirty: Vec<Id> = {
        let state = cluster.state.lock();
        let may_write = cluster.fence.is_open() && cluster.has_synced() && !state.reports.is_syncing();
        state.reports.iter().filter(|(_, entry)| may_write && entry.dirty).map(|(subject, _)| subject.clone()).collect()
    };
    let writes = futures::stream::iter(&dirty).map(|subject| write_now(cluster, subject));
    writes.buffer_unordered(4 * PARALLEL_WRITES).count().await;
    while cluster.recorder.has_unsent_events() {
        sleep(POLL).await;
    }
}

/// Brings the stored report up to date with the report cache.
pub async fn write_now(cluster: &ClusterRuntime, id: &Id) -> Result<(), ApiError> {
    while cluster.state.lock().reports.entry(id).is_some_and(|entry| entry.write.running) {
        sleep(POLL).await;
    }
    let (subject, status, needs_write) = {
        let state = &mut *cluster.state.lock();
        let Some(entry) = state.reports.entry(id).filter(|entry| !entry.is_left_to_other_release()) else {
            return Ok(());
        };
        let subject = state
            .store
            .object(id)
            .filter(|object| object.meta.uid == entry.subject_uid)
            .map(|object| WriteTarget::from(&object.meta))
            // While the hub cannot be read, its Applications may be known only from their reports.
            .or_else(|| cluster.writer.spoke_namespace(id).map(|_| WriteTarget::unread(id, &entry.subject_uid)));
        entry.write.running = true;
        entry.dirty = false;
        (subject, entry.needs_report.then(|| entry.status.clone()), entry.needs_write())
    };
    let outcome = if needs_write { write_report(cluster, id, subject.as_ref(), status.as_ref()).await } else { Ok(()) };
    // The watch passes over a report whose subject was edited, so that conflict would never end.
    let is_conflict = outcome.as_ref().is_err_and(|error| error.has_code(409));
    let was_misnamed = is_conflict && cluster.writer.delete_misnamed_report(id).await == Ok(true);

    let state = &mut *cluster.state.lock();
    let Some(entry) = state.reports.entry(id) else { return outcome };
    entry.stored.take_if(|_| was_misnamed);
    entry.write.running = false;
    if let Err(error) = &outcome {
        entry.dirty = true;
        entry.write.failures = entry.write.failures.saturating_add(1);
        entry.write.not_before =
            Some(Instant::now() + (SPACING / 4 * (1 << entry.write.failures.min(10))).min(LONGEST_RETRY));
        match entry.write.failures {
            3 => tracing::warn!(subject = %id, %error, "cannot write the report; retrying"),
            _ => tracing::debug!(subject = %id, %error, "cannot write the report; retrying"),
        }
    } else {
        entry.write.failures = 0;
        entry.other_release.iter_mut().for_each(|other| other.note_write());
        if needs_write {
            entry.write.not_before = Some(Instant::now() + SPACING);
        }
        if let Some(subject) = &subject {
            send_finding_events(cluster, subject, entry, status.as_ref());
        }
    }
    if needs_write {
        cluster.metrics.count_write("report", outcome.is_ok());
    }
    let holds_state =
        state.store.object(id).is_some_and(|it| it.meta.uid == entry.subject_uid) && !entry.status.internal.is_empty();
    if !entry.dirty && !entry.needs_report && entry.stored.is_none() && !holds_state {
        state.reports.remove(id);
    }
    enqueue(cluster, &mut state.reports, id);
    outcome
}

async fn write_report(
    cluster: &ClusterRuntime,
    id: &Id,
    subject: Option<&WriteTarget>,
    status: Option<&Status>,
) -> Result<(), ApiError> {
    let update = |change: &dyn Fn(&mut CachedReport)| {
        if let Some(entry) = cluster.state.lock().reports.entry(id) {
            change(entry);
        }
    };
    let mut stored = cluster.state.lock().reports.entry(id).and_then(|entry| entry.stored.clone());

    let obsolete = |stored: &mut StoredVersion| {
        status.is_none() || subject.is_some_and(|subject| subject.uid != stored.subject_uid)
    };
    if let Some(obsolete) = stored.take_if(obsolete) {
        cluster.writer.delete_report(id, &obsolete.version).await?;
        update(&|entry| entry.stored = None);
    }
    let (Some(subject), Some(status)) = (subject, status) else { return Ok(()) };
    let hash = Some(StatusHash::of(status));
    let is_written = stored.as_ref().is_some_and(|stored| stored.hash == hash);
    let mut current = match stored {
        Some(stored) => stored.version,
        None => {
            let created = cluster.writer.create_report(subject).await?;
            update(&|entry| entry.set_stored(created.clone(), subject.uid.clone(), None));
            created
        }
    };
    if !is_written {
        update(&|entry| entry.write.sent = hash);
        current = cluster.writer.write_status(subject, &current, status.clone(), Some(&cluster.release)).await?;
        update(&|entry| entry.set_stored(current.clone(), subject.uid.clone(), hash));
    }
    if current.is_labelled_unsafe != status.unsafe_sync.is_some() {
        let outcome = cluster.writer.label_report(id, &current, status.unsafe_sync.is_some()).await;
        let is_forbidden = outcome.as_ref().is_err_and(|error| error.has_code(403));
        update(&|entry| entry.write.is_label_forbidden = is_forbidden);
        // Only the guard needs the label, and a role that was written for an earlier release lacks `patch`.
        if is_forbidden {
            tracing::warn!(subject = %id, "cannot label the report for the guard: the role lacks patch on driftreports");
        } else {
            let labelled = outcome?;
            update(&|entry| entry.set_stored(labelled.clone(), subject.uid.clone(), hash));
        }
    }
    Ok(())
}

/// Sends an Event and logs a line for each finding that has appeared, become more severe or cleared.
fn send_finding_events(
    cluster: &ClusterRuntime,
    subject: &WriteTarget,
    entry: &mut CachedReport,
    status: Option<&Status>,
) {
    let findings = status.map_or(&[][..], |status| &status.findings);
    let before = std::mem::replace(&mut entry.announced, announcements(findings));
    let appeared = findings.iter().filter(|found| {
        !before.iter().any(|(code, object, severity)| {
            (*code, object) == (found.code, &found.object) && *severity >= found.severity
        })
    });
    let cleared = before
        .iter()
        .filter(|(code, object, _)| !findings.iter().any(|found| (found.code, &found.object) == (*code, object)));
    let changes = appeared
        .map(|found| (found.code, found.severity, found.message.clone()))
        .chain(cleared.map(|(code, object, _)| (*code, Severity::Info, format!("Cleared for {object}."))));
    for (code, severity, note) in changes.take(MAX_EVENTS_PER_WRITE) {
        match severity {
            Severity::Info => tracing::info!(subject = %subject.id, %code, "{note}"),
            _ => tracing::warn!(subject = %subject.id, %code, %severity, "{note}"),
        }
        cluster.recorder.record_event(EventRecord {
            subject: subject.clone(),
            warning: severity > Severity::Info,
            reason: code.into(),
            note,
            at: Timestamp::now(),
        });
    }
}
