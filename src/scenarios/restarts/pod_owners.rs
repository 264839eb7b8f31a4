//! Restarts of annotated pods whose controller is of a kind that the operator does not watch.

use super::*;
use crate::api::ConditionStatus;

const KAFKA: &str = "PodOwner/ns/StrimziPodSet.core.strimzi.io/kafka";
const NAMES: [&str; 3] = ["kafka-0", "kafka-1", "kafka-2"];

fn owner(kind: &str) -> Value {
    object(kind, "kafka").with("/metadata/uid", "kafka")
}

fn member(name: &str) -> Value {
    pod(name).env_key("PASSWORD", DB, "password").controlled_by(&owner("StrimziPodSet")).opted_in()
}

/// A cluster in which the password has just changed under `pods`.
fn rotated(flags: &[&str], pods: &[Value]) -> World {
    let mut world = World::settled(flags, [secret("db", &[("password", "a")]), secret("other", &[("k", "a")])]);
    pods.iter().for_each(|pod| world.run_pod(pod.clone()));
    world.wait(30);
    world.set(DB, "password", "b");
    world
}

/// Plays the pods' controller, which takes five seconds to replace one. Fails if two pods are ever down at once.
fn control(world: &mut World, pods: &[Value], seconds: i64) {
    for _ in 0..seconds / 5 {
        world.wait(5);
        let live = |pod: &Value| world.objects.get(&id(&format!("Pod/{}", pod.name())));
        assert!(pods.iter().filter(|pod| !live(pod).is_some_and(Value::is_ready)).count() <= 1);
        if let Some(missing) = pods.iter().find(|pod| live(pod).is_none()) {
            world.run_pod(missing.clone());
        }
    }
}

fn evicted(world: &World) -> Vec<&str> {
    world.actions.iter().map(|(_, action)| action.target.id.name.as_str()).collect()
}

#[test]
fn they_are_evicted_one_at_a_time_and_once() {
    let pods = NAMES.map(member);
    let mut world = rotated(&[], &pods);
    control(&mut world, &pods, 120);
    assert_eq!(evicted(&world), ["kafka-2", "kafka-1", "kafka-0"]);
    assert_eq!(world.ready(KAFKA).0, ConditionStatus::True);
    assert_eq!(world.reports[&id(KAFKA)].history.iter().count(), 1);
}

#[test]
fn a_new_operator_goes_on_where_the_last_one_stopped() {
    let pods = NAMES.map(member);
    let mut world = rotated(&[], &pods);
    for _ in 0..20 {
        world.wait(1);
        world.redeploy_operator(&[], 7);
        control(&mut world, &pods, 5);
    }
    assert_eq!(evicted(&world), ["kafka-2", "kafka-1", "kafka-0"]);
}

#[test]
fn evictions_stop_if_a_replacement_is_not_ready_or_never_comes() {
    let pods = NAMES.map(member);
    for is_replaced in [true, false] {
        let mut world = rotated(&[], &pods);
        world.pods_start = false;
        if is_replaced {
            control(&mut world, &pods, 30)
        } else {
            world.wait(30)
        }
        world.skip(700);
        assert_eq!(evicted(&world), ["kafka-2"]);
        assert!(world.finding(KAFKA, Code::RestartStuck).alerts());
    }
}

#[test]
fn the_only_pod_of_an_owner_is_replaced_too_and_an_owner_without_pods_is_forgotten() {
    let pods = [member("kafka-0")];
    let mut world = rotated(&[], &pods);
    control(&mut world, &pods, 60);
    assert_eq!((evicted(&world), world.ready(KAFKA).0), (vec!["kafka-0"], ConditionStatus::True));
    world.delete("Pod/kafka-0");
    world.skip(600);
    assert_eq!(world.codes(KAFKA), []);
    world.skip(600);
    assert!(!world.reports.contains_key(&id(KAFKA)));
}

#[test]
fn only_annotated_pods_that_read_the_changed_key_are_evicted() {
    let unannotated = member("kafka-1").with("/metadata/annotations", json!({}));
    let other = pod("kafka-2").env_from("Secret/other").controlled_by(&owner("StrimziPodSet")).opted_in();
    let pods = [member("kafka-0"), unannotated, other];
    let mut world = rotated(&[], &pods);
    control(&mut world, &pods, 60);
    assert_eq!((evicted(&world), world.ready(KAFKA).0), (vec!["kafka-0"], ConditionStatus::True));
}

#[test]
fn holds_and_windows_apply() {
    for (key, value, phase) in [
        ("syncproof.dev/pause", "true", "Held/Paused"),
        ("syncproof.dev/restart-window", "0 2 * * * 1h", "Held/WindowClosed"),
        (RESTART, "report", "Skipped/ReportOnly"),
    ] {
        let mut world = rotated(&[], &NAMES.map(|name| member(name).annotation(key, value)));
        world.wait(60);
        assert_eq!((evicted(&world), world.phase(KAFKA)), (vec![], phase.into()));
    }
}

#[test]
fn they_wait_for_a_free_rollout_slot() {
    let pods = NAMES.map(member);
    let mut world = rotated(&["--max-concurrent-rollouts=1"], &[]);
    world.put(deployment("web").opted_in().env_from("Secret/other"));
    pods.iter().for_each(|pod| world.run_pod(pod.clone()));
    world.wait(30);
    world.pods_start = false;
    world.set("Secret/other", "k", "b");
    world.wait(10);
    world.set(DB, "password", "c");
    world.wait(30);
    assert_eq!((world.restarts(KAFKA), world.phase(KAFKA)), (0, "Queued".into()));
}

#[test]
fn bare_pods_pods_that_run_once_and_reloaders_annotations_cause_no_eviction() {
    let reading = |name| pod(name).env_key("PASSWORD", DB, "password");
    let mut world = rotated(
        &["--auto-reload-all"],
        &[
            reading("bare").opted_in(),
            reading("not-controlled").opted_in().owned_by(&owner("StrimziPodSet")),
            reading("of-job").opted_in().controlled_by(&owner("Job")).with("/spec/restartPolicy", "Never"),
            reading("static").opted_in().controlled_by(&owner("Node")),
            member("runs-once").with("/spec/restartPolicy", "OnFailure"),
            reading("reloader").annotation(AUTO, "true").controlled_by(&owner("StrimziPodSet")),
        ],
    );
    world.wait(120);
    assert_eq!(evicted(&world), [""; 0]);
}

#[test]
fn a_replacement_that_goes_away_before_it_is_ready_is_no_scale_down() {
    let pods = NAMES.map(member);
    let mut world = rotated(&[], &pods);
    world.pods_start = false;
    control(&mut world, &pods, 30);
    world.delete("Pod/kafka-2");
    world.wait(30);
    world.skip(700);
    assert_eq!(evicted(&world), ["kafka-2"]);
    assert!(world.finding(KAFKA, Code::RestartStuck).alerts());
}
