//! Evaluates every subject in a snapshot, for the one-shot commands.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use crate::api::{Code, ConditionStatus, Finding, Reason, Status, Unchecked};
use crate::config::Settings;
use crate::decide::command::with_cluster_flags;
use crate::decide::context::Context;
use crate::decide::evaluate::{adjust_severity, evaluate};
use crate::decide::requeue::subjects_in;
use crate::model::{Application, Id, Kind, Meta, Store};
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

    /// Whether a scan of `namespace` (`None` for all) covers `subject`. The scan also covers the Applications that
    /// deploy to the namespace, and the objects managed by Applications in the namespace.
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

/// Returns the status of each subject that should have a report. `stored` holds the operator's reports, if any.
pub fn evaluate_all(
    store: &Store,
    stored: &BTreeMap<Id, Status>,
    settings: &Settings,
    now: Timestamp,
) -> BTreeMap<Id, Status> {
    let mut reports = stored.clone();
    let all = store.namespaces().flat_map(|namespace| subjects_in(store, namespace));
    let (apps, others): (Vec<Id>, Vec<Id>) = all.partition(|subject| subject.kind == Kind::Application);
    // The order matters. Apps go first, because other objects read their app's internal state. Apps then run twice
    // more, to inherit the findings of their objects and of their child apps.
    for subject in [&apps, &others, &apps, &apps].into_iter().flatten().filter_map(|id| store.object(id)) {
        let id = &subject.meta.id;
        let ctx = Context { store, reports: &reports, settings, now };
        let evaluation = evaluate(&ctx, subject, &|| true);
        let status = match stored.get(id) {
            Some(stored) => merge_stored_report(&ctx, &subject.meta, evaluation.status, stored),
            // Only the operator knows the state of a restart.
            None => Status { restart: None, ..evaluation.status },
        };
        if evaluation.needs_report || !status.findings.is_empty() {
            reports.insert(id.clone(), status);
        } else {
            reports.remove(id);
        }
    }
    reports
}

/// Adds to a fresh status the findings and state that only the operator can know. Everything else comes from the fresh
/// status, because the stored report may be stale.
fn merge_stored_report(ctx: &Context, subject: &Meta, fresh: Status, stored: &Status) -> Status {
    let mut findings = fresh.findings.clone();
    if stored.internal.workload.is_some() {
        // Prefer the operator's result. The operator compares content, while a snapshot can only guess from timestamps.
        findings.retain(|finding| finding.inherited || finding.code != Code::PodsRunOldConfig);
    }
    for recorded in stored.own_findings().filter(|finding| finding.code.entry().needs_history) {
        let is_guess =
            recorded.code == Code::PodsRunOldConfig && !recorded.alerts() && stored.internal.workload.is_none();
        let mut adopted = recorded.clone().evidence(["This is from the operator's report."]);
        adopted.fix = with_cluster_flags(&ctx.settings.clusters, &subject.id, &recorded.fix);
        adjust_severity(ctx, subject, &mut adopted);
        let is_as_bad = |finding: &Finding| finding.is_same_fault(recorded) && finding.severity >= adopted.severity;
        if !is_guess && !findings.iter().any(is_as_bad) {
            findings.retain(|finding| !finding.is_same_fault(recorded));
            findings.push(adopted);
        }
    }

    // Keep the operator's CheckFailed conditions. If its checks failed, a report without findings proves nothing.
    let failed_checks = stored.unchecked().filter(|condition| condition.reason == Reason::CheckFailed.name());
    let unchecked: Vec<_> = failed_checks
        .map(|it| Unchecked { condition: it.type_, reason: Reason::CheckFailed, message: it.message.to_string() })
        .collect();
    let mut merged = Status::compose(Some(stored), findings, &unchecked, ctx.now);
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
