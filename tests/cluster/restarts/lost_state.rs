//! A pending restart is made although its report, its key or its workload is lost, or a second release is installed.

use crate::support::*;

const PAUSE: &str = "syncproof.dev/pause";
const REPORT: &str = "driftreport/deployment-web";

/// Starts an operator, and changes the password of a workload whose restart is paused.
fn with_pending_restart(ns: &Namespace, workload: Value) -> Operator {
    let id = workload.id();
    let operator = ns.operate(workload.opted_in().annotation(PAUSE, "true"), &[]);
    ns.set_key(DB, "password", "second");
    ns.wait_finding(&id, "RestartHeld");
    operator
}

fn assert_delivered(ns: &Namespace, id: &str) {
    ns.annotate(id, PAUSE, Value::Null);
    ns.wait_restarted(id, 1);
    assert_eq!(ns.pod_env(id, "PASSWORD"), ["second"]);
}

#[test]
fn a_deleted_or_edited_report_is_written_again_with_its_pending_restart() {
    let ns = Namespace::new();
    let _operator = with_pending_restart(&ns, web());
    let is_pending = |report: &Value| report["status"]["internal"]["workload"]["pending"].is_object();
    ns.delete(REPORT);
    ns.wait_report(WEB, "to be back", is_pending);
    for status in [json!({"internal": {"workload": {"pending": null, "baseline": null}}}), Value::Null] {
        ns.patch(&format!("{REPORT}/status"), json!({"status": status}));
        ns.wait_report(WEB, "to be corrected", is_pending);
    }
    assert_delivered(&ns, WEB);
}

#[test]
fn a_report_that_names_another_subject_is_replaced_and_cannot_be_edited_to_do_so() {
    let ns = Namespace::new();
    let subject = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "other", "uid": "1"});
    ns.apply(object("DriftReport", "deployment-web").with("/spec/subject", subject));
    let _operator = ns.operate(web().opted_in(), &[]);
    assert_eq!(ns.get(REPORT).text("/spec/subject/name"), "web");
    let edit = ns.cluster.api.merge(&ns.path(REPORT), &json!({"spec": {"subject": {"name": "other"}}}));
    assert!(edit.unwrap_err().message.contains("immutable"));
}

#[test]
fn a_pending_restart_survives_the_loss_of_the_key() {
    let ns = Namespace::new();
    with_pending_restart(&ns, web()).terminate();
    ns.delete("secret/syncproof-key");
    let _operator = ns.operator();
    assert_delivered(&ns, WEB);
}

#[test]
fn a_stateful_set_that_adopts_its_predecessors_pod_gets_its_pending_restart() {
    let (ns, id) = (Namespace::new(), "statefulset/web");
    let set = stateful_set("web").env_key("PASSWORD", DB, "password");
    let _operator = with_pending_restart(&ns, set.clone());
    let pod = ns.pods(id).remove(0);
    ns.kubectl(&["delete", id, "--cascade=orphan"]).ok();
    eventually(
        "the next second",
        || if *now() > *pod.text("/metadata/creationTimestamp") { Ok(()) } else { Err(now()) },
    );
    ns.apply(set.opted_in());
    assert_delivered(&ns, id);
}

#[test]
fn a_second_release_stands_back_and_says_so() {
    let (ns, home) = (Namespace::new(), Namespace::new());
    let first = with_pending_restart(&ns, web());
    let flag = format!("--operator-namespace={}", home.name);
    let second = ns.operator_with(&[&flag]);
    assert!(second.wait_log("this release stands back").contains(&ns.name));
    assert!(first.wait_log("that release must stand back").contains(&home.name));
    second.wait_metric("syncproof_standing_back", &[("namespace", &ns.name)], Some(1.0));

    let report_writes = || second.metric("syncproof_writes_total", &[("object", "report"), ("result", "success")]);
    assert_delivered(&ns, WEB);
    assert_eq!(report_writes(), Some(1.0));
}
