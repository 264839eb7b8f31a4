//! `status.history`.

use super::*;
use crate::api::Outcome::{self, Completed, Rolling, Stuck, Superseded};

fn outcomes(world: &World) -> Vec<Outcome> {
    world.reports[&id(WEB)].history.iter().map(|restart| restart.outcome).collect()
}

fn causes(world: &World) -> Vec<&str> {
    world.reports[&id(WEB)].history.iter().map(|restart| &*restart.cause).collect()
}

#[test]
fn a_restart_is_recorded_with_its_time_and_keys_and_then_never_rewritten() {
    let mut world = shop(&[], web());
    world.put(config_map("app", &[("k", "a"), ("level", "debug")]));
    world.set(DB, "password", "b");
    let due = world.time(5);
    world.wait(6);
    assert_eq!(outcomes(&world), [Rolling]);
    world.wait(30);
    let expected = json!({
        "time": due,
        "cause": "key level of ConfigMap/app and key password of Secret/db",
        "outcome": "Completed",
    });
    assert_eq!(json!(world.reports[&id(WEB)].history), json!([expected]));

    let settled = world.reports.clone();
    world.redeploy_operator(&[], 7);
    world.wait(10);
    assert_eq!(json!(world.reports[&id(WEB)]), json!(settled[&id(WEB)]));
}

#[test]
fn only_the_last_ten_are_kept() {
    let mut world = shop(&["--restart-backoff=0s"], web());
    for turn in 0..12 {
        let (object, key) = if turn < 2 { ("ConfigMap/app", "k") } else { (DB, "password") };
        world.set(object, key, &turn.to_string());
        world.wait(20);
    }
    assert_eq!(causes(&world), ["key password of Secret/db"; 10]);
}

#[test]
fn a_stuck_restart_says_so_until_the_next_one_replaces_it() {
    let mut world = shop(&[], web());
    world.pods_start = false;
    world.set(DB, "password", "wrong");
    world.wait(10);
    world.skip(900);
    assert_eq!(outcomes(&world), [Stuck]);
    world.pods_start = true;
    world.set(DB, "password", "right");
    world.wait(60);
    assert_eq!(outcomes(&world), [Superseded, Completed]);
}

#[test]
fn a_restart_that_did_not_happen_is_not_recorded() {
    let mut world = shop(&[], web().annotation(RESTART, "report"));
    world.set(DB, "password", "b");
    world.wait(30);
    assert_eq!(outcomes(&world), []);

    let mut world = shop(&[], web());
    world.write_error = Some(crate::client::error::ApiError::Timeout);
    world.set(DB, "password", "b");
    world.wait(30);
    assert_eq!(outcomes(&world), []);
    world.write_error = None;
    world.wait(120);
    assert_eq!(outcomes(&world), [Completed]);
}

#[test]
fn the_history_outlives_a_crash_and_a_new_key() {
    let mut world = shop(&[], web());
    world.set(DB, "password", "b");
    world.wait(4);
    let before_restart = world.reports.clone();
    world.wait(2);
    world.reports = before_restart;
    world.restart_operator();
    world.wait(30);
    assert_eq!(outcomes(&world), [Completed]);
    world.redeploy_operator(&[], 8);
    assert_eq!(outcomes(&world), [Completed]);
}
