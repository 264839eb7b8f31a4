//! Secrets that change rapidly, and changes that break the workloads that receive them.

use super::*;

#[test]
fn five_rewrites_a_second_for_a_minute_give_few_rollouts_and_the_last_value() {
    for pods_start in [true, false] {
        let mut world = shop(&[], web());
        world.pods_start = pods_start;
        for rewrite in 1..=300 {
            world.set(DB, "password", &rewrite.to_string());
            world.wait((rewrite % 5 == 0).into());
        }
        world.wait(40);
        assert!((1..=4).contains(&world.restarts(WEB)), "{}", world.restarts(WEB));
        assert!(
            passwords(&world, WEB).contains(&"300".to_owned()),
            "the last value is delivered even if the rollout is stuck"
        );
    }
}

#[test]
fn a_fourth_restart_in_ten_minutes_backs_off_and_is_still_delivered() {
    for (flags, held) in [(&[][..], true), (&["--restart-backoff=0"], false)] {
        let mut world = shop(flags, web());
        for value in ["b", "c", "d", "e"] {
            world.set(DB, "password", value);
            world.wait(12);
        }
        world.restart_operator();
        assert_eq!((world.restarts(WEB), world.codes(WEB).contains(&Code::RestartHeld)), (4 - usize::from(held), held));
        world.wait(40);
        assert_eq!((world.restarts(WEB), passwords(&world, WEB)), (4, vec!["e".to_owned(); 2]));
    }
}

/// Three workloads have failed to restart after a change, and the quiet period of `web` for that change has just ended.
fn after_three_failures() -> World {
    let mut world = shop(&[], web().annotation("syncproof.dev/quiet-period", "15m"));
    for name in ["a", "b", "c"] {
        world.put(deployment(name).opted_in().env_from("Secret/db"));
    }
    world.wait(10);
    world.pods_start = false;
    world.set(DB, "password", "broken");
    world.wait(10);
    world.skip(600);
    assert_eq!(world.finding("Deployment/a", Code::RestartStuck).severity, Severity::Warning);
    world.skip(300);
    world
}

#[test]
fn a_change_that_broke_three_workloads_is_held_until_the_secret_changes_again() {
    let mut world = after_three_failures();
    assert!(world.finding(WEB, Code::RestartHeld).message.contains("Deployment/a, Deployment/b and Deployment/c"));
    assert_eq!(world.restarts(WEB), 0);
    world.pods_start = true;
    world.set(DB, "password", "fixed");
    world.wait(30);
    assert_eq!(passwords(&world, WEB), ["fixed"; 2]);
}

#[test]
fn a_change_that_broke_three_workloads_is_held_until_one_of_them_recovers() {
    let mut world = after_three_failures();
    world.start_containers(world.pods("Deployment/a").pop().unwrap(), true);
    world.wait(15);
    assert_eq!(world.restarts(WEB), 1);
}
