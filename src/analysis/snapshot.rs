//! Evaluates every subject in a snapshot, for the one-shot commands.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use crate::api::{Code, ConditionStatus, Coverage, Finding, Reason, Status, Unchecked};
use crate::config::Settings;
use crate::decide::command::{Cluster, with_cluster_flags};
use crate::decide::context::Context;
use crate::decide::evaluate::{Evaluation, adjust_severity, evaluate, evaluate_manifest};
use crate::decide::requeue::subjects_in;
use crate::model::{Application, ConfigObject, Id, Kind, Meta, Object, Store, View};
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
    /// The objects that are manifests from Git.
    pub manifests: BTreeSet<Id>,
    /// The workloads whose pods are older than a write, and for which only the operator's report says that no value
    /// changed. It is not known whether that report is up to date.
    pub unconfirmed: BTreeSet<Id>,
    /// What each operator says of its reports. `None` if that could not be read.
    pub coverage: Option<Vec<Coverage>>,
    /// The apps of a hub that was not read, as far as this cluster's reports name them.
    pub apps_on_hub: BTreeSet<Id>,
}

impl Snapshot {
    pub fn evaluate(self, now: Timestamp) -> EvaluatedSnapshot {
        self.evaluate_in_order(now, evaluation_order)
    }

    /// Evaluates only the subjects that `order` returns. The others keep the operator's reports.
    pub fn evaluate_in_order(self, now: Timestamp, order: impl FnOnce(&Store) -> Vec<&Object>) -> EvaluatedSnapshot {
        let Self { mut store, settings, mut stored, gaps, coverage, manifests } = self;
        let current = |report: &StoredReport| {
            store.object(&report.subject).is_some_and(|subject| subject.meta.uid == report.subject_uid)
        };
        let is_unread =
            |it: &&StoredReport| it.spoke_namespace.is_some() && settings.clusters.destination_context.is_none();
        let apps_on_hub = stored.iter().filter(is_unread).map(|report| report.subject.clone()).collect();
        // Of two reports about one app the later is kept. Only the spoke's has the history of the app's Secrets.
        stored.sort_by_key(|report| report.spoke_namespace.is_some());
        let stored: BTreeMap<Id, Status> =
            stored.into_iter().filter(current).filter_map(|report| with_contexts(&settings, report)).collect();
        for (id, status) in stored.iter().filter(|(_, status)| !status.internal.values.is_empty()) {
            let (Some(object), history) = (store.get::<ConfigObject>(id), &status.internal.values) else { continue };
            let is_current = coverage.as_ref().is_some_and(|coverage| includes_last_write(coverage, object, None));
            store.set_values(id, if is_current { history.clone() } else { history.at_the_earliest(object) });
        }

        let (mut reports, mut unconfirmed) = (stored.clone(), BTreeSet::new());
        let for_manifests = Settings { without_cluster: true, ..(*settings).clone() };
        for subject in order(&store) {
            let id = &subject.meta.id;
            let ctx = Context { store: &store, reports: &reports, settings: &settings, now };
            let Evaluation { mut status, needs_report, .. } = match manifests.contains(id) {
                true => evaluate_manifest(&Context { settings: &for_manifests, ..ctx }, subject, None),
                false => evaluate(&ctx, subject, &|| true),
            };
            // Only the operator knows the state of a restart.
            status.restart = None;
            if let Some(stored) = stored.get(id) {
                let is_current = coverage.as_ref().map(|all| is_covered(&ctx, subject, all));
                // Prefer the operator's result. It compares content, while a snapshot can only guess from timestamps.
                let is_guess = |finding: &mut Finding| !finding.inherited && finding.code == Code::PodsRunOldConfig;
                let is_overruled = stored.internal.workload.is_some() && is_current != Some(false);
                if is_overruled && status.findings.extract_if(.., is_guess).count() > 0 && is_current.is_none() {
                    unconfirmed.insert(id.clone());
                }
                status = merge_stored_report(&ctx, &subject.meta, status, stored);
            }
            if needs_report || !status.findings.is_empty() || !status.history.is_empty() {
                reports.insert(id.clone(), status);
            } else {
                reports.remove(id);
            }
        }
        EvaluatedSnapshot { store, settings, now, reports, stored, gaps, manifests, unconfirmed, coverage, apps_on_hub }
    }
}

/// The report's subject and status, with the user's kubeconfig and contexts in each command.
fn with_contexts(settings: &Settings, report: StoredReport) -> Option<(Id, Status)> {
    let stored_in = report.spoke_namespace.map_or(Cluster::holding(report.subject.kind), |_| Cluster::Destination);
    let mut status = report.status?;
    status.findings.iter_mut().for_each(|it| it.fix = with_cluster_flags(&settings.clusters, stored_in, &it.fix));
    Some((report.subject, status))
}

impl EvaluatedSnapshot {
    pub fn ctx(&self) -> Context<'_> {
        Context { store: &self.store, reports: &self.reports, settings: &self.settings, now: self.now }
    }

    /// Labels each finding with the cluster, for output that covers several.
    pub fn label(&mut self, cluster: &str) {
        self.reports.values_mut().flat_map(|status| &mut status.findings).for_each(|it| it.cluster = cluster.into());
    }

    /// Whether an operator says that its reports reflect the latest write to `object`.
    pub fn has_operator_seen(&self, object: View<ConfigObject>) -> bool {
        self.coverage.as_ref().is_some_and(|coverage| includes_last_write(coverage, object, None))
    }

    /// Whether an operator is running, and has yet to report on the latest write to `object`.
    pub fn will_operator_see(&self, object: View<ConfigObject>) -> bool {
        let is_running =
            |coverage: &Coverage| coverage.may_include_soon(object.written(None).unwrap_or_default(), self.now);
        !self.has_operator_seen(object) && self.coverage.iter().flatten().any(is_running)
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

/// Apps go first, because other objects read their app's internal state. Apps then come twice more, to inherit the
/// findings of their objects and of their child apps.
pub fn evaluation_order(store: &Store) -> Vec<&Object> {
    let all = store.namespaces().flat_map(|namespace| subjects_in(store, namespace));
    let (apps, others): (Vec<Id>, Vec<Id>) = all.partition(|subject| subject.kind == Kind::Application);
    [&apps, &others, &apps, &apps].into_iter().flatten().filter_map(|id| store.object(id)).collect()
}

/// Whether an operator says that the subject's report reflects the latest write to what its pods read.
fn is_covered(ctx: &Context, subject: &Object, coverage: &[Coverage]) -> bool {
    let namespace = &subject.meta.id.namespace;
    let owner = subject.view().and_then(|workload| ctx.store.template_owner(workload));
    owner.into_iter().flat_map(|owner| &owner.facts.template.references).all(|reference| {
        let object = ctx.store.get::<ConfigObject>(&reference.source.within(namespace));
        object.is_none_or(|object| includes_last_write(coverage, object, reference.key.as_deref()))
    })
}

fn includes_last_write(coverage: &[Coverage], object: View<ConfigObject>, key: Option<&str>) -> bool {
    object.written(key).is_none_or(|written| coverage.iter().any(|it| it.includes(object.namespace(), written)))
}

/// Adds to a fresh status the findings and state that only the operator can know. Everything else comes from the fresh
/// status, because the stored report may be stale.
fn merge_stored_report(ctx: &Context, subject: &Meta, fresh: Status, stored: &Status) -> Status {
    let mut findings = fresh.findings.clone();
    for recorded in stored.own_findings().filter(|finding| finding.code.entry().needs_history) {
        let is_guess =
            recorded.code == Code::PodsRunOldConfig && !recorded.alerts() && stored.internal.workload.is_none();
        let mut adopted = recorded.clone().evidence(["This is from the operator's report."]);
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
    let Status { application, internal, unsafe_sync, .. } = fresh;
    Status { application, internal, unsafe_sync, restart, history: stored.history.clone(), omitted_findings, ..merged }
}
