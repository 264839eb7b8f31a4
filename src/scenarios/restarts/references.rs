//! Every way in which a pod refers to a Secret or ConfigMap, and which keys each kind of reference reads.

use super::*;
use crate::model::{CacheStatus, Kind};

/// Whether a change to the key `password` restarts the workload, and whether a change to the key `unused` does.
fn restarts_by_key(workload: Value) -> [bool; 2] {
    ["password", "unused"].map(|key| {
        let mut world = shop(&["--quiet-period=0s"], workload.clone().opted_in());
        world.set(DB, key, "b");
        world.restarts(WEB) == 1
    })
}

#[test]
fn only_keys_that_reach_a_container_trigger_a_restart() {
    let web = || deployment("web");
    let items = json!([{ "key": "password", "path": "pw" }]);
    let whole = json!({ "name": "v", "secret": { "secretName": "db" } });
    let sub_path = |volume: &Value, path: &str| {
        web()
            .pod_spec_item("/volumes", volume.clone())
            .pod_spec_item("/containers/0/volumeMounts", json!({ "name": "v", "subPath": path }))
    };
    let both = json!({ "name": "v", "secret": { "secretName": "db", "items": [{ "key": "password", "path": "dir/pw" }, { "key": "unused", "path": "other" }] } });
    let init = |fields: Value| {
        web()
            .pod_spec_item("/volumes", whole.clone())
            .pod_spec_item("/initContainers", fields.merged(json!({ "name": "init" })))
    };
    for (name, workload, expected) in [
        ("key", web().env_key("password", "Secret/db", "password"), [true, false]),
        ("envFrom", web().env_from("Secret/db"), [true, true]),
        ("volume", web().mounting("v", whole.clone()), [true, true]),
        ("items", web().mounting("v", json!({ "secret": { "secretName": "db", "items": items } })), [true, false]),
        (
            "projected",
            web()
                .mounting("v", json!({ "projected": { "sources": [{ "secret": { "name": "db", "items": items } }] } })),
            [true, false],
        ),
        ("subPath", sub_path(&whole, "password"), [true, false]),
        ("subPath into items", sub_path(&both, "dir"), [true, false]),
        ("init envFrom", init(json!({ "envFrom": [{ "secretRef": { "name": "db" } }] })), [true, true]),
        ("init mount", init(json!({ "volumeMounts": [{ "name": "v" }] })), [true, true]),
        ("second volume", web().pod_spec_item("/volumes", whole.clone()).mounting("w", whole.clone()), [true, true]),
        (
            "named list",
            web().env_key("password", "Secret/db", "password").annotation("secret.reloader.stakater.com/reload", "db"),
            [true, true],
        ),
        ("unmounted", web().pod_spec_item("/volumes", whole.clone()), [false, false]),
        ("pull secret", web().pod_spec_item("/imagePullSecrets", json!({ "name": "db" })), [false, false]),
    ] {
        assert_eq!(restarts_by_key(workload), expected, "{name}");
    }
}

#[test]
fn a_recreated_secret_is_compared_by_content() {
    for (value, restarts) in [("a", 0), ("b", 1)] {
        let mut world = shop(&["--reload-on-create=true", "--reload-on-delete=true"], web());
        world.delete(DB);
        world.wait(30);
        world.put(secret("db", &[("password", value)]));
        world.wait(30);
        assert_eq!(world.restarts(WEB), restarts);
    }
}

#[test]
fn a_new_secret_that_matches_a_pattern_restarts_but_a_new_pattern_does_not() {
    const LIST: &str = "secret.reloader.stakater.com/reload";
    let mut world = shop(&["--reload-on-create=true"], deployment("web").annotation(LIST, "tls-.*"));
    world.put(world.get(WEB).annotation(LIST, "tls-.*,d."));
    world.restart_operator();
    world.wait(30);
    assert_eq!(world.restarts(WEB), 0);
    world.put(secret("tls-new", &[("k", "a")]));
    world.wait(30);
    assert_eq!(world.restarts(WEB), 1);
}

#[test]
fn adding_the_match_annotation_restarts_only_together_with_new_data() {
    for (value, restarts) in [("a", 0), ("b", 1)] {
        let mut world =
            shop(&[], deployment("web").env_from("Secret/db").annotation("reloader.stakater.com/search", "true"));
        world.put(world.get(DB).annotation("reloader.stakater.com/match", "true").key("password", value));
        world.wait(30);
        assert_eq!(world.restarts(WEB), restarts);
    }
}

#[test]
fn an_unreadable_kind_causes_no_restart_and_does_not_block_restarts_for_other_kinds() {
    let mut world = shop(&["--reload-on-delete=true"], web());
    world.store.cache_status.set(Kind::ConfigMap, "", CacheStatus::Forbidden);
    world.restart_operator();
    world.wait(30);
    assert_eq!((world.restarts(WEB), world.ready(WEB).1), (0, "Forbidden"));
    world.set(DB, "password", "b");
    world.wait(30);
    world.store.cache_status.set(Kind::ConfigMap, "", CacheStatus::Synced);
    world.restart_operator();
    world.wait(30);
    assert_eq!((world.restarts(WEB), world.ready(WEB).1), (1, "NoDrift"));
}

#[test]
fn a_secret_created_late_restarts_only_pods_that_started_without_one_of_its_keys() {
    let optional = |key: &str| json!({ "name": "O", "valueFrom": { "secretKeyRef": { "name": "late", "key": key, "optional": true } } });
    let volume =
        deployment("web").pod_spec_item("/volumes", json!({ "name": "v", "secret": { "secretName": "late" } }));
    for (workload, restarts) in [
        (volume.pod_spec_item("/containers/0/volumeMounts", json!({ "name": "v", "subPath": "a" })), 0),
        (deployment("web").env_key("a", "Secret/late", "a").pod_spec_item("/containers/0/env", optional("b")), 0),
        (deployment("web").pod_spec_item("/containers/0/env", optional("other")), 0),
        (deployment("web").pod_spec_item("/containers/0/env", optional("b")), 1),
    ] {
        let mut world = shop(&[], workload.opted_in());
        world.put(secret("late", &[("a", "1"), ("b", "1")]));
        world.wait(30);
        assert_eq!(world.restarts(WEB), restarts);
    }
}

#[test]
fn a_pending_change_survives_adding_or_removing_a_reload_list() {
    const LIST: &str = "secret.reloader.stakater.com/reload";
    for (before, after) in [("", "db"), ("db", "")] {
        for (value, restarts) in [("b", 1), ("a", 0)] {
            let mut world = shop(&[], web().annotation(LIST, before).annotation("syncproof.dev/pause", "true"));
            world.set(DB, "password", value);
            world.wait(10);
            world.put(world.get(WEB).annotation(LIST, after).annotation("syncproof.dev/pause", "false"));
            world.wait(60);
            assert_eq!((world.restarts(WEB), passwords(&world, WEB)), (restarts, vec![value.to_owned(); 2]));
        }
    }
}

#[test]
fn deleting_an_ignored_secret_restarts_nothing() {
    for (ignored, restarts) in [("true", 0), ("false", 1)] {
        let named = deployment("web").annotation("secret.reloader.stakater.com/reload", "db");
        let mut world = shop(&["--reload-on-delete"], named);
        world.put(world.get(DB).annotation("reloader.stakater.com/ignore", ignored));
        world.delete(DB);
        world.wait(30);
        assert_eq!(world.restarts(WEB), restarts);
    }
}
