//! The operator's wiring, driven by hand: watch events in, queued subjects and actions out. Nothing is sent.

use std::sync::Arc;

use super::cluster::{ClusterRuntime, Receivers};
use super::controller::reconcile;
use super::metrics::Metrics;
use super::report_watch::ReportWatch;
use super::store_writer::StoreWriter;
use crate::api::Release;
use crate::client::json::Json;
use crate::config::Settings;
use crate::model::{CacheStatus, Id, Kind};
use crate::observe::key::HmacKey;
use crate::observe::parse::parser::Parser;
use crate::observe::watch::handler::WatchHandler;
use crate::scenarios::support::*;

const WEB: &str = "Deployment/web";

struct Operator {
    cluster: Arc<ClusterRuntime>,
    receivers: Receivers,
    watches: Vec<(Kind, StoreWriter)>,
    reports: ReportWatch,
}

impl Operator {
    /// A leader whose lists have all begun.
    fn starting() -> Self {
        let unused =
            tower::service_fn(|_| std::future::pending::<Result<http::Response<kube::client::Body>, std::io::Error>>());
        let parser = Parser::new(HmacKey::new(&[7; 32]), Settings::from_flags(["--quiet-period=0s"]).unwrap().into());
        let metrics = Metrics::new(false).unwrap().into();
        let (cluster, receivers) =
            ClusterRuntime::new(kube::Client::new(unused, NAMESPACE), parser, release("ours", 5), None, metrics);
        cluster.fence.open();
        let kinds = <Kind as strum::VariantArray>::VARIANTS.iter();
        let watches = kinds.map(|&kind| (kind, StoreWriter::new(&cluster, kind, ""))).collect();
        Self { reports: ReportWatch::new(&cluster, ""), cluster, receivers, watches }
    }

    /// A leader that has reconciled [`WEB`], which reads `Secret/db`, and has nothing queued.
    fn settled() -> Self {
        let mut operator = Self::starting();
        operator.apply(db("a"));
        operator.apply(deployment("web").opted_in().env_from("Secret/db"));
        operator.watches.iter().for_each(|(_, watch)| watch.set_status(CacheStatus::Synced));
        operator.reports.set_status(CacheStatus::Synced);
        for subject in operator.resynced() {
            assert!(reconcile(&operator.cluster, &subject, true).action.is_none());
        }
        operator.queued();
        operator
    }

    fn watch(&self, kind: Kind) -> &StoreWriter {
        &self.watches.iter().find(|(watched, _)| *watched == kind).unwrap().1
    }

    fn apply(&self, object: Value) {
        let metadata = json!({ "namespace": NAMESPACE, "uid": object.id() });
        let text = object.clone().merged(json!({ "metadata": metadata })).to_string();
        let kind: Kind = object.text("/kind").parse().unwrap();
        self.watch(kind).apply(kind.endpoint().versions[0], &Json::parse(&text).unwrap());
    }

    /// Empties the queue.
    fn queued(&mut self) -> Vec<Id> {
        let requests = std::iter::from_fn(|| self.receivers.subjects.try_recv().ok());
        let mut subjects: Vec<Id> = requests.map(|request| (*request.message).clone()).collect();
        subjects.iter().for_each(|subject| self.cluster.queue.taken(subject));
        subjects.sort();
        subjects.dedup();
        subjects
    }

    /// Runs the resync to its end.
    fn resynced(&self) -> Vec<Id> {
        let state = &mut *self.cluster.state.lock();
        std::iter::from_fn(|| state.resync.pop(&state.store)).collect()
    }

    fn restarts_web(&self) -> bool {
        reconcile(&self.cluster, &id(WEB), true).action.is_some()
    }

    fn queue_depth(&self) -> usize {
        self.cluster.queue_depth(&self.cluster.state.lock())
    }
}

fn release(namespace: &str, installed: i64) -> Release {
    Release { dry_run: false, installed: jiff::Timestamp::from_second(installed).unwrap(), namespace: namespace.into() }
}

fn db(password: &str) -> Value {
    secret("db", &[("password", password)])
}

#[tokio::test]
async fn nothing_is_reconciled_until_every_first_list_has_ended() {
    let operator = Operator::starting();
    operator.apply(deployment("web"));
    operator.apply(application("shop", &[]).with("/status/controllerNamespace", NAMESPACE));
    operator.watches.iter().for_each(|(_, watch)| watch.set_status(CacheStatus::Synced));
    assert!(!operator.cluster.is_active() && operator.resynced().is_empty());
    operator.reports.set_status(CacheStatus::Forbidden);
    assert_eq!(operator.resynced(), [id("Application/ns/shop"), id(WEB)]);
}

#[tokio::test]
async fn a_changed_secret_queues_its_reader_and_an_unchanged_one_nothing() {
    let mut operator = Operator::settled();
    operator.apply(db("a"));
    assert_eq!(operator.queue_depth(), 0);
    operator.apply(db("b"));
    operator.apply(db("c"));
    assert_eq!((operator.queue_depth(), operator.queued()), (2, vec![id("Secret/db"), id(WEB)]));
    assert_eq!(operator.queue_depth(), 0);
    assert!(operator.restarts_web());
}

#[tokio::test]
async fn a_relist_of_events_or_nodes_delays_no_restart_and_starts_no_resync() {
    for kind in [Kind::Event, Kind::Node, Kind::AppProject] {
        let operator = Operator::settled();
        operator.watch(kind).begin_list();
        operator.apply(db("b"));
        assert!(operator.restarts_web(), "{kind}");
        operator.watch(kind).set_status(CacheStatus::Synced);
        assert_eq!(operator.resynced(), [], "{kind}");
    }
}

#[tokio::test]
async fn a_subject_waits_for_the_relist_of_a_kind_that_it_reads_and_is_then_queued() {
    let mut operator = Operator::settled();
    operator.watch(Kind::Pod).begin_list();
    operator.apply(db("b"));
    operator.queued();
    assert!(!operator.restarts_web());
    assert_eq!(operator.queue_depth(), 1);
    operator.watch(Kind::Pod).set_status(CacheStatus::Synced);
    assert_eq!((operator.queued(), operator.resynced()), (vec![id(WEB)], vec![]));
    assert!(operator.restarts_web());
}

#[tokio::test]
async fn an_object_that_a_relist_lacks_is_deleted_but_not_if_the_relist_fails() {
    for (status, exists) in [(CacheStatus::Synced, false), (CacheStatus::Unavailable, true)] {
        let operator = Operator::settled();
        operator.watch(Kind::Secret).begin_list();
        operator.watch(Kind::Secret).set_status(status);
        assert_eq!(operator.cluster.state.lock().store.object(&id("Secret/db")).is_some(), exists);
    }
}

#[tokio::test]
async fn a_kind_that_turns_forbidden_starts_one_resync_and_its_retries_pause_nothing() {
    let operator = Operator::settled();
    operator.watch(Kind::ConfigMap).set_status(CacheStatus::Forbidden);
    assert!(operator.resynced().contains(&id(WEB)));
    operator.watch(Kind::ConfigMap).begin_list();
    operator.apply(db("b"));
    assert!(operator.restarts_web());
    operator.watch(Kind::ConfigMap).set_status(CacheStatus::Forbidden);
    assert_eq!(operator.resynced(), []);
}

#[tokio::test]
async fn a_replica_that_is_not_the_leader_queues_and_writes_nothing() {
    let mut operator = Operator::settled();
    operator.cluster.fence.close();
    operator.apply(db("b"));
    assert!(operator.queued().is_empty() && !operator.restarts_web());
}

#[tokio::test]
async fn a_resync_includes_a_deleted_subject_that_still_has_a_report() {
    let operator = Operator::settled();
    operator.cluster.fence.close();
    operator.watch(Kind::Deployment).begin_list();
    operator.watch(Kind::Deployment).set_status(CacheStatus::Synced);
    operator.cluster.fence.open();
    operator.cluster.start_resync(&mut operator.cluster.state.lock());
    assert!(operator.resynced().contains(&id(WEB)));
    assert!(!operator.restarts_web());
    assert!(!operator.cluster.state.lock().reports.entry(&id(WEB)).unwrap().needs_report);
}
