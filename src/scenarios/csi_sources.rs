//! The findings about SecretProviderClasses, and how the CSI driver's flags affect them.

use super::support::*;

const CLASS: &str = "SecretProviderClass/vault";
const WEB: &str = "Deployment/web";

fn class(keys: &[&str]) -> Value {
    let data: Value = keys.iter().map(|key| json!({ "objectName": key, "key": key })).collect();
    object("SecretProviderClass", "vault")
        .merged(json!({ "spec": { "secretObjects": [{ "secretName": "db", "data": data }] } }))
}

fn web() -> Value {
    deployment("web")
        .replicas(2)
        .mounting("vault", json!({ "csi": { "volumeAttributes": { "secretProviderClass": "vault" } } }))
}

fn driver(flag: &str) -> Value {
    let container = json!({ "name": "secrets-store", "image": "r.test/driver:1", "args": ["--nodeid=$(NODE)", flag] });
    daemon_set("driver").merged(json!({
        "metadata": { "namespace": "kube-system" },
        "spec": { "template": { "spec": { "containers": [container] } } },
        "status": { "desiredNumberScheduled": 1 },
    }))
}

fn mount(world: &mut World, versions: [&str; 2]) {
    for (pod, version) in world.pods(WEB).iter().zip(versions) {
        let (name, uid) = (pod["metadata"]["name"].as_str().unwrap(), &pod["metadata"]["uid"]);
        world.put(object("SecretProviderClassPodStatus", name).merged(json!({
            "metadata": { "ownerReferences": [{ "apiVersion": "v1", "kind": "Pod", "name": name, "uid": uid }] },
            "status": { "secretProviderClassName": "vault", "objects": [{ "id": "secret/password", "version": version }] },
        })));
    }
}

fn mounted(web: Value) -> World {
    let mut world = World::settled(&[], [class(&["password"]), secret("db", &[("password", "a")]), web]);
    mount(&mut world, ["1", "1"]);
    world
}

#[test]
fn a_driver_without_rotation_is_reported_and_nothing_is_restarted() {
    let mut world = mounted(web().opted_in().env_from("Secret/db"));
    assert_eq!(world.codes(CLASS), []);
    for (flag, rotation_off) in [
        ("--enable-secret-rotation", false),
        ("--enable-secret-rotation=false", true),
        ("--enable-secret-rotation=true", false),
        ("--v=2", true),
    ] {
        world.put(driver(flag));
        assert_eq!(
            [CLASS, WEB].map(|path| world.codes(path) == [Code::RotationUnobservable]),
            [rotation_off; 2],
            "{flag}"
        );
    }
    mount(&mut world, ["1", "2"]);
    world.wait(60);
    assert!(world.finding(CLASS, Code::RotationUnobservable).evidence[1].contains("probably stale"));
    world.assert_silent();
}

#[test]
fn a_key_added_to_the_class_is_reported_if_it_never_reaches_the_secret() {
    let mut world = mounted(web());
    world.put(class(&["password", "user"]));
    world.skip(120);
    let finding = world.finding(CLASS, Code::SourceMissing);
    assert!(finding.message.contains("key user of Secret/db") && finding.fix.contains("Do not restart"));
}

#[test]
fn a_missing_synced_secret_is_reported_only_while_a_pod_mounts_the_class() {
    let mut world = World::settled(&[], [class(&["password"]), web()]);
    world.skip(3600);
    world.assert_silent();
    mount(&mut world, ["1", "1"]);
    world.skip(119);
    world.assert_silent();
    world.wait(1);
    assert!(world.finding(CLASS, Code::SourceMissing).alerts());
    world.patch(WEB, json!({ "spec": { "replicas": 0 } }));
    world.wait(5);
    world.assert_silent();
}

#[test]
fn a_secret_recreated_with_the_same_data_restarts_nothing() {
    let mut world = mounted(web().opted_in().env_from("Secret/db"));
    world.delete("Secret/db");
    world.wait(60);
    world.put(secret("db", &[("password", "a")]));
    world.wait(60);
    world.assert_silent();
}

#[test]
fn a_changed_secret_restarts_even_if_the_mounted_versions_stay_the_same() {
    let mut world = mounted(web().opted_in().env_from("Secret/db"));
    world.set("Secret/db", "password", "b");
    world.wait(60);
    assert_eq!(world.restarts(WEB), 1);
}

#[test]
fn a_secret_that_waits_for_a_class_that_no_pod_mounts_is_missing() {
    let synced = json!([{ "secretName": "db", "data": [{ "key": "password" }] }]);
    let class = object("SecretProviderClass", "vault").with("/spec/secretObjects", synced);
    let volume = json!({ "csi": { "volumeAttributes": { "secretProviderClass": "vault" } } });
    let web = deployment("web").env_key("PASSWORD", "Secret/db", "password");
    let unmounted_volume = web.clone().pod_spec_item("/volumes", volume.clone().with("/name", "vault"));
    for (workload, is_reported) in
        [(web.clone(), true), (unmounted_volume, true), (web.mounting("vault", volume), false)]
    {
        let mut world = World::settled(&[], [class.clone(), workload]);
        world.skip(120);
        let has_fix = |finding: &crate::api::Finding| finding.fix.contains(r#""secretProviderClass":"vault""#);
        assert_eq!(world.findings("Deployment/web").iter().any(has_fix), is_reported);
    }
}
