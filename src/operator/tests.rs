//! The operator's wiring, driven by hand: watch events in, queued subjects and actions out. Nothing is sent.

use std::sync::Arc;

use super::cluster::{ClusterRuntime, Receivers};
use super::controller::reconcile;
use super::metrics::Metrics;
use super::other_release::{ANSWER_WITHIN, STAND_BACK_FOR};
use super::report_watch::ReportWatch;
use super::store_writer::StoreWriter;
use crate::api::{Release, Stamp};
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
        let watches = Kind::watched().map(|kind| (kind, StoreWriter::new(&cluster, kind, ""))).collect();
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

    /// Delivers a report on [`WEB`] that holds our state as `edit` leaves it. `edit` runs after the stamp was added.
    fn report_written(&self, version: u64, by: Option<&Release>, edit: fn(&mut Value)) {
        let mut status = json!(self.cluster.state.lock().reports.entry(&id(WEB)).unwrap().status);
        if by.is_none_or(|by| by.namespace != "ours") {
            status["internal"]["keyId"] = format!("other-{version}").into();
        }
        by.into_iter().for_each(|release| Stamp::add(release, &mut status["internal"]));
        edit(&mut status["internal"]);
        let subject = json!({ "apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": "deployment/web" });
        let metadata =
            json!({ "namespace": NAMESPACE, "name": "deployment-web", "resourceVersion": version.to_string() });
        let report = json!({ "metadata": metadata, "spec": { "subject": subject }, "status": status }).to_string();
        self.reports.apply("v1alpha1", &Json::parse(&report).unwrap());
    }

    /// Does what the status writer does to the cache. Returns whether it would write the report on [`WEB`].
    fn writes_report(&self) -> bool {
        let mut state = self.cluster.state.lock();
        let entry = state.reports.entry(&id(WEB)).unwrap();
        entry.other_release.iter_mut().for_each(|other| other.note_write());
        entry.dirty && entry.needs_write() && !entry.is_left_to_other_release()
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
    operator.report_written(2, Some(&release("ours", 5)), |_| ());
    operator.cluster.fence.close();
    operator.watch(Kind::Deployment).begin_list();
    operator.watch(Kind::Deployment).set_status(CacheStatus::Synced);
    operator.cluster.fence.open();
    operator.cluster.start_resync(&mut operator.cluster.state.lock());
    assert!(operator.resynced().contains(&id(WEB)));
    assert!(!operator.restarts_web());
    assert!(!operator.cluster.state.lock().reports.entry(&id(WEB)).unwrap().needs_report);
}

#[tokio::test]
async fn an_action_that_finds_no_room_is_held_back() {
    let operator = Operator::settled();
    operator.apply(db("b"));
    let reconciled = reconcile(&operator.cluster, &id(WEB), false);
    assert!(reconciled.is_waiting && reconciled.action.is_none() && operator.restarts_web());
}

#[tokio::test]
async fn an_edited_report_does_not_replace_the_baseline() {
    let edits: [fn(&mut Value); 2] = [|state| state["workload"]["baseline"] = json!({}), |state| *state = Value::Null];
    for edit in edits {
        let mut operator = Operator::settled();
        operator.report_written(2, Some(&release("ours", 5)), edit);
        assert!(operator.queued() == [id(WEB)] && operator.writes_report());
        operator.apply(db("b"));
        assert!(operator.restarts_web());
    }
}

#[tokio::test]
async fn a_release_stands_back_only_for_one_that_acts_and_is_older() {
    let dry_run = Release { dry_run: true, ..release("other", 1) };
    let others =
        [(Some(release("other", 1)), false), (None, false), (Some(release("other", 9)), true), (Some(dry_run), true)];
    for (other, acts) in others {
        let operator = Operator::settled();
        operator.apply(db("b"));
        operator.report_written(2, other.as_ref(), |_| ());
        assert_eq!((operator.restarts_web(), operator.writes_report()), (acts, acts), "{other:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_release_takes_over_once_its_write_has_gone_unanswered() {
    for is_answered in [true, false] {
        let (operator, other) = (Operator::settled(), release("other", 1));
        operator.report_written(2, Some(&other), |_| ());
        operator.apply(db("b"));
        tokio::time::advance(STAND_BACK_FOR).await;
        assert!(!operator.restarts_web() && operator.writes_report() && !operator.restarts_web());
        if is_answered {
            operator.report_written(3, Some(&other), |_| ());
        }
        tokio::time::advance(ANSWER_WITHIN).await;
        assert_eq!(operator.restarts_web(), !is_answered);
    }
}

#[tokio::test]
async fn a_comparison_that_changes_nothing_queues_only_the_application() {
    let mut operator = Operator::settled();
    let app = |compared: &str| {
        let status = json!({ "reconciledAt": compared, "operationState": { "finishedAt": "2026-01-02T00:00:00Z" } });
        application("shop", &["apps/Deployment/web"]).merged(json!({ "status": status }))
    };
    for (compared, queues_members) in
        [("2026-01-01T00:00:00Z", true), ("2026-01-03T00:00:00Z", true), ("2026-01-04T00:00:00Z", false)]
    {
        operator.apply(app(compared));
        assert_eq!(operator.queued().contains(&id(WEB)), queues_members, "{compared}");
    }
}

#[tokio::test]
async fn a_resync_goes_on_while_other_subjects_keep_coming_due() {
    let (operator, mut backlog) = (Operator::settled(), super::backlog::Backlog::new());
    operator.cluster.start_resync(&mut operator.cluster.state.lock());
    let mut next = |_| {
        backlog.add(id("Secret/busy/token").into());
        backlog.next(&operator.cluster)
    };
    assert!((0..10).map(&mut next).any(|subject| subject == Some(id(WEB))));
}
