//! `CredentialNewerThanVolume`.

use super::argocd::*;
use crate::scenarios::support::*;

const CODE: Code = Code::CredentialNewerThanVolume;

fn after_password_change(shape: fn(Value) -> Value, revision: &str, order: Order) -> World {
    let mut world = World::synced(&[], &[shape(db_secret("1"))], database().into_iter().chain([client()]));
    world.sync(revision, &[shape(db_secret("2"))], order);
    world
}

#[test]
fn the_warning_becomes_critical_on_a_crash_loop_and_clears_when_the_original_is_restored() {
    for order in ORDERS {
        for mut world in [after_password_change(hook, "b", order), after_password_change(|plain| plain, "a", order)] {
            let finding = world.finding(APP, CODE);
            assert_eq!(finding.severity, Severity::Warning);
            assert!(finding.message.contains("key password") && finding.message.contains("PersistentVolumeClaim/data"));

            world.restart_containers("Deployment/api", false);
            assert_eq!(world.finding(APP, CODE).severity, Severity::Critical);

            world.edit("Secret/db", "password", "1");
            assert!(!world.has(APP, CODE));
        }
    }
}

#[test]
fn the_finding_clears_when_a_client_works_with_the_new_value_but_not_when_only_the_database_does() {
    let mut world = after_password_change(hook, "b", Order::SecretFirst);
    world.restart_containers("Deployment/postgres", true);
    world.wait(SETTLE);
    assert!(world.has(APP, CODE));
    world.restart_containers("Deployment/api", true);
    assert!(world.has(APP, CODE));
    world.wait(SETTLE);
    assert!(!world.has(APP, CODE));
}

#[test]
fn an_edit_in_git_an_unchanged_hook_and_a_newer_volume_are_not_reported() {
    after_password_change(|plain| plain, "b", Order::SecretFirst).assert_silent();

    let mut unchanged = World::synced(&[], &[hook(db_secret("1"))], database());
    unchanged.sync("b", &[hook(db_secret("1"))], Order::SecretFirst);
    unchanged.restart_containers("Deployment/postgres", false);
    assert!(!unchanged.has(APP, CODE));

    let mut later = World::synced(&[], &[hook(db_secret("1"))], [client()]);
    later.sync("b", &[hook(db_secret("2"))], Order::SecretFirst);
    database().into_iter().for_each(|object| later.put(object));
    assert!(!later.has(APP, CODE));
}

#[test]
fn pvcs_from_a_stateful_sets_claim_templates_are_checked() {
    let templates = json!({ "spec": { "volumeClaimTemplates": [{ "metadata": { "name": "data" } }] } });
    let postgres = stateful_set("pg").env_from("Secret/db").merged(templates);
    let mut world =
        World::synced(&[], &[hook(db_secret("1"))], [postgres, claim("data-pg-0"), claim("data-pg-other-0")]);
    world.sync("b", &[hook(db_secret("2"))], Order::SecretFirst);
    let message = &world.finding(APP, CODE).message;
    assert!(message.contains("data-pg-0 of StatefulSet/pg") && !message.contains("other"), "{message}");
}

#[test]
fn a_scan_reports_only_a_crash_loop_that_follows_a_later_sync() {
    let found = |world: &World| world.scan_findings().into_iter().find(|finding| finding.code == CODE);
    let mut world = after_password_change(hook, "b", Order::SecretFirst);
    assert_eq!(found(&world), None);
    world.restart_containers("Deployment/api", false);
    assert!(found(&world).unwrap().message.contains("probably"));

    let mut first_install = World::synced(&[], &[hook(db_secret("1"))], database());
    first_install.restart_containers("Deployment/postgres", false);
    assert_eq!(found(&first_install), None);
}
