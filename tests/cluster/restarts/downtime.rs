//! Downtime and crashes of the operator neither lose nor repeat a restart.

use crate::support::*;

#[test]
fn a_change_during_downtime_restarts_only_its_consumers_once() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    ns.apply(secret("cache", &[("password", "first")]));
    let ids = [
        web(),
        stateful_set("reads-all").env_from(DB),
        deployment("other-key").env_key("UNUSED", DB, "unused"),
        deployment("other-secret").env_key("PASSWORD", "secret/cache", "password"),
    ]
    .map(|workload| ns.deploy(workload.opted_in()).id());
    let mut operator = ns.operator();
    for id in &ids {
        ns.wait_baseline(id);
    }
    operator.kill();

    ns.set_key(DB, "password", "second");
    ns.set_key(DB, "password", "third");
    let _operator = ns.operator();
    ids[..2].iter().for_each(|id| ns.wait_restarted(id, 1));
    ns.barrier();

    assert_eq!(ids.map(|id| ns.restarts(&id)), [1, 1, 0, 0]);
    assert_eq!(ns.pod_env(WEB, "PASSWORD"), ["third"]);
}

#[test]
fn a_crash_before_the_patch_loses_no_restart() {
    let ns = Namespace::new();
    let mut operator = ns.operate(web().opted_in(), &["--quiet-period=1h", "--max-wait=1h"]);
    let baseline = ns.wait_ready(WEB);
    ns.set_key(DB, "password", "second");
    ns.wait_report(WEB, "to record the pending restart", |report| report["status"] != baseline["status"]);
    operator.kill();
    assert_eq!(ns.restarts(WEB), 0);

    let _operator = ns.operator();
    ns.wait_restarted(WEB, 1);
    ns.barrier();
    assert_eq!(ns.restarts(WEB), 1);
}

/// Leaves the cluster as if the operator had died between its patch and the report that records it.
fn crash_after_the_patch(ns: &Namespace) {
    let mut operator = ns.operate(web().opted_in(), &[]);
    let earlier = ns.wait_ready(WEB);
    ns.set_key(DB, "password", "second");
    ns.wait_restarts(WEB, 1);
    operator.kill();

    let rewind = json!([{"op": "replace", "path": "/status", "value": earlier["status"]}]);
    let url = ns.path(&format!("{}/status?fieldManager=syncproof", earlier.id()));
    ns.cluster.api.send("PATCH", &url, "application/json-patch+json", &rewind).unwrap();
    ns.wait_rolled_out(WEB);
}

#[test]
fn a_crash_after_the_patch_does_not_repeat_it() {
    let ns = Namespace::new();
    crash_after_the_patch(&ns);
    let _operator = ns.operator();
    ns.barrier();
    ns.wait_restarted(WEB, 1);

    ns.set_key(DB, "password", "third");
    ns.wait_restarted(WEB, 2);
}

#[test]
fn a_change_made_after_a_crash_after_the_patch_is_still_delivered() {
    let ns = Namespace::new();
    crash_after_the_patch(&ns);
    ns.set_key(DB, "password", "third");
    let _operator = ns.operator();
    ns.wait_restarted(WEB, 2);
    assert_eq!(ns.pod_env(WEB, "PASSWORD"), ["third"]);
}

#[test]
fn a_frozen_operator_catches_up() {
    let ns = Namespace::new();
    let operator = ns.operate(web().opted_in(), &["--quiet-period=2s"]);
    operator.freeze();
    ns.set_key(DB, "password", "second");
    ns.set_key(DB, "password", "third");
    operator.thaw();
    ns.wait_restarted(WEB, 1);
    assert_eq!(ns.pod_env(WEB, "PASSWORD"), ["third"]);
}
