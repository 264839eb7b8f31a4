//! A restart does no worse than the workload's own rollout.

use super::*;

fn evicting() -> Value {
    web().annotation(STRATEGY, "evict")
}

/// Starts the deletion of a pod that never ends. The controller replaces it.
fn leave_terminating(world: &mut World, pod: Value) {
    world.put(pod.with("/metadata/deletionTimestamp", world.time(0)));
}

#[test]
fn an_eviction_waits_until_the_last_replacement_has_been_ready_for_min_ready_seconds() {
    let mut world = shop(&[], evicting().with("/spec/minReadySeconds", 30));
    world.set(DB, "password", "b");
    world.wait(35);
    assert_eq!(world.writes(WEB), ["evict"]);
    world.wait(2);
    assert_eq!(world.writes(WEB), ["evict"; 2]);
}

#[test]
fn a_pod_that_is_stuck_terminating_blocks_no_eviction_and_is_named() {
    let mut world = shop(&[], evicting());
    let stuck = world.pods(WEB).remove(0);
    leave_terminating(&mut world, stuck.clone());
    world.wait(10);
    world.set(DB, "password", "b");
    world.wait(30);
    assert_eq!(passwords(&world, WEB), ["a", "b", "b"]);
    world.skip(600);
    let finding = world.finding(WEB, Code::RestartStuck);
    assert!(finding.evidence.contains(&format!("Pod {} is stuck terminating.", stuck.name())), "{finding:#?}");
    assert!(finding.fix.contains("finalizer"), "{finding:#?}");
}

/// A StatefulSet whose first pod is unready, and whose controller does nothing but observe the restart.
fn stuck_stateful_set(flags: &[&str], policy: &str) -> World {
    let mut world = shop(flags, web().with("/kind", "StatefulSet").with("/spec/podManagementPolicy", policy));
    world.controllers_run = false;
    world.start_containers(world.pods(SET).remove(0), false);
    world.set(DB, "password", "b");
    world.wait(6);
    let generation = world.get(SET)["metadata"]["generation"].clone();
    world.patch(SET, json!({ "status": { "observedGeneration": generation, "updateRevision": "new" } }));
    world
}

#[test]
fn the_unready_old_pod_that_a_stateful_set_waits_for_is_evicted() {
    for (policy, writes) in [("OrderedReady", &["mark", "evict"][..]), ("Parallel", &["mark"])] {
        let mut world = stuck_stateful_set(&[], policy);
        assert_eq!(world.writes(SET), ["mark"], "the pod may only have failed a probe");
        world.wait(60);
        assert_eq!(world.writes(SET), writes);
        assert!(world.pods(SET).last().unwrap().is_ready());
    }
}

#[test]
fn where_that_pod_may_not_be_evicted_the_fix_names_it() {
    let mut world = stuck_stateful_set(&["--evict-fallback=false"], "OrderedReady");
    world.skip(600);
    let fix = &world.finding(SET, Code::RestartStuck).fix;
    assert!(fix.contains("kubectl delete") && fix.contains(world.pods(SET)[0].name()), "{fix}");
    assert_eq!(world.writes(SET), ["mark"]);
}

#[test]
fn a_release_that_goes_through_a_moment_without_pods_rolls_once() {
    let recreate = web().with("/spec/strategy/type", "Recreate");
    let single = |kind: &str| web().replicas(1).with("/kind", kind).with("/status/desiredNumberScheduled", 1);
    for (path, workload) in [(WEB, recreate), (SET, single("StatefulSet")), ("DaemonSet/web", single("DaemonSet"))] {
        let mut world = shop(&[], workload);
        world.controllers_run = false;
        world.set(DB, "password", "b");
        roll_out_manually(&mut world, path);
        let generation = world.get(path)["metadata"]["generation"].clone();
        world.patch(path, json!({ "status": { "observedGeneration": generation, "updatedReplicas": 0 } }));
        let old = world.pods(path);
        old.iter().for_each(|pod| leave_terminating(&mut world, pod.clone()));
        world.wait(15);
        old.iter().for_each(|pod| world.remove_pod(pod));
        world.wait(15);
        world.controllers_run = true;
        world.wait(30);
        world.assert_silent();
        assert_eq!(world.phase(path), "InSync");
    }
}

#[test]
fn an_unready_old_pod_stays_while_a_new_pod_is_unready_too() {
    let mut world = shop(&[], web().with("/kind", "StatefulSet"));
    world.pods_start = false;
    world.set(DB, "password", "bad");
    world.wait(10);
    world.put(world.pods(SET).remove(0).with("/status/conditions/0/status", "False"));
    world.skip(600);
    assert_eq!(world.writes(SET), ["mark"]);
    assert!(!world.finding(SET, Code::RestartStuck).fix.contains("kubectl delete"));
}

#[test]
fn evictions_begin_with_the_unready_pod_that_a_stateful_set_waits_for() {
    let mut world = shop(&[], evicting().with("/kind", "StatefulSet").replicas(3));
    world.controllers_run = false;
    let pods = world.pods(SET);
    pods.iter().for_each(|pod| world.start_containers(pod.clone(), false));
    world.set(DB, "password", "b");
    world.wait(30);
    let evicted: Vec<&str> = world.actions.iter().map(|(_, action)| action.target.id.name.as_str()).collect();
    assert_eq!(evicted, [pods[0].name()]);
}

#[test]
fn evictions_that_nobody_asked_for_stop_at_the_last_ready_pod() {
    let replaced = web()
        .annotation("argocd.argoproj.io/tracking-id", "shop:apps/Deployment:ns/web")
        .annotation("argocd.argoproj.io/sync-options", "Replace=true");
    let mut world = shop(&[], replaced);
    world.set(DB, "password", "b");
    world.wait(5);
    world.put(world.get(WEB).replicas(1));
    world.wait(5);
    world.skip(600);
    assert_eq!(world.writes(WEB), ["evict"]);
    assert!(world.finding(WEB, Code::RestartStuck).fix.contains("fewer than two ready replicas"));
}

#[test]
fn a_healthy_workload_whose_last_restart_never_ended_needs_a_slot_again() {
    let mut world = shop(&["--max-concurrent-rollouts=1"], web());
    let stuck = world.pods(WEB).remove(0);
    leave_terminating(&mut world, stuck);
    world.put(deployment("other").opted_in().env_from("ConfigMap/app"));
    world.wait(5);
    world.set(DB, "password", "b");
    world.wait(30);
    world.skip(600);
    world.pods_start = false;
    world.set("ConfigMap/app", "k", "b");
    world.wait(10);
    assert_eq!(world.restarts(WEB) + world.restarts("Deployment/other"), 2);
}
