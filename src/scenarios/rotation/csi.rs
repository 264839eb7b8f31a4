//! Files that the Secrets Store CSI driver mounts.

use super::*;
use crate::api::Code;

const CLASS: &str = "SecretProviderClass/vault";

fn class() -> Value {
    let objects = "array:\n  - |\n    objectName: db-password\n    objectType: secret\n";
    let spec = json!({ "provider": "azure", "parameters": { "keyvaultName": "prod", "objects": objects } });
    object("SecretProviderClass", "vault").with("/spec", spec)
}

fn mounting(workload: Value) -> Value {
    workload.mounting("vault", json!({ "csi": { "volumeAttributes": { "secretProviderClass": "vault" } } }))
}

/// The driver mounts `version` in a pod of [`WEB`], or rotates its files to that.
fn mount(world: &mut World, index: usize, version: &str) {
    let pod = world.pods(WEB).remove(index);
    let objects = json!([{ "id": "secret/db-password", "version": version }]);
    let status = object("SecretProviderClassPodStatus", pod.name())
        .owned_by(&pod)
        .with("/status", json!({ "secretProviderClassName": "vault", "objects": objects }));
    world.put(managed_by(world, status, "secrets-store-csi", json!({ "f:status": {} })));
}

/// Lets the pods of [`WEB`] be created, and mounts `version` in each as it starts.
fn roll_out(world: &mut World, workload: Value, version: &str) {
    let mut mounted = Vec::from_iter(world.pods(WEB).iter().map(|pod| pod.name().to_owned()));
    world.put(workload);
    for _ in 0..30 {
        world.wait(1);
        for (index, pod) in world.pods(WEB).iter().enumerate() {
            if !mounted.iter().any(|name| name == pod.name()) {
                mount(world, index, version);
                mounted.push(pod.name().to_owned());
            }
        }
    }
}

fn mounted(workload: Value) -> World {
    let mut world = shop([class()]);
    roll_out(&mut world, mounting(workload).replicas(2), "1");
    world
}

#[test]
fn a_mount_is_old_until_it_rotates_and_unknown_until_its_process_is_known_to_have_read_it() {
    let mut world = mounted(deployment("web"));
    let (entry, since) = (query("vault/prod/db-password"), query(CLASS).since(world.now));
    assert_eq!(entry.states(&mut world), [Current; 2]);
    assert_eq!(since.states(&mut world), [Old; 2]);

    world.wait(5);
    mount(&mut world, 1, "2");
    assert_eq!(entry.states(&mut world), [Old, Unknown]);
    assert_eq!(Query { reloads_files: true, ..since }.states(&mut world), [Old, Current]);

    restart(&mut world, WEB);
    assert_eq!(since.states(&mut world), [Unknown; 2]);
    (0..2).for_each(|index| mount(&mut world, index, "2"));
    assert!(since.on(&mut world).safe_to_revoke);
}

#[test]
fn a_label_on_a_mount_is_no_rotation() {
    let mut world = mounted(deployment("web"));
    let since = Query { reloads_files: true, ..query(CLASS).since(world.now) };
    world.wait(5);
    for pod in world.pods(WEB) {
        let status = world.get(&format!("SecretProviderClassPodStatus/{}", pod.name())).label("backup", "done");
        world.put(managed_by(&world, status, "backup", json!({ "f:metadata": {} })));
    }
    assert_eq!(since.states(&mut world), [Old; 2]);
}

#[test]
fn a_sub_path_of_the_volume_never_shows_a_rotation() {
    let mut world = mounted(deployment("web"));
    for pod in world.pods(WEB) {
        world.put(pod.pod_spec("/containers/0/volumeMounts/0/subPath", "db-password"));
    }
    (0..2).for_each(|index| mount(&mut world, index, "2"));
    assert_eq!(Query { reloads_files: true, ..query(CLASS) }.states(&mut world), [Old; 2]);
}

/// The driver writes [`DB`] with `password`, as it does for each mount and every five minutes.
fn sync(world: &mut World, password: &str) {
    world.upgrade(DB, "password", password);
    world.wait(2);
}

fn synced() -> World {
    let mut world = mounted(web());
    let data = json!([{ "objectName": "db-password", "key": "password" }]);
    world.put(class().with("/spec/secretObjects", json!([{ "secretName": "db", "data": data }])));
    world
}

fn old_config(world: &mut World) -> bool {
    let snapshot = world.snapshot_with(Vec::new());
    snapshot.reports.get(&id(WEB)).is_some_and(|it| it.own_findings().any(|it| it.code == Code::PodsRunOldConfig))
}

#[test]
fn a_secret_that_the_driver_only_wrote_again_is_no_old_configuration() {
    let mut world = synced();
    sync(&mut world, "a");
    assert!(!old_config(&mut world));

    (0..2).for_each(|index| mount(&mut world, index, "2"));
    sync(&mut world, "b");
    assert!(old_config(&mut world));
}

#[test]
fn only_the_operator_proves_a_restart_for_a_synced_secret_and_without_it_no_second_one_is_advised() {
    let mut world = synced();
    (0..2).for_each(|index| mount(&mut world, index, "2"));
    sync(&mut world, "b");
    assert_eq!(query(DB).states(&mut world), [Old; 2]);
    assert_contains(query(DB).next(&mut world), "rollout restart");

    let restarted = world.get(WEB).template_annotation("restarted", "now");
    roll_out(&mut world, restarted, "2");
    sync(&mut world, "b");
    assert_eq!(query(DB).states(&mut world), [Unknown; 2]);
    assert_contains(query(DB).next(&mut world), "Another restart cannot prove it");
    assert_eq!(query(DB).with_operator().states(&mut world), [Current; 2]);
}
