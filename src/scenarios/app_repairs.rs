//! When the repairs `retry-sync`, `hard-refresh` and `run-hooks` are made, and when they are withheld.

use super::app_status::{FIRST, SECOND, SHOP, compared, failed, failed_on_resource_version, poisoned, world};
use super::support::*;
use crate::api::annotations::{LAST_APPLIED, REPAIR};
use crate::api::{RepairAttempt, WriteFailure};
use crate::decide::action::Write;

const ALL: &str = "retry-sync,hard-refresh,run-hooks";
const FLAGS: [&str; 2] = ["--repair=retry-sync,hard-refresh,run-hooks", "--refresh-overdue-after=0s"];
const NO_WRITES: [&str; 0] = [];

fn after_30_seconds(flags: &[&str], app: Value) -> World {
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
fn each_repair_needs_the_flag_the_annotation_and_auto_sync() {
    for (repair, cause, write) in [
        ("retry-sync", failed(), "sync"),
        ("hard-refresh", compared(SECOND), "hard-refresh"),
        ("run-hooks", compared(SECOND), "sync"),
    ] {
        let (flag, annotated) = (format!("--repair={repair}"), cause.clone().annotation(REPAIR, repair));
        assert_eq!(after_30_seconds(&[&flag], annotated.clone()).writes(SHOP), [write]);

        let auto_sync_off = json!({ "spec": { "syncPolicy": { "automated": { "enabled": false } } } });
        assert_eq!(after_30_seconds(&[], annotated.clone()).writes(SHOP), NO_WRITES);
        assert_eq!(after_30_seconds(&[&flag], cause).writes(SHOP), NO_WRITES);
        assert_eq!(after_30_seconds(&[&flag], annotated.clone().merged(auto_sync_off)).writes(SHOP), NO_WRITES);
        assert_eq!(after_30_seconds(&[&flag, "--dry-run"], annotated).writes(SHOP), NO_WRITES);
    }
    after_30_seconds(&FLAGS, json!({}).annotation(REPAIR, ALL)).assert_silent();
}

#[test]
fn each_repair_is_made_once_per_revision_even_if_the_app_returns_to_that_revision() {
    let mut world = after_30_seconds(&FLAGS, compared(SECOND).annotation(REPAIR, ALL));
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
    let mut world = after_30_seconds(&FLAGS, failed().annotation(REPAIR, ALL));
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
    let repeated = |generation: i64, error_code: Option<u16>| {
        let mut world = after_30_seconds(&FLAGS, failed().annotation(REPAIR, ALL));
        let state = &mut world.reports.get_mut(&id(SHOP)).unwrap().internal;
        state.repairs = vec![RepairAttempt { unsent_at: Some(generation), ..state.repairs[0].clone() }];
        state.write_failure = error_code.map(|code| Box::new(WriteFailure { code, ..WriteFailure::default() }));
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
    assert_eq!(after_30_seconds(&FLAGS, app).writes(SHOP), NO_WRITES);
}

#[test]
fn a_terminated_sync_is_not_retried_unless_it_timed_out() {
    let message = "Operation terminated, triggered by controller sync timeout";
    let timed_out = failed().merged(json!({ "status": { "operationState": { "message": message } } }));
    assert_ne!(after_30_seconds(&FLAGS, timed_out.annotation(REPAIR, ALL)).writes(SHOP), NO_WRITES);
    let terminated = json!({ "status": { "operationState": { "message": "Operation terminated" } } });
    assert_withheld(&after_30_seconds(&FLAGS, failed().merged(terminated).annotation(REPAIR, ALL)), "on purpose");
}

#[test]
fn the_interlock_blocks_all_three_repairs() {
    let secret = json!({ "kind": "Secret", "namespace": "ns", "name": "db" });
    let chart = json!({ "status": { "sourceType": "Helm", "resources": [secret] } }).annotation(REPAIR, ALL);
    for cause in [failed(), compared(SECOND)] {
        let world = after_30_seconds(&FLAGS, cause.merged(chart.clone()));
        assert_withheld(&world, "Secret/db");
        assert_eq!(world.writes(SHOP), NO_WRITES);
    }
}

#[test]
fn the_retry_waits_until_the_annotation_is_clean() {
    let mut world = world(&FLAGS, json!({}));
    world.put(poisoned(object("AzureKeyVaultSecret", "token")));
    world.patch(SHOP, failed_on_resource_version("spv.no", "AzureKeyVaultSecret", "ns").annotation(REPAIR, ALL));
    world.wait(30);
    assert_withheld(&world, "AzureKeyVaultSecret/token has not been cleaned");
    world.put(world.get("AzureKeyVaultSecret/token").annotation(LAST_APPLIED, "{}"));
    world.wait(30);
    assert_eq!(world.writes(SHOP), ["sync"]);
}

#[test]
fn an_object_of_an_unwatched_kind_is_cleaned_once_and_only_for_a_trusted_app() {
    let flags = ["--repair=last-applied,retry-sync"];
    let app = failed_on_resource_version("cert-manager.io", "Issuer", "ns").annotation(REPAIR, ALL);
    assert_eq!(after_30_seconds(&flags, app.clone()).writes(SHOP), ["clean-last-applied-of", "sync"]);
    assert_withheld(&after_30_seconds(&FLAGS, app.clone()), "Issuer/token");
    assert!(after_30_seconds(&flags, app.merged(json!({ "metadata": { "namespace": "tenant" } }))).actions.is_empty());
}

#[test]
fn a_repair_waits_until_the_sync_windows_allow_it() {
    // The simulated clock starts at 12:00 UTC.
    let with_window = |window: Value| {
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
        let mut world = with_window(closed);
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
        assert_eq!(with_window(open).writes(SHOP), ["sync"]);
    }
    assert_withheld(&with_window(json!({ "applications": ["*"], "schedule": "never" })), "cannot be read");
}

#[test]
fn pruning_follows_auto_sync_and_never_empties_the_app() {
    let prunes = |prune: bool, all_gone: bool| {
        let resources = json!([{ "kind": "ConfigMap", "namespace": "ns", "name": "a", "requiresPruning": all_gone }]);
        let app = json!({ "spec": { "syncPolicy": { "automated": { "prune": prune } } }, "status": { "resources": resources } });
        let world = after_30_seconds(&FLAGS, failed().merged(compared(FIRST)).merged(app).annotation(REPAIR, ALL));
        matches!(&world.actions[0].1.write, Write::Sync(request) if request.prune)
    };
    assert!(prunes(true, false) && !prunes(false, false) && !prunes(true, true));
}
