//! All that a decision may depend on.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::api::{ActiveRestart, Code, Finding, InternalState, Status};
use crate::config::Settings;
use crate::model::{Id, Meta, Store};

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub store: &'a Store,
    pub reports: &'a dyn Reports,
    pub settings: &'a Settings,
    pub now: Timestamp,
}

/// The latest judgement of each subject.
pub trait Reports {
    /// `None` if there is none, or only one about an earlier object of that name.
    fn status(&self, subject: &Meta) -> Option<&Status>;

    /// The restarts in a namespace that have failed and not recovered.
    fn failed_restarts(&self, namespace: &str) -> Vec<(&Id, &ActiveRestart)>;
}

impl Reports for BTreeMap<Id, Status> {
    fn status(&self, subject: &Meta) -> Option<&Status> {
        self.get(&subject.id)
    }

    fn failed_restarts(&self, namespace: &str) -> Vec<(&Id, &ActiveRestart)> {
        let rollouts = self.iter().filter_map(|(id, status)| Some((id, status.internal.active_restart()?)));
        rollouts.filter(|(id, rollout)| id.namespace == namespace && rollout.failed).collect()
    }
}

impl<'a> Context<'a> {
    /// What is remembered about a subject, if its digests were made with the present key.
    pub fn internal_state(&self, subject: &Meta) -> Option<&'a InternalState> {
        let state = &self.reports.status(subject)?.internal;
        (state.key_id.is_empty() || state.key_id == self.store.key_id).then_some(state)
    }

    /// The finding of that code in the last report. It lets a check keep a finding without storing a timer.
    pub fn previous_finding(&self, subject: &Meta, code: Code) -> Option<&'a Finding> {
        self.reports.status(subject)?.own_findings().find(|finding| finding.code == code)
    }

    /// Whether the namespace flags let us judge and touch what is in that namespace.
    pub fn in_scope(&self, namespace: &str) -> bool {
        let selection = &self.settings.selection;
        // As in Reloader, a list of namespaces overrides the other two flags.
        if selection.namespaces.iter().any(|list| list.iter().next().is_some()) {
            return selection.namespaces.iter().any(|list| list.iter().any(|name| name == namespace));
        }
        let label = |key: &str| self.store.namespace(namespace)?.labels.get(key);
        let labels_known = selection.namespace_selector.is_empty() || self.store.namespace(namespace).is_some();
        labels_known
            && selection.namespace_selector.iter().all(|selector| selector.matches(label))
            && !selection.namespaces_to_ignore.iter().any(|list| list.iter().any(|name| name == namespace))
    }
}
