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

/// A commit has rewritten the Secret and changed `api`, whose new pod crashes.
fn after_commit_with_crash(render: Value) -> World {
    let objects = database().into_iter().chain([client(), deployment("worker").env_from("Secret/db").opted_in()]);
    let mut world = World::synced(&["--quiet-period=10m"], &[db_secret("1")], objects);
    world.sync("b", &[render], Order::SecretFirst);
    world.pods_start = false;
    world.patch("Deployment/api", json!({ "spec": { "template": { "metadata": { "labels": { "version": "2" } } } } }));
    world.wait(1);
    let crashing = json!({ "name": "main", "state": { "waiting": { "reason": "CrashLoopBackOff" } } });
    world.put(new_pod(&world).merged(json!({ "status": { "containerStatuses": [crashing] } })));
    world
}

fn new_pod(world: &World) -> Value {
    world.pods("Deployment/api").into_iter().find(|pod| pod["metadata"]["labels"]["version"] == "2").unwrap()
}

#[test]
fn a_password_that_changes_with_a_commit_is_critical_once_new_pods_crash_and_nothing_advises_a_restart() {
    let mut world = after_commit_with_crash(db_secret("2"));
    let scanned = world.snapshot_with(Vec::new()).reports;
    for reports in [&world.reports, &scanned] {
        let finding = &reports[&id("Secret/db")].findings[0];
        assert_eq!((finding.code, finding.severity), (CODE, Severity::Critical));
        assert!(finding.fix.contains("syncproof pin") && finding.fix.contains("third"), "{}", finding.fix);
        assert!(reports[&id("Deployment/postgres")].findings[0].fix.starts_with("Do not restart"));
    }
    world.skip(3600);
    assert!(world.finding("Deployment/api", Code::RolloutIncomplete).fix.contains("do not revert"));
    assert_eq!(world.restarts("Deployment/worker"), 0);
    assert!(world.finding("Deployment/worker", Code::RestartHeld).message.contains("new pods crash"));
}

#[test]
fn a_crash_after_a_commit_is_not_blamed_on_the_password_if_something_speaks_against_that() {
    let is_blamed = |world: &World| world.has("Secret/db", CODE);
    assert!(!is_blamed(&after_commit_with_crash(db_secret("1"))));

    let mut works_elsewhere = after_commit_with_crash(db_secret("2"));
    works_elsewhere.start_containers(
        works_elsewhere.pods("Deployment/api").into_iter().find(|pod| *pod != new_pod(&works_elsewhere)).unwrap(),
        true,
    );
    works_elsewhere.reconcile_due();
    assert!(!is_blamed(&works_elsewhere));

    let mut deployed_again = after_commit_with_crash(db_secret("2"));
    deployed_again.skip(86_400);
    deployed_again.sync("c", &[db_secret("2")], Order::SecretFirst);
    let written = json!([{ "manager": ARGOCD, "operation": "Update", "time": deployed_again.time(0) }]);
    deployed_again.patch("Deployment/api", json!({ "metadata": { "managedFields": written } }));
    deployed_again.restart_operator();
    assert!(!is_blamed(&deployed_again));
}

#[test]
fn a_password_from_plain_manifests_is_not_sent_to_pin() {
    let mut world = after_commit_with_crash(db_secret("2"));
    world.patch(APP, json!({ "status": { "sourceType": "Directory" } }));
    let fix = &world.finding("Secret/db", CODE).fix;
    assert!(fix.contains("undo the change in Git") && !fix.contains("pin"), "{fix}");
}
