//! Which containers read a value, and which value each has.

use super::*;
use crate::api::annotations::RELOADS_FILES;
use crate::model::{CacheStatus, Kind};

fn reading(name: &str) -> Value {
    pod(name).env_key("PASSWORD", DB, "password")
}

fn with_sub_path(workload: Value) -> Value {
    workload.volume(DB).pod_spec("/containers/0/volumeMounts/0/subPath", "password")
}

#[test]
fn pods_of_any_owner_or_of_none_are_readers_until_they_have_ended() {
    let owner = |kind| object(kind, "owner").with("/metadata/uid", kind);
    let mut world = rotated([
        web(),
        deployment("other").env_from("Secret/other"),
        reading("bare"),
        reading("custom").controlled_by(&owner("StrimziPodSet")),
        reading("of-job").controlled_by(&owner("Job")).with("/spec/restartPolicy", "Never"),
        reading("terminating").with("/metadata/deletionTimestamp", "2026-03-02T12:00:10Z"),
        reading("ended"),
    ]);
    world.patch("Pod/ended", json!({ "status": { "phase": "Succeeded" } }));
    let readers = query(DB).on(&mut world).readers;
    let owners = Vec::from_iter(readers.iter().map(|reader| reader.owner.local()));
    assert_eq!(owners, [WEB, "Job/owner", "Pod/bare", "Pod/terminating", "StrimziPodSet.core.strimzi.io/owner"]);
    assert!(readers.iter().all(|reader| reader.verdict.state == Old));
}

#[test]
fn a_pod_is_judged_by_its_own_spec_and_not_by_its_workloads() {
    let mut world = rotated([web()]);
    world.controllers_run = false;
    world.put(deployment("web"));
    assert_eq!(query(DB).states(&mut world), [Old]);
}

#[test]
fn a_container_is_current_once_it_has_started_clearly_after_the_change() {
    for (delay, state) in [(0, Old), (1, Old), (2, Current)] {
        let mut world = shop([reading("bare")]);
        assert!(query(DB).on(&mut world).safe_to_revoke);
        world.upgrade(DB, "password", "b");
        world.wait(delay);
        world.run_pod(world.get("Pod/bare"));
        assert_eq!(query(DB).states(&mut world), [state], "{delay}");
    }
}

#[test]
fn a_node_whose_clock_is_ahead_does_not_make_an_old_container_current() {
    let mut world = shop([]);
    let ahead = world.time(60);
    world.run_pod(reading("bare"));
    let running = json!([{ "name": "main", "state": { "running": { "startedAt": ahead } } }]);
    world.patch("Pod/bare", json!({ "status": { "startTime": ahead, "containerStatuses": running } }));
    world.wait(20);
    world.upgrade(DB, "password", "b");
    world.wait(60);
    assert_eq!(query(DB).states(&mut world), [Old]);
}

#[test]
fn a_sub_path_file_stays_old_until_the_pod_is_replaced() {
    let mut world = rotated([with_sub_path(deployment("web"))]);
    world.skip(600);
    world.run_pod(world.pods(WEB).remove(0));
    assert_eq!(Query { reloads_files: true, ..query(DB) }.states(&mut world), [Old]);
    restart(&mut world, WEB);
    assert_eq!(query(DB).states(&mut world), [Current]);
}

#[test]
fn a_refreshed_file_is_unknown_unless_the_user_vouches_for_it() {
    let mounting = |name| deployment(name).volume(DB);
    let on_template = mounting("c").template_annotation(RELOADS_FILES, "true");
    let mut world = rotated([mounting("a"), mounting("b").annotation(RELOADS_FILES, "true"), on_template]);
    let vouching = Query { reloads_files: true, ..query(DB) };
    assert_eq!(vouching.states(&mut world), [Unknown; 3]);
    assert_contains(vouching.next(&mut world), "Wait until 2026-03-02T12:02:35Z");
    world.skip(120);
    assert_eq!(query(DB).states(&mut world), [Unknown, Current, Current]);
    assert_eq!(vouching.states(&mut world), [Current; 3]);
}

#[test]
fn the_file_of_an_immutable_secret_is_never_refreshed() {
    let mut world = rotated([deployment("web").volume(DB)]);
    world.patch(DB, json!({ "immutable": true }));
    world.skip(600);
    assert_eq!(Query { reloads_files: true, ..query(DB) }.states(&mut world), [Old]);
}

#[test]
fn an_init_container_may_have_passed_the_old_value_on() {
    let mut world = shop([]);
    let init = reading("bare")["spec"]["containers"][0].clone().with("/name", "render");
    let ended = json!([{ "name": "render", "state": { "terminated": { "startedAt": world.time(0) } } }]);
    world.run_pod(pod("bare").pod_spec_item("/initContainers", init).with("/status/initContainerStatuses", ended));
    world.wait(10);
    assert_eq!(query(DB).states(&mut world), [Current]);
    world.upgrade(DB, "password", "b");
    assert_eq!(query(DB).states(&mut world), [Unknown]);
}

#[test]
fn a_container_that_is_not_running_holds_nothing_once_the_kubelet_has_had_time_to_say_so() {
    let mut world = shop([reading("bare")]);
    let waiting = json!([{ "name": "main", "state": { "waiting": { "reason": "CrashLoopBackOff" } } }]);
    world.patch("Pod/bare", json!({ "status": { "containerStatuses": waiting } }));
    world.upgrade(DB, "password", "b");
    assert_eq!(query(DB).states(&mut world), [Unknown]);
    world.wait(10);
    assert_eq!(query(DB).states(&mut world), [Current]);
}

#[test]
fn only_the_operator_can_tell_the_keys_of_one_write_apart() {
    for opt_in in ["true", "report", "false"] {
        let reader = |name, key| deployment(name).env_key("VALUE", DB, key).annotation(RESTART, opt_in);
        let mut world = rotated([reader("password", "password"), reader("user", "user")]);
        assert_eq!(query(DB).states(&mut world), [Old, Old]);
        assert_eq!(query(DB).with_operator().states(&mut world), [Old, Current], "{opt_in}");
        assert_eq!(Query { keys: &["user"], ..query(DB) }.with_operator().states(&mut world), [Current]);
    }
}

#[test]
fn a_new_label_is_no_rotation_if_the_operator_has_seen_it() {
    for reader in [web(), web().opted_in(), reading("bare")] {
        let mut world = shop([reader]);
        let before = world.now;
        world.relabel(DB);
        world.wait(1);
        assert_eq!(query(DB).with_operator().states(&mut world), [Old]);
        world.wait(5);
        assert_eq!(query(DB).states(&mut world), [Old]);
        assert_eq!(query(DB).with_operator().states(&mut world), [Current]);
        let password = Query { keys: &["password"], ..query(DB) }.with_operator();
        assert_eq!(password.since(before).sources(&mut world), ["Secret ns/db old"]);
    }
}

#[test]
fn a_secret_that_nothing_dates_is_unknown() {
    let mut world = World::settled(&[], [secret("db", &[("password", "a")]), web()]);
    assert_eq!(query(DB).states(&mut world), [Unknown]);
}

#[test]
fn a_kind_that_cannot_be_listed_is_not_safe_if_it_could_carry_or_read_the_value() {
    for (kind, is_safe) in [(Kind::Pod, false), (Kind::ExternalSecret, false), (Kind::Event, true)] {
        let mut world = shop([web()]);
        world.store.cache_status.set(kind, "", CacheStatus::Forbidden);
        assert_eq!(query(DB).on(&mut world).safe_to_revoke, is_safe, "{kind}");
    }
}

#[test]
fn a_change_that_comes_with_the_opt_in_is_not_taken_to_be_in_the_baseline() {
    let mut world = shop([web()]);
    world.upgrade(DB, "password", "b");
    world.put(world.get(WEB).opted_in());
    world.wait(10);
    world.relabel(DB);
    world.wait(10);
    assert_eq!((world.restarts(WEB), world.codes(WEB)), (0, vec![Code::PodsRunOldConfig]));
    assert_eq!(query(DB).with_operator().states(&mut world), [Old]);
}
