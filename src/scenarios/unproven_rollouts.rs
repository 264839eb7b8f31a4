//! `RolloutIncomplete` and `SurgeUnschedulable`.

use super::support::*;
use crate::api::ConditionStatus;
use crate::model::{CacheStatus, Kind};

const WEB: &str = "Deployment/web";

fn release(world: &mut World, path: &str) {
    world.put(world.get(path).template_annotation("release", "2"));
    world.wait(5);
}

fn patch_pod(world: &mut World, pod: &Value, patch: Value) {
    world.put(pod.clone().merged(patch));
}

#[test]
fn new_pods_that_never_become_ready_are_reported_at_the_deadline_and_not_before() {
    for kind in ["Deployment", "StatefulSet"] {
        let path = format!("{kind}/web");
        let mut world = World::settled(&[], [workload(kind, "web").replicas(2)]);
        world.pods_start = false;
        release(&mut world, &path);
        world.skip(590);
        world.assert_silent();
        assert!(world.reports[&id(&path)].internal.is_empty(), "a rollout in progress needs no timer");
        world.skip(10);
        let finding = world.finding(&path, Code::RolloutIncomplete);
        assert_eq!(finding.severity, Severity::Warning);
        assert!(finding.message.contains("old pods remain, and new ones are not ready"), "{finding:?}");

        let stuck = world.pods(&path).pop().unwrap();
        world.pods_start = true;
        world.start_containers(stuck, true);
        world.wait(10);
        world.assert_silent();
    }
}

#[test]
fn a_first_rollout_with_no_ready_pod_is_critical_and_its_finding_is_stable_across_pull_retries() {
    let mut world = World::new(&[]);
    world.pods_start = false;
    world.put(deployment("web"));
    world.wait(5);
    world.skip(600);
    let findings = ["ErrImagePull", "ImagePullBackOff"].map(|reason| {
        let pod = world.pods(WEB).remove(0);
        let waiting = json!([{ "name": "main", "state": { "waiting": { "reason": reason } } }]);
        patch_pod(&mut world, &pod, json!({ "status": { "containerStatuses": waiting } }));
        world.finding(WEB, Code::RolloutIncomplete).clone()
    });
    assert_eq!((findings[0].severity, &findings[0]), (Severity::Critical, &findings[1]));
    assert!(findings[0].evidence[0].contains("its image cannot be pulled"));
}

#[test]
fn a_pod_that_fails_long_after_its_rollout_is_not_an_incomplete_rollout() {
    let mut world = World::settled(&[], [deployment("web")]);
    let (pod, started) = (world.pods(WEB).remove(0), world.time(-59));
    world.skip(3600);
    let unready = json!([{ "type": "Ready", "status": "False", "lastTransitionTime": world.time(0) }]);
    patch_pod(&mut world, &pod, json!({ "status": { "startTime": started, "conditions": unready } }));
    world.skip(3600);
    world.assert_silent();
}

#[test]
fn an_old_pod_gets_its_whole_grace_period_before_it_counts_as_stuck() {
    let mut world = World::settled(&[], [deployment("web")]);
    let old = world.pods(WEB).remove(0);
    release(&mut world, WEB);
    world.controllers_run = false;
    let deletion = json!({ "metadata": { "deletionTimestamp": world.time(3600) } });
    patch_pod(&mut world, &old, deletion);
    world.skip(4100);
    world.assert_silent();
    world.skip(100);
    assert!(world.finding(WEB, Code::RolloutIncomplete).evidence[0].contains("stuck terminating"));
}

#[test]
fn a_daemon_set_that_was_rolled_back_has_no_old_pods() {
    const AGENT: &str = "DaemonSet/agent";
    let mut world = World::settled(&[], [daemon_set("agent")]);
    world.controllers_run = false;
    world.put(world.get(AGENT).annotation("deprecated.daemonset.template.generation", "3"));
    for (updated, codes) in [(0, vec![Code::RolloutIncomplete]), (1, vec![])] {
        let status =
            json!({ "desiredNumberScheduled": 1, "currentNumberScheduled": 1, "updatedNumberScheduled": updated });
        world.patch(AGENT, json!({ "status": status }));
        world.skip(600);
        assert_eq!(world.codes(AGENT), codes);
    }
}

#[test]
fn a_rollout_that_waits_by_design_is_not_reported_but_an_aborted_canary_is() {
    let canary = rollout("canary");
    let partition = json!({ "spec": { "updateStrategy": { "rollingUpdate": { "partition": 1 } } } });
    let mut world = World::settled(
        &[],
        [
            canary,
            deployment("paused").merged(json!({ "spec": { "paused": true } })),
            stateful_set("staged").merged(partition),
        ],
    );
    world.pods_start = false;
    ["Rollout/canary", "Deployment/paused", "StatefulSet/staged"].iter().for_each(|path| release(&mut world, path));
    world.skip(86_400);
    world.assert_silent();
    world.patch("Rollout/canary", json!({ "status": { "abort": true } }));
    assert!(world.finding("Rollout/canary", Code::RolloutIncomplete).message.contains("aborted"));
}

#[test]
fn an_incomplete_rollout_does_not_alert_if_another_finding_gives_its_cause() {
    let mut world = World::settled(
        &[],
        [secret("db", &[("k", "a")]), deployment("web").opted_in().env_from("Secret/db"), deployment("api")],
    );
    world.pods_start = false;
    world.set("Secret/db", "k", "b");
    world.put(world.get("Deployment/api").env_from("Secret/absent"));
    world.wait(30);
    world.skip(700);
    assert!(world.codes(WEB).contains(&Code::RestartStuck) && !world.codes(WEB).contains(&Code::RolloutIncomplete));
    assert!(world.finding("Deployment/api", Code::SourceMissing).alerts());
    assert!(!world.finding("Deployment/api", Code::RolloutIncomplete).alerts());
}

fn node(name: &str) -> Value {
    object("Node", name).merged(json!({ "metadata": { "labels": { "kubernetes.io/hostname": name, "pool": "web" } } }))
}

/// A Deployment whose two replicas must run on different nodes. `term` is merged into its anti-affinity term.
fn spread(term: Value) -> Value {
    let term = json!({ "topologyKey": "kubernetes.io/hostname", "labelSelector": { "matchLabels": { "app": "web" } } })
        .merged(term);
    deployment("web").replicas(2).merged(json!({ "spec": { "template": {
        "metadata": { "labels": { "app": "web" } },
        "spec": {
            "nodeSelector": { "pool": "web" },
            "affinity": { "podAntiAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": [term] } },
        },
    } } }))
}

#[test]
fn as_many_replicas_as_eligible_nodes_is_reported_before_the_rollout() {
    let tainted = node("c").merged(json!({ "spec": { "taints": [{ "key": "gpu", "effect": "NoSchedule" }] } }));
    let other_pool = node("d").merged(json!({ "metadata": { "labels": { "pool": "batch" } } }));
    let mut world = World::settled(&[], [node("a"), node("b"), tainted, other_pool, spread(json!({}))]);
    let finding = world.finding(WEB, Code::SurgeUnschedulable);
    assert_eq!(finding.severity, Severity::Warning);
    assert!(finding.fix.contains(r#"{"maxSurge":0,"maxUnavailable":1}"#));

    let drain = json!({ "unschedulable": true, "taints": [{ "key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule" }] });
    world.put(node("e").merged(json!({ "spec": drain })));
    world.assert_silent();
}

#[test]
fn a_restart_does_not_start_a_rollout_that_would_get_stuck() {
    let no_unavailable = json!({ "spec": { "strategy": { "rollingUpdate": { "maxUnavailable": 0 } } } });
    for (flags, patch, is_cordoned, writes) in [
        (&[][..], json!({}), false, &["evict"; 2][..]),
        (&[], json!({}), true, &[]),
        (&[], no_unavailable, false, &[]),
        (&["--evict-fallback=false"], json!({}), false, &[]),
    ] {
        let web = spread(json!({})).opted_in().env_from("Secret/db").merged(patch);
        let mut world = World::settled(
            flags,
            [node("a"), node("b").with("/spec/unschedulable", is_cordoned), secret("db", &[("k", "a")]), web],
        );
        world.set("Secret/db", "k", "b");
        world.wait(30);
        assert_eq!(world.writes(WEB), writes);
        if writes.is_empty() {
            assert_eq!(world.phase(WEB), "Held/SurgeUnschedulable");
            assert!(!world.finding(WEB, Code::RestartHeld).fix.contains("kubectl rollout restart"));
            world.put(node("c"));
            assert_eq!(world.writes(WEB), ["mark"]);
        }
    }
}

#[test]
fn anti_affinity_that_cannot_block_a_rollout_does_not_alert() {
    let strategy = json!({ "spec": { "strategy": { "rollingUpdate": { "maxSurge": 0, "maxUnavailable": 1 } } } });
    for web in [
        spread(json!({})).merged(strategy),
        spread(json!({})).replicas(1),
        spread(json!({})).replicas(4),
        spread(json!({ "matchLabelKeys": ["pod-template-hash"] })),
        spread(json!({ "labelSelector": { "matchLabels": { "app": "db" } } })),
        spread(json!({ "namespaces": ["other"] })),
        spread(json!({ "topologyKey": "rack" })),
    ] {
        World::settled(&[], [node("a"), node("b"), web]).assert_silent();
    }
    let autoscaled = node("b").merged(json!({ "metadata": { "labels": { "karpenter.sh/nodepool": "default" } } }));
    let world = World::settled(&[], [node("a"), autoscaled, spread(json!({}))]);
    assert_eq!(world.finding(WEB, Code::SurgeUnschedulable).severity, Severity::Info);
}

#[test]
fn a_cloud_node_pool_lowers_the_severity_unless_the_autoscaler_is_known_to_be_absent() {
    for (cache_status, severity) in [(CacheStatus::Synced, Severity::Warning), (CacheStatus::Forbidden, Severity::Info)]
    {
        let mut world = World::new(&[]);
        world.store.cache_status.set(Kind::ConfigMap, "", cache_status);
        world.put(node("a"));
        world.put(node("b").merged(json!({ "metadata": { "labels": { "eks.amazonaws.com/nodegroup": "main" } } })));
        world.put(spread(json!({})));
        assert_eq!(world.finding(WEB, Code::SurgeUnschedulable).severity, severity);
    }
}

#[test]
fn an_unschedulable_surge_pod_is_reported_even_if_nodes_cannot_be_read() {
    let mut world = World::new(&[]);
    world.store.cache_status.set(Kind::Node, "", CacheStatus::Forbidden);
    world.put(spread(json!({})));
    world.wait(10);
    assert_eq!(world.ready(WEB), (ConditionStatus::Unknown, "Forbidden"));

    world.pods_start = false;
    release(&mut world, WEB);
    let message = "0/2 nodes are available: 2 node(s) didn't match pod anti-affinity rules.";
    let unschedulable =
        json!([{ "type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message }]);
    let surge = world.pods(WEB).pop().unwrap();
    patch_pod(&mut world, &surge, json!({ "status": { "conditions": unschedulable } }));
    world.skip(600);
    assert_eq!(world.finding(WEB, Code::SurgeUnschedulable).severity, Severity::Critical);
    assert_eq!(world.finding(WEB, Code::RolloutIncomplete).severity, Severity::Info);
}

#[test]
fn a_replacement_for_a_pod_that_is_stuck_terminating_is_not_a_rollout() {
    let mut world = World::settled(&[], [deployment("web")]);
    world.controllers_run = false;
    let pod = world.pods(WEB).remove(0);
    world.put(pod.clone().with("/metadata/deletionTimestamp", world.time(0)));
    world.start_containers(pod.merged(json!({ "metadata": { "name": "replacement", "uid": null } })), false);
    world.skip(3600);
    world.assert_silent();
}

#[test]
fn a_stateful_set_that_waits_for_its_own_broken_pod_names_that_pod() {
    for (policy, is_blocked) in [("OrderedReady", true), ("Parallel", false)] {
        let mut world = World::new(&[]);
        world.pods_start = false;
        world.put(stateful_set("db").image("db:2.1").with("/spec/podManagementPolicy", policy));
        world.wait(5);
        world.controllers_run = false;
        let status = json!({ "status": { "observedGeneration": 2, "updateRevision": "corrected" } });
        world.put(world.get("StatefulSet/db").image("db:2.2").merged(status));
        world.skip(600);
        let finding = world.finding("StatefulSet/db", Code::RolloutIncomplete);
        assert_eq!(finding.severity, Severity::Critical);
        assert_eq!(finding.fix.contains("kubectl delete -n ns pod/db-"), is_blocked, "{}", finding.fix);
        assert_eq!(finding.fix.contains("Do not revert"), is_blocked);
    }
}
