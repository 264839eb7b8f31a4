//! The reconcile step: evaluates one subject, records its status, and says what to write and what to requeue.
//!
//! The operator and the scenario tests both run it. They supply only the queue, the clock and the writes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::action::{Action, ActionError, WriteTarget};
use super::argocd::hub::status_without_hub;
use super::context::{Context, Reports};
use super::evaluate::{Evaluation, evaluate};
use super::predecessors::Predecessors;
use super::requeue::subjects_to_requeue_after_report;
use super::restart::limiter::RolloutLimiter;
use crate::api::{InternalState, Status, WriteFailure};
use crate::config::Settings;
use crate::model::{Id, Kind, Meta, Store, View, Workload};

/// The current reports, which a reconcile reads and updates.
pub trait ReportStore: Reports {
    /// Records a subject's status, and whether it should have a report. Returns the previous status if it differed.
    fn record(&mut self, subject: &Meta, status: Status, needs_report: bool) -> Option<Status>;

    /// Changes the stored state, unless the subject has been replaced by an object with another UID.
    fn update_state(&mut self, subject: &WriteTarget, update: impl FnOnce(&mut InternalState));

    /// Replaces the status of a subject that may not be in the store, if it has one.
    fn update_status(&mut self, subject: &Id, update: impl FnOnce(&Status) -> Status);

    /// Records that the subject has been deleted, so that its report is removed. Takes its state.
    fn retire(&mut self, subject: &Id) -> Option<InternalState>;
}

/// Whether a reconcile may result in a write.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Permit {
    Act,
    /// Not yet. The caller requeues the subject.
    Wait,
    /// Another release acts for this subject. Changes are tracked as under `--dry-run`.
    Observe,
}

/// The in-memory state of the reconcile step. A new leader rebuilds what it needs of this from the reports.
pub struct Reconciler {
    settings: Arc<Settings>,
    dry_run_settings: Arc<Settings>,
    limiter: RolloutLimiter,
    predecessors: Predecessors,
    /// The latest failure of each subject whose last write failed.
    failures: BTreeMap<Id, WriteFailure>,
}

#[derive(Default)]
pub struct Reconciled {
    /// The subject as it was evaluated, and the write to make for it.
    pub action: Option<(WriteTarget, Action)>,
    /// A write is due, and was held back by [`Permit::Wait`].
    pub is_waiting: bool,
    pub requeue_at: Option<Timestamp>,
    /// The subjects to requeue, because they read this subject's report or can take a freed rollout slot.
    pub affected: BTreeSet<Id>,
    pub panicked: bool,
    /// The caller removes the subject from the store, and requeues it.
    pub has_ended: bool,
}

impl Reconciler {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self {
            dry_run_settings: Settings { dry_run: true, ..(*settings).clone() }.into(),
            limiter: RolloutLimiter::new(settings.restarts.max_concurrent_rollouts),
            predecessors: Predecessors::default(),
            failures: BTreeMap::new(),
            settings,
        }
    }

    /// Prepares for a reconcile of every subject. Each active restart in `reports` takes a rollout slot at once.
    pub fn resync<'a>(&mut self, reports: impl IntoIterator<Item = (&'a Id, &'a Status)>) {
        self.limiter = RolloutLimiter::new(self.settings.restarts.max_concurrent_rollouts);
        self.failures.clear();
        for (subject, status) in reports {
            if status.internal.workload.is_some() {
                self.limiter.add_namespace(&subject.namespace);
                // The previous leader has passed that state on.
                self.predecessors.forget(subject);
            }
            self.limiter.update(subject, self.slot_deadline(subject, &status.internal), None);
        }
    }

    pub fn reconcile(
        &mut self,
        store: &Store,
        reports: &mut impl ReportStore,
        id: &Id,
        permit: Permit,
        now: Timestamp,
    ) -> Reconciled {
        let settings = if permit == Permit::Observe { &self.dry_run_settings } else { &self.settings }.clone();
        let in_scope = Context { store, reports, settings: &settings, now }.covers(id);
        if id.kind == Kind::Application && settings.has_hub() && !store.is_known(id.kind, &id.namespace) {
            reports.update_status(id, |last| status_without_hub(last, now));
            return Reconciled::default();
        }
        let subject = if in_scope { store.object(id) } else { None };
        let Some(subject) = subject else {
            if in_scope && store.is_known(id.kind, &id.namespace) {
                self.retire(reports, id, now);
            }
            self.failures.remove(id);
            return Reconciled { affected: self.update_slot(id, None, None, now), ..Reconciled::default() };
        };
        if let Some(workload) = subject.view() {
            self.inherit(store, reports, workload, now);
        }
        let ctx = Context { store, reports, settings: &settings, now };
        let Evaluation { status, needs_report, mut action, mut requeue_at, wants_slot, panicked, has_ended } =
            evaluate(&ctx, subject, &|| self.limiter.admits(id, now));

        let state = &status.internal;
        if let Some(stored) = state.write_failure.as_deref() {
            if let Some(retry_at) = self.failures.get(id).unwrap_or(stored).awaited_retry(now) {
                action = None;
                requeue_at = Some(requeue_at.map_or(retry_at, |other| other.min(retry_at)));
            }
        } else {
            self.failures.remove(id);
        }
        let is_waiting = action.take_if(|_| permit == Permit::Wait).is_some();

        if state.workload.is_some() {
            self.limiter.add_namespace(&id.namespace);
        }
        let next_state = action.iter().map(|action| &action.state_on_success);
        let taken_until = next_state.chain([state]).find_map(|state| self.slot_deadline(id, state));
        let pending = state.workload.as_ref().and_then(|restart| restart.pending.as_ref());
        let waiting_since = if wants_slot { pending.map(|pending| pending.first_seen) } else { None };
        let mut affected = self.update_slot(id, taken_until, waiting_since, now);
        if let Some(previous) = reports.record(&subject.meta, status, needs_report) {
            let ctx = Context { store, reports, settings: &settings, now };
            affected.extend(subjects_to_requeue_after_report(&ctx, subject, &previous));
        }
        let action = action.map(|action| ((&subject.meta).into(), action));
        Reconciled { action, is_waiting, requeue_at, affected, panicked, has_ended }
    }

    /// Records that the subject has been deleted.
    pub fn retire(&mut self, reports: &mut impl ReportStore, id: &Id, now: Timestamp) {
        if let Some(state) = reports.retire(id) {
            self.predecessors.add(id, state, now);
        }
    }

    /// Gives a re-created workload the state of the one that it replaced.
    fn inherit(&mut self, store: &Store, reports: &mut impl ReportStore, workload: View<Workload>, now: Timestamp) {
        if reports.status(workload.meta).is_none() {
            self.retire(reports, workload.id(), now);
        }
        if let Some(internal) = self.predecessors.take(store, workload, now) {
            let mut status = reports.status(workload.meta).cloned().unwrap_or_default();
            status.set_internal(internal);
            reports.record(workload.meta, status, true);
        }
    }

    pub fn write_succeeded(&mut self, reports: &mut impl ReportStore, subject: &WriteTarget, state: InternalState) {
        self.failures.remove(&subject.id);
        reports.update_state(subject, |stored| *stored = state);
    }

    /// Records a failed write. Returns true if the failure deserves an Event, which is only when it becomes persistent.
    pub fn write_failed(
        &mut self,
        reports: &mut impl ReportStore,
        subject: &WriteTarget,
        error: &ActionError,
        now: Timestamp,
    ) -> bool {
        let (ActionError::ReportNotStored(cause) | ActionError::Write(cause)) = error;
        let (code, message) = (cause.code(), error.to_string());
        let mut became_persistent = false;
        reports.update_state(subject, |state| {
            let stored = state.write_failure.as_deref();
            let failure = WriteFailure::after(self.failures.get(&subject.id).or(stored), code, message, now);
            became_persistent = failure.count == WriteFailure::PERSISTENT_AFTER;
            let is_already_reported = stored.is_some_and(|stored| {
                stored.is_persistent() && stored.code == failure.code && stored.message == failure.message
            });
            if !is_already_reported {
                state.write_failure = Some(failure.clone().into());
            }
            self.failures.insert(subject.id.clone(), failure);
        });
        // A 429 gets no Event: a PodDisruptionBudget that blocks an eviction is working as intended.
        became_persistent && code != Some(429)
    }

    /// The time until which the subject's restart counts against `--max-concurrent-rollouts`.
    fn slot_deadline(&self, subject: &Id, state: &InternalState) -> Option<Timestamp> {
        if subject.kind.is_batch() {
            return None;
        }
        state.active_restart()?.slot_expiry(self.settings.restarts.rollout_slot_timeout)
    }

    /// Updates the workload's entry in the limiter. Returns the workloads that are next in line for the free slots.
    fn update_slot(
        &mut self,
        id: &Id,
        taken_until: Option<Timestamp>,
        waiting_since: Option<Timestamp>,
        now: Timestamp,
    ) -> BTreeSet<Id> {
        if !id.kind.is_workload() {
            return BTreeSet::new();
        }
        self.limiter.update(id, taken_until, waiting_since);
        self.limiter.next_in_line(now).into_iter().cloned().collect()
    }
}
