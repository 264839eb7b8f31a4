//! Runs mangled objects and stored reports through the parser and every check.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use proptest::sample::Index;
use strum::VariantArray;

use super::{check, mangled_json};
use crate::api::{Status, Subject, report_name};
use crate::client::json::Json;
use crate::config::Settings;
use crate::decide::context::Context;
use crate::decide::evaluate::evaluate;
use crate::decide::requeue::{subjects_in, subjects_to_requeue};
use crate::model::{CacheStatus, Facts, Id, Kind, Store};
use crate::observe::key::HmacKey;
use crate::observe::parse::parser::Parser;
use crate::observe::parse::report::parse_report;
use crate::scenarios::support::*;

/// The secret value that `cluster.yaml` uses. No report may contain it.
const VALUE: &str = "hunter2";

fn cluster() -> Vec<Value> {
    serde_saphyr::from_str(include_str!("cluster.yaml")).unwrap()
}

struct Operator {
    settings: Arc<Settings>,
    parser: Parser,
    store: Store,
    reports: BTreeMap<Id, Status>,
    now: Timestamp,
}

impl Operator {
    fn new(objects: &[Value]) -> Self {
        let flags = ["--quiet-period=0s", "--is-Argo-Rollouts", "--enable-csi-integration", "--repair=last-applied"];
        let settings = Arc::new(Settings::from_flags(flags).unwrap());
        let parser = Parser::new(HmacKey::new(&[7; 32]), settings.clone());
        let (store, now) = (parser.empty_store(), "2026-03-02T12:00:00Z".parse().unwrap());
        let mut operator = Self { settings, parser, store, reports: BTreeMap::new(), now };
        for kind in Kind::watched() {
            operator.store.cache_status.set(kind, "", CacheStatus::Synced);
        }
        objects.iter().for_each(|object| operator.observe_object(object));
        operator
    }

    fn ctx(&self) -> Context<'_> {
        Context { store: &self.store, reports: &self.reports, settings: &self.settings, now: self.now }
    }

    fn observe_object(&mut self, object: &Value) {
        if let Some(object) = self.parser.parse_any(&Json::parse(&object.to_string()).unwrap()) {
            assert_parsed(&object);
            subjects_to_requeue(&self.ctx(), self.store.object(&object.meta.id), Some(&object));
            self.store.put(object);
        }
    }

    fn rotate(&mut self, objects: &[Value]) {
        for secret in objects.iter().filter(|object| object["kind"] == "Secret") {
            self.observe_object(
                &secret.clone().merged(json!({ "stringData": { "password": format!("{VALUE}-new") } })),
            );
        }
    }

    /// Advances the clock and evaluates every subject. Each action is treated as successful.
    fn evaluate_after(&mut self, minutes: i64) {
        self.now += SignedDuration::from_mins(minutes);
        let subjects: Vec<Id> =
            self.store.namespaces().flat_map(|namespace| subjects_in(&self.store, namespace)).collect();
        for subject in subjects {
            let mut evaluation = evaluate(&self.ctx(), self.store.object(&subject).unwrap(), &|| true);
            assert!(!evaluation.panicked, "{subject}");
            assert!(evaluation.requeue_at.is_none_or(|at| at > self.now), "{subject} would be requeued in a loop");
            if let Some(action) = evaluation.action {
                evaluation.status.internal = action.state_on_success;
            }
            self.reports.insert(subject, evaluation.status);
        }
    }
}

#[test]
fn the_sample_cluster_is_readable_and_has_every_kind() {
    let operator = Operator::new(&cluster());
    for kind in Kind::VARIANTS {
        let objects: Vec<_> =
            operator.store.namespaces().flat_map(|namespace| operator.store.objects(*kind, namespace)).collect();
        assert!(!objects.is_empty(), "cluster.yaml has no {kind}");
        assert!(objects.iter().all(|object| !matches!(object.facts, Facts::Unreadable(_))), "{kind}");
    }
}

#[test]
fn a_mangled_object_causes_no_panic_blocks_no_other_restart_and_leaks_no_value() {
    let objects = cluster();
    check(3, (proptest::arbitrary::any::<Index>(), mangled_json()), |(index, edits)| {
        let mut objects = objects.clone();
        let mangled = index.get_mut(&mut objects);
        edits.apply(mangled);
        // An edit can copy a secret value into a field that reports may quote.
        let holds_values = mangled.to_string().contains(VALUE);
        let mut operator = Operator::new(&objects);
        operator.evaluate_after(0);
        operator.rotate(&objects);
        [1, 6, 30].into_iter().for_each(|minutes| operator.evaluate_after(minutes));

        assert!(
            operator.reports.values().any(|status| status.internal.active_restart().is_some()),
            "nothing was restarted"
        );
        let stored = json!(operator.reports.values().collect::<Vec<_>>()).to_string();
        assert!(holds_values || !stored.contains(VALUE));
    });
}

#[test]
fn a_subject_with_a_mangled_report_is_still_evaluated() {
    let (objects, mut reports) = (cluster(), Vec::new());
    let mut operator = Operator::new(&objects);
    operator.evaluate_after(0);
    operator.rotate(&objects);
    for minutes in [0, 6, 30] {
        operator.evaluate_after(minutes);
        reports.extend(operator.reports.clone().into_iter().filter(|(_, status)| !status.internal.is_empty()));
    }
    check(3, (proptest::arbitrary::any::<Index>(), mangled_json()), |(index, edits)| {
        let (subject, status) = index.get(&reports);
        let mut status = json!({ "internal": status.internal, "findings": status.findings.first().as_slice() });
        edits.apply(&mut status);
        let meta = &operator.store.object(subject).unwrap().meta;
        let report = json!({
            "metadata": { "name": report_name(subject), "namespace": subject.namespace },
            "spec": { "subject": Subject::new(subject, meta.api_version(), &meta.uid) },
            "status": status,
        });
        let stored = parse_report(&Json::parse(&report.to_string()).unwrap()).unwrap();
        let mut operator = Operator::new(&objects);
        operator.reports.insert(stored.subject, stored.status.unwrap());
        [0, 6, 30].into_iter().for_each(|minutes| operator.evaluate_after(minutes));
        assert_eq!(operator.reports[subject].conditions.len(), 6);
    });
}
