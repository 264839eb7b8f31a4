//! The reasons that a failing ExternalSecret gets from its Events and from its store.

use super::support::*;
use crate::model::{CacheStatus, Kind};

const DB: &str = "ExternalSecret/db";
const NOT_READY: &str = r#"error processing spec.data[0] (key: db), err: ClusterSecretStore "vault" is not ready"#;

fn ready(world: &World, status: &str, message: &str) -> Value {
    let condition =
        json!({ "type": "Ready", "status": status, "message": message, "lastTransitionTime": world.time(0) });
    json!({ "status": { "conditions": [condition] } })
}

/// An ExternalSecret that has failed for ten minutes with `error`, and its store.
pub fn failing(error: &str, store_is_ready: &str) -> World {
    let mut world = World::new(&[]);
    world.put(object("ClusterSecretStore", "vault").merged(ready(&world, store_is_ready, "unable to create client")));
    let refused = warning(&world, "ClusterSecretStore/vault", "dial tcp 10.0.0.1:8200: connect: connection refused");
    world.put(refused.with("/metadata/namespace", "default"));
    add_external_secret(&mut world, "db");
    world.put(warning(&world, DB, error));
    world.skip(600);
    world
}

pub fn add_external_secret(world: &mut World, name: &str) {
    let spec =
        json!({ "secretStoreRef": { "kind": "ClusterSecretStore", "name": "vault" }, "data": [{ "secretKey": "a" }] });
    world.put(object("ExternalSecret", name).with("/spec", spec).merged(ready(world, "False", "could not get data")));
}

fn about_store(world: &World) -> Option<&crate::api::Finding> {
    world.findings(DB).iter().find(|finding| finding.object.kind == "ClusterSecretStore")
}

#[test]
fn a_store_that_is_not_ready_is_the_cause_until_it_recovers() {
    let mut world = failing(NOT_READY, "False");
    let store = about_store(&world).unwrap();
    assert!(store.evidence[0].ends_with("connection refused") && store.fix.contains("cannot reach the vault"));
    world.patch("ClusterSecretStore/vault", ready(&world, "True", "store validated"));
    assert_eq!(about_store(&world), None);
}

#[test]
fn a_store_that_is_absent_or_may_not_be_read_is_still_named() {
    let mut world = failing(NOT_READY, "False");
    world.delete("ClusterSecretStore/vault");
    assert!(about_store(&world).unwrap().message.contains("does not exist"));
    world.store.cache_status.set(Kind::ClusterSecretStore, "", CacheStatus::Forbidden);
    world.restart_operator();
    assert_eq!(about_store(&world).unwrap().message, "ClusterSecretStore vault is not ready.");
}

#[test]
fn a_namespace_that_may_not_use_a_store_does_not_see_its_errors() {
    let mut world = failing(r#"using cluster store "vault" is not allowed from namespace "ns": denied"#, "False");
    world.patch("ClusterSecretStore/vault", json!({ "spec": { "conditions": [{ "namespaces": ["other"] }] } }));
    assert_eq!(about_store(&world), None);
    assert!(world.finding(DB, Code::VaultSyncStale).fix.contains("spec.conditions"));
}

#[test]
fn an_event_about_a_cluster_store_counts_only_in_the_default_namespace() {
    let mut world = failing(NOT_READY, "False");
    world.put(warning(&world, "ClusterSecretStore/vault", "Vault is sealed"));
    assert!(about_store(&world).unwrap().evidence[0].ends_with("connection refused"));
}

#[test]
fn each_vaults_wording_gets_its_cure_and_an_unknown_error_gets_none() {
    for (error, cure) in [
        ("GET /secrets/a/\n---\nRESPONSE 403: 403 Forbidden\nERROR CODE: Forbidden", "refuses the read"),
        ("GET /secrets/a/\n---\nRESPONSE 404: 404 Not Found\nERROR CODE: SecretNotFound", "no such entry"),
        ("Error making API request.\n\nURL: GET /v1/a\nCode: 403. Errors:\n\n* permission denied", "refuses the read"),
        ("unable to log in to auth method: Error making API request.\n\nCode: 403. Errors:", "cannot log in"),
        ("Error making API request.\n\nCode: 403. Errors:\n\n* permission denied\n* invalid token", "cannot log in"),
        ("StatusCode: 400, api error AccessDeniedException: User: arn is not authorized", "refuses the read"),
        (
            "rpc error: code = PermissionDenied desc = Permission 'a.b' denied (or it may not exist).",
            "refuses the read",
        ),
        ("error processing spec.data[0] (key: db), err: Secret does not exist", "no such entry"),
        ("the moon is in the wrong phase", "Fix the error that its controller reports"),
    ] {
        let world = failing(error, "True");
        let [finding] = world.findings(DB) else { panic!("{:#?}", world.findings(DB)) };
        assert!(finding.fix.contains(cure), "{error}: {}", finding.fix);
    }
}
