//! Chooses the next subject to reconcile, and limits the actions that run at once.

use std::collections::HashSet;
use std::sync::Arc;

use super::cluster::ClusterRuntime;
use super::fair_queue::FairQueue;
use crate::model::Id;

const PARALLEL_ACTIONS: usize = 8;
/// A resync gets every turn that nothing else needs, and at least one turn in this many.
const RESYNC_EVERY: usize = 4;

pub struct Backlog {
    due: SubjectQueue,
    /// The subjects whose action was held back because too many were running. This queue counts the running actions.
    awaiting_room: SubjectQueue,
    /// The subjects whose action is running. They are not reconciled until it has ended.
    pub busy: HashSet<Id>,
    turn: usize,
}

/// Holds each subject at most once.
struct SubjectQueue {
    order: FairQueue<Arc<Id>>,
    members: HashSet<Arc<Id>>,
}

impl SubjectQueue {
    fn new() -> Self {
        Self { order: FairQueue::new(PARALLEL_ACTIONS), members: HashSet::new() }
    }

    fn push(&mut self, subject: Arc<Id>) {
        if self.members.insert(subject.clone()) {
            self.order.push(&subject.namespace.clone(), subject);
        }
    }

    fn pop(&mut self) -> Option<Id> {
        let subject = self.order.pop()?;
        self.members.remove(&subject);
        Some(Arc::unwrap_or_clone(subject))
    }
}

impl Backlog {
    pub fn new() -> Self {
        Self { due: SubjectQueue::new(), awaiting_room: SubjectQueue::new(), busy: HashSet::new(), turn: 0 }
    }

    pub fn add(&mut self, subject: Arc<Id>) {
        self.due.push(subject);
    }

    pub fn next(&mut self, cluster: &ClusterRuntime) -> Option<Id> {
        let from_resync = || {
            let state = &mut *cluster.state.lock();
            if state.is_syncing_locally() { None } else { state.resync.pop(&state.store) }
        };
        loop {
            self.turn += 1;
            let subject = if self.turn.is_multiple_of(RESYNC_EVERY) { from_resync() } else { None };
            let subject =
                subject.or_else(|| self.awaiting_room.pop()).or_else(|| self.due.pop()).or_else(from_resync)?;
            cluster.queue.taken(&subject);
            // The end of an action requeues its subject.
            if !self.busy.contains(&subject) {
                return Some(subject);
            }
        }
    }

    pub fn has_room(&self, subject: &Id) -> bool {
        self.awaiting_room.order.has_room(&subject.namespace)
    }

    pub fn await_room(&mut self, subject: Id) {
        self.awaiting_room.push(subject.into());
    }

    pub fn start_action(&mut self, subject: Id) {
        self.awaiting_room.order.start(&subject.namespace);
        self.busy.insert(subject);
    }

    pub fn finish_action(&mut self, subject: &Id) {
        self.awaiting_room.order.finish(&subject.namespace);
        self.busy.remove(subject);
    }
}
