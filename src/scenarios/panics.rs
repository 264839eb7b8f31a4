//! A bug in a check must not leave a healthy report.

use std::collections::BTreeMap;

use super::support::*;
use crate::api::{ActiveRestart, ConditionStatus, Status};
use crate::config::Settings;
use crate::decide::context::{Context, Reports};
use crate::decide::evaluate::evaluate;
use crate::model::{Id, Meta};

const WEB: &str = "Deployment/web";

/// Panics in `failed_restarts`, which a pending restart calls to check for holds.
struct BrokenReports<'a>(&'a BTreeMap<Id, Status>);

impl Reports for BrokenReports<'_> {
    fn status(&self, subject: &Meta) -> Option<&Status> {
        self.0.status(subject)
    }

    fn failed_restarts(&self, _: &str) -> Vec<(&Id, &ActiveRestart)> {
        panic!("a bug")
    }
}

#[test]
fn a_panic_makes_the_report_unknown_and_the_change_is_delivered_once_the_checks_work() {
    let web = deployment("web").opted_in().env_from("Secret/db");
    let mut world = World::settled(&[], [secret("db", &[("password", "a")]), web]);
    assert_eq!(world.ready(WEB).0, ConditionStatus::True);
    world.operator_runs = false;
    world.set("Secret/db", "password", "b");

    let (reports, settings) = (BrokenReports(&world.reports), Settings::from_flags([]).unwrap());
    let ctx = Context { store: &world.store, reports: &reports, settings: &settings, now: world.now };
    let evaluation = evaluate(&ctx, world.store.object(&id(WEB)).unwrap(), &|| true);
    assert!(evaluation.panicked && evaluation.action.is_none() && evaluation.requeue_at.is_some());
    world.reports.insert(id(WEB), evaluation.status);
    assert_eq!(world.ready(WEB), (ConditionStatus::Unknown, "CheckFailed"));

    let snapshot = world.snapshot();
    assert!(snapshot.reports[&id(WEB)].unchecked().any(|condition| condition.reason == "CheckFailed"));

    world.restart_operator();
    world.wait(30);
    assert_eq!((world.restarts(WEB), world.ready(WEB).0), (1, ConditionStatus::True));
}
