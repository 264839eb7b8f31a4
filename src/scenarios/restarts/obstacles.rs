//! Workloads that a marker does not restart, and eviction as the alternative.

use super::*;

fn stateful(strategy: Value) -> Value {
    web().merged(json!({ "kind": "StatefulSet", "spec": { "updateStrategy": strategy } }))
}

#[test]
fn on_delete_a_partition_and_a_pause_are_reported_and_not_patched() {
    for (path, workload) in [
        (SET, stateful(json!({ "type": "OnDelete" }))),
        (SET, stateful(json!({ "rollingUpdate": { "partition": 1 } }))),
        (WEB, web().merged(json!({ "spec": { "paused": true } }))),
    ] {
        let mut world = shop(&[], workload);
        assert_eq!(world.codes(path), [Code::NotRestartable]);
        world.set(DB, "password", "b");
        world.wait(30);
        assert_eq!((world.restarts(path), world.codes(path)), (0, vec![Code::NotRestartable, Code::PodsRunOldConfig]));
    }
    shop(&[], stateful(json!({ "rollingUpdate": { "partition": 0 } }))).assert_silent();
    shop(&[], stateful(json!({ "type": "OnDelete" })).annotation(RESTART, "false")).assert_silent();
}

#[test]
fn a_bare_pod_that_opts_in_is_reported_as_not_restartable() {
    let pod = || object("Pod", "guide");
    assert_eq!(World::settled(&[], [pod().annotation(AUTO, "true")]).codes("Pod/guide"), [Code::NotRestartable]);
    World::settled(&["--auto-reload-all"], [pod()]).assert_silent();
    shop(&[], deployment("web").template_annotation(AUTO, "true")).assert_silent();
}

#[test]
fn eviction_takes_one_pod_at_a_time_and_waits_for_its_replacement() {
    let mut world = shop(&[], stateful(json!({ "type": "OnDelete" })).annotation(STRATEGY, "evict").replicas(3));
    world.pods_start = false;
    world.set(DB, "password", "b");
    world.wait(60);
    world.restart_operator();
    assert_eq!(world.writes(SET), ["evict"]);

    world.pods_start = true;
    world.start_containers(world.pods(SET).pop().unwrap(), true);
    world.wait(30);
    assert_eq!(
        (world.writes(SET), passwords(&world, SET), world.codes(SET)),
        (vec!["evict"; 3], vec!["b".to_owned(); 3], vec![])
    );
    assert!(world.actions.iter().all(|(_, action)| action.persist_before_write));
}

#[test]
fn eviction_stops_when_a_required_config_map_goes_missing() {
    let mut world = shop(&[], web().annotation(STRATEGY, "evict").replicas(3));
    world.set(DB, "password", "b");
    world.wait(5);
    world.delete("ConfigMap/app");
    world.wait(30);
    assert_eq!((world.writes(WEB), world.codes(WEB)), (vec!["evict"], vec![Code::RestartHeld]));
}

#[test]
fn a_workload_whose_marker_a_sync_would_remove_is_evicted_or_reported() {
    let tracked =
        |workload: Value| workload.annotation("argocd.argoproj.io/tracking-id", "shop:apps/Deployment:ns/web");
    let replaced = || tracked(web()).annotation("argocd.argoproj.io/sync-options", "Replace=true");
    let nulled = || {
        web().annotation(
            "kubectl.kubernetes.io/last-applied-configuration",
            r#"{"spec":{"template":{"metadata":{"annotations":null}}}}"#,
        )
    };
    for (flags, workload, writes) in [
        (&[][..], replaced(), &["evict"; 2][..]),
        (&[], tracked(nulled()), &["evict"; 2]),
        (&[], nulled(), &["mark"]),
        (&[], replaced().with("/spec/strategy/rollingUpdate/maxUnavailable", 0), &[]),
        (&[], replaced().replicas(1).annotation(STRATEGY, "template"), &["mark"]),
        (&[], replaced().replicas(1), &[]),
        (&["--evict-fallback=false"], replaced(), &[]),
    ] {
        let mut world = shop(flags, workload);
        world.set(DB, "password", "b");
        world.wait(30);
        assert_eq!(world.writes(WEB), writes);
        assert_eq!(world.codes(WEB).contains(&Code::NotRestartable), writes.is_empty());
    }
}

#[test]
fn a_marker_that_keeps_being_removed_is_retried_twice_and_then_evicted_on_request() {
    let mut world = shop(&[], web());
    let enforced = world.get(WEB)["spec"]["template"].clone();
    world.set(DB, "password", "b");
    for _ in 0..60 {
        world.wait(1);
        let mut workload = world.get(WEB).merged(
            json!({ "metadata": { "managedFields": [{ "manager": "acme-operator", "time": world.time(0) }] } }),
        );
        workload["spec"]["template"] = enforced.clone();
        world.put(workload);
    }
    assert_eq!(world.writes(WEB), ["mark"; 3]);
    assert!(world.finding(WEB, Code::RestartReverted).message.contains("acme-operator"));

    world.put(world.get(WEB).annotation(STRATEGY, "evict"));
    world.wait(30);
    assert_eq!((passwords(&world, WEB), world.codes(WEB)), (vec!["b".to_owned(); 2], vec![]));
}

#[test]
fn a_marker_removed_by_a_release_or_after_the_rollout_is_not_reported_as_reverted() {
    for after in [6, 30] {
        let mut world = shop(&[], web());
        world.set(DB, "password", "b");
        world.wait(after);
        world.patch(WEB, json!({ "spec": { "template": { "metadata": { "annotations": { "syncproof.dev/inputs": null, "release": "2" } } } } }));
        world.wait(60);
        assert_eq!((world.restarts(WEB), world.codes(WEB)), (1, vec![]));
    }
}

#[test]
fn a_marker_that_admission_strips_ends_in_a_finding() {
    let mut world = shop(&[], web());
    world.strips_markers = true;
    world.set(DB, "password", "b");
    world.wait(200);
    assert_eq!((world.restarts(WEB), world.codes(WEB).contains(&Code::RestartReverted)), (3, true));
}

#[test]
fn a_restart_for_changed_files_does_not_become_env_only_after_a_later_env_change() {
    let files = web().mounting("v", json!({ "secret": { "secretName": "db" } }));
    let mut world = shop(&[], files.annotation("syncproof.dev/restart-strategy", "evict"));
    world.pods_start = false;
    world.set(DB, "password", "b");
    world.wait(20);
    world.set("ConfigMap/app", "k", "b");
    world.wait(20);
    assert!(!world.reports[&id(WEB)].internal.active_restart().unwrap().change.env_only);
}

#[test]
fn replace_false_on_a_workload_does_not_override_its_app() {
    let mut world = shop(&[], web().annotation("argocd.argoproj.io/sync-options", "Replace=false"));
    world.put(
        application("shop", &["apps/Deployment/web"]).with("/spec/syncPolicy/syncOptions", json!(["Replace=true"])),
    );
    world.set(DB, "password", "b");
    world.wait(30);
    assert_eq!(world.writes(WEB), ["evict"; 2]);
}
