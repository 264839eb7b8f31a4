//! Judges subjects as they come due, and carries out the actions.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use jiff::Timestamp;
use kube::runtime::scheduler;

use super::reporter;
use super::shared::{Requests, Shared, State};
use super::sweep::Sweep;
use crate::act::{Event, Notice, Reload};
use crate::api::Memory;
use crate::inputs::affected_by_judgement;
use crate::model::{Id, Kind};
use crate::observe::ApiError;
use crate::plan::{self, Action, Slots, Target, Topic};

const PARALLEL_ACTIONS: usize = 8;
/// Timers run on the monotonic clock and deadlines on the wall clock. This bounds the harm if that one steps.
const LONGEST_SLEEP: Duration = Duration::from_secs(300);
/// An app is judged once for many of its objects' findings, as each time costs as much as it has objects.
const APP_DELAY: Duration = Duration::from_millis(100);

pub async fn run(shared: Arc<Shared>, requests: Requests) {
    let mut scheduler = pin!(scheduler(requests));
    let mut actions = FuturesUnordered::new();
    // A subject is not judged while its action runs.
    let mut busy: HashSet<Id> = HashSet::new();
    // Kept out of the scheduler, whose entries are several times larger.
    let mut sweep = Sweep::default();
    loop {
        let has_room = actions.len() < PARALLEL_ACTIONS;
        let due = async {
            match has_room {
                true => scheduler.as_mut().hold_unless(|subject| !busy.contains(&**subject)).next().await,
                false => scheduler.as_mut().hold().next().await,
            }
        };
        let subject = tokio::select! {
            biased;
            Some(done) = actions.next() => {
                busy.remove(&done);
                shared.actions_in_flight.store(actions.len(), Relaxed);
                continue;
            }
            () = shared.sweep.notified() => {
                sweep = begin_sweep(&shared);
                continue;
            }
            Some(subject) = due => Arc::unwrap_or_clone(subject),
            () = std::future::ready(()), if has_room && !sweep.is_over() => {
                let next = sweep.pop(&shared.state.lock().scene(&shared.settings));
                let Some(subject) = next.filter(|subject| !busy.contains(subject)) else { continue };
                subject
            }
        };
        match catch_unwind(AssertUnwindSafe(|| judge(&shared, &subject))) {
            Ok(Some((judged, action))) => {
                busy.insert(subject);
                actions.push(perform(&shared, judged, action));
                shared.actions_in_flight.store(actions.len(), Relaxed);
            }
            Ok(None) => {}
            Err(_) => tracing::error!(%subject, "judging this object failed, which is a bug; the others go on"),
        }
        tokio::task::consume_budget().await;
    }
}

fn begin_sweep(shared: &Shared) -> Sweep {
    let state = &mut *shared.state.lock();
    if !shared.may_judge(state) {
        return Sweep::default();
    }
    // The rollouts of an earlier leader count from the start.
    state.slots = Slots::new(shared.settings.restarts.max_concurrent_rollouts);
    for (subject, entry) in state.ledger.iter() {
        state.slots.update(subject, slot_deadline(shared, subject, &entry.status.internal), None);
    }
    let gone = state.ledger.iter().map(|(subject, _)| subject).filter(|subject| state.model.object(subject).is_none());
    Sweep::new(&state.scene(&shared.settings), gone.cloned())
}

fn slot_deadline(shared: &Shared, subject: &Id, memory: &Memory) -> Option<Timestamp> {
    let rollout = memory.rollout().filter(|_| !subject.kind.is_batch())?;
    Some(rollout.started + shared.settings.restarts.rollout_slot_timeout)
}

fn judge(shared: &Shared, id: &Id) -> Option<(Target, Action)> {
    let state = &mut *shared.state.lock();
    if !shared.may_judge(state) {
        return None;
    }
    let scene = state.scene(&shared.settings);
    let now = scene.now;
    let Some(subject) = state.model.object(id).filter(|_| scene.in_scope(&id.namespace)) else {
        if scene.in_scope(&id.namespace) && state.model.coverage.get(id.kind, &id.namespace).is_known() {
            state.ledger.retire(id);
            reporter::enqueue(shared, &mut state.ledger, id);
        }
        update_slots(shared, state, id, None, None, now);
        return None;
    };
    let judgement = plan::judge(&scene, subject, &|| state.slots.admits(id, now));
    let judged = Target::from(&subject.meta);

    let memory = &judgement.status.internal;
    let taken_until = judgement
        .action
        .iter()
        .map(|action| &action.then)
        .chain([memory])
        .find_map(|memory| slot_deadline(shared, id, memory));
    let waiting =
        memory.workload.as_ref().and_then(|workload| workload.pending.as_ref()).filter(|_| judgement.wants_slot);
    let waiting_since = waiting.map(|pending| pending.first_seen);
    if let Some(wake) = judgement.wake {
        shared.judge_after(id.clone(), wake.duration_since(now).unsigned_abs().min(LONGEST_SLEEP));
    }
    if let Some(earlier) = state.ledger.record(&subject.meta, judgement.status, judgement.reported) {
        for affected in affected_by_judgement(&state.scene(&shared.settings), subject, &earlier) {
            let delay = if affected.kind == Kind::Application { APP_DELAY } else { Duration::ZERO };
            shared.judge_after(affected, delay);
        }
    }
    reporter::enqueue(shared, &mut state.ledger, id);
    update_slots(shared, state, id, taken_until, waiting_since, now);
    judgement.action.map(|action| (judged, action))
}

fn update_slots(
    shared: &Shared,
    state: &mut State,
    id: &Id,
    taken_until: Option<Timestamp>,
    waiting_since: Option<Timestamp>,
    now: Timestamp,
) {
    if id.kind.is_workload() {
        state.slots.update(id, taken_until, waiting_since);
        shared.judge_soon(state.slots.next_in_line(now).into_iter().cloned());
    }
}

async fn perform(shared: &Shared, subject: Target, action: Action) -> Id {
    let outcome = async {
        if action.intent_first {
            reporter::flush_now(shared, &subject.id).await.map_err(|error| ApiError {
                message: format!("its report, which must hold the intent first, cannot be stored: {error}"),
                ..error
            })?;
        }
        shared.writer.perform(&action.target, &action.write).await
    }
    .await;

    let (now, write): (_, &'static str) = (Timestamp::now(), (&action.write).into());
    let mut worth_telling = outcome.is_ok();
    let mut state = shared.state.lock();
    state.ledger.update_memory(&subject.id, &subject.uid, |memory| match &outcome {
        Ok(()) => *memory = action.then,
        Err(error) => worth_telling = plan::refused(memory, error.code, &error.message, now),
    });
    reporter::enqueue(shared, &mut state.ledger, &subject.id);
    drop(state);

    // A write that changes the subject comes back through the watch; judging sooner would only see the old state.
    let echoes = outcome.is_ok() && action.target.id == subject.id;
    shared.judge_after(subject.id.clone(), if echoes { Duration::from_secs(1) } else { Duration::from_millis(50) });
    match &outcome {
        Ok(()) => {
            tracing::info!(subject = %subject.id, write, "{}", action.news.as_ref().map_or("done", |news| &news.note))
        }
        Err(error) if worth_telling => {
            tracing::warn!(subject = %subject.id, write, %error, "the write keeps being refused")
        }
        Err(error) => tracing::debug!(subject = %subject.id, write, %error, "the write was refused"),
    }
    let id = subject.id.clone();
    if let Some(news) = action.news.filter(|_| worth_telling) {
        shared.metrics.count_action(&subject.id, &news.topic, outcome.is_ok());
        if let (Ok(()), Topic::Restart { source, .. }) = (&outcome, &news.topic) {
            shared.notify(Notice::Reloaded(Reload { workload: id.clone(), source: source.clone() }));
        }
        let (succeeded, failed) = news.topic.reasons();
        shared.announce(match outcome {
            Ok(()) => Event { subject, warning: false, reason: succeeded, note: news.note, at: now },
            Err(error) => {
                Event { note: format!("Cannot act on {id}: {error}"), subject, warning: true, reason: failed, at: now }
            }
        });
    }
    id
}
