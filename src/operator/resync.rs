//! A pass over every subject, for when changes may have been missed.

use crate::decide::requeue::subjects_in;
use crate::model::{Id, Kind, Name, Store};

/// A resync lists the subjects of one namespace at a time, because the ids of a whole cluster would add a tenth to the
/// operator's memory.
#[derive(Default)]
pub struct Resync {
    /// Taken from the end.
    next: Vec<Id>,
    namespaces: Vec<Name>,
}

impl Resync {
    /// `reported` are the subjects that have a report. Those that no longer exist are reconciled to delete it.
    pub fn new<'a>(store: &Store, reported: impl Iterator<Item = &'a Id>) -> Self {
        let deleted = reported.filter(|subject| store.object(subject).is_none()).cloned();
        // Applications are reconciled first, because what they record can hold a restart.
        let apps = store.all(Kind::Application).map(|app| app.meta.id.clone());
        Self { next: deleted.chain(apps).collect(), namespaces: store.namespaces().map(Into::into).collect() }
    }

    /// The subjects that have been listed and not reconciled.
    pub fn depth(&self) -> usize {
        self.next.len()
    }

    pub fn is_done(&self) -> bool {
        self.next.is_empty() && self.namespaces.is_empty()
    }

    pub fn pop(&mut self, store: &Store) -> Option<Id> {
        while self.next.is_empty() {
            self.next = subjects_in(store, &self.namespaces.pop()?);
            self.next.retain(|subject| subject.kind != Kind::Application);
        }
        self.next.pop()
    }
}
