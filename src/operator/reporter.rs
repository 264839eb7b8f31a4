//! Writes the ledger out as reports, at a bounded rate, and announces the findings that came and went.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::StreamExt;
use jiff::Timestamp;
use kube::runtime::scheduler;
use tokio::time::{Instant, MissedTickBehavior, sleep};

use super::ledger::{self, Entry, Ledger};
use super::shared::{Requests, Shared};
use crate::act::Event;
use crate::api::{Severity, Status};
use crate::model::Id;
use crate::observe::ApiError;
use crate::plan::Target;

const PARALLEL_WRITES: usize = 4;
/// Lets the judgements of one burst of events settle into one write.
const SETTLE: Duration = Duration::from_millis(50);
/// The least time between two writes of one report.
const SPACING: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// How long one write stands back for running actions.
const COURTESY: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(10);
const MAX_EVENTS_PER_WRITE: usize = 10;

/// Schedules a write of that report if it needs one.
pub fn enqueue(shared: &Shared, ledger: &mut Ledger, subject: &Id) {
    let Some(entry) = ledger.entry(subject).filter(|entry| entry.dirty && !entry.flush.queued) else { return };
    entry.flush.queued = true;
    let soon = Instant::now() + SETTLE;
    shared.report_at(subject.clone(), entry.flush.not_before.map_or(soon, |at| at.max(soon)));
}

pub async fn run(shared: Arc<Shared>, requests: Requests, per_second: u32) {
    let mut pace = tokio::time::interval(Duration::from_secs(1) / per_second);
    pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let pace = tokio::sync::Mutex::new(pace);
    let (shared, pace) = (&*shared, &pace);
    let write = |subject: Arc<Id>| async move {
        if shared.state.lock().ledger.entry(&subject).is_some_and(|entry| needs_request(entry)) {
            pace.lock().await.tick().await;
            let waiting = Instant::now();
            while shared.actions_in_flight.load(Relaxed) > 0 && waiting.elapsed() < COURTESY {
                sleep(POLL).await;
            }
        }
        {
            let mut state = shared.state.lock();
            let may_write = shared.may_judge(&state);
            let Some(entry) = state.ledger.entry(&subject) else { return };
            entry.flush.queued = false;
            if !may_write {
                return;
            }
        }
        // A failure is logged and retried within.
        let _ = flush_now(shared, &subject).await;
    };
    scheduler(requests).for_each_concurrent(PARALLEL_WRITES, write).await;
}

/// At shutdown: lets the running actions end, and writes out what is left.
pub async fn drain(shared: &Shared) {
    while shared.actions_in_flight.load(Relaxed) > 0 {
        sleep(POLL).await;
    }
    let dirty: Vec<Id> = {
        let state = shared.state.lock();
        let may_write = shared.fence.is_open() && !state.is_filling();
        state.ledger.iter().filter(|(_, entry)| may_write && entry.dirty).map(|(subject, _)| subject.clone()).collect()
    };
    let writes = futures::stream::iter(&dirty).map(|subject| flush_now(shared, subject));
    writes.buffer_unordered(4 * PARALLEL_WRITES).count().await;
    while shared.events_in_flight.load(Relaxed) > 0 {
        sleep(POLL).await;
    }
}

fn needs_request(entry: &Entry) -> bool {
    match &entry.stored {
        Some(stored) => {
            !entry.wanted || stored.subject_uid != entry.subject_uid || stored.hash != Some(ledger::hash(&entry.status))
        }
        None => entry.wanted,
    }
}

/// Brings the stored report up to date with the ledger.
pub async fn flush_now(shared: &Shared, id: &Id) -> Result<(), ApiError> {
    while shared.state.lock().ledger.entry(id).is_some_and(|entry| entry.flush.running) {
        sleep(POLL).await;
    }
    let (subject, status, has_work) = {
        let state = &mut *shared.state.lock();
        let Some(entry) = state.ledger.entry(id) else { return Ok(()) };
        let subject = state
            .model
            .object(id)
            .filter(|object| object.meta.uid == entry.subject_uid)
            .map(|object| Target::from(&object.meta));
        (entry.flush.running, entry.dirty) = (true, false);
        (subject, entry.wanted.then(|| entry.status.clone()), needs_request(entry))
    };
    let outcome = if has_work { store(shared, id, subject.as_ref(), status.as_ref()).await } else { Ok(()) };

    let state = &mut *shared.state.lock();
    let Some(entry) = state.ledger.entry(id) else { return outcome };
    (entry.flush.running, entry.flush.deleting) = (false, false);
    if let Err(error) = &outcome {
        (entry.dirty, entry.flush.failures) = (true, entry.flush.failures.saturating_add(1));
        entry.flush.not_before =
            Some(Instant::now() + (SPACING / 4 * (1 << entry.flush.failures.min(10))).min(LONGEST_RETRY));
        match entry.flush.failures {
            3 => tracing::warn!(subject = %id, %error, "cannot write the report; retrying"),
            _ => tracing::debug!(subject = %id, %error, "cannot write the report; retrying"),
        }
    } else {
        entry.flush.failures = 0;
        entry.flush.not_before = has_work.then(|| Instant::now() + SPACING).or(entry.flush.not_before);
        if let Some(subject) = &subject {
            announce(shared, subject, entry, status.as_ref());
        }
    }
    if has_work {
        shared.metrics.count_write("report", outcome.is_ok());
    }
    if !entry.dirty
        && !entry.wanted
        && entry.stored.is_none()
        && (subject.is_none() || entry.status.internal.is_empty())
    {
        state.ledger.remove(id);
    }
    enqueue(shared, &mut state.ledger, id);
    outcome
}

async fn store(shared: &Shared, id: &Id, subject: Option<&Target>, status: Option<&Status>) -> Result<(), ApiError> {
    let update =
        |change: &mut dyn FnMut(&mut Entry)| shared.state.lock().ledger.entry(id).map(change).unwrap_or_default();
    let mut stored = None;
    update(&mut |entry| stored = entry.stored.clone());

    let obsolete = |stored: &mut ledger::Stored| {
        status.is_none() || subject.is_some_and(|subject| subject.uid != stored.subject_uid)
    };
    if let Some(obsolete) = stored.take_if(obsolete) {
        update(&mut |entry| entry.flush.deleting = true);
        shared.writer.delete_report(id, &obsolete.version).await?;
        update(&mut |entry| entry.stored = None);
    }
    let (Some(subject), Some(status)) = (subject, status) else { return Ok(()) };
    let current = match stored {
        Some(stored) => stored.version,
        None => {
            let created = shared.writer.create_report(subject).await?;
            update(&mut |entry| entry.store(created.clone(), subject.uid.clone(), None));
            created
        }
    };
    let hash = Some(ledger::hash(status));
    update(&mut |entry| entry.flush.sent = hash);
    let written = shared.writer.write_status(subject, &current, status).await?;
    update(&mut |entry| entry.store(written.clone(), subject.uid.clone(), hash));
    Ok(())
}

/// An Event and a log line for each finding that has appeared, grown worse or cleared.
fn announce(shared: &Shared, subject: &Target, entry: &mut Entry, status: Option<&Status>) {
    let findings = status.map_or(&[][..], |status| &status.findings);
    let before = std::mem::replace(
        &mut entry.announced,
        findings.iter().map(|found| (found.code, found.object.clone(), found.severity)).collect(),
    );
    let appeared = findings.iter().filter(|found| {
        !before.iter().any(|(code, object, severity)| {
            (*code, object) == (found.code, &found.object) && *severity >= found.severity
        })
    });
    let cleared = before
        .iter()
        .filter(|(code, object, _)| !findings.iter().any(|found| (found.code, &found.object) == (*code, object)));
    let news = appeared
        .map(|found| (found.code, found.severity, found.message.clone()))
        .chain(cleared.map(|(code, object, _)| (*code, Severity::Info, format!("Cleared for {object}."))));
    for (code, severity, note) in news.take(MAX_EVENTS_PER_WRITE) {
        match severity {
            Severity::Info => tracing::info!(subject = %subject.id, %code, "{note}"),
            _ => tracing::warn!(subject = %subject.id, %code, %severity, "{note}"),
        }
        shared.announce(Event {
            subject: subject.clone(),
            warning: severity > Severity::Info,
            reason: code.into(),
            note,
            at: Timestamp::now(),
        });
    }
}
