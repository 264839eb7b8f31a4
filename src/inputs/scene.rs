//! All that a decision may depend on.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::api::{Memory, ObjectRef, Rollout, Status};
use crate::model::{Id, Meta, Model};
use crate::settings::Settings;

#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub model: &'a Model,
    pub reports: &'a dyn Reports,
    pub settings: &'a Settings,
    pub now: Timestamp,
}

/// The latest judgement of each subject.
pub trait Reports {
    /// `None` if there is none, or only one about an earlier object of that name.
    fn status(&self, subject: &Meta) -> Option<&Status>;

    /// The restarts in a namespace that have failed and not recovered.
    fn failed_rollouts(&self, namespace: &str) -> Vec<(&Id, &Rollout)>;
}

impl Reports for BTreeMap<Id, Status> {
    fn status(&self, subject: &Meta) -> Option<&Status> {
        self.get(&subject.id)
    }

    fn failed_rollouts(&self, namespace: &str) -> Vec<(&Id, &Rollout)> {
        let rollouts = self.iter().filter_map(|(id, status)| Some((id, status.internal.rollout()?)));
        rollouts.filter(|(id, rollout)| id.namespace == namespace && rollout.failed).collect()
    }
}

impl<'a> Scene<'a> {
    /// What is remembered about a subject, if its digests were made with the present key.
    pub fn memory(&self, subject: &Meta) -> Option<&'a Memory> {
        let memory = &self.reports.status(subject)?.internal;
        (memory.key_id.is_empty() || memory.key_id == self.model.key_id).then_some(memory)
    }

    /// Whether the namespace flags let us judge and touch what is in that namespace.
    pub fn in_scope(&self, namespace: &str) -> bool {
        let selection = &self.settings.selection;
        // As in Reloader, a list of namespaces overrides the other two flags.
        if selection.namespaces.iter().any(|list| list.iter().next().is_some()) {
            return selection.namespaces.iter().any(|list| list.iter().any(|name| name == namespace));
        }
        let label = |key: &str| self.model.namespace(namespace)?.labels.get(key);
        let labels_known = selection.namespace_selector.is_empty() || self.model.namespace(namespace).is_some();
        labels_known
            && selection.namespace_selector.iter().all(|selector| selector.matches(label))
            && !selection.namespaces_to_ignore.iter().any(|list| list.iter().any(|name| name == namespace))
    }
}

pub fn object_ref(id: &Id) -> ObjectRef {
    ObjectRef { kind: id.kind.name().into(), namespace: id.namespace.clone(), name: id.name.clone() }
}
