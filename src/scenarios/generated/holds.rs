//! A restart is held if it would give pods a value that an Argo CD sync has regenerated.

use super::argocd::*;
use crate::scenarios::support::*;

const NO_QUIET_PERIOD: &[&str] = &["--quiet-period=0s"];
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
fn a_restart_for_a_regenerated_key_is_held_until_the_original_value_is_restored() {
    for order in ORDERS {
        let mut world = World::synced(NO_QUIET_PERIOD, &[db_secret("1")], [client().opted_in()]);
        world.self_heal("a", &[db_secret("2")], order);
        assert_held(&mut world);
        world.sync("b", &[db_secret("3")], order);
        assert_held(&mut world);

        world.edit("Secret/db", "password", "1");
        world.wait(SETTLE);
        assert_eq!((world.codes(API), world.restarts(API)), (vec![], 0));
        world.self_heal("b", &[db_secret("3")], order);
        assert_held(&mut world);
    }
}

#[test]
fn a_changed_hook_secret_holds_all_its_consumers_if_one_has_an_older_volume() {
    for order in ORDERS {
        let mut world = World::synced(NO_QUIET_PERIOD, &[hook(db_secret("1"))], consumers());
        world.sync("b", &[hook(db_secret("2"))], order);
        assert_held(&mut world);
        assert!(world.finding(API, Code::RestartHeld).message.contains("PersistentVolumeClaim/data"));
        assert!(world.has("Deployment/postgres", Code::RestartHeld));
    }
}

#[test]
fn the_first_sync_after_a_helm_install_holds_restarts_even_if_the_operator_was_down() {
    for watched in [true, false] {
        let mut world = World::with_chart(NO_QUIET_PERIOD, [client().opted_in()]);
        world.write("helm", db_secret("1"));
        world.wait(SETTLE);
        world.operator_runs = watched;
        world.compare("a", &[db_secret("2")]);
        world.sync("a", &[db_secret("2")], Order::SecretFirst);
        assert_held(&mut world);
    }
}

#[test]
fn a_regeneration_while_the_operator_was_down_holds_restarts() {
    let mut world = World::synced(NO_QUIET_PERIOD, &[db_secret("1")], [client().opted_in()]);
    world.operator_runs = false;
    world.self_heal("a", &[db_secret("2")], Order::SecretFirst);
    assert_held(&mut world);
}

#[test]
fn restarts_are_held_when_the_app_is_in_another_cluster() {
    let remote = |installer: &str, shape: fn(Value) -> Value| {
        let mut world = World::new(NO_QUIET_PERIOD);
        consumers().into_iter().for_each(|object| world.apply(object));
        world.write(installer, shape(db_secret("1")));
        world.wait(SETTLE);
        world.write(ARGOCD, shape(db_secret("2")));
        world.wait(SETTLE);
        world
    };
    assert_held(&mut remote(ARGOCD, hook));
    assert_held(&mut remote("helm", |plain| plain));
    assert_eq!(remote(ARGOCD, |plain| plain).restarts(API), 1);
}

#[test]
fn ordinary_changes_are_not_held() {
    for order in ORDERS {
        let mut in_git = World::synced(NO_QUIET_PERIOD, &[db_secret("1")], consumers());
        in_git.sync("b", &[db_secret("2")], order);
        assert_eq!(in_git.restarts(API), 1);

        let mut no_volume = World::synced(NO_QUIET_PERIOD, &[hook(db_secret("1"))], [client().opted_in()]);
        no_volume.sync("b", &[hook(db_secret("2"))], order);
        assert_eq!(no_volume.restarts(API), 1);
    }
    let mut edited_manually = World::synced(NO_QUIET_PERIOD, &[hook(db_secret("1"))], consumers());
    edited_manually.edit("Secret/db", "password", "2");
    assert_eq!(edited_manually.restarts(API), 1);
}

#[test]
fn a_key_from_git_restarts_its_consumers_although_another_key_is_generated() {
    let mut world = World::synced(
        NO_QUIET_PERIOD,
        &[db_secret("1")],
        [deployment("api").env_key("user", "Secret/db", "user").opted_in()],
    );
    world.self_heal("a", &[db_secret("2")], Order::SecretFirst);
    world.sync("b", &[db_secret("3").key("user", "other")], Order::SecretFirst);
    assert_eq!(world.restarts(API), 1);
}

#[test]
fn an_argo_cd_write_without_a_matching_sync_is_held_only_for_the_settle_time() {
    let mut world = World::synced(NO_QUIET_PERIOD, &[db_secret("1")], [client().opted_in()]);
    world.write(ARGOCD, db_secret("2"));
    assert_eq!(world.finding(API, Code::RestartHeld).severity, Severity::Info);
    world.wait(SETTLE);
    assert_eq!(world.restarts(API), 1);
}

#[test]
fn pods_that_got_the_new_value_are_restarted_once_the_original_is_pinned() {
    let mut world = World::synced(NO_QUIET_PERIOD, &[hook(db_secret("1"))], consumers());
    world.sync("b", &[hook(db_secret("2"))], Order::SecretFirst);
    world.restart_containers(API, true);
    world.wait(SETTLE);
    world.sync("c", &[hook(db_secret("1"))], Order::SecretFirst);
    assert_eq!((world.restarts(API), world.restarts("Deployment/postgres")), (1, 0));
}

#[test]
fn the_holds_annotation_ends_the_hold_but_muting_does_not() {
    let muted = client().opted_in().annotation("syncproof.dev/mute", "RestartHeld");
    let mut world = World::synced(&["--severity=SecretRegenerated=info"], &[db_secret("1")], [muted]);
    world.self_heal("a", &[db_secret("2")], Order::SecretFirst);
    assert_eq!(world.restarts(API), 0);
    world.put(world.get(API).annotation("syncproof.dev/holds", "false"));
    world.wait(SETTLE);
    assert_eq!(world.restarts(API), 1);
}

#[test]
fn the_loss_of_the_key_does_not_end_a_hold() {
    let mut world = World::synced(NO_QUIET_PERIOD, &[db_secret("1")], [client().opted_in()]);
    world.self_heal("a", &[db_secret("2")], Order::SecretFirst);
    assert_held(&mut world);
    world.redeploy_operator(NO_QUIET_PERIOD, 8);
    assert_held(&mut world);
}
