//! A pass over every subject, for when changes may have been missed.

use crate::inputs::{Scene, everywhere, subjects_in};
use crate::model::{Id, Kind, Name};

/// It takes up one namespace at a time: the ids of a whole cluster would be a tenth of the operator's memory.
#[derive(Default)]
pub struct Sweep {
    /// In the reverse of the order in which they are to be judged.
    next: Vec<Id>,
    namespaces: Vec<Name>,
}

impl Sweep {
    /// `gone` are the subjects that have a report and no object.
    pub fn new(scene: &Scene, gone: impl Iterator<Item = Id>) -> Self {
        // What an Application knows can hold a restart back, so those go first.
        let apps = everywhere(scene, Kind::Application).map(|app| app.meta.id.clone());
        Self { next: gone.chain(apps).collect(), namespaces: scene.model.namespaces().map(Into::into).collect() }
    }

    pub fn is_over(&self) -> bool {
        self.next.is_empty() && self.namespaces.is_empty()
    }

    pub fn pop(&mut self, scene: &Scene) -> Option<Id> {
        while self.next.is_empty() {
            self.next = subjects_in(scene, &self.namespaces.pop()?);
            self.next.retain(|subject| subject.kind != Kind::Application);
        }
        self.next.pop()
    }
}
