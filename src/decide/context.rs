//! The inputs of an evaluation: the store, the reports, the settings and the current time.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::api::{ActiveRestart, Code, Finding, InternalState, Status};
use crate::config::Settings;
use crate::model::{Id, Kind, Meta, Store};

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub store: &'a Store,
    pub reports: &'a dyn Reports,
    pub settings: &'a Settings,
    pub now: Timestamp,
}

/// The latest status of each subject.
pub trait Reports {
    /// `None` if the subject has no status, or if the status belongs to an earlier object with the same name.
    fn status(&self, subject: &Meta) -> Option<&Status>;

    /// The restarts in a namespace that have failed and not recovered.
    fn failed_restarts(&self, namespace: &str) -> Vec<(&Id, &ActiveRestart)>;
}

impl Reports for BTreeMap<Id, Status> {
    fn status(&self, subject: &Meta) -> Option<&Status> {
        self.get(&subject.id)
    }

    fn failed_restarts(&self, namespace: &str) -> Vec<(&Id, &ActiveRestart)> {
        let restarts = self.iter().filter_map(|(id, status)| Some((id, status.internal.active_restart()?)));
        restarts.filter(|(id, restart)| id.namespace == namespace && restart.failed).collect()
    }
}

impl<'a> Context<'a> {
    /// The subject's stored internal state. `None` if its digests were made with a different digest key.
    pub fn internal_state(&self, subject: &Meta) -> Option<&'a InternalState> {
        let state = &self.reports.status(subject)?.internal;
        (state.key_id.is_empty() || state.key_id == self.store.key_id).then_some(state)
    }

    /// The finding with `code` in the subject's last report. A check uses this to keep a finding without storing a
    /// timer.
    pub fn previous_finding(&self, subject: &Meta, code: Code) -> Option<&'a Finding> {
        self.reports.status(subject)?.own_findings().find(|finding| finding.code == code)
    }

    /// Whether the subject is to be reconciled. The namespace flags do not apply to a hub, whose AppProjects are no
    /// one spoke's.
    pub fn covers(&self, subject: &Id) -> bool {
        match subject.kind {
            kind if kind.is_argocd() && self.settings.has_hub() => kind == Kind::Application,
            _ => self.in_scope(&subject.namespace),
        }
    }

    /// Whether the namespace flags allow evaluating and writing to the objects in `namespace`.
    pub fn in_scope(&self, namespace: &str) -> bool {
        let selection = &self.settings.selection;
        // As in Reloader, a list of namespaces overrides the namespace selector and the list of ignored namespaces.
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
