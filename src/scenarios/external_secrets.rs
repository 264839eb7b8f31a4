//! ExternalSecrets.

use super::support::*;

const DB: &str = "ExternalSecret/db";

fn external(name: &str, key: &str, spec: Value) -> Value {
    let spec = json!({ "target": { "name": "db" }, "data": [{ "secretKey": key }] }).merged(spec);
    object("ExternalSecret", name).merged(json!({ "spec": spec }))
}

fn policy(name: &str) -> Value {
    json!({ "target": { "creationPolicy": name } })
}

fn report(world: &mut World, path: &str, ready: &str, message: &str) {
    let condition =
        json!({ "type": "Ready", "status": ready, "message": message, "lastTransitionTime": world.time(0) });
    world.patch(path, json!({ "status": { "conditions": [condition] } }));
}

fn refresh(world: &mut World, path: &str) {
    let version = format!("{}-abc", world.get(path)["metadata"]["generation"]);
    world.patch(path, json!({ "status": { "refreshTime": world.time(0), "syncedResourceVersion": version } }));
    report(world, path, "True", "secret synced");
}

fn synced(spec: Value) -> World {
    let mut world = World::settled(&[], [secret("db", &[("password", "a")]), external("db", "password", spec)]);
    refresh(&mut world, DB);
    world
}

#[test]
fn a_dead_controller_leaves_ready_true_and_is_found_by_the_interval() {
    let mut world = synced(json!({}));
    world.skip(3899);
    world.assert_silent();
    world.wait(1);
    assert!(world.finding(DB, Code::VaultSyncStale).message.contains("is due every 1h"));
    refresh(&mut world, DB);
    world.assert_silent();
}

#[test]
fn policies_that_do_not_poll_are_never_overdue() {
    for spec in [
        json!({ "refreshInterval": "0s" }),
        json!({ "refreshInterval": "0" }),
        json!({ "refreshInterval": "99999999999999h" }),
        json!({ "refreshPolicy": "CreatedOnce" }),
        json!({ "refreshPolicy": "OnChange" }),
        json!({ "syncWindows": { "kind": "allow" } }),
    ] {
        let mut world = synced(spec);
        world.skip(30 * 86_400);
        world.assert_silent();
    }
}

#[test]
fn a_change_that_on_change_never_answers_is_overdue() {
    let mut world = synced(json!({ "refreshPolicy": "OnChange" }));
    world.patch(DB, json!({ "spec": { "secretStoreRef": { "name": "other" } } }));
    world.skip(300);
    assert!(world.finding(DB, Code::VaultSyncStale).message.contains("since its spec changed"));
}

#[test]
fn a_failure_that_lasts_quotes_the_event() {
    let mut world = synced(json!({}));
    report(&mut world, DB, "False", "could not get secret data from provider");
    let about = json!({ "kind": "ExternalSecret", "name": "db" });
    let event =
        json!({ "type": "Warning", "reason": "UpdateFailed", "message": "access denied", "involvedObject": about });
    world.put(object("Event", "failed").merged(event));
    world.skip(299);
    world.assert_silent();
    world.wait(1);
    assert_eq!(world.finding(DB, Code::VaultSyncStale).evidence, ["Event UpdateFailed: access denied"]);
}

#[test]
fn ready_is_not_taken_at_its_word() {
    let mut retained = synced(json!({}));
    report(&mut retained, DB, "True", "secret retained due to DeletionPolicy=Retain");
    assert_eq!(retained.codes(DB), [Code::VaultSyncStale]);

    let mut skipped = synced(json!({ "data": [{ "secretKey": "password" }, { "secretKey": "user" }] }));
    skipped.skip(120);
    assert!(skipped.finding(DB, Code::SourceMissing).message.contains("key user of Secret/db"));

    let mut unserved = World::settled(&[], [external("db", "password", json!({}))]);
    unserved.skip(300);
    assert_eq!(unserved.codes(DB), [Code::VaultSyncStale]);
}

#[test]
fn keys_that_only_feed_a_template_are_not_promised() {
    let template = json!({ "template": { "data": { "password": "{{ .raw }}" } } });
    for target in [template, json!({ "creationPolicy": "None", "name": "absent" })] {
        let mut world = synced(json!({ "data": [{ "secretKey": "raw" }], "target": target }));
        world.skip(600);
        world.assert_silent();
    }
}

#[test]
fn defaults_that_an_upgrade_adds_break_nothing() {
    let mut world = synced(json!({}));
    world.put(deployment("web").opted_in().env_from("Secret/db"));
    world.wait(10);
    let defaulted = json!([{ "secretKey": "password", "remoteRef": { "nullBytePolicy": "Ignore" } }]);
    world.patch(DB, json!({ "spec": { "data": defaulted } }));
    world.put(world.get("Secret/db").annotation("reconcile.external-secrets.io/data-hash", "longer"));
    world.skip(600);
    world.assert_silent();
}

#[test]
fn an_ownerless_secret_with_copied_marks_is_open_to_pruning() {
    let mut world = synced(policy("Orphan"));
    let leftover = json!({ "kind": "Secret", "name": "db", "namespace": NAMESPACE, "status": "OutOfSync", "requiresPruning": true });
    world.put(application("shop", &[]).merged(json!({ "status": { "resources": [leftover] } })));
    assert!(world.finding(DB, Code::SecretContested).fix.contains("spec.target.template.metadata"));
}

#[test]
fn merging_into_a_secret_from_git_is_healthy_unless_git_sets_the_same_key() {
    let mut world = synced(policy("Merge"));
    world.put(application("shop", &["/Secret/db"]));
    world.set("Secret/db", "user", "app");
    for (field, codes) in [("f:user", vec![]), ("f:password", vec![Code::SecretContested])] {
        let entry = json!({ "manager": "argocd-controller", "fieldsV1": { "f:data": { field: {} } } });
        world.patch("Secret/db", json!({ "metadata": { "managedFields": [entry] } }));
        assert_eq!(world.codes(DB), codes);
    }
    world.put(application("shop", &["external-secrets.io/ExternalSecret/db"]));
    assert_eq!(world.codes(DB), [], "the Secret has left Git");
}

#[test]
fn a_shared_target_is_a_fault_only_once_one_refuses_or_erases_the_other() {
    const EXTRA: &str = "ExternalSecret/extra";
    let shared = |first: &str| {
        let mut world = synced(policy(first));
        world.set("Secret/db", "user", "app");
        world.put(external("extra", "user", policy("Merge")));
        refresh(&mut world, EXTRA);
        world
    };
    shared("Merge").assert_silent();
    assert!(shared("Orphan").finding(EXTRA, Code::SecretContested).message.contains("ExternalSecret/db erases"));

    let mut world = shared("Owner");
    report(&mut world, EXTRA, "False", "target is owned by another ExternalSecret");
    world.skip(600);
    assert_eq!(world.codes(EXTRA), [Code::SecretContested]);
    assert!(world.findings(EXTRA)[0].message.contains("ns/extra and ExternalSecret/db"));
}
