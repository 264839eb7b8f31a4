//! Restarts of another operator's pods, and the history that a restart leaves.

use crate::support::*;

fn member() -> Value {
    pod("kafka").env_key("PASSWORD", DB, "password").opted_in()
}

fn evictions(ns: &Namespace) -> Vec<String> {
    ns.writes().into_iter().filter(|write| write.ends_with("/eviction")).collect()
}

#[test]
fn they_are_evicted_in_turn_and_the_restart_is_reported_on_their_owner() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    let _controller = ns.pod_set(member(), 2);
    ns.apply(member().with("/metadata/name", "bare").label("app", "bare"));
    let operator = ns.operator();
    ns.wait_ready(KAFKA);

    ns.set_key(DB, "password", "second");
    let report =
        ns.wait_report(KAFKA, "to have ended", |report| report.text("/status/history/0/outcome") == "Completed");
    assert_eq!(report.text("/status/history/0/cause"), "key password of Secret/db");
    assert_eq!(report["spec"]["subject"]["uid"], ns.get("strimzipodset/kafka").uid());
    assert_eq!(ns.pod_env("kafka", "PASSWORD"), ["second"; 2]);
    ns.wait_event("strimzipodset/kafka", "Restarted");
    let explained = ns.syncproof(&["explain", DB]).stdout;
    assert!(explained.contains("StrimziPodSet.core.strimzi.io/kafka  Completed  key password of"), "{explained}");

    drop(operator);
    let (_operator, settled) = (ns.operator(), ns.writes().len());
    ns.barrier();
    assert_eq!(ns.writes()[settled..], [""; 0]);
    assert_eq!(evictions(&ns), ["create pods/kafka-1/eviction", "create pods/kafka-0/eviction"]);
}

#[test]
fn a_replacement_that_is_not_ready_stops_the_evictions() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    let _controller = ns.pod_set(member(), 3);
    let _operator = ns.operator_with(&["--stuck-after=3s"]);
    ns.wait_ready(KAFKA);
    ns.simulate("kafka", Pods::CrashLooping);
    ns.set_key(DB, "password", "wrong");
    ns.wait_finding(KAFKA, "RestartStuck");
    ns.barrier();
    assert_eq!(evictions(&ns), ["create pods/kafka-2/eviction"]);

    ns.simulate("kafka", Pods::Healthy);
    ns.set_key(DB, "password", "right");
    eventually("every pod to have the right value", || match ns.pod_env("kafka", "PASSWORD") {
        values if values == ["right"; 3] => Ok(()),
        values => Err(format!("{values:?}")),
    });
    ns.wait_ready(KAFKA);
}

#[test]
fn the_annotated_pods_of_a_plain_replica_set_are_restarted_too() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    let set = web().replicas(2).with("/kind", "ReplicaSet").template_annotation("syncproof.dev/restart", "true");
    ns.wait_for(&ns.apply(set).id(), "to be ready", |set| set["status"]["readyReplicas"] == 2);
    let _operator = ns.operator();
    ns.wait_ready("replicaset.apps/web");
    ns.set_key(DB, "password", "second");
    ns.wait_report("replicaset.apps/web", "to have ended", |it| it.text("/status/history/0/outcome") == "Completed");
    assert_eq!(ns.pod_env(WEB, "PASSWORD"), ["second"; 2]);
}
