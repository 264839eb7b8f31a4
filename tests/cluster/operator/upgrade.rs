//! The operator starts on the objects and reports that an earlier release left in a cluster when it was killed.

use std::collections::BTreeSet;

use jiff::Timestamp;
use regex_lite::{Captures, Regex};

use crate::support::*;

/// The Deployments that had no unfinished restart.
const AT_REST: [&str; 5] = ["untouched", "restarted", "variable", "mounting", "injected"];

/// Reads a file of `tests/stored`, and shifts all its timestamps as if it had just been written.
fn stored(file: &str) -> Value {
    let text = std::fs::read_to_string(in_repository("tests/stored").join(file)).unwrap();
    let written: Timestamp = serde_json::from_str::<Value>(&text).unwrap().text("/at").parse().unwrap();
    let age = Timestamp::now().as_second() - 1 - written.as_second();
    let shift = |time: &Captures| {
        let second = format!("{}Z", &time[0]).parse::<Timestamp>().unwrap().as_second();
        let moved = Timestamp::from_second(if second == 0 { 0 } else { second + age }).unwrap();
        moved.to_string().trim_end_matches('Z').to_owned()
    };
    serde_json::from_str(&Regex::new(r"\d{4}-\d\d-\d\dT[\d:]{8}").unwrap().replace_all(&text, shift)).unwrap()
}

fn uids(objects: &[Value]) -> BTreeSet<String> {
    objects.iter().map(|object| object.uid().to_owned()).collect()
}

#[test]
fn each_restart_that_version_1_left_unfinished_completes_once_and_nothing_else_restarts() {
    let stored = stored("1-cluster.json");
    let ns = Namespace::named(&Cluster::shared(), "upgrade");
    ns.simulate("", Pods::Unready);
    // Restore the pods first. Controllers that saw the owners before the pods would create more pods.
    let pods = stored.items("/objects").iter().filter(|object| object["kind"] == "Pod");
    let orphans: Vec<_> = pods.map(|pod| pod.clone().with("/metadata/ownerReferences", Value::Null)).collect();
    ns.cluster.restore(&orphans);
    ns.cluster.restore(stored.items("/objects").iter().chain(stored.items("/reports")));
    let pods_at_rest = || AT_REST.map(|name| uids(&ns.pods(name)));
    let (before, restart_at) = (pods_at_rest(), ns.get("rollout/timed")["spec"]["restartAt"].take());
    let old_jobs = ["job/migrate", "job/reindex"].map(|id| ns.get(id));

    let flags: Vec<&str> = stored.items("/flags").iter().map(|flag| flag.text("")).collect();
    let _operator = ns.operator_with(&flags);
    for running in ["deployment/marked", "statefulset/evicted", "rollout/timed"] {
        assert_eq!(ns.report(running).unwrap().condition("Ready"), ("Unknown", "Restarting"));
    }
    ns.wait_restarts("deployment/pending", 1);

    // Unblock the running restarts: new pods become ready, Argo Rollouts replaces its pod, and a finalizer is removed.
    ns.simulate("", Pods::Healthy);
    ns.delete(&ns.pods("timed")[0].id());
    ns.patch("rollout/timed/status", json!({"status": {"observedGeneration": "2", "restartedAt": restart_at}}));
    ns.patch("job/migrate", json!({"metadata": {"finalizers": null}}));

    for (id, restarts) in [("deployment/pending", 1), ("deployment/marked", 1), ("statefulset/evicted", 0)] {
        ns.wait_report(id, "to prove the restart", Value::is_ready);
        ns.wait_restarted(id, restarts);
    }
    ns.wait_ready("rollout/timed");
    ns.wait_ready("cronjob/nightly");
    for old in &old_jobs {
        ns.wait_for(&old.id(), "to be re-created", |job| job.uid() != old.uid() && job["status"]["succeeded"] == 1);
    }
    eventually("the backup Jobs to go", || if ns.list("job").len() == 3 { Ok(()) } else { Err("they remain".into()) });
    ns.wait_for("application/shop", "to get its refused sync", |app| app["operation"].is_object());
    ns.barrier();

    assert_eq!(pods_at_rest(), before);
    assert_eq!(ns.get("rollout/timed")["spec"]["restartAt"], restart_at);
    for id in ["deployment/pending", "deployment/marked", "statefulset/evicted", "rollout/timed"] {
        assert!(ns.pod_env(id, "PASSWORD").iter().all(|value| value == "second"), "{id}");
    }
    let is_action = |write: &String| !write.contains(" driftreports") && !write.contains(" events");
    // The name of a new Job contains a digest of the time.
    let digest = Regex::new("-[0-9a-f]{8}$").unwrap();
    let writes = ns.writes().into_iter().filter(is_action);
    let mut actions: Vec<_> = writes.map(|write| digest.replace(&write, "-*").into_owned()).collect();
    actions.sort();
    let expected = [
        "create jobs/migrate",
        "create jobs/nightly-*",
        "create jobs/reindex",
        "create jobs/reindex-*",
        "create pods/evicted-0/eviction",
        "delete jobs/migrate-*",
        "delete jobs/reindex",
        "delete jobs/reindex-*",
        "patch applications/shop",
        "patch deployments/pending",
    ];
    assert_eq!(actions, expected);
}
