//! A cluster of JSON objects, reconciled by the operator's own reconcile step on a clock that the test advances.
//!
//! As in the operator, a subject is reconciled only when a change or its own timer requeues it. So a test fails if a
//! change to one object does not requeue a subject that depends on it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Fixture, JsonExt};
use crate::analysis::snapshot::EvaluatedSnapshot;
use crate::api::annotations::INPUTS;
use crate::api::{Code, ConditionStatus, ConditionType, Coverage, Finding, InternalState, Status, text};
use crate::client::error::ApiError;
use crate::client::json::Json;
use crate::config::{ClusterFlags, Settings};
use crate::decide::action::{Action, ActionError, Write, WriteTarget};
use crate::decide::command::is_command;
use crate::decide::context::Context;
use crate::decide::reconcile::{Permit, Reconciler, ReportStore};
use crate::decide::requeue::{subjects_in, subjects_to_requeue};
use crate::model::{CacheStatus, Facts, Id, Kind, Meta, Object, Put, Store, Uid};
use crate::observe::key::HmacKey;
use crate::observe::parse::PARSER_PANICKED;
use crate::observe::parse::parser::Parser;
use crate::observe::parse::report::StoredReport;
use crate::observe::snapshot::contents::Snapshot;

pub const NAMESPACE: &str = "ns";

pub struct World {
    pub now: Timestamp,
    pub objects: BTreeMap<Id, Value>,
    pub store: Store,
    pub reports: BTreeMap<Id, Status>,
    /// Every successful action so far, with its subject.
    pub actions: Vec<(Id, Action)>,
    pub failed_writes: usize,
    /// While false, nothing is reconciled.
    pub operator_runs: bool,
    /// Whether each tick lets the workloads' controllers take a step.
    pub controllers_run: bool,
    /// Whether new pods become ready.
    pub pods_start: bool,
    /// Whether an admission webhook removes the restart marker from each patch.
    pub strips_markers: bool,
    /// The error with which the API server answers every write.
    pub write_error: Option<ApiError>,
    /// How far the operator's clock is ahead of the cluster's.
    pub skew: SignedDuration,
    pub permit: Permit,
    /// What a command finds on the Leases.
    pub coverage: Option<Vec<Coverage>>,
    settings: Arc<Settings>,
    parser: Parser,
    reconciler: Reconciler,
    due: BTreeSet<Id>,
    requeues: BTreeMap<Id, Timestamp>,
    serial: u32,
    key: u8,
}

/// Parses `Kind/namespace/name` or `Kind/name`. The default namespace is `argocd` for an Application or AppProject, and
/// [`NAMESPACE`] for other namespaced kinds.
pub fn id(path: &str) -> Id {
    let parts: Vec<&str> = path.splitn(3, '/').collect();
    let kind: Kind = parts[0].parse().unwrap();
    let namespace = match kind {
        _ if parts.len() == 3 => parts[1],
        Kind::Application | Kind::AppProject => "argocd",
        kind if kind.is_namespaced() => NAMESPACE,
        _ => "",
    };
    Id::new(kind, namespace, parts[parts.len() - 1])
}

/// Sets both kubeconfig contexts, so that every scenario checks that the commands in its findings include them.
fn settings(flags: &[&str]) -> Arc<Settings> {
    let clusters = ClusterFlags {
        context: Some("hub".into()),
        destination_context: Some("spoke".into()),
        ..ClusterFlags::default()
    };
    Arc::new(Settings { clusters, ..Settings::from_flags(flags.iter().copied()).unwrap() })
}

/// Fails if a command in the finding's fix has no `--context`, as happens when it was not built with `Command`.
fn assert_commands_have_context(finding: &Finding) {
    if finding.fix != finding.code.entry().fix {
        for command in finding.fix.split('`').skip(1).step_by(2).filter(|span| is_command(span)) {
            assert!(command.contains(" --context "), "{finding:#?}");
        }
    }
}

/// Fails if the parser panicked on the object. The parser catches its own panics, so a test would not notice otherwise.
pub fn assert_parsed(object: &Object) {
    assert_ne!(object.facts, Facts::Unreadable(Box::new(PARSER_PANICKED.into())), "{}", object.meta.id);
}

impl ReportStore for BTreeMap<Id, Status> {
    fn record(&mut self, subject: &Meta, status: Status, _: bool) -> Option<Status> {
        let previous = self.insert(subject.id.clone(), status.clone()).unwrap_or_default();
        (previous != status).then_some(previous)
    }

    fn update_state(&mut self, subject: &WriteTarget, update: impl FnOnce(&mut InternalState)) {
        self.get_mut(&subject.id).unwrap().update_internal(update);
    }

    fn update_status(&mut self, subject: &Id, update: impl FnOnce(&Status) -> Status) {
        self.entry(subject.clone()).and_modify(|status| *status = update(status));
    }

    fn retire(&mut self, subject: &Id) -> Option<InternalState> {
        self.remove(subject).map(|mut status| status.take_internal())
    }
}

impl World {
    /// An empty cluster, and an operator with these flags of `syncproof run` whose caches are synced.
    pub fn new(flags: &[&str]) -> Self {
        let settings = settings(flags);
        let parser = Parser::new(HmacKey::new(&[7; 32]), settings.clone());
        let mut store = parser.empty_store();
        for kind in Kind::watched().filter(|kind| !settings.selection.ignores(*kind)) {
            store.cache_status.set(kind, "", CacheStatus::Synced);
        }
        Self {
            now: "2026-03-02T12:00:00Z".parse().unwrap(),
            objects: BTreeMap::new(),
            reports: BTreeMap::new(),
            actions: Vec::new(),
            operator_runs: true,
            controllers_run: true,
            pods_start: true,
            strips_markers: false,
            write_error: None,
            failed_writes: 0,
            reconciler: Reconciler::new(settings.clone()),
            permit: Permit::Act,
            coverage: None,
            skew: SignedDuration::ZERO,
            due: BTreeSet::new(),
            requeues: BTreeMap::new(),
            serial: 0,
            key: 7,
            store,
            settings,
            parser,
        }
    }

    /// A cluster one minute after these objects were created, so that their pods are running.
    pub fn settled(flags: &[&str], objects: impl IntoIterator<Item = Value>) -> Self {
        let mut world = Self::new(flags);
        objects.into_iter().for_each(|object| world.apply(object));
        world.wait(60);
        world
    }

    /// The cluster's time `seconds` from now, formatted as a Kubernetes timestamp.
    pub fn time(&self, seconds: i64) -> String {
        text::time(self.now + SignedDuration::from_secs(seconds))
    }

    pub fn next_serial(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    /// Creates or replaces an object as the API server would, without reconciling yet.
    pub fn apply(&mut self, mut object: Value) {
        let kind: Kind = object["kind"].as_str().unwrap().parse().unwrap();
        if let Some(Value::Object(entries)) = object.as_object_mut().unwrap().remove("stringData") {
            object = entries.iter().fold(object, |object, (key, value)| object.key(key, value.text("")));
        }
        let default = id(&format!("{kind}/{}", object["metadata"]["name"].as_str().unwrap()));
        let id = Id::new(kind, object["metadata"]["namespace"].as_str().unwrap_or(&default.namespace), &default.name);
        // An object from a fixture file keeps its generation. One is subtracted here, because creating it adds one.
        let previous_generation = object["metadata"]["generation"].as_i64().unwrap_or(1) - 1;
        let uid = format!("uid-{}", self.next_serial());
        let new_metadata = json!({ "uid": uid, "creationTimestamp": self.time(0), "generation": previous_generation });
        let old = self.objects.get(&id);
        let metadata = old.map_or(&new_metadata, |old| &old["metadata"]);
        let generation =
            metadata["generation"].as_i64().unwrap() + i64::from(old.is_none_or(|old| old["spec"] != object["spec"]));
        for field in ["uid", "creationTimestamp"] {
            if object["metadata"][field].is_null() {
                object["metadata"][field] = metadata[field].clone();
            }
        }
        let object = object.merged(json!({ "metadata": { "namespace": id.namespace, "generation": generation } }));
        let parsed = self.parser.parse_any(&Json::parse(&object.to_string()).unwrap());
        self.note(&object);
        self.objects.insert(id.clone(), object);
        if self.settings.selection.ignores(kind) {
            return;
        }
        let Some(parsed) = parsed else { return };
        assert_parsed(&parsed);
        let uid = parsed.meta.uid.clone();
        match self.store.put(parsed) {
            Put::Unchanged => {}
            Put::Added => self.enqueue_affected(&id, None),
            Put::Replaced(old) => {
                if old.meta.uid != uid {
                    self.reconciler.retire(&mut self.reports, &id, self.now + self.skew);
                }
                self.enqueue_affected(&id, Some(&old));
            }
        }
    }

    /// Stands for the operator's read of an object that a sync loop names. The object may be of any kind.
    pub fn note(&mut self, object: &Value) {
        self.parser.note_for_later(&mut self.store, &Json::from(object), NAMESPACE);
    }

    pub fn put(&mut self, object: Value) {
        self.apply(object);
        self.reconcile_due();
    }

    pub fn get(&self, path: &str) -> Value {
        self.objects[&id(path)].clone()
    }

    /// Applies a JSON merge patch.
    pub fn patch(&mut self, path: &str, patch: Value) {
        self.put(self.get(path).merged(patch));
    }

    /// Gives a key of a Secret or ConfigMap a new value.
    pub fn set(&mut self, path: &str, key: &str, value: &str) {
        self.put(self.get(path).key(key, value));
    }

    pub fn remove(&mut self, id: &Id) {
        self.objects.remove(id);
        self.reconciler.retire(&mut self.reports, id, self.now + self.skew);
        let old = self.store.remove(id);
        self.enqueue_affected(id, old.as_deref());
    }

    pub fn delete(&mut self, path: &str) {
        self.remove(&id(path));
        self.reconcile_due();
    }

    /// What a command would read now, including the reports.
    pub fn snapshot(&self) -> EvaluatedSnapshot {
        self.snapshot_with(self.stored_reports())
    }

    pub fn stored_reports(&self) -> Vec<StoredReport> {
        let report = |(subject, status): (&Id, &Status)| StoredReport {
            is_labelled_unsafe: false,
            spoke_namespace: None,
            subject: subject.clone(),
            subject_uid: self.store.object(subject).map(|it| it.meta.uid.clone()).unwrap_or_default(),
            uid: Uid::default(),
            resource_version: 1,
            status: Some(status.clone()),
            written_by: None,
            is_edited: false,
        };
        self.reports.iter().map(report).collect()
    }

    pub fn snapshot_with(&self, stored: Vec<StoredReport>) -> EvaluatedSnapshot {
        self.read(stored).evaluate(self.now)
    }

    pub fn read(&self, stored: Vec<StoredReport>) -> Snapshot {
        let mut store = self.parser.empty_store();
        for (kind, scope, status) in self.store.cache_status.iter() {
            store.cache_status.set(kind, scope, status);
        }
        let settings = Settings::for_one_shot(self.settings.checks.clone(), self.settings.clusters.clone()).unwrap();
        let parser = Parser::new(HmacKey::new(&[self.key; 32]), settings.into());
        for object in self.objects.values() {
            store.put(parser.parse_any(&Json::parse(&object.to_string()).unwrap()).unwrap());
        }
        (store.other_writers, store.autoscalers) = (self.store.other_writers.clone(), self.store.autoscalers.clone());
        Snapshot { stored, coverage: self.coverage.clone(), ..Snapshot::new(store, parser.settings) }
    }

    fn ctx(&self) -> Context<'_> {
        Context { store: &self.store, reports: &self.reports, settings: &self.settings, now: self.now + self.skew }
    }

    fn enqueue_affected(&mut self, id: &Id, old: Option<&Object>) {
        self.store.note_values(id, old, self.now + self.skew);
        self.due.extend(subjects_to_requeue(&self.ctx(), old, self.store.object(id)));
    }

    /// Advances the clock one second at a time.
    pub fn wait(&mut self, seconds: i64) {
        for _ in 0..seconds {
            self.reconcile_due();
            self.now += SignedDuration::from_secs(1);
            if self.controllers_run {
                self.step_controllers();
            }
            self.reconcile_due();
        }
    }

    /// Advances the clock in one jump. The workload controllers take only one step.
    pub fn skip(&mut self, seconds: i64) {
        self.now += SignedDuration::from_secs(seconds - 1);
        self.wait(1);
    }

    /// Simulates a new operator process, whose only state is the serialized form of `self.reports`.
    pub fn restart_operator(&mut self) {
        for status in self.reports.values_mut() {
            *status = serde_json::from_value(json!(status)).unwrap();
        }
        self.operator_runs = true;
        self.reconciler = Reconciler::new(self.settings.clone());
        self.reconciler.resync(&self.reports);
        self.requeues.clear();
        self.due = self.store.namespaces().flat_map(|namespace| subjects_in(&self.store, namespace)).collect();
        self.due.extend(self.reports.keys().cloned());
        self.reconcile_due();
    }

    /// Like [`World::restart_operator`], with other flags or another HMAC key. The first operator's `key` is 7.
    pub fn redeploy_operator(&mut self, flags: &[&str], key: u8) {
        (self.settings, self.key) = (settings(flags), key);
        self.parser = Parser::new(HmacKey::new(&[key; 32]), self.settings.clone());
        let old = std::mem::replace(&mut self.store, self.parser.empty_store());
        self.store.cache_status = old.cache_status;
        self.objects.values().cloned().collect::<Vec<_>>().into_iter().for_each(|object| self.apply(object));
        self.restart_operator();
    }

    pub fn reconcile_due(&mut self) {
        if !self.operator_runs {
            return;
        }
        let now = self.now + self.skew;
        self.due.extend(self.requeues.extract_if(.., |_, at| *at <= now).map(|(id, _)| id));
        // Affected apps are reconciled last. The operator also waits before it copies findings into an app's report.
        let mut apps = BTreeSet::new();
        for _ in 0..10_000 + 5 * self.objects.len() {
            let Some(subject) = self.due.pop_first().or_else(|| apps.pop_first()) else { return };
            let reconciled = self.reconciler.reconcile(&self.store, &mut self.reports, &subject, self.permit, now);
            assert!(!reconciled.panicked, "checking {subject} panicked");
            self.reports
                .get(&subject)
                .into_iter()
                .flat_map(Status::own_findings)
                .for_each(assert_commands_have_context);
            if reconciled.has_ended {
                self.remove(&subject);
                self.reports.remove(&subject);
            }
            self.requeues.extend(reconciled.requeue_at.map(|at| (subject.clone(), at)));
            for affected in reconciled.affected {
                if affected.kind == Kind::Application { &mut apps } else { &mut self.due }.insert(affected);
            }
            let Some((target, action)) = reconciled.action else { continue };
            self.due.insert(subject.clone());
            if let Some(error) = self.write_error.clone() {
                self.reconciler.write_failed(&mut self.reports, &target, &ActionError::Write(error), now);
                self.failed_writes += 1;
            } else {
                self.reconciler.write_succeeded(&mut self.reports, &target, action.state_on_success.clone());
                self.perform(&action);
                self.actions.push((subject, action));
            }
        }
        panic!("the reconciles never settle");
    }

    /// Applies the write's effect to the objects. The API requests themselves are tested on a real server.
    fn perform(&mut self, action: &Action) {
        let target = self.objects[&action.target.id].clone();
        assert_eq!(target["metadata"]["generation"], action.target.generation, "decided on a stale object");
        match &action.write {
            Write::Mark { .. } if self.strips_markers => {}
            Write::Mark { marker, .. } => self.apply(target.template_annotation(INPUTS, &marker.to_string())),
            Write::RestartAt(at) => self.apply(target.merged(json!({ "spec": { "restartAt": at } }))),
            Write::Resume(key) => self.apply(
                target.merged(json!({ "spec": { "paused": false }, "metadata": { "annotations": { key: null } } })),
            ),
            Write::Evict => self.remove(&action.target.id),
            _ => {}
        }
    }

    /// The writes made for a subject, such as `["mark", "evict"]`.
    pub fn writes(&self, path: &str) -> Vec<&'static str> {
        self.actions
            .iter()
            .filter(|(subject, _)| *subject == id(path))
            .map(|(_, action)| (&action.write).into())
            .collect()
    }

    pub fn restarts(&self, path: &str) -> usize {
        self.writes(path).len()
    }

    pub fn findings(&self, path: &str) -> &[Finding] {
        self.reports.get(&id(path)).map_or(&[], |status| &status.findings)
    }

    pub fn codes(&self, path: &str) -> Vec<Code> {
        self.findings(path).iter().map(|finding| finding.code).collect()
    }

    #[track_caller]
    pub fn finding(&self, path: &str, code: Code) -> &Finding {
        let found = self.findings(path).iter().find(|finding| finding.code == code);
        found.unwrap_or_else(|| panic!("{path} has no {code}, but {:#?}", self.findings(path)))
    }

    /// The status and the reason of `Ready`.
    pub fn ready(&self, path: &str) -> (ConditionStatus, &str) {
        let ready = self.reports[&id(path)].condition(ConditionType::Ready).unwrap();
        (ready.status, &ready.reason)
    }

    /// The phase in `status.restart`, followed by the reason if there is one, as in `Held/Paused`.
    pub fn phase(&self, path: &str) -> String {
        let Some(restart) = &self.reports[&id(path)].restart else { return String::new() };
        format!("{}/{}", restart.phase, restart.reason).trim_end_matches('/').to_owned()
    }

    /// Asserts that no report has a finding that alerts, and that the operator has made no write.
    #[track_caller]
    pub fn assert_silent(&self) {
        let alerts: Vec<&Finding> =
            self.reports.values().flat_map(|status| &status.findings).filter(|finding| finding.alerts()).collect();
        assert!(alerts.is_empty() && self.actions.is_empty(), "{alerts:#?}\n{:#?}", self.actions);
    }
}
