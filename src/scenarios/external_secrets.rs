//! The findings about ExternalSecrets.

use super::support::*;

const DB: &str = "ExternalSecret/db";

fn external_secret(name: &str, key: &str, spec: Value) -> Value {
    let spec = json!({ "target": { "name": "db" }, "data": [{ "secretKey": key }] }).merged(spec);
    object("ExternalSecret", name).merged(json!({ "spec": spec }))
}

fn creation_policy(name: &str) -> Value {
    json!({ "target": { "creationPolicy": name } })
}

fn set_ready(world: &mut World, path: &str, ready: &str, message: &str) {
    let condition =
        json!({ "type": "Ready", "status": ready, "message": message, "lastTransitionTime": world.time(0) });
    world.patch(path, json!({ "status": { "conditions": [condition] } }));
}

fn refresh(world: &mut World, path: &str) {
    let version = format!("{}-abc", world.get(path)["metadata"]["generation"]);
    world.patch(path, json!({ "status": { "refreshTime": world.time(0), "syncedResourceVersion": version } }));
    set_ready(world, path, "True", "secret synced");
}

fn synced(spec: Value) -> World {
    let mut world = World::settled(&[], [secret("db", &[("password", "a")]), external_secret("db", "password", spec)]);
    refresh(&mut world, DB);
    world
}

#[test]
fn a_stopped_controller_is_detected_by_the_refresh_interval_although_ready_stays_true() {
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
fn with_on_change_a_spec_change_that_is_never_synced_is_overdue() {
    let mut world = synced(json!({ "refreshPolicy": "OnChange" }));
    world.patch(DB, json!({ "spec": { "secretStoreRef": { "name": "other" } } }));
    world.skip(300);
    assert!(world.finding(DB, Code::VaultSyncStale).message.contains("since its spec changed"));
}

#[test]
fn a_persistent_failure_is_reported_with_the_event_message() {
    let mut world = synced(json!({}));
    set_ready(&mut world, DB, "False", "could not get secret data from provider");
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
fn problems_are_reported_even_if_ready_is_true_or_absent() {
    let mut retained = synced(json!({}));
    set_ready(&mut retained, DB, "True", "secret retained due to DeletionPolicy=Retain");
    assert_eq!(retained.codes(DB), [Code::VaultSyncStale]);

    let mut skipped = synced(json!({ "data": [{ "secretKey": "password" }, { "secretKey": "user" }] }));
    skipped.skip(120);
    assert!(skipped.finding(DB, Code::SourceMissing).message.contains("key user of Secret/db"));

    let mut never_reconciled = World::settled(&[], [external_secret("db", "password", json!({}))]);
    never_reconciled.skip(300);
    assert_eq!(never_reconciled.codes(DB), [Code::VaultSyncStale]);
}

#[test]
fn keys_are_not_expected_in_the_secret_with_a_template_or_creation_policy_none() {
    let template = json!({ "template": { "data": { "password": "{{ .raw }}" } } });
    for target in [template, json!({ "creationPolicy": "None", "name": "absent" })] {
        let mut world = synced(json!({ "data": [{ "secretKey": "raw" }], "target": target }));
        world.skip(600);
        world.assert_silent();
    }
}

#[test]
fn defaults_added_by_an_external_secrets_upgrade_cause_no_finding_or_restart() {
    let mut world = synced(json!({}));
    world.put(deployment("web").opted_in().env_from("Secret/db"));
    world.wait(10);
    let defaulted = json!([{ "secretKey": "password", "remoteRef": { "nullBytePolicy": "Ignore" } }]);
    world.patch(DB, json!({ "spec": { "data": defaulted } }));
    refresh(&mut world, DB);
    world.put(world.get("Secret/db").annotation("reconcile.external-secrets.io/data-hash", "longer"));
    world.skip(600);
    world.assert_silent();
}

#[test]
fn an_orphan_secret_that_argo_cd_would_prune_is_contested() {
    let mut world = synced(creation_policy("Orphan"));
    let prunable = json!({ "kind": "Secret", "name": "db", "namespace": NAMESPACE, "status": "OutOfSync", "requiresPruning": true });
    world.put(application("shop", &[]).merged(json!({ "status": { "resources": [prunable] } })));
    assert!(world.finding(DB, Code::SecretContested).fix.contains("spec.target.template.metadata"));
}

#[test]
fn merging_into_a_secret_from_git_is_healthy_unless_git_sets_the_same_key() {
    let mut world = synced(creation_policy("Merge"));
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
fn a_shared_target_is_contested_only_if_one_writer_blocks_or_erases_the_other() {
    const EXTRA: &str = "ExternalSecret/extra";
    let shared = |first: &str| {
        let mut world = synced(creation_policy(first));
        world.set("Secret/db", "user", "app");
        world.put(external_secret("extra", "user", creation_policy("Merge")));
        refresh(&mut world, EXTRA);
        world
    };
    shared("Merge").assert_silent();
    assert!(shared("Orphan").finding(EXTRA, Code::SecretContested).message.contains("ExternalSecret/db erases"));

    let mut world = shared("Owner");
    set_ready(&mut world, EXTRA, "False", "target is owned by another ExternalSecret");
    world.skip(600);
    assert_eq!(world.codes(EXTRA), [Code::SecretContested]);
    assert!(world.findings(EXTRA)[0].message.contains("ns/extra and ExternalSecret/db"));
}

#[test]
fn a_spec_that_is_never_synced_is_reported_long_before_the_next_refresh() {
    for (spec, severity) in [(json!({}), Severity::Warning), (json!({ "refreshInterval": "0" }), Severity::Info)] {
        let mut world = synced(spec);
        world.patch(DB, json!({ "spec": { "secretStoreRef": { "name": "other" } } }));
        world.skip(300);
        assert_eq!(world.finding(DB, Code::VaultSyncStale).severity, severity);
    }
}

#[test]
fn a_key_from_git_is_contested_whoever_wrote_last() {
    let from_git = r#"{"kind":"Secret","stringData":{"password":"x"}}"#;
    for last_applied in [from_git, ""] {
        let mut world = synced(creation_policy("Merge"));
        let app = crate::scenarios::app_status::synced(&world).with("/status/resources/0/kind", "Secret");
        let app = app.with("/status/resources/0/name", "db");
        let applied = managed_by(&world, world.get("Secret/db"), "argocd-controller", json!({}));
        world.put(app.clone());
        world.wait(1);
        let overwritten = managed_by(&world, applied, "external-secrets", json!({ "f:data": { "f:password": {} } }));
        world.put(overwritten.annotation(crate::api::annotations::LAST_APPLIED, last_applied));
        // After a server-side apply, only Argo CD's comparison shows that Git sets the key.
        assert_eq!(world.codes(DB).is_empty(), last_applied.is_empty());
        world.put(app.with("/status/sync/status", "OutOfSync").with("/status/resources/0/status", "OutOfSync"));
        assert_eq!(world.codes(DB), [Code::SecretContested]);
    }
}
