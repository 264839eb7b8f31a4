//! Following a value through providers and copies, and `--since`.

use super::*;
use crate::api::annotations::reflector::{ALLOWED, REFLECTED_VERSION, REFLECTS};

const EXTERNAL: &str = "ExternalSecret/db";

fn external_secret(name: &str, store: &str) -> Value {
    let entry = |key: &str| json!({ "secretKey": key, "remoteRef": { "key": format!("db-{key}") } });
    let spec = json!({ "secretStoreRef": { "name": store }, "data": [entry("password"), entry("user")] });
    object("ExternalSecret", name).with("/spec", spec)
}

fn store(name: &str, vault: &str) -> Value {
    object("SecretStore", name).with("/spec/provider/azurekv/vaultUrl", format!("https://{vault}.vault.azure.net"))
}

fn refresh(world: &mut World, path: &str) {
    let ready = json!([{ "type": "Ready", "status": "True" }]);
    let status = json!({ "refreshTime": world.time(0), "syncedResourceVersion": "1-abc", "conditions": ready });
    world.patch(path, json!({ "status": status }));
}

fn synced() -> World {
    let mut world = shop([store("azure", "prod"), external_secret("db", "azure"), web()]);
    refresh(&mut world, EXTERNAL);
    world.wait(10);
    world
}

fn injected(name: &str) -> Value {
    let vault = json!({ "name": "prod", "object": { "name": "db-password", "type": "secret" } });
    object("AzureKeyVaultSecret", name).with("/spec/vault", vault)
}

#[test]
fn with_since_each_link_must_have_moved_and_no_restart_is_advised_before() {
    let mut world = synced();
    assert!(query(DB).on(&mut world).safe_to_revoke);
    let since = query(DB).since(world.now);
    assert_eq!(since.sources(&mut world), ["ExternalSecret ns/db old", "Secret ns/db old"]);
    assert_eq!(since.states(&mut world), [Old]);
    assert_eq!(since.next(&mut world), "First get the new value through ExternalSecret ns/db.");

    world.wait(5);
    refresh(&mut world, EXTERNAL);
    assert_eq!(since.sources(&mut world), ["ExternalSecret ns/db current", "Secret ns/db old"]);
    assert_eq!(since.next(&mut world), "First get the new value through Secret ns/db.");

    world.upgrade(DB, "password", "b");
    world.wait(2);
    assert_contains(since.next(&mut world), "rollout restart");
    restart(&mut world, WEB);
    assert!(since.on(&mut world).safe_to_revoke);
}

#[test]
fn a_failing_source_is_not_safe_even_without_since() {
    let mut world = synced();
    let failed = json!([{ "type": "Ready", "status": "False", "message": "403", "lastTransitionTime": world.time(0) }]);
    world.patch(EXTERNAL, json!({ "status": { "conditions": failed } }));
    assert_eq!(query(DB).sources(&mut world)[0], "ExternalSecret ns/db unknown");
}

#[test]
fn every_source_of_the_same_vault_entry_is_followed_from_any_of_them() {
    let mut world = synced();
    let elsewhere = |object: Value| object.with("/metadata/namespace", "other");
    world.put(elsewhere(injected("db")));
    world.put(elsewhere(store("azure", "staging")));
    world.put(elsewhere(external_secret("db", "azure")));
    let expected = ["ExternalSecret ns/db current", "AzureKeyVaultSecret other/db current", "Secret ns/db current"];
    for target in ["vault/prod/db-password", "vault/PROD/db-password", "AzureKeyVaultSecret/other/db", EXTERNAL, DB] {
        assert_eq!(query(target).sources(&mut world), expected, "{target}");
    }
    let limits = query("vault/prod/db-password").on(&mut world).limits.concat();
    assert_contains(limits, "ExternalSecret other/db: not followed");
    assert_eq!(Query { keys: &["user"], ..query(DB) }.sources(&mut world), [expected[0], expected[2]]);
}

#[test]
fn a_vault_entry_reaches_only_the_readers_of_its_keys() {
    let mut world = synced();
    assert_eq!(query("vault/prod/db-password").states(&mut world), [Current]);
    assert_eq!(query("vault/prod/db-user").states(&mut world), []);
}

#[test]
fn an_injected_variable_is_as_old_as_its_container() {
    let variable = json!({ "name": "PASSWORD", "value": "db@azurekeyvault" });
    let mut world = shop([injected("db"), deployment("web").pod_spec_item("/containers/0/env", variable)]);
    let entry = query("vault/prod/db-password");
    assert_eq!((entry.states(&mut world), entry.next(&mut world)), (vec![Unknown], "Pass --since.".into()));
    let since = entry.since(world.now);
    assert_eq!(since.states(&mut world), [Old]);
    world.wait(2);
    restart(&mut world, WEB);
    assert!(since.on(&mut world).safe_to_revoke);
}

#[test]
fn copies_are_followed_in_both_directions_and_must_have_caught_up() {
    let mut world = shop([]);
    let in_team = |object: Value| object.with("/metadata/namespace", "team");
    world.install(world.get(DB).annotation(ALLOWED, "true"));
    let copy = secret("db", &[("password", "a"), ("user", "a")]).annotation(REFLECTS, "ns/db");
    world.install(in_team(copy.annotation(REFLECTED_VERSION, "1")));
    world.wait(2);
    world.put(in_team(web()));
    world.wait(10);
    assert_eq!(query(DB).states(&mut world), [Current]);

    world.upgrade(DB, "password", "b");
    for target in [DB, "Secret/team/db"] {
        assert_eq!(query(target).sources(&mut world), ["Secret ns/db current", "Secret team/db old"]);
        assert_eq!(query(target).next(&mut world), "First get the new value through Secret team/db.");
    }
}

#[test]
fn a_source_whose_secret_is_gone_is_not_safe() {
    let mut world = synced();
    world.delete(DB);
    assert_eq!(query(EXTERNAL).states(&mut world), [Unknown]);
    assert!(!query(EXTERNAL).next(&mut world).contains("restart"));
}

#[test]
fn a_named_key_brings_in_the_other_keys_of_its_entry_unless_that_is_split() {
    let twice = json!({ "secretKey": "user", "remoteRef": { "key": "db-password" } });
    let templated = json!({ "template": { "data": { "password": "{{ .password }}", "user": "me:{{ .password }}" } } });
    let split = json!({ "secretStoreRef": { "name": "azure" }, "dataFrom": [{ "extract": { "key": "db" } }] });
    for (at, value, expected) in
        [("/spec/data/1", twice, vec![Old]), ("/spec/target", templated, vec![Old]), ("/spec", split, vec![])]
    {
        let source = external_secret("db", "azure").with(at, value);
        let mut world = rotated([store("azure", "prod"), source, deployment("web").env_key("URL", DB, "user")]);
        refresh(&mut world, EXTERNAL);
        assert_eq!(Query { keys: &["password"], ..query(DB) }.states(&mut world), expected, "{at}");
    }
}

#[test]
fn a_change_of_another_key_does_not_satisfy_since_even_after_a_restart() {
    for reader in [deployment("web").env_from(DB), web().env_key("USER", DB, "user")] {
        let mut world = shop([reader.opted_in()]);
        let password = Query { keys: &["password"], ..query(DB) }.with_operator().since(world.now);
        world.wait(2);
        world.upgrade(DB, "user", "b");
        world.wait(60);
        assert_eq!((world.restarts(WEB), password.sources(&mut world)), (1, vec!["Secret ns/db old".into()]));
    }
}

#[test]
fn a_secret_that_shares_one_of_several_entries_and_has_not_changed_is_unknown() {
    let mut world = synced();
    world.install(secret("pinned", &[("password", "a"), ("user", "a")]));
    world.put(external_secret("pinned", "azure"));
    world.wait(5);
    let since = query(DB).since(world.now);
    world.upgrade(DB, "password", "b");
    [EXTERNAL, "ExternalSecret/pinned"].into_iter().for_each(|source| refresh(&mut world, source));
    assert_eq!(since.sources(&mut world)[3], "Secret ns/pinned unknown");
    assert_eq!(Query { keys: &["password"], ..since }.sources(&mut world)[3], "Secret ns/pinned old");
}

#[test]
fn the_name_of_a_store_stands_for_every_store_of_its_vault() {
    let mut world = synced();
    world.put(store("kv", "prod"));
    world.put(external_secret("second", "kv"));
    assert_contains(query("vault/azure/db-password").sources(&mut world).concat(), "ExternalSecret ns/second");
}
