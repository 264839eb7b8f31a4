//! Judges a whole model once, as the commands do.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use crate::api::{Code, ConditionStatus, Finding, Reason, Status, Unchecked};
use crate::config::Settings;
use crate::decide::command::with_cluster_flags;
use crate::decide::context::Context;
use crate::decide::evaluate::evaluate;
use crate::decide::requeue::subjects_in;
use crate::model::{Application, Id, Kind, Store};
use crate::observe::parse::report::StoredReport;
use crate::observe::snapshot::contents::Snapshot;

pub struct EvaluatedSnapshot {
    pub store: Store,
    pub settings: Arc<Settings>,
    pub now: Timestamp,
    /// The status of each subject that would have a report.
    pub reports: BTreeMap<Id, Status>,
    /// The operator's own reports about objects that still exist.
    pub stored: BTreeMap<Id, Status>,
    pub gaps: Vec<String>,
}

impl Snapshot {
    pub fn evaluate(self, now: Timestamp) -> EvaluatedSnapshot {
        let Self { store, settings, stored, gaps } = self;
        let current = |report: &StoredReport| {
            store.object(&report.subject).is_some_and(|subject| subject.meta.uid == report.subject_uid)
        };
        let stored: BTreeMap<Id, Status> =
            stored.into_iter().filter(current).filter_map(|report| Some((report.subject, report.status?))).collect();

        let reports = evaluate_all(&store, &stored, &settings, now);
        EvaluatedSnapshot { store, settings, now, reports, stored, gaps }
    }
}

impl EvaluatedSnapshot {
    pub fn ctx(&self) -> Context<'_> {
        Context { store: &self.store, reports: &self.reports, settings: &self.settings, now: self.now }
    }

    /// Whether a scan of `namespace` (or of all) covers `subject`. A namespace comes with the Applications that deploy
    /// to it, and with the objects that its own Applications manage.
    pub fn is_in_scope(&self, namespace: Option<&str>, subject: &Id) -> bool {
        let Some(namespace) = namespace else { return true };
        let deploys_here = || {
            let app = self.store.get::<Application>(subject);
            app.is_some_and(|app| app.destination.local && app.destination.namespace == namespace)
        };
        let managed_from_here = || {
            let apps = self.store.object(subject).map(|object| self.ctx().apps_of(&object.meta));
            apps.is_some_and(|apps| apps.iter().any(|app| app.namespace() == namespace))
        };
        subject.namespace == namespace || deploys_here() || managed_from_here()
    }
}

/// The statuses of the subjects that are to have a report. `stored` holds what the operator has written, if anything.
pub fn evaluate_all(
    store: &Store,
    stored: &BTreeMap<Id, Status>,
    settings: &Settings,
    now: Timestamp,
) -> BTreeMap<Id, Status> {
    let mut reports = stored.clone();
    let all = store.namespaces().flat_map(|namespace| subjects_in(store, namespace));
    let (apps, others): (Vec<Id>, Vec<Id>) = all.partition(|subject| subject.kind == Kind::Application);
    // Objects read what their app has learnt, and apps repeat what their objects, and their apps, have found.
    for subject in [&apps, &others, &apps, &apps].into_iter().flatten().filter_map(|id| store.object(id)) {
        let id = &subject.meta.id;
        let evaluation = evaluate(&Context { store, reports: &reports, settings, now }, subject, &|| true);
        let status = match stored.get(id) {
            Some(stored) => merge_stored_report(id, evaluation.status, stored, settings, now),
            // Only the operator knows the state of a restart.
            None => Status { restart: None, ..evaluation.status },
        };
        if evaluation.reported || !status.findings.is_empty() {
            reports.insert(id.clone(), status);
        } else {
            reports.remove(id);
        }
    }
    reports
}

/// Adds to a fresh judgement what only the operator can know. All else is judged anew, as a report may be stale.
fn merge_stored_report(subject: &Id, fresh: Status, stored: &Status, settings: &Settings, now: Timestamp) -> Status {
    let mut findings = fresh.findings.clone();
    if stored.internal.workload.is_some() {
        // The operator compares content, where one look can only guess from times.
        findings.retain(|finding| finding.inherited || finding.code != Code::PodsRunOldConfig);
    }
    for known in stored.own_findings().filter(|finding| finding.code.entry().needs_history) {
        let chosen = settings.checks.severities.iter().rfind(|(code, _)| *code == known.code);
        let severity = chosen.map_or(known.severity, |(_, severity)| *severity);
        let is_guess = known.code == Code::PodsRunOldConfig && !known.alerts() && stored.internal.workload.is_none();
        if is_guess || findings.iter().any(|seen| seen.is_same_fault(known) && seen.severity >= severity) {
            continue;
        }
        findings.retain(|seen| !seen.is_same_fault(known));
        let fix = with_cluster_flags(&settings.clusters, subject, &known.fix);
        findings.push(Finding { severity, fix, ..known.clone() }.evidence(["This is from the operator's report."]));
    }

    // If the operator's own checks failed, the absence of those findings proves nothing.
    let failed_checks = stored.unchecked().filter(|condition| condition.reason == Reason::CheckFailed.name());
    let unchecked: Vec<_> = failed_checks
        .map(|it| Unchecked { condition: it.type_, reason: Reason::CheckFailed, message: it.message.to_string() })
        .collect();
    let mut merged = Status::compose(Some(stored), findings, &unchecked, now);
    for condition in Arc::make_mut(&mut merged.conditions).iter_mut().filter(|condition| condition.message.is_empty()) {
        if let Some(unknown) = fresh.condition(condition.type_).filter(|fresh| fresh.status == ConditionStatus::Unknown)
        {
            condition.clone_from(unknown);
        }
    }
    let omitted_findings = merged.omitted_findings + fresh.omitted_findings;
    let restart = stored.internal.workload.as_ref().and(stored.restart.clone());
    Status { application: fresh.application, internal: fresh.internal, restart, omitted_findings, ..merged }
}
