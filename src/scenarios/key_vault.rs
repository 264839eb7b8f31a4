//! The findings about AzureKeyVaultSecrets.
//!
//! Each hash is the MD5 of the concatenated keys and values (key, value, key, value), computed with Python's hashlib.

use super::support::*;
use crate::api::ConditionStatus;
use crate::config::Settings;
use crate::decide::context::Context;
use crate::decide::key_vault::{Agreement, agreement};
use crate::decide::requeue::subjects_to_requeue;
use crate::model::{Facts, SecretProvider};

const DB: &str = "AzureKeyVaultSecret/db";
const AKV2K8S: &str = "azure-keyvault-controller";
/// The MD5 of `passwordotter-42`.
const OTTER_HASH: &str = "bf2001c503507effdefc495c1f33d7bf";
/// The MD5 of `passwordheron-7`.
const HERON_HASH: &str = "eb532a3afb63e24f887785f02863a3d4";
/// The part of a `VaultSyncStale` message that says that the whole controller has stopped.
const ALL_STOPPED: &str = "all other objects of its kind stopped too";

fn without_output(name: &str, vault_object: &str) -> Value {
    object("AzureKeyVaultSecret", name).merged(json!({
        "metadata": { "uid": name },
        "spec": { "vault": { "name": "prod", "object": { "name": vault_object, "type": "secret" } } },
    }))
}

fn with_output(name: &str, target: &str, key: &str) -> Value {
    without_output(name, name).merged(json!({ "spec": { "output": { "secret": { "name": target, "dataKey": key } } } }))
}

fn with_owners(output: Value, owners: &[&str]) -> Value {
    let owner = |name: &&str| json!({ "apiVersion": "spv.no/v2beta1", "kind": "AzureKeyVaultSecret", "name": name, "uid": name });
    output.merged(json!({ "metadata": { "ownerReferences": owners.iter().map(owner).collect::<Value>() } }))
}

fn write_password(world: &mut World, manager: &str, value: &str) {
    let entry = json!({ "manager": manager, "time": world.time(0), "fieldsV1": { "f:data": { "f:password": {} } } });
    let written = secret("db", &[("password", value)]).merged(json!({ "metadata": { "managedFields": [entry] } }));
    world.put(with_owners(written, &["db"]));
}

fn set_status_hash(world: &mut World, name: &str, hash: &str) {
    let status = json!({ "status": { "secretHash": hash, "lastAzureUpdate": world.time(0) } });
    world.patch(&format!("AzureKeyVaultSecret/{name}"), status);
}

fn poll(world: &mut World, names: &[&str], times: usize) {
    for _ in 0..times {
        world.skip(15);
        world.skip(15);
        for name in names {
            let status = json!({ "status": { "lastAzureUpdate": world.time(0) } });
            world.patch(&format!("AzureKeyVaultSecret/{name}"), status);
        }
    }
}

fn healthy() -> World {
    let mut world = World::settled(&[], [with_output("db", "db", "password"), deployment("web")]);
    write_password(&mut world, AKV2K8S, "otter-42");
    set_status_hash(&mut world, "db", OTTER_HASH);
    world
}

fn add_second_key_vault_secret(world: &mut World) {
    world.put(with_output("api", "api", "password"));
    world.put(with_owners(secret("api", &[("password", "otter-42")]), &["api"]));
    set_status_hash(world, "api", OTTER_HASH);
}

fn record_warning_event(world: &mut World, reason: &str, message: &str) {
    let about = json!({ "kind": "AzureKeyVaultSecret", "name": "db" });
    let event = json!({ "type": "Warning", "reason": reason, "message": message, "involvedObject": about });
    world.put(object("Event", reason).merged(event));
}

#[test]
fn heartbeats_and_rotations_in_either_order_change_no_report() {
    let mut world = healthy();
    let before = world.reports[&id(DB)].clone();
    let assert_unchanged = |world: &World| assert_eq!(world.reports[&id(DB)], before);
    poll(&mut world, &["db"], 20);
    write_password(&mut world, AKV2K8S, "heron-7");
    world.wait(2);
    assert_unchanged(&world);
    set_status_hash(&mut world, "db", HERON_HASH);
    poll(&mut world, &["db"], 20);
    set_status_hash(&mut world, "db", OTTER_HASH);
    world.wait(2);
    assert_unchanged(&world);
    write_password(&mut world, AKV2K8S, "otter-42");
    poll(&mut world, &["db"], 20);
    assert_unchanged(&world);
    assert_eq!(world.ready(DB).0, ConditionStatus::True);
}

#[test]
fn a_heartbeat_requeues_at_most_its_own_object() {
    let mut world = healthy();
    world.put(application("shop", &["spv.no/AzureKeyVaultSecret/db"]));
    world.put(deployment("web").env_from("Secret/db"));
    let settings = Settings::from_flags([]).unwrap();
    let ctx = Context { store: &world.store, reports: &world.reports, settings: &settings, now: world.now };
    let requeued = |change: fn(&mut SecretProvider)| {
        let new = world.store.object(&id(DB)).unwrap();
        let mut old = new.clone();
        let Facts::SecretProvider(facts) = &mut old.facts else { panic!("{old:?}") };
        change(facts);
        subjects_to_requeue(&ctx, Some(&old), Some(new))
    };
    assert_eq!(requeued(|old| old.last_success = None), [id(DB)].into());
    assert_eq!(
        requeued(|old| old.last_success = Some(Default::default())),
        [].into(),
        "a routine heartbeat requeues nothing"
    );
    assert!(requeued(|old| old.outputs[0].hash = None).contains(&id("Deployment/web")));
}

#[test]
fn a_stopped_heartbeat_is_reported_with_the_controllers_event_message() {
    let mut world = healthy();
    add_second_key_vault_secret(&mut world);
    poll(&mut world, &["api"], 10);
    world.assert_silent();
    poll(&mut world, &["api"], 1);
    record_warning_event(
        &mut world,
        "ErrAzureVault",
        "Failed to get secret for 'db' from Azure Key Vault 'prod': StatusCode=403",
    );
    let finding = world.finding(DB, Code::VaultSyncStale).clone();
    assert!(finding.evidence[0].ends_with("'prod': StatusCode=403") && !finding.message.contains(ALL_STOPPED));
    poll(&mut world, &["api"], 20);
    assert_eq!(world.findings(DB), [finding]);
    poll(&mut world, &["api", "db"], 1);
    world.assert_silent();
}

#[test]
fn when_all_heartbeats_stop_the_finding_blames_the_controller_until_one_resumes() {
    let mut world = healthy();
    add_second_key_vault_secret(&mut world);
    world.skip(330);
    let finding = world.finding(DB, Code::VaultSyncStale);
    assert!(finding.message.contains(ALL_STOPPED) && finding.fix.contains("controller"));
    poll(&mut world, &["api"], 3);
    assert!(!world.finding(DB, Code::VaultSyncStale).message.contains(ALL_STOPPED));
}

#[test]
fn a_missing_status_is_reported_differently_from_never_having_synced() {
    let mut world = World::settled(&[], [with_output("db", "db", "password")]);
    world.assert_silent();
    world.skip(300);
    assert_eq!(world.codes(DB), [Code::VaultSyncStale]);
    assert!(world.findings(DB)[0].message.contains("has never synced"));
    write_password(&mut world, AKV2K8S, "otter-42");
    assert!(world.finding(DB, Code::VaultSyncStale).message.contains("is not being written"));
}

#[test]
fn an_edit_that_polls_do_not_revert_is_reported_with_its_field_manager_and_without_the_hash() {
    let mut world = healthy();
    write_password(&mut world, "kubectl-edit", "by hand");
    poll(&mut world, &["db"], 1);
    world.assert_silent();
    poll(&mut world, &["db"], 2);
    let finding = world.finding(DB, Code::VaultSecretMismatch);
    assert_eq!(finding.evidence[1], "Last written by kubectl-edit.");
    assert!(!json!(world.reports[&id(DB)]).to_string().contains(OTTER_HASH));
    write_password(&mut world, AKV2K8S, "otter-42");
    world.assert_silent();
}

#[test]
fn each_object_is_checked_only_against_its_own_keys_of_a_shared_secret() {
    let shared = with_owners(secret("db", &[("db-user", "app"), ("db-pass", "pine-7")]), &["user", "pass"]);
    let mut world =
        World::settled(&[], [with_output("user", "db", "db-user"), with_output("pass", "db", "db-pass"), shared]);
    set_status_hash(&mut world, "user", "fdb2abd9f7672323eb27fc99ee3f6d96");
    set_status_hash(&mut world, "pass", "56e42cf744ca768f124570c4d032f044");
    poll(&mut world, &["user", "pass"], 5);
    world.assert_silent();
    world.set("Secret/db", "db-pass", "other");
    poll(&mut world, &["user", "pass"], 5);
    assert_eq!(world.codes("AzureKeyVaultSecret/pass"), [Code::VaultSecretMismatch]);
    assert_eq!(world.codes("AzureKeyVaultSecret/user"), []);
}

#[test]
fn a_config_map_output_is_checked_like_a_secret() {
    let output = json!({ "spec": { "output": { "configMap": { "name": "db", "dataKey": "password" } } } });
    let mut world = World::settled(&[], [with_owners(config_map("db", &[("password", "otter-42")]), &["db"])]);
    world.put(without_output("db", "db").merged(output).merged(json!({ "status": { "configMapHash": OTTER_HASH } })));
    poll(&mut world, &["db"], 5);
    world.assert_silent();
    world.set("ConfigMap/db", "password", "other");
    poll(&mut world, &["db"], 5);
    assert!(world.finding(DB, Code::VaultSecretMismatch).message.starts_with("ConfigMap/db"));
}

#[test]
fn a_leftover_key_of_a_multi_key_value_secret_is_not_a_mismatch() {
    let document = with_output("db", "db", "")
        .merged(json!({ "spec": { "vault": { "object": { "type": "multi-key-value-secret" } } } }));
    let keys = with_owners(secret("db", &[("user", "wiki"), ("Zone", "north"), ("api.key", "blå\n")]), &["db"]);
    let mut world = World::settled(&[], [document, keys]);
    set_status_hash(&mut world, "db", "9f9a5be6d84e4557737bc2662151f47b");
    let (provider, target) = (world.store.get::<SecretProvider>(&id(DB)), world.store.get(&id("Secret/db")));
    assert_eq!(agreement(&provider.unwrap().outputs[0], &target.unwrap()), Agreement::Agrees);
    world.set("Secret/db", "dropped", "x");
    poll(&mut world, &["db"], 5);
    world.assert_silent();
}

#[test]
fn two_objects_that_write_one_key_are_both_contested_until_one_is_deleted() {
    let mut world = healthy();
    world.put(with_output("other", "db", "password"));
    world.put(with_owners(world.get("Secret/db"), &["db", "other"]));
    set_status_hash(&mut world, "other", HERON_HASH);
    poll(&mut world, &["db", "other"], 5);
    assert!(
        world.finding(DB, Code::SecretContested).message.contains("AzureKeyVaultSecret/other both write key password")
    );
    assert_eq!(world.codes("AzureKeyVaultSecret/other"), [Code::SecretContested]);
    world.delete("AzureKeyVaultSecret/other");
    world.assert_silent();
}

#[test]
fn a_secret_that_is_also_in_git_is_contested() {
    let mut world = healthy();
    world.put(application("shop", &["spv.no/AzureKeyVaultSecret/db"]));
    world.assert_silent();
    world.put(application("shop", &["spv.no/AzureKeyVaultSecret/db", "/Secret/db"]));
    let finding = world.finding(DB, Code::SecretContested);
    assert!(finding.fix.contains("Remove Secret/db from Git") && finding.fix.contains("every AzureKeyVaultSecret"));
}

#[test]
fn a_lost_owner_reference_is_reported_as_contested_with_the_other_field_manager_and_not_as_stale() {
    let mut world = healthy();
    let managers = json!([{ "manager": AKV2K8S }, { "manager": "awx-operator" }]);
    world.patch("Secret/db", json!({ "metadata": { "ownerReferences": null, "managedFields": managers } }));
    record_warning_event(
        &mut world,
        "ErrResourceExists",
        "Resource 'db' already exists and is not managed by AzureKeyVaultSecret",
    );
    poll(&mut world, &["db"], 3);
    assert_eq!(world.codes(DB), [Code::SecretContested]);
    let finding = &world.findings(DB)[0];
    assert!(finding.evidence[0].contains("awx-operator") && finding.fix.contains("Do not delete"));
}

#[test]
fn an_output_that_stays_missing_is_reported_and_alerts_on_only_one_object() {
    let mut world = healthy();
    world.delete("Secret/db");
    poll(&mut world, &["db"], 3);
    world.assert_silent();
    poll(&mut world, &["db"], 1);
    assert!(world.finding(DB, Code::SourceMissing).alerts());
    world.put(deployment("web").env_from("Secret/db"));
    poll(&mut world, &["db"], 4);
    assert!(world.finding("Deployment/web", Code::SourceMissing).alerts());
    assert!(!world.finding(DB, Code::SourceMissing).alerts());
}

#[test]
fn an_injected_value_is_unobservable_until_some_object_has_an_output_for_it() {
    let env = json!({ "name": "PASSWORD", "value": "env@azurekeyvault" });
    let mut world = World::settled(&[], [deployment("web").opted_in().pod_spec_item("/containers/0/env", env)]);
    world.skip(120);
    assert!(world.finding("Deployment/web", Code::SourceMissing).message.contains("AzureKeyVaultSecret/env"));

    world.put(without_output("env", "DB"));
    world.skip(3600);
    world.assert_silent();
    let subjects = ["AzureKeyVaultSecret/env", "Deployment/web"];
    assert_eq!(subjects.map(|path| world.codes(path)), [[Code::RotationUnobservable]; 2]);
    world.put(with_output("db", "db", "password"));
    assert_eq!(subjects.map(|path| world.codes(path)), [[]; 2]);
}

#[test]
fn scaling_does_not_reset_the_wait_for_akv2k8s_to_revert_an_edit() {
    let mut world = healthy();
    world.put(deployment("web").opted_in().env_from("Secret/db"));
    world.wait(20);
    write_password(&mut world, "kubectl-edit", "heron-7");
    for replicas in [2, 1, 2] {
        world.wait(15);
        assert_eq!(world.phase("Deployment/web"), "Held/VaultDisagrees");
        world.put(world.get("Deployment/web").replicas(replicas));
    }
    world.wait(25);
    assert_eq!(world.restarts("Deployment/web"), 1);
}

#[test]
fn a_workload_that_reads_a_key_or_a_secret_that_is_no_longer_written_is_stale() {
    for (target, key, abandoned) in
        [("db", "renamed", "key password of Secret/db"), ("renamed", "password", "Secret/db")]
    {
        let mut world = World::new(&[]);
        world.put(with_output("db", "db", "password"));
        write_password(&mut world, AKV2K8S, "otter-42");
        world.put(deployment("web").env_key("PASSWORD", "Secret/db", "password"));
        world.skip(600);
        assert_eq!(world.codes("Deployment/web"), []);

        world.put(managed_by(&world, with_output("db", target, key), "argocd-controller", json!({})));
        assert_eq!(world.codes("Deployment/web"), [], "the workload may be about to follow");
        world.skip(300);
        assert!(
            world
                .finding("Deployment/web", Code::VaultSyncStale)
                .message
                .contains(&format!("reads {abandoned}, which"))
        );

        write_password(&mut world, "kubectl-edit", "by hand");
        assert!(!world.codes("Deployment/web").contains(&Code::VaultSyncStale), "someone has taken it over");
    }
}
