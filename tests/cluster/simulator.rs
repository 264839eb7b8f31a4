//! Tests the pod simulator. The other tests rely on the real controllers accepting its pods.

use crate::support::*;

#[test]
fn pods_keep_the_value_they_started_with() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    ns.deploy(web());
    ns.set_key(DB, "password", "second");
    ns.deploy(web().replicas(2));

    let mut values = ns.pod_env(WEB, "PASSWORD");
    values.sort();
    assert_eq!(values, ["first", "second"]);
    assert_eq!(ns.restarts(WEB), 0);
    let container = &ns.pods(WEB)[0]["status"]["containerStatuses"][0];
    assert!(container.text("/imageID").starts_with("registry.test/busybox@sha256:"), "{container}");
    assert_ne!(container.text("/state/running/startedAt"), "");
}

#[test]
fn a_pod_waits_for_its_secret() {
    let ns = Namespace::new();
    let id = ns.apply(pod("lone").env_from(DB)).id();
    ns.wait_for(&id, "to lack its Secret", |pod| {
        pod.text("/status/containerStatuses/0/state/waiting/reason") == "CreateContainerConfigError"
    });
    ns.apply(db_secret());
    ns.wait_for(&id, "to be ready", Value::is_ready);
}

#[test]
fn pods_fail_on_request_and_recover() {
    let ns = Namespace::new();
    for (name, behaviour, pointer, expected) in [
        ("unready", Pods::Unready, "/status/phase", "Running"),
        ("crashing", Pods::CrashLooping, "/status/containerStatuses/0/state/waiting/reason", "CrashLoopBackOff"),
        ("unschedulable", Pods::Unschedulable, "/status/conditions/0/reason", "Unschedulable"),
    ] {
        let id = format!("pod/{name}");
        ns.simulate(&id, behaviour);
        ns.apply(pod(name));
        assert!(!ns.wait_for(&id, expected, |pod| pod.text(pointer) == expected).is_ready());
        ns.simulate(&id, Pods::Healthy);
        ns.wait_for(&id, "to be ready", Value::is_ready);
    }
}

#[test]
fn every_kind_of_workload_rolls() {
    let ns = Namespace::new();
    for workload in [deployment("web").replicas(2), stateful_set("store").replicas(2), daemon_set("agent")] {
        let id = ns.deploy(workload).id();
        ns.kubectl(&["rollout", "restart", &id]).ok();
        ns.wait_restarts(&id, 1);
        ns.wait_rolled_out(&id);
        assert_eq!(ns.pods(&id).len(), 2);
    }
    let id = ns.apply(job("once")).id();
    ns.wait_for(&id, "to complete", |job| job.condition("Complete").0 == "True");
}

#[test]
fn eviction_honours_a_disruption_budget() {
    let ns = Namespace::new();
    ns.deploy(deployment("web").replicas(2));
    let budget = ns.apply(disruption_budget("web", 1)).id();
    ns.wait_for(&budget, "to allow one disruption", |budget| budget.number("/status/disruptionsAllowed") == 1);
    ns.simulate(WEB, Pods::Unready);

    let evict = |pod: &Value| {
        let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name()}});
        ns.cluster.api.post(&ns.path(&format!("{}/eviction", pod.id())), &eviction)
    };
    let pods = ns.pods(WEB);
    evict(&pods[0]).unwrap();
    ns.wait_gone(&pods[0].id());
    assert_eq!(evict(&pods[1]).unwrap_err().code, 429);
}
