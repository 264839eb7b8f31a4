//! When `retry-sync`, `hard-refresh` and `run-hooks` are made, and when they are withheld.

use super::app_status::{FIRST, SECOND, SHOP, compared, failed, poisoned, refused, world};
use super::support::*;
use crate::api::annotations::{LAST_APPLIED, REPAIR};
use crate::api::{RepairAttempt, WriteFailure};
use crate::decide::action::Write;

const ALL: &str = "retry-sync,hard-refresh,run-hooks";
const FLAGS: [&str; 2] = ["--repair=retry-sync,hard-refresh,run-hooks", "--refresh-overdue-after=0s"];
const NOTHING: [&str; 0] = [];

fn after_a_while(flags: &[&str], app: Value) -> World {
    let mut world = world(flags, app);
    world.wait(30);
    world
}

#[track_caller]
fn assert_withheld(world: &World, because: &str) {
    assert!(!world.writes(SHOP).contains(&"sync"));
    let evidence: Vec<_> = world.findings(SHOP).iter().flat_map(|finding| &finding.evidence).collect();
    assert!(evidence.iter().any(|line| line.contains("withheld") && line.contains(because)), "{evidence:#?}");
}

#[test]
fn each_needs_the_flag_the_annotation_and_auto_sync() {
    for (word, cause, write) in [
        ("retry-sync", failed(), "sync"),
        ("hard-refresh", compared(SECOND), "hard-refresh"),
        ("run-hooks", compared(SECOND), "sync"),
    ] {
        let (flag, asking) = (format!("--repair={word}"), cause.clone().annotation(REPAIR, word));
        assert_eq!(after_a_while(&[&flag], asking.clone()).writes(SHOP), [write]);

        let by_hand = json!({ "spec": { "syncPolicy": { "automated": { "enabled": false } } } });
        assert_eq!(after_a_while(&[], asking.clone()).writes(SHOP), NOTHING);
        assert_eq!(after_a_while(&[&flag], cause).writes(SHOP), NOTHING);
        assert_eq!(after_a_while(&[&flag], asking.clone().merged(by_hand)).writes(SHOP), NOTHING);
        assert_eq!(after_a_while(&[&flag, "--dry-run"], asking).writes(SHOP), NOTHING);
    }
    after_a_while(&FLAGS, json!({}).annotation(REPAIR, ALL)).assert_silent();
}

#[test]
fn each_is_made_once_for_a_revision_even_if_that_comes_back() {
    let mut world = after_a_while(&FLAGS, compared(SECOND).annotation(REPAIR, ALL));
    assert_eq!(world.writes(SHOP), ["hard-refresh", "sync"]);
    world.restart_operator();
    world.skip(86400);
    for revision in [&"3".repeat(40), SECOND] {
        world.patch(SHOP, compared(revision));
        world.wait(30);
    }
    assert_eq!(world.writes(SHOP), ["hard-refresh", "sync", "hard-refresh", "sync"]);
    assert!(world.actions.iter().all(|(_, action)| action.persist_before_write));
}

#[test]
fn a_retry_that_failed_is_not_repeated_when_the_report_is_lost() {
    let mut world = after_a_while(&FLAGS, failed().annotation(REPAIR, ALL));
    let Write::Sync(request) = world.actions[0].1.write.clone() else { panic!("no sync") };
    let info = json!([{ "name": "syncproof.dev/request", "value": request.marker }]);
    world.patch(SHOP, json!({ "status": { "operationState": { "operation": { "info": info } } } }));
    world.reports.clear();
    world.restart_operator();
    world.wait(30);
    assert_eq!(world.writes(SHOP), ["sync"]);
}

#[test]
fn an_attempt_of_unknown_outcome_is_repeated_only_if_it_cannot_have_arrived() {
    let repeated = |generation: i64, refusal: Option<u16>| {
        let mut world = after_a_while(&FLAGS, failed().annotation(REPAIR, ALL));
        let memory = &mut world.reports.get_mut(&id(SHOP)).unwrap().internal;
        memory.repairs = vec![RepairAttempt { unsent_at: Some(generation), ..memory.repairs[0].clone() }];
        memory.write_failure = refusal.map(|code| Box::new(WriteFailure { code, ..WriteFailure::default() }));
        world.restart_operator();
        world.wait(30);
        world.writes(SHOP).len() == 2
    };
    assert!(repeated(1, None) && repeated(0, Some(409)));
    assert!(!repeated(0, None) && !repeated(0, Some(0)));
}

#[test]
fn hooks_that_a_failed_sync_has_started_are_not_run_again() {
    let state = json!({ "phase": "Failed", "syncResult": { "revision": SECOND } });
    let app = compared(SECOND).merged(json!({ "status": { "operationState": state } })).annotation(REPAIR, "run-hooks");
    assert_eq!(after_a_while(&FLAGS, app).writes(SHOP), NOTHING);
}

#[test]
fn a_sync_that_someone_terminated_stays_so() {
    let terminated = json!({ "status": { "operationState": { "message": "Operation terminated" } } });
    assert_withheld(&after_a_while(&FLAGS, failed().merged(terminated).annotation(REPAIR, ALL)), "on purpose");
}

#[test]
fn the_interlock_stops_all_three() {
    let secret = json!({ "kind": "Secret", "namespace": "ns", "name": "db" });
    let chart = json!({ "status": { "sourceType": "Helm", "resources": [secret] } }).annotation(REPAIR, ALL);
    for cause in [failed(), compared(SECOND)] {
        let world = after_a_while(&FLAGS, cause.merged(chart.clone()));
        assert_withheld(&world, "Secret/db");
        assert_eq!(world.writes(SHOP), NOTHING);
    }
}

#[test]
fn the_retry_waits_until_the_annotation_is_clean() {
    let mut world = world(&FLAGS, json!({}));
    world.put(poisoned(object("AzureKeyVaultSecret", "token")));
    world.patch(SHOP, refused("spv.no", "AzureKeyVaultSecret", "ns").annotation(REPAIR, ALL));
    world.wait(30);
    assert_withheld(&world, "AzureKeyVaultSecret/token has not been cleaned");
    world.put(world.get("AzureKeyVaultSecret/token").annotation(LAST_APPLIED, "{}"));
    world.wait(30);
    assert_eq!(world.writes(SHOP), ["sync"]);
}

#[test]
fn an_object_of_another_kind_is_cleaned_once_and_only_for_an_app_that_is_believed() {
    let flags = ["--repair=last-applied,retry-sync"];
    let app = refused("cert-manager.io", "Certificate", "ns").annotation(REPAIR, ALL);
    assert_eq!(after_a_while(&flags, app.clone()).writes(SHOP), ["clean-last-applied-of", "sync"]);
    assert_withheld(&after_a_while(&FLAGS, app.clone()), "Certificate/token");
    assert!(after_a_while(&flags, app.merged(json!({ "metadata": { "namespace": "tenant" } }))).actions.is_empty());
}

#[test]
fn sync_windows_are_waited_for() {
    // The world begins at 12:00 UTC.
    let behind = |window: Value| {
        let mut world = world(&FLAGS, failed().annotation(REPAIR, ALL));
        let window = json!({ "kind": "deny", "schedule": "0 12 * * *", "duration": "1h" }).merged(window);
        let project = object("AppProject", "default");
        world.put(project.merged(json!({ "spec": { "syncWindows": [window] } })));
        world.wait(30);
        world
    };
    for closed in [
        json!({ "applications": ["sh*"], "manualSync": true }),
        json!({ "applications": ["other"], "namespaces": ["ns"] }),
        json!({ "kind": "allow", "clusters": ["*"], "schedule": "0 14 * * *", "timeZone": "Europe/Oslo" }),
    ] {
        let mut world = behind(closed);
        assert_withheld(&world, "sync window");
        world.skip(3600);
        world.wait(30);
        assert_eq!(world.writes(SHOP), ["sync"]);
    }
    for open in [
        json!({}),
        json!({ "applications": ["other"], "namespaces": ["ns"], "andOperator": true }),
        json!({ "kind": "allow", "applications": ["*"] }),
    ] {
        assert_eq!(behind(open).writes(SHOP), ["sync"]);
    }
    assert_withheld(&behind(json!({ "applications": ["*"], "schedule": "never" })), "cannot be read");
}

#[test]
fn pruning_follows_auto_sync_and_never_empties_the_app() {
    let prunes = |prune: bool, all_gone: bool| {
        let resources = json!([{ "kind": "ConfigMap", "namespace": "ns", "name": "a", "requiresPruning": all_gone }]);
        let app = json!({ "spec": { "syncPolicy": { "automated": { "prune": prune } } }, "status": { "resources": resources } });
        let world = after_a_while(&FLAGS, failed().merged(compared(FIRST)).merged(app).annotation(REPAIR, ALL));
        matches!(&world.actions[0].1.write, Write::Sync(request) if request.prune)
    };
    assert!(prunes(true, false) && !prunes(false, false) && !prunes(true, true));
}
