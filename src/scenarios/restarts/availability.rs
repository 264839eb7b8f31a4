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
