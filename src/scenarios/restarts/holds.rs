//! Delays and holds that the user asks for, and how each one ends.

use super::*;
use crate::api::ConditionStatus;
use crate::model::{CacheStatus, Kind};

const PAUSE: &str = "syncproof.dev/pause";
const PAUSE_PERIOD: &str = "deployment.reloader.stakater.com/pause-period";
const PAUSED_AT: &str = "deployment.reloader.stakater.com/paused-at";

#[test]
fn a_change_at_noon_waits_for_the_window_across_a_restart_of_the_operator() {
    let mut world = shop(&[], web().annotation("syncproof.dev/restart-window", "0 2 * * * 1h Europe/Oslo"));
    world.set(DB, "password", "b");
    world.wait(10);
    let held = world.finding(WEB, Code::RestartHeld);
    assert!(held.severity == Severity::Info && held.fix.contains("2026-03-03T01:00:00Z"), "{held:?}");
    world.restart_operator();
    world.skip(13 * 3600 - 71);
    assert_eq!(world.restarts(WEB), 0);
    world.wait(1);
    assert_eq!(world.restarts(WEB), 1);
}

#[test]
fn an_invalid_window_holds_the_restart_and_is_reported() {
    let mut world = shop(&[], web().annotation("syncproof.dev/restart-window", "nightly"));
    world.set(DB, "password", "b");
    world.wait(30);
    assert_eq!((world.restarts(WEB), world.codes(WEB)), (0, vec![Code::RestartHeld, Code::AnnotationInvalid]));
}

#[test]
fn a_pause_on_the_workload_or_its_namespace_holds_until_it_is_removed() {
    for place in [WEB, "Namespace/ns"] {
        let mut world = shop(&[], web().annotation("syncproof.dev/mute", "RestartHeld"));
        world.put(object("Namespace", NAMESPACE));
        world.put(world.get(place).annotation(PAUSE, "true"));
        world.set(DB, "password", "b");
        world.skip(3600);
        assert_eq!((world.restarts(WEB), world.codes(WEB)), (0, vec![Code::RestartHeld]));
        world.patch(place, json!({ "metadata": { "annotations": { PAUSE: null } } }));
        world.wait(30);
        assert_eq!((world.restarts(WEB), world.codes(WEB)), (1, vec![]));
    }
}

#[test]
fn a_manual_restart_clears_a_held_restart() {
    let mut world = shop(&[], web().annotation(PAUSE, "true"));
    world.set(DB, "password", "b");
    world.wait(30);
    roll_out_manually(&mut world, WEB);
    world.wait(30);
    world.patch(WEB, json!({ "metadata": { "annotations": { PAUSE: null } } }));
    world.wait(30);
    world.assert_silent();
}

#[test]
fn a_pause_period_counts_from_the_first_change_and_survives_an_operator_restart() {
    let mut world = shop(&[], web().annotation(PAUSE_PERIOD, "1m"));
    world.set(DB, "password", "b");
    world.wait(30);
    world.restart_operator();
    world.set(DB, "password", "c");
    world.wait(29);
    world.assert_silent();
    world.wait(1);
    assert_eq!(world.writes(WEB), ["mark"]);
}

#[test]
fn a_deployment_that_reloader_paused_is_resumed_when_its_pause_period_ends() {
    let mut world = shop(&[], web().annotation(PAUSE_PERIOD, "1m"));
    world.set(DB, "password", "b");
    let paused = world.get(WEB).annotation(PAUSED_AT, &world.time(0)).merged(json!({ "spec": { "paused": true } }));
    world.put(paused.template_annotation("reloader.stakater.com/last-reloaded-from", "{}"));
    world.wait(59);
    world.assert_silent();
    world.wait(60);
    assert_eq!((world.writes(WEB), passwords(&world, WEB)), (vec!["resume"], vec!["b".to_owned(); 2]));
}

#[test]
fn a_running_sync_holds_for_five_minutes_unless_it_waits_for_a_window() {
    for (message, held) in [("waiting for healthy state", true), ("Sync operation blocked by sync window", false)] {
        let mut world = shop(&[], web());
        let operation = json!({ "status": { "operationState": { "phase": "Running", "message": message, "startedAt": world.time(0) } } });
        world.put(application("shop", &["apps/Deployment/web"]).merged(operation));
        world.set(DB, "password", "b");
        world.wait(5);
        world.skip(299);
        assert_eq!(world.restarts(WEB), usize::from(!held));
        world.wait(1);
        assert_eq!(world.restarts(WEB), 1);
    }
}

#[test]
fn reloaders_paused_at_does_not_resume_a_manual_pause_a_syncproof_pause_or_report_mode() {
    let manual_pause = json!([{ "manager": "kubectl-rollout", "fieldsV1": { "f:spec": { "f:paused": {} } } }]);
    for metadata in [
        json!({ "managedFields": manual_pause }),
        json!({ "annotations": { PAUSE: "true" } }),
        json!({ "annotations": { "syncproof.dev/restart": "report" } }),
    ] {
        let paused = web().annotation(PAUSED_AT, "2020-01-01T00:00:00Z");
        let world = shop(&[], paused.merged(json!({ "metadata": metadata, "spec": { "paused": true } })));
        assert_eq!(world.writes(WEB), [""; 0]);
    }
}

#[test]
fn restarts_wait_while_namespaces_are_unavailable_but_not_if_they_are_forbidden() {
    let mut world = shop(&[], web());
    world.store.cache_status.set(Kind::Namespace, "", CacheStatus::Unavailable);
    world.set(DB, "password", "b");
    world.wait(60);
    assert_eq!(world.restarts(WEB), 0);

    world.store.cache_status.set(Kind::Namespace, "", CacheStatus::Forbidden);
    world.restart_operator();
    world.wait(60);
    assert_eq!((world.restarts(WEB), world.ready(WEB)), (1, (ConditionStatus::Unknown, "Forbidden")));
}

#[test]
fn scaling_does_not_reset_the_wait_for_a_sync() {
    let mut world = shop(&[], web());
    let running = json!({ "status": { "operationState": { "phase": "Running", "startedAt": world.time(0) } } });
    world.put(application("shop", &["apps/Deployment/web"]).merged(running));
    world.set(DB, "password", "b");
    for replicas in [3, 2, 3, 2] {
        world.wait(100);
        world.put(world.get(WEB).replicas(replicas));
    }
    assert_eq!(world.restarts(WEB), 1);
}

#[test]
fn a_further_change_restarts_the_wait_for_a_sync() {
    let mut world = shop(&["--max-wait=1h"], web());
    let running = json!({ "status": { "operationState": { "phase": "Running", "startedAt": world.time(0) } } });
    world.put(application("shop", &["apps/Deployment/web"]).merged(running));
    for password in ["b", "c"] {
        world.set(DB, "password", password);
        world.wait(290);
    }
    assert_eq!(world.phase(WEB), "Held/AppSyncing");
}
