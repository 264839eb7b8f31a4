//! `status.restart`: the phases, and the transitions between them.

use super::*;
use crate::client::error::ApiError;
use crate::model::{CacheStatus, Kind};

/// The phases that the workload goes through in the next `seconds`, without consecutive repeats.
fn phases(world: &mut World, workload: &str, seconds: i64) -> Vec<String> {
    let mut phases = vec![world.phase(workload)];
    for _ in 0..seconds {
        world.wait(1);
        phases.push(world.phase(workload));
    }
    phases.dedup();
    phases
}

#[test]
fn a_rotation_is_debounced_and_then_rolled_out_by_the_workloads_method() {
    for (method, rolling) in [("template", "Rolling/Template"), ("evict", "Rolling/Evict")] {
        let mut world = shop(&[], web().annotation("syncproof.dev/restart-strategy", method));
        assert_eq!(world.phase(WEB), "InSync");
        world.set(DB, "password", "b");
        assert_eq!(phases(&mut world, WEB, 30), ["Debouncing", rolling, "InSync"]);
    }
}

#[test]
fn a_reverted_change_goes_back_to_in_sync() {
    let mut world = shop(&[], web());
    world.set(DB, "password", "b");
    world.set(DB, "password", "a");
    assert_eq!(phases(&mut world, WEB, 30), ["Debouncing", "InSync"]);
}

#[test]
fn the_reason_says_why_a_restart_is_held_or_skipped() {
    let paused = json!({ "spec": { "paused": true } });
    for (flags, workload, expected) in [
        (&[][..], web().annotation("syncproof.dev/pause", "true"), "Held/Paused"),
        (&[], web().annotation("syncproof.dev/restart-window", "0 2 * * * 1h"), "Held/WindowClosed"),
        (&[], web().annotation("syncproof.dev/restart-window", "nightly"), "Held/WindowInvalid"),
        (&[], web().annotation(RESTART, "report"), "Skipped/ReportOnly"),
        (&["--dry-run"], web(), "Skipped/DryRun"),
        (&["--webhook-url=https://hooks.example.com"], web(), "Skipped/WebhookUrl"),
    ] {
        let mut world = shop(flags, workload);
        world.set(DB, "password", "b");
        assert_eq!(phases(&mut world, WEB, 30), ["Debouncing", expected]);
    }
    let mut world = shop(&[], web());
    world.patch(WEB, paused);
    world.set(DB, "password", "b");
    assert_eq!(phases(&mut world, WEB, 30), ["Debouncing", "Skipped/NotRestartable"]);
}

#[test]
fn a_release_that_is_under_way_delivers_the_change() {
    let mut world = shop(&[], web().replicas(8));
    world.set(DB, "password", "b");
    world.skip(3);
    roll_out_manually(&mut world, WEB);
    assert_eq!(phases(&mut world, WEB, 60), ["Debouncing", "WaitingForRollout", "InSync"]);
}

#[test]
fn a_restart_is_queued_while_max_concurrent_rollouts_is_reached() {
    let mut world = shop(&["--max-concurrent-rollouts=1"], web());
    world.put(deployment("api").opted_in().env_from(DB));
    world.wait(30);
    world.set(DB, "password", "b");
    assert_eq!(phases(&mut world, WEB, 60), ["Debouncing", "Queued", "Rolling/Template", "InSync"]);
}

#[test]
fn a_restart_whose_pods_do_not_start_is_stuck_until_they_do() {
    let mut world = shop(&[], web());
    world.pods_start = false;
    world.set(DB, "password", "b");
    assert_eq!(phases(&mut world, WEB, 620), ["Debouncing", "Rolling/Template", "Stuck/Template"]);
    world.pods_start = true;
    world.start_containers(world.pods(WEB).pop().unwrap(), true);
    assert_eq!(phases(&mut world, WEB, 30), ["Stuck/Template", "Rolling/Template", "InSync"]);
}

#[test]
fn a_marker_that_keeps_being_removed_ends_in_reverted() {
    let mut world = shop(&[], web());
    world.strips_markers = true;
    world.set(DB, "password", "b");
    assert_eq!(phases(&mut world, WEB, 200), ["Debouncing", "Rolling/Template", "Reverted"]);
}

#[test]
fn since_changes_only_with_the_phase_and_survives_an_operator_restart() {
    let mut world = shop(&[], web().annotation("syncproof.dev/pause", "true"));
    world.set(DB, "password", "b");
    let held_at = world.time(5);
    world.wait(60);
    world.restart_operator();
    assert_eq!(
        json!(world.reports[&id(WEB)].restart),
        json!({ "phase": "Held", "reason": "Paused", "since": held_at })
    );
}

#[test]
fn there_is_no_phase_without_an_opt_in_or_while_secrets_cannot_be_read() {
    assert_eq!(shop(&[], deployment("web").env_from(DB)).phase(WEB), "");
    let mut world = shop(&[], web());
    world.store.cache_status.set(Kind::Secret, "", CacheStatus::Forbidden);
    world.restart_operator();
    assert_eq!(world.phase(WEB), "");
}

#[test]
fn an_eviction_that_stays_blocked_is_retried_without_rewriting_the_report() {
    let mut world = shop(&[], web().annotation("syncproof.dev/restart-strategy", "evict"));
    world.write_error = Some(ApiError::status(429, "TooManyRequests", "it would violate the pod's disruption budget"));
    world.set(DB, "password", "b");
    world.wait(30);
    let (report, attempts) = (world.reports[&id(WEB)].clone(), world.failed_writes);
    assert_eq!(world.phase(WEB), "Held/WriteRefused");
    world.wait(60);
    assert_eq!((&world.reports[&id(WEB)], world.failed_writes), (&report, attempts + 12));

    world.write_error = None;
    world.wait(30);
    assert_eq!((world.phase(WEB), passwords(&world, WEB)), ("InSync".into(), vec!["b".to_owned(); 2]));
}

#[test]
fn evictions_do_not_count_as_done_while_pods_cannot_be_listed() {
    let mut world = shop(&[], web().replicas(4).annotation("syncproof.dev/restart-strategy", "evict"));
    world.set(DB, "password", "b");
    world.wait(6);
    world.operator_runs = false;
    world.wait(5);
    for pod in world.pods(WEB) {
        world.store.remove(&id(&format!("Pod/{}", pod.name())));
    }
    world.store.cache_status.set(Kind::Pod, "", CacheStatus::Unavailable);
    world.restart_operator();

    world.store.cache_status.set(Kind::Pod, "", CacheStatus::Synced);
    world.pods(WEB).into_iter().for_each(|pod| world.apply(pod));
    world.wait(60);
    assert_eq!(passwords(&world, WEB), ["b"; 4]);
}

#[test]
fn an_unready_pod_beyond_the_replicas_does_not_keep_a_restart_open() {
    let mut world = shop(&[], web());
    world.set(DB, "password", "b");
    world.wait(8);
    assert_eq!(passwords(&world, WEB), ["a", "b", "b"]);
    world.controllers_run = false;
    let [old, new, _] = &world.pods(WEB)[..] else { unreachable!() };
    world.start_containers(new.clone().merged(json!({ "metadata": { "name": "extra", "uid": null } })), false);
    world.remove_pod(old);
    world.wait(1);
    assert_eq!(world.phase(WEB), "InSync");
}
