//! Files that the Secrets Store CSI driver mounts.

use super::*;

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

fn mounted(workload: Value) -> World {
    let mut world = shop([class(), mounting(workload).replicas(2)]);
    (0..2).for_each(|index| mount(&mut world, index, "1"));
    world.wait(30);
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
fn a_sub_path_of_the_volume_never_shows_a_rotation() {
    let mut world = mounted(deployment("web"));
    for pod in world.pods(WEB) {
        world.put(pod.pod_spec("/containers/0/volumeMounts/0/subPath", "db-password"));
    }
    (0..2).for_each(|index| mount(&mut world, index, "2"));
    assert_eq!(Query { reloads_files: true, ..query(CLASS) }.states(&mut world), [Old; 2]);
}
