//! What counts as a change, and what the report must store.

use super::support::*;
use crate::api::ConditionStatus;

const WEB: &str = "Deployment/web";

fn shop(flags: &[&str]) -> World {
    World::settled(
        flags,
        [
            secret("db", &[("password", "a"), ("unused", "a")]),
            deployment("web").opted_in().env_key("password", "Secret/db", "password").replicas(2),
        ],
    )
}

#[test]
fn one_rotation_is_one_restart_and_ready_comes_back_after_the_old_pods_are_gone() {
    let mut world = shop(&[]);
    assert_eq!(world.ready(WEB).0, ConditionStatus::True);
    world.set("Secret/db", "password", "b");
    for _ in 0..30 {
        let stale = world.pods(WEB).iter().any(|pod| pod["saw"]["Secret/db"]["password"] == "a");
        assert_eq!(
            world.ready(WEB),
            if stale { (ConditionStatus::Unknown, "Restarting") } else { (ConditionStatus::True, "NoDrift") }
        );
        world.wait(1);
    }
    assert_eq!((world.restarts(WEB), world.ready(WEB).0), (1, ConditionStatus::True));
}

#[test]
fn losing_the_hmac_key_or_the_report_takes_a_new_baseline_without_a_restart() {
    for lose_key in [true, false] {
        let mut world = shop(&[]);
        world.set("Secret/db", "password", "b");
        world.wait(30);
        if lose_key {
            world.redeploy_operator(&[], 8);
        } else {
            world.reports.clear();
            world.restart_operator();
        }
        world.wait(60);
        assert_eq!(world.restarts(WEB), 1);
        world.set("Secret/db", "password", "c");
        world.wait(30);
        assert_eq!(world.restarts(WEB), 2);
    }
}

#[test]
fn a_restart_is_not_repeated_if_its_marker_is_newer_than_the_report() {
    let mut world = shop(&[]);
    let before = world.reports.clone();
    world.set("Secret/db", "password", "b");
    world.wait(5);
    assert_eq!(world.restarts(WEB), 1);
    world.reports = before;
    world.restart_operator();
    world.wait(60);
    assert_eq!((world.restarts(WEB), world.ready(WEB).0), (1, ConditionStatus::True));
}

#[test]
fn a_value_that_returns_to_a_stale_baseline_still_reaches_the_pods() {
    let mut world = shop(&[]);
    let before = world.reports.clone();
    world.set("Secret/db", "password", "b");
    world.wait(30);
    assert_eq!(world.restarts(WEB), 1);
    world.operator_runs = false;
    world.set("Secret/db", "password", "a");
    world.reports = before;
    world.restart_operator();
    world.wait(60);
    assert!(world.pods(WEB).iter().all(|pod| pod["saw"]["Secret/db"]["password"] == "a"));
}

#[test]
fn pods_replaced_while_the_operator_was_down_are_not_restarted_if_managed_fields_date_the_change() {
    let written_now = |world: &World| json!({ "metadata": { "managedFields": [{ "manager": "helm", "time": world.time(0), "fieldsV1": { "f:stringData": { "f:password": {} } } }] } });
    for (has_managed_fields, expected) in [(true, 0), (false, 1)] {
        let mut world = shop(&[]);
        world.operator_runs = false;
        world.set("Secret/db", "password", "b");
        if has_managed_fields {
            world.patch("Secret/db", written_now(&world));
        }
        world.put(world.get(WEB).template_annotation("release", "2"));
        world.wait(30);
        world.restart_operator();
        world.wait(30);
        assert_eq!(world.restarts(WEB), expected);
    }
}

#[test]
fn five_thousand_keys_give_a_small_report() {
    let names: Vec<String> = (0..5000).map(|n| format!("key-{n}")).collect();
    let entries: Vec<(&str, &str)> = names.iter().map(|name| (name.as_str(), "a")).collect();
    let items: Vec<Value> = names.iter().skip(1).map(|name| json!({ "key": name, "path": name })).collect();
    let mut world = World::new(&["--quiet-period=0s"]);
    world.put(secret("big", &entries));
    world.put(
        deployment("web").opted_in().mounting("big", json!({ "secret": { "secretName": "big", "items": items } })),
    );
    world.set("Secret/big", "key-0", "unused");
    assert_eq!(world.restarts(WEB), 0);
    world.set("Secret/big", "key-4999", "b");
    assert_eq!(world.restarts(WEB), 1);
    assert!(json!(world.reports[&id(WEB)]).to_string().len() < 4096);
}

#[test]
fn unused_keys_labels_and_recreating_a_secret_with_the_same_data_restart_nothing() {
    let mut world = shop(&[]);
    world.set("Secret/db", "unused", "b");
    world.patch("Secret/db", json!({ "metadata": { "labels": { "team": "x" } } }));
    world.delete("Secret/db");
    world.wait(30);
    world.put(secret("db", &[("password", "a")]));
    world.wait(60);
    world.assert_silent();
}
