//! `CredentialNewerThanVolume`.

use super::argocd::*;
use crate::scenarios::support::*;

const CODE: Code = Code::CredentialNewerThanVolume;

fn changed(shape: fn(Value) -> Value, revision: &str, order: Order) -> World {
    let mut world = World::synced(&[], &[shape(password("1"))], database().into_iter().chain([client()]));
    world.sync(revision, &[shape(password("2"))], order);
    world
}

#[test]
fn it_warns_turns_critical_with_a_crash_loop_and_ends_with_the_original() {
    for order in ORDERS {
        for mut world in [changed(hook, "b", order), changed(|plain| plain, "a", order)] {
            let finding = world.finding(APP, CODE);
            assert_eq!(finding.severity, Severity::Warning);
            assert!(finding.message.contains("key password") && finding.message.contains("PersistentVolumeClaim/data"));

            world.start_again("Deployment/api", false);
            assert_eq!(world.finding(APP, CODE).severity, Severity::Critical);

            world.edit("Secret/db", "password", "1");
            assert!(!world.has(APP, CODE));
        }
    }
}

#[test]
fn it_ends_when_a_client_works_with_the_new_value_and_not_when_only_the_database_does() {
    let mut world = changed(hook, "b", Order::SecretFirst);
    world.start_again("Deployment/postgres", true);
    world.wait(SETTLE);
    assert!(world.has(APP, CODE));
    world.start_again("Deployment/api", true);
    assert!(world.has(APP, CODE));
    world.wait(SETTLE);
    assert!(!world.has(APP, CODE));
}

#[test]
fn it_is_quiet_for_an_edit_in_git_an_unchanged_hook_and_without_an_older_volume() {
    changed(|plain| plain, "b", Order::SecretFirst).assert_silent();

    let mut unchanged = World::synced(&[], &[hook(password("1"))], database());
    unchanged.sync("b", &[hook(password("1"))], Order::SecretFirst);
    unchanged.start_again("Deployment/postgres", false);
    assert!(!unchanged.has(APP, CODE));

    let mut later = World::synced(&[], &[hook(password("1"))], [client()]);
    later.sync("b", &[hook(password("2"))], Order::SecretFirst);
    database().into_iter().for_each(|object| later.put(object));
    assert!(!later.has(APP, CODE));
}

#[test]
fn the_claims_of_a_stateful_set_count() {
    let templates = json!({ "spec": { "volumeClaimTemplates": [{ "metadata": { "name": "data" } }] } });
    let store = stateful_set("pg").env_from("Secret/db").merged(templates);
    let mut world = World::synced(&[], &[hook(password("1"))], [store, claim("data-pg-0"), claim("data-pg-other-0")]);
    world.sync("b", &[hook(password("2"))], Order::SecretFirst);
    let message = &world.finding(APP, CODE).message;
    assert!(message.contains("data-pg-0 of StatefulSet/pg") && !message.contains("other"), "{message}");
}

#[test]
fn a_single_look_needs_a_crash_loop_after_a_later_sync() {
    let found = |world: &World| world.scanned().into_iter().find(|finding| finding.code == CODE);
    let mut world = changed(hook, "b", Order::SecretFirst);
    assert_eq!(found(&world), None);
    world.start_again("Deployment/api", false);
    assert!(found(&world).unwrap().message.contains("probably"));

    let mut first_install = World::synced(&[], &[hook(password("1"))], database());
    first_install.start_again("Deployment/postgres", false);
    assert_eq!(found(&first_install), None);
}
