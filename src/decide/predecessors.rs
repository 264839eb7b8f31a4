//! Keeps the restart state of a deleted workload for a new workload of the same name.
//!
//! A workload that was deleted with `--cascade=orphan` leaves its pods to the new one, so their baseline still holds.
//! A Job is restarted by creating it again, so its backoff and its history must outlive it.

use std::collections::{BTreeMap, VecDeque};

use jiff::{SignedDuration, Timestamp};

use crate::api::{InternalState, RestartState};
use crate::model::{Id, Kind, Name, Store, View, Workload};

const KEPT_FOR: SignedDuration = SignedDuration::from_mins(15);
const MOST_PER_NAMESPACE: usize = 256;

/// For each namespace, oldest first.
#[derive(Default)]
pub struct Predecessors(BTreeMap<Name, VecDeque<Predecessor>>);

struct Predecessor {
    id: Id,
    deleted: Timestamp,
    key_id: Name,
    state: Box<RestartState>,
}

impl Predecessors {
    pub fn add(&mut self, id: &Id, state: InternalState, now: Timestamp) {
        let InternalState { workload: Some(state), key_id, .. } = state else { return };
        self.0.retain(|_, kept| kept.back().is_some_and(|newest| now < newest.deleted + KEPT_FOR));
        let kept = self.0.entry(id.namespace.clone()).or_default();
        kept.retain(|other| other.id != *id && now < other.deleted + KEPT_FOR);
        if kept.len() == MOST_PER_NAMESPACE {
            kept.pop_front();
        }
        kept.push_back(Predecessor { id: id.clone(), deleted: now, key_id, state });
    }

    pub fn forget(&mut self, id: &Id) {
        self.0.get_mut(&id.namespace).into_iter().for_each(|kept| kept.retain(|it| it.id != *id));
    }

    /// Removes and returns the state that `workload` inherits, if there is any.
    pub fn take(&mut self, store: &Store, workload: View<Workload>, now: Timestamp) -> Option<InternalState> {
        let kept = self.0.get_mut(workload.namespace())?;
        let index = kept.iter().position(|it| it.id == *workload.id() && now < it.deleted + KEPT_FOR)?;
        let has_adopted_pods =
            || store.pods(workload).iter().any(|owned| owned.pod.meta.created < workload.meta.created);
        if workload.kind() != Kind::Job && !has_adopted_pods() {
            return None;
        }
        let Predecessor { key_id, mut state, .. } = kept.remove(index)?;
        if workload.kind() == Kind::Job {
            let RestartState { restarts, backoff_step, history, .. } = *state;
            *state = RestartState { since: now, restarts, backoff_step, history, ..RestartState::default() };
        } else if let Some(active) = &mut state.active {
            // The new object counts its generations from 1.
            active.generation = None;
        }
        Some(InternalState { key_id, workload: Some(state), ..InternalState::default() })
    }
}
