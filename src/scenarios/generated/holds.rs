//! No restart spreads a value that Argo CD has regenerated.

use super::argocd::*;
use crate::scenarios::support::*;

const AT_ONCE: &[&str] = &["--quiet-period=0s"];
const API: &str = "Deployment/api";

fn consumers() -> Vec<Value> {
    let [postgres, data] = database();
    vec![postgres.opted_in(), data, client().opted_in()]
}

#[track_caller]
fn assert_held(world: &mut World) {
    world.restart_operator();
    world.skip(86_400);
    world.wait(SETTLE);
    assert_eq!(world.actions.len(), 0, "{:#?}", world.actions);
    assert_eq!(world.finding(API, Code::RestartHeld).severity, Severity::Warning);
}

#[test]
fn a_generated_key_is_held_until_the_old_value_returns() {
    for order in ORDERS {
        let mut world = World::synced(AT_ONCE, &[password("1")], [client().opted_in()]);
        world.self_heal("a", &[password("2")], order);
        assert_held(&mut world);
        world.sync("b", &[password("3")], order);
        assert_held(&mut world);

        world.edit("Secret/db", "password", "1");
        world.wait(SETTLE);
        assert_eq!((world.codes(API), world.restarts(API)), (vec![], 0));
        world.self_heal("b", &[password("3")], order);
        assert_held(&mut world);
    }
}

#[test]
fn a_hook_beside_an_older_volume_holds_all_its_consumers() {
    for order in ORDERS {
        let mut world = World::synced(AT_ONCE, &[hook(password("1"))], consumers());
        world.sync("b", &[hook(password("2"))], order);
        assert_held(&mut world);
        assert!(world.finding(API, Code::RestartHeld).message.contains("PersistentVolumeClaim/data"));
        assert!(world.has("Deployment/postgres", Code::RestartHeld));
    }
}

#[test]
fn the_first_sync_after_helm_is_held_also_if_nobody_watched_it() {
    for watched in [true, false] {
        let mut world = World::with_chart(AT_ONCE, [client().opted_in()]);
        world.write("helm", password("1"));
        world.wait(SETTLE);
        world.operator_runs = watched;
        world.compare("a", &[password("2")]);
        world.sync("a", &[password("2")], Order::SecretFirst);
        assert_held(&mut world);
    }
}

#[test]
fn a_sync_while_the_operator_was_down_is_held() {
    let mut world = World::synced(AT_ONCE, &[password("1")], [client().opted_in()]);
    world.operator_runs = false;
    world.self_heal("a", &[password("2")], Order::SecretFirst);
    assert_held(&mut world);
}

#[test]
fn it_holds_where_the_app_is_in_another_cluster() {
    let remote = |installer: &str, shape: fn(Value) -> Value| {
        let mut world = World::new(AT_ONCE);
        consumers().into_iter().for_each(|object| world.store(object));
        world.write(installer, shape(password("1")));
        world.wait(SETTLE);
        world.write(ARGOCD, shape(password("2")));
        world.wait(SETTLE);
        world
    };
    assert_held(&mut remote(ARGOCD, hook));
    assert_held(&mut remote("helm", |plain| plain));
    assert_eq!(remote(ARGOCD, |plain| plain).restarts(API), 1);
}

#[test]
fn ordinary_changes_restart() {
    for order in ORDERS {
        let mut in_git = World::synced(AT_ONCE, &[password("1")], consumers());
        in_git.sync("b", &[password("2")], order);
        assert_eq!(in_git.restarts(API), 1);

        let mut no_volume = World::synced(AT_ONCE, &[hook(password("1"))], [client().opted_in()]);
        no_volume.sync("b", &[hook(password("2"))], order);
        assert_eq!(no_volume.restarts(API), 1);
    }
    let mut by_hand = World::synced(AT_ONCE, &[hook(password("1"))], consumers());
    by_hand.edit("Secret/db", "password", "2");
    assert_eq!(by_hand.restarts(API), 1);
}

#[test]
fn a_key_from_git_beside_a_generated_one_restarts_its_users() {
    let mut world =
        World::synced(AT_ONCE, &[password("1")], [deployment("api").env_key("user", "Secret/db", "user").opted_in()]);
    world.self_heal("a", &[password("2")], Order::SecretFirst);
    world.sync("b", &[password("3").key("user", "other")], Order::SecretFirst);
    assert_eq!(world.restarts(API), 1);
}

#[test]
fn a_write_that_no_sync_explains_waits_only_a_moment() {
    let mut world = World::synced(AT_ONCE, &[password("1")], [client().opted_in()]);
    world.write(ARGOCD, password("2"));
    assert_eq!(world.finding(API, Code::RestartHeld).severity, Severity::Info);
    world.wait(SETTLE);
    assert_eq!(world.restarts(API), 1);
}

#[test]
fn pods_that_got_the_new_value_are_restarted_once_the_original_is_pinned() {
    let mut world = World::synced(AT_ONCE, &[hook(password("1"))], consumers());
    world.sync("b", &[hook(password("2"))], Order::SecretFirst);
    world.start_again(API, true);
    world.wait(SETTLE);
    world.sync("c", &[hook(password("1"))], Order::SecretFirst);
    assert_eq!((world.restarts(API), world.restarts("Deployment/postgres")), (1, 0));
}

#[test]
fn muting_does_not_lift_it_and_the_annotation_does() {
    let muted = client().opted_in().annotation("syncproof.dev/mute", "RestartHeld");
    let mut world = World::synced(&["--severity=SecretRegenerated=info"], &[password("1")], [muted]);
    world.self_heal("a", &[password("2")], Order::SecretFirst);
    assert_eq!(world.restarts(API), 0);
    world.put(world.get(API).annotation("syncproof.dev/holds", "false"));
    world.wait(SETTLE);
    assert_eq!(world.restarts(API), 1);
}
