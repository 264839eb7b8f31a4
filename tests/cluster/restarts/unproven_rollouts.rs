//! The findings of `RolloutUnproven` on workloads, with the real workload controllers.

use crate::support::*;

fn scan(ns: &Namespace, code: &str) -> Option<Value> {
    let reports = ns.syncproof(&["scan", "-o", "json"]).json();
    reports.items("/items").iter().find_map(|report| report.finding(code).cloned())
}

#[test]
fn a_rollout_that_stalls_is_found_for_each_controller_and_clears_when_it_ends() {
    let ns = Namespace::new();
    let workloads = [deployment("web").with("/spec/progressDeadlineSeconds", 2), stateful_set("store")];
    workloads.iter().for_each(|workload| drop(ns.deploy(workload)));
    let _operator = ns.operator_with(&["--stuck-after=2s"]);
    ns.simulate("", Pods::Unready);
    for workload in workloads.clone() {
        ns.apply(workload.image("registry.test/shop:2"));
    }
    for workload in &workloads {
        ns.wait_report(&workload.id(), "to name the new pod", |report| {
            report.finding("RolloutIncomplete").is_some_and(|it| it.text("/evidence/0").starts_with("New pod"))
        });
    }
    let finding = ns.wait_finding(WEB, "RolloutIncomplete");
    assert!(ns.paste(command_in(&finding, "kubectl describe")).contains("registry.test/shop:2"));
    ns.simulate("", Pods::Healthy);
    workloads.iter().for_each(|workload| ns.wait_cleared(&workload.id(), "RolloutIncomplete"));
}

#[test]
fn an_unschedulable_surge_pod_is_a_warning_until_one_is_pending() {
    let ns = Namespace::new();
    ns.deploy(spread_deployment("web"));
    assert_eq!(scan(&ns, "SurgeUnschedulable").unwrap()["severity"], "warning");

    ns.simulate(WEB, Pods::Unschedulable);
    ns.apply(spread_deployment("web").image("registry.test/shop:2"));
    eventually("the surge pod to be named", || {
        scan(&ns, "SurgeUnschedulable").filter(|it| it["severity"] == "critical").ok_or("not yet".into())
    });
}

#[test]
fn replicas_of_a_moved_tag_are_found() {
    let ns = Namespace::new();
    ns.deploy(deployment("web").replicas(2).image("registry.test/shop:latest"));
    assert_eq!(scan(&ns, "ReplicaDigestsDiverge"), None);
    ns.pull_moved_tag(WEB);
    assert_eq!(scan(&ns, "ReplicaDigestsDiverge").unwrap().items("/evidence").len(), 2);
}
