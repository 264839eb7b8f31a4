//! One rotation in a vault gives one restart, whichever secret provider delivers it.

use md5::{Digest, Md5};

use super::*;

const CSI_ON: &[&str] = &["--enable-csi-integration"];

fn key_vault_secret(name: &str, object_name: &str) -> Value {
    object("AzureKeyVaultSecret", name)
        .merged(json!({ "spec": { "vault": { "name": "kv", "object": { "name": object_name, "type": "secret" } } } }))
}

/// Simulates an akv2k8s poll, which writes the Secret first and then the status.
fn poll(world: &mut World, key: &str, value: &str) {
    let owner = json!({ "apiVersion": "spv.no/v2beta1", "kind": "AzureKeyVaultSecret", "name": key });
    world.patch(DB, json!({ "metadata": { "ownerReferences": [owner] }, "data": { key: base64(value) } }));
    let hash: String = Md5::digest(format!("{key}{value}")).iter().map(|byte| format!("{byte:02x}")).collect();
    world.put(key_vault_secret(key, key).merged(json!({
        "spec": { "output": { "secret": { "name": "db", "dataKey": key } } },
        "status": { "secretName": "db", "secretHash": hash, "lastAzureUpdate": world.time(0) },
    })));
}

/// A workload that reads two keys, each from its own AzureKeyVaultSecret, just after the first has rotated.
fn half_rotated() -> World {
    let mut world = shop(&[], deployment("web").opted_in().env_from("Secret/db"));
    ["password", "unused"].iter().for_each(|key| poll(&mut world, key, "a"));
    world.wait(10);
    poll(&mut world, "password", "b");
    world
}

#[test]
fn a_restart_waits_until_the_other_key_has_been_polled_and_no_longer() {
    for (gap, value) in [(10, "b"), (40, "b"), (40, "a")] {
        let mut world = half_rotated();
        world.wait(gap);
        assert_eq!(world.phase(WEB), "Debouncing");
        poll(&mut world, "unused", value);
        world.wait(6);
        assert_eq!(world.restarts(WEB), 1);
        world.wait(30);
        assert_eq!(
            (world.restarts(WEB), &world.pods(WEB)[0]["saw"][DB]),
            (1, &json!({ "password": "b", "unused": value }))
        );
    }
}

#[test]
fn the_wait_for_a_poll_that_never_comes_is_limited() {
    let mut world = half_rotated();
    world.wait(95);
    assert_eq!(world.restarts(WEB), 1);
}

#[test]
fn a_restart_waits_for_another_external_secret_only_if_its_refresh_is_due_soon() {
    let refresh = |world: &mut World, name: &str, interval: &str| {
        world.put(object("ExternalSecret", name).merged(json!({
            "spec": { "refreshInterval": interval, "data": [{ "secretKey": "password" }] },
            "status": { "refreshTime": world.time(0), "conditions": [{ "type": "Ready", "status": "True" }] },
        })));
    };
    for (interval, restarts) in [("1m", 1), ("1h", 2)] {
        let mut world = World::settled(&[], [secret("user", &[("password", "a")]), secret("db", &[("password", "a")])]);
        world.put(deployment("web").opted_in().env_from("Secret/user").env_from(DB));
        ["user", "db"].iter().for_each(|name| refresh(&mut world, name, interval));
        for name in ["user", "db"] {
            world.wait(25);
            world.set(&format!("Secret/{name}"), "password", "b");
            refresh(&mut world, name, interval);
        }
        world.wait(30);
        assert_eq!(world.restarts(WEB), restarts, "{interval}");
    }
}

#[test]
fn a_manual_edit_of_a_multi_key_secret_is_held_too() {
    let mut world = shop(&[], web());
    world.patch(DB, json!({ "metadata": { "ownerReferences": [{ "apiVersion": "spv.no/v2beta1", "kind": "AzureKeyVaultSecret", "name": "all" }] } }));
    let hash: String = Md5::digest("passwordaunuseda").iter().map(|byte| format!("{byte:02x}")).collect();
    world.put(key_vault_secret("all", "all").merged(json!({
        "spec": { "vault": { "object": { "type": "multi-key-value-secret" } }, "output": { "secret": { "name": "db" } } },
        "status": { "secretName": "db", "secretHash": hash, "lastAzureUpdate": world.time(0) },
    })));
    world.set(DB, "password", "edited");
    world.wait(29);
    assert_eq!(world.phase(WEB), "Held/VaultDisagrees");
    world.set(DB, "password", "a");
    world.wait(90);
    assert_eq!(world.restarts(WEB), 0);
}

#[test]
fn a_manual_edit_restarts_only_if_akv2k8s_has_not_reverted_it_after_two_polls() {
    for reverted in [true, false] {
        let mut world = shop(&[], web());
        poll(&mut world, "password", "a");
        world.set(DB, "password", "edited");
        world.wait(29);
        assert_eq!((world.restarts(WEB), world.codes(WEB)), (0, vec![Code::RestartHeld]));
        if reverted {
            poll(&mut world, "password", "a");
        }
        world.wait(40);
        assert_eq!(world.restarts(WEB), usize::from(!reverted));
    }
}

#[test]
fn an_injected_value_restarts_when_another_object_for_the_same_vault_secret_rotates() {
    for (vault_object, restarts) in [("PASSWORD", 1), ("other", 0)] {
        let injected = deployment("web")
            .opted_in()
            .pod_spec_item("/containers/0/env", json!({ "name": "PW", "value": "injected@azurekeyvault" }));
        let mut world = shop(&[], injected);
        world.put(key_vault_secret("injected", vault_object));
        for value in ["a", "a", "b", "b"] {
            poll(&mut world, "password", value);
            world.wait(30);
        }
        assert_eq!(world.restarts(WEB), restarts);
    }
}

fn mounting_class(workload: Value) -> Value {
    workload.mounting("vault", json!({ "csi": { "driver": "secrets-store.csi.k8s.io", "volumeAttributes": { "secretProviderClass": "vault" } } }))
}

fn report_version(world: &mut World, pod: &Value, version: &str) {
    let metadata = &pod["metadata"];
    world.put(object("SecretProviderClassPodStatus", metadata["name"].as_str().unwrap()).merged(json!({
        "metadata": { "ownerReferences": [{ "apiVersion": "v1", "kind": "Pod", "name": metadata["name"], "uid": metadata["uid"] }] },
        "status": { "secretProviderClassName": "vault", "objects": [{ "id": "secret/db", "version": version }] },
    })));
}

/// Advances the clock. Each new pod reports that it has mounted `version`.
fn mount_for(world: &mut World, seconds: u32, version: &str) {
    for _ in 0..seconds {
        world.wait(1);
        for pod in world.pods(WEB) {
            if !world.objects.contains_key(&id(&format!(
                "SecretProviderClassPodStatus/{}",
                pod["metadata"]["name"].as_str().unwrap()
            ))) {
                report_version(world, &pod, version);
            }
        }
    }
}

fn with_class(flags: &[&str], workload: Value) -> World {
    let mut world = shop(flags, mounting_class(workload).opted_in().replicas(6));
    let synced = json!({ "spec": { "secretObjects": [{ "secretName": "db", "data": [{ "objectName": "db", "key": "password" }] }] } });
    world.put(object("SecretProviderClass", "vault").merged(synced));
    mount_for(&mut world, 10, "1");
    world
}

#[test]
fn six_replicas_reporting_one_rotation_of_a_file_give_one_restart_and_only_with_the_flag() {
    for (flags, restarts) in [(CSI_ON, 1), (&[], 0)] {
        let mut world = with_class(flags, deployment("web"));
        for pod in world.pods(WEB).iter().rev() {
            report_version(&mut world, pod, "2");
            mount_for(&mut world, 4, "2");
        }
        mount_for(&mut world, 60, "2");
        assert_eq!(world.restarts(WEB), restarts);
    }
}

#[test]
fn new_pods_that_mount_newer_versions_cause_no_restart() {
    let mut world = with_class(CSI_ON, deployment("web"));
    roll_out_manually(&mut world, WEB);
    mount_for(&mut world, 60, "2");
    assert_eq!(world.restarts(WEB), 0);
    let pod = world.pods(WEB).remove(0);
    report_version(&mut world, &pod, "1");
    mount_for(&mut world, 60, "1");
    assert_eq!(world.restarts(WEB), 1, "going back to the first version is a rotation");
}

#[test]
fn a_synced_secret_that_goes_back_and_forth_until_all_pods_agree_gives_one_restart() {
    for flags in [CSI_ON, &[]] {
        let mut world = with_class(flags, deployment("web").env_key("password", "Secret/db", "password"));
        for (index, pod) in world.pods(WEB).iter().enumerate() {
            report_version(&mut world, pod, "2");
            mount_for(&mut world, 1, "2");
            world.set(DB, "password", "b");
            mount_for(&mut world, 10, "2");
            if index < 5 {
                // A pod that has not rotated yet writes its own files back.
                world.set(DB, "password", "a");
                mount_for(&mut world, 10, "2");
            }
        }
        mount_for(&mut world, 60, "2");
        assert_eq!((world.restarts(WEB), passwords(&world, WEB)), (1, vec!["b".to_owned(); 6]));
    }
}

#[test]
fn an_old_pod_that_rotates_during_the_rollout_causes_no_second_restart() {
    let mut world = with_class(CSI_ON, deployment("web").env_key("password", "Secret/db", "password"));
    // The pods of another workload rotated first, and wrote the Secret.
    world.set(DB, "password", "b");
    mount_for(&mut world, 7, "2");
    let old = world.pods(WEB).remove(0);
    assert_eq!((world.restarts(WEB), &old["saw"][DB]["password"]), (1, &json!("a")));
    report_version(&mut world, &old, "2");
    mount_for(&mut world, 120, "2");
    assert_eq!(world.restarts(WEB), 1);
}
