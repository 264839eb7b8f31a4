//! The operator tracks a restart until all pods run the new value, and reports pods that do not.

use crate::support::*;

#[test]
fn a_restart_is_proven_only_once_the_old_pod_is_gone() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().opted_in(), &[]);
    let old_pod = ns.pods(WEB)[0].id();
    ns.simulate(WEB, Pods::SlowToStop);

    ns.set_key(DB, "password", "second");
    ns.wait_for(&old_pod, "to be terminating", |pod| pod["metadata"]["deletionTimestamp"].is_string());
    ns.barrier();
    let report = ns.report(WEB).unwrap();
    assert_eq!(report.condition("Ready"), ("Unknown", "Restarting"));
    assert!(report.warnings().is_empty(), "{report:#}");

    ns.simulate(WEB, Pods::Healthy);
    ns.wait_restarted(WEB, 1);
}

#[test]
fn new_pods_that_are_merely_slow_raise_no_warning() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().opted_in(), &[]);
    ns.simulate(WEB, Pods::Unready);
    ns.set_key(DB, "password", "second");
    ns.wait_restarts(WEB, 1);
    ns.barrier();

    let report = ns.report(WEB).unwrap();
    assert_eq!(report.condition("Ready"), ("Unknown", "Restarting"));
    assert!(report.warnings().is_empty(), "{report:#}");
}

#[track_caller]
fn assert_stuck_until_the_pods_recover(ns: &Namespace) {
    ns.simulate(WEB, Pods::Unready);
    ns.set_key(DB, "password", "second");
    assert_ne!(ns.wait_finding(WEB, "RestartStuck")["severity"], "info");
    let report = ns.report(WEB).unwrap();
    assert_eq!((report.condition("PodsStale").0, report.condition("Ready").0), ("True", "False"));
    assert_eq!(ns.wait_event(WEB, "RestartStuck")["type"], "Warning");

    ns.simulate(WEB, Pods::Healthy);
    ns.wait_cleared(WEB, "RestartStuck");
    ns.wait_restarted(WEB, 1);
}

#[test]
fn restart_stuck_fires_after_its_time_and_clears() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().opted_in(), &["--stuck-after=2s"]);
    assert_stuck_until_the_pods_recover(&ns);
}

#[test]
fn restart_stuck_fires_at_the_progress_deadline_and_clears() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().opted_in().with("/spec/progressDeadlineSeconds", 3), &[]);
    assert_stuck_until_the_pods_recover(&ns);
}

#[test]
fn report_only_warns_of_old_config_until_someone_restarts() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().annotation("syncproof.dev/restart", "report"), &[]);
    ns.set_key(DB, "password", "second");

    let finding = ns.wait_finding(WEB, "PodsRunOldConfig");
    assert_eq!(finding["severity"], "warning");
    assert!(finding.to_string().contains("password"), "the changed key is not named: {finding:#}");
    assert_eq!(ns.report(WEB).unwrap().condition("PodsStale"), ("True", "PodsRunOldConfig"));
    ns.barrier();
    assert_eq!(ns.restarts(WEB), 0);

    ns.kubectl(&["rollout", "restart", WEB]).ok();
    ns.wait_restarted(WEB, 1);
}

#[test]
fn report_only_is_quiet_about_an_unused_key() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().annotation("syncproof.dev/restart", "report"), &[]);
    ns.set_key(DB, "unused", "second");
    ns.barrier();
    assert!(ns.findings("PodsRunOldConfig").is_empty());
    assert!(ns.report(WEB).unwrap().is_ready());
}

#[test]
fn an_unrelated_pod_with_the_same_labels_is_not_an_old_pod() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    let unrelated = ns.apply(pod("unrelated").label("app", "web").env_from(DB)).id();
    ns.wait_for(&unrelated, "to be ready", Value::is_ready);
    ns.apply(web().opted_in());
    ns.wait_for(WEB, "to be available", |web| web.number("/status/readyReplicas") == 1);
    let _operator = ns.operator();
    ns.wait_baseline(WEB);

    ns.set_key(DB, "password", "second");
    ns.wait_restarts(WEB, 1);
    ns.barrier();
    ns.wait_ready(WEB);
}

#[test]
fn a_corrected_value_reaches_a_stateful_set_whose_pod_is_unready() {
    let (ns, id) = (Namespace::new(), "statefulset/web");
    let _operator = ns.operate(stateful_set("web").env_key("PASSWORD", DB, "password").opted_in(), &[]);
    ns.simulate(id, Pods::Unready);
    for value in ["bad", "good"] {
        ns.set_key(DB, "password", value);
        eventually(value, || if ns.pod_env(id, "PASSWORD") == [value] { Ok(()) } else { Err("another value".into()) });
    }
    ns.simulate(id, Pods::Healthy);
    ns.wait_restarted(id, 2);
}
