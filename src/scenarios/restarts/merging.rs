//! Changes that come close together give one restart, and unnecessary restarts are skipped.

use super::*;

#[test]
fn two_changes_two_seconds_apart_give_one_restart() {
    let mut world = shop(&[], web());
    world.set("ConfigMap/app", "k", "b");
    world.wait(2);
    world.set(DB, "password", "b");
    world.wait(4);
    assert_eq!(world.restarts(WEB), 0);
    world.wait(60);
    assert_eq!((world.restarts(WEB), passwords(&world, WEB)), (1, vec!["b".to_owned(); 2]));
}

#[test]
fn a_reverted_change_restarts_only_if_a_container_started_meanwhile() {
    for container_restarts in [false, true] {
        let mut world = shop(&[], web());
        world.set(DB, "password", "b");
        world.wait(1);
        if container_restarts {
            world.start_containers(world.pods(WEB).remove(0), true);
        }
        world.wait(1);
        world.set(DB, "password", "a");
        world.wait(60);
        assert_eq!((world.restarts(WEB), passwords(&world, WEB)), (container_restarts.into(), vec!["a".to_owned(); 2]));
    }
}

#[test]
fn a_release_that_changes_config_and_image_rolls_once_in_either_order() {
    for config_first in [true, false] {
        // Twenty replicas take longer to roll than the quiet period lasts.
        let mut world = shop(&[], web().replicas(20));
        for is_config in [config_first, !config_first] {
            if is_config { world.set(DB, "password", "b") } else { roll_out_manually(&mut world, WEB) }
        }
        world.wait(90);
        world.assert_silent();
        assert_eq!(passwords(&world, WEB), vec!["b"; 20]);
    }
}

#[test]
fn a_release_whose_first_pod_missed_the_change_is_restarted() {
    let mut world = shop(&[], web());
    roll_out_manually(&mut world, WEB);
    world.wait(1);
    world.set(DB, "password", "b");
    world.wait(60);
    assert_eq!((world.restarts(WEB), passwords(&world, WEB)), (1, vec!["b".to_owned(); 2]));
}

#[test]
fn a_rollout_that_never_ends_is_not_waited_for_forever() {
    let mut world = shop(&[], web());
    world.pods_start = false;
    world.set(DB, "password", "b");
    roll_out_manually(&mut world, WEB);
    world.wait(10);
    world.skip(290);
    assert_eq!(world.restarts(WEB), 0);
    world.wait(10);
    assert_eq!(world.restarts(WEB), 1);
}

#[test]
fn containers_that_restarted_by_themselves_have_the_new_environment_but_perhaps_not_the_new_files() {
    let mounted = deployment("web").opted_in().mounting("db", json!({ "secret": { "secretName": "db" } }));
    for (workload, restarts) in [(web().replicas(1), 0), (mounted, 1)] {
        let mut world = shop(&[], workload);
        world.set(DB, "password", "b");
        world.wait(3);
        world.start_containers(world.pods(WEB).remove(0), true);
        world.wait(30);
        assert_eq!(world.restarts(WEB), restarts);
    }
}

#[test]
fn nothing_restarts_at_zero_replicas_nor_on_scaling_up_afterwards() {
    let mut world = shop(&[], web().replicas(0));
    world.set(DB, "password", "b");
    world.wait(30);
    world.put(world.get(WEB).replicas(2));
    world.wait(30);
    world.assert_silent();
}

#[test]
fn a_change_that_no_other_restarter_delivered_during_a_dry_run_is_delivered_after_it() {
    let mut world = shop(&["--dry-run"], web());
    world.set(DB, "password", "b");
    roll_out_manually(&mut world, WEB);
    world.wait(60);
    world.assert_silent();

    // The other restarter is gone, and the operator still runs with `--dry-run`.
    world.set(DB, "password", "c");
    world.wait(60);
    assert!(world.finding(WEB, Code::PodsRunOldConfig).message.contains("--dry-run"));
    assert_eq!(world.restarts(WEB), 0);

    world.redeploy_operator(&[], 7);
    world.wait(60);
    assert_eq!((world.restarts(WEB), passwords(&world, WEB), world.codes(WEB)), (1, vec!["c".to_owned(); 2], vec![]));
}

#[test]
fn report_mode_reports_until_someone_restarts() {
    let mut world = shop(&[], web().annotation(RESTART, "report").annotation(AUTO, "true"));
    world.set(DB, "password", "b");
    world.wait(30);
    assert!(world.finding(WEB, Code::PodsRunOldConfig).message.contains("key password of Secret/db"));
    roll_out_manually(&mut world, WEB);
    world.wait(30);
    world.assert_silent();
}

#[test]
fn restart_false_overrides_every_other_opt_in() {
    let mut world = shop(&["--auto-reload-all"], web().annotation(RESTART, "false").annotation(AUTO, "true"));
    world.set(DB, "password", "b");
    world.wait(30);
    world.assert_silent();
}

#[test]
fn a_cron_job_that_someone_has_run_since_the_change_is_not_run_again() {
    const NIGHTLY: &str = "CronJob/nightly";
    for run_after_the_change in [true, false] {
        let mut world = shop(&[], object("CronJob", "nightly").annotation("secret.reloader.stakater.com/reload", "db"));
        let owner = json!({ "apiVersion": "batch/v1", "kind": "CronJob", "name": "nightly", "uid": world.get(NIGHTLY)["metadata"]["uid"] });
        for is_change in [run_after_the_change, !run_after_the_change] {
            match is_change {
                true => world.set(DB, "password", "b"),
                false => world.put(object("Job", "run").merged(json!({ "metadata": { "ownerReferences": [owner] } }))),
            }
        }
        world.wait(30);
        assert_eq!(world.restarts(NIGHTLY), usize::from(!run_after_the_change));
    }
}

#[test]
fn a_pod_that_read_a_reverted_value_is_replaced_even_if_the_operators_clock_is_behind() {
    let mut world = shop(&[], web());
    world.skew = jiff::SignedDuration::from_secs(-30);
    world.set(DB, "password", "b");
    let deleted = world.pods(WEB).remove(0);
    world.remove_pod(&deleted);
    world.wait(1);
    assert!(passwords(&world, WEB).contains(&"b".to_owned()));
    world.set(DB, "password", "a");
    world.wait(60);
    assert_eq!(passwords(&world, WEB), ["a", "a"]);
}

#[test]
fn pods_that_survive_a_brief_scale_to_zero_still_get_the_change() {
    let mut world = shop(&[], web());
    world.set(DB, "password", "b");
    for replicas in [0, 2] {
        world.put(world.get(WEB).replicas(replicas));
    }
    world.wait(60);
    assert_eq!(passwords(&world, WEB), ["b", "b"]);
}
