//! Situations that must not cause a restart. Each test is named after its situation.

use crate::support::*;

/// Asserts that nothing has restarted, then makes a real change to show that the workload was being watched.
#[track_caller]
fn assert_restarts_only_for_a_real_change(ns: &Namespace) {
    ns.barrier();
    assert_eq!(ns.restarts(WEB), 0);
    ns.wait_ready(WEB);
    ns.set_key(DB, "password", "second");
    ns.wait_restarted(WEB, 1);
}

#[test]
fn seeing_a_workload_for_the_first_time() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().opted_in(), &[]);
    let late = ns.deploy(deployment("late").env_from(DB).opted_in()).id();
    ns.barrier();
    assert_eq!(ns.restarts(&late), 0);
    assert_restarts_only_for_a_real_change(&ns);
}

#[test]
fn a_restart_of_the_operator() {
    let ns = Namespace::new();
    assert_eq!(ns.operate(web().opted_in(), &[]).terminate(), Some(0));
    ns.operator().kill();
    let _operator = ns.operator();
    assert_restarts_only_for_a_real_change(&ns);
}

#[test]
fn an_edit_of_labels_or_annotations() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().opted_in(), &[]);
    for id in [DB, WEB] {
        ns.patch(id, json!({"metadata": {"labels": {"team": "shop"}, "annotations": {"note": "edited"}}}));
    }
    assert_restarts_only_for_a_real_change(&ns);
}

#[test]
fn a_change_to_an_unused_key() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().opted_in(), &[]);
    ns.set_key(DB, "unused", "second");
    ns.set_key(DB, "added", "new");
    assert_restarts_only_for_a_real_change(&ns);
}

#[test]
fn a_secret_created_again_with_equal_data() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().opted_in(), &[]);
    ns.delete(DB);
    ns.barrier();
    ns.apply(db_secret());
    assert_restarts_only_for_a_real_change(&ns);
}

#[test]
fn a_secret_of_the_same_name_in_another_namespace() {
    let (ns, other) = (Namespace::new(), Namespace::new());
    other.apply(db_secret());
    let _operator = ns.operate(web().opted_in(), &[&format!("--namespaces={},{}", ns.name, other.name)]);
    other.set_key(DB, "password", "elsewhere");
    other.barrier();
    assert_restarts_only_for_a_real_change(&ns);
}

#[test]
fn losing_the_report() {
    let ns = Namespace::new();
    ns.operate(web().opted_in(), &[]).kill();
    ns.delete(&ns.report_id(WEB));
    let _operator = ns.operator();
    ns.wait_baseline(WEB);
    assert_restarts_only_for_a_real_change(&ns);
}

#[test]
fn losing_the_key() {
    let ns = Namespace::new();
    ns.operate(web().opted_in(), &[]).kill();
    ns.delete("secret/syncproof-key");
    let _operator = ns.operator();
    assert_restarts_only_for_a_real_change(&ns);
}

#[test]
fn a_workload_that_has_not_opted_in_or_has_opted_out() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().opted_in(), &[]);
    let unannotated = deployment("unannotated").env_from(DB);
    let opted_out = deployment("opted-out").env_from(DB).annotation("reloader.stakater.com/auto", "true");
    let ids =
        [unannotated, opted_out.annotation("syncproof.dev/restart", "false")].map(|workload| ns.deploy(workload).id());
    ns.barrier();

    ns.set_key(DB, "password", "second");
    ns.wait_restarted(WEB, 1);
    ns.barrier();
    assert_eq!(ids.map(|id| ns.restarts(&id)), [0, 0]);
}

#[test]
fn a_workload_scaled_to_zero() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().opted_in().replicas(0), &[]);
    ns.set_key(DB, "password", "second");
    ns.barrier();
    ns.deploy(web().opted_in());
    ns.barrier();
    assert_eq!(ns.restarts(WEB), 0);
    assert_eq!(ns.pod_env(WEB, "PASSWORD"), ["second"]);
}

#[test]
fn a_key_secret_from_the_first_release_keeps_its_key_id() {
    let ns = Namespace::new();
    ns.apply(object("Secret", "syncproof-key").with("/data/key", base64([7; 32])).with("/immutable", true));
    let _operator = ns.operate(web().opted_in(), &[]);
    let stored: Value = serde_json::from_str(include_str!("../../stored/1.json")).unwrap();
    assert_eq!(ns.report(WEB).unwrap().text("/status/internal/keyId"), stored.text("/reports/0/status/internal/keyId"));
}
