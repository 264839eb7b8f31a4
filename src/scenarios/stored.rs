//! Every later release must read a release's reports without loss, and an upgrade must restart nothing.
//!
//! The files in `tests/stored` hold clusters and their reports in each version of the format. Never edit these files.

use super::support::*;
use crate::api::{BaselineEntry, InputId, Timer};
use crate::client::json::Json;
use crate::observe::parse::report::{StoredReport, parse_report};

fn read(file: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/stored/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn list<'a>(stored: &'a Value, field: &str) -> &'a [Value] {
    stored[field].as_array().map_or(&[], Vec::as_slice)
}

/// Parses a stored report. Fails if a field is lost, or is serialized again in another form.
fn parse_losslessly(report: &Value) -> StoredReport {
    let parsed = parse_report(&Json::parse(&report.to_string()).unwrap()).unwrap();
    assert_eq!(json!(parsed.status), report["status"]);
    parsed
}

/// An operator that has just started on the stored cluster, with the clock at the time when it was stored.
fn started_on(stored: &Value) -> World {
    let flags: Vec<&str> = list(stored, "flags").iter().filter_map(Value::as_str).collect();
    let mut world = World::new(&flags);
    world.now = stored["at"].as_str().unwrap().parse().unwrap();
    // Skip the serial numbers that the stored pods and UIDs may use.
    for _ in 0..1000 {
        world.next_serial();
    }
    list(stored, "objects").iter().for_each(|object| world.apply(object.clone()));
    world.reports.extend(
        list(stored, "reports").iter().map(parse_losslessly).map(|parsed| (parsed.subject, parsed.status.unwrap())),
    );
    world.restart_operator();
    world
}

fn upgraded_from(version: u32) -> World {
    let mut world = started_on(&serde_json::from_str(&read(&format!("{version}.json"))).unwrap());
    world.wait(60);
    world
}

/// The names of timers and inputs, and what goes into each digest, are part of the format too.
#[test]
fn every_stored_state_is_resumed_unchanged_and_without_an_action() {
    for (index, line) in read("1-states.jsonl").lines().enumerate() {
        let stored: Value = serde_json::from_str(line).unwrap();
        let world = started_on(&stored);
        assert!(world.actions.is_empty(), "line {}: {:#?}", index + 1, world.actions);
        for report in list(&stored, "reports") {
            let state = json!(world.reports[&parse_losslessly(report).subject].internal);
            // The state may have new fields in addition to the stored ones.
            assert_eq!(state.clone().merged(report["status"]["internal"].clone()), state, "line {}", index + 1);
        }
    }
}

/// The upgrade test in `tests/cluster` starts the real operator on these reports.
#[test]
fn the_reports_from_a_real_cluster_are_read_without_loss() {
    let stored: Value = serde_json::from_str(&read("1-cluster.json")).unwrap();
    assert_eq!(list(&stored, "reports").iter().map(parse_losslessly).count(), 14);
}

#[test]
fn an_upgrade_restarts_nothing_and_keeps_holds_and_findings() {
    let world = upgraded_from(1);
    assert!(world.actions.is_empty(), "{:#?}", world.actions);
    assert_eq!(world.codes("Deployment/web"), []);
    assert_eq!(world.codes("Deployment/paused"), [Code::RestartHeld]);
    world.finding("Application/shop", Code::SecretRegenerated);
}

#[test]
fn baselines_and_markers_from_before_an_upgrade_still_work() {
    for (path, key) in [("Secret/web", "password"), ("ConfigMap/web", "mode"), ("Secret/named", "any")] {
        let mut world = upgraded_from(1);
        world.operator_runs = false;
        world.set(path, key, "after the upgrade");
        world.restart_operator();
        world.wait(60);
        assert_eq!(world.restarts("Deployment/web"), 1, "{path}");
    }
    let mut world = upgraded_from(1);
    world.put(world.get("Deployment/paused").annotation("syncproof.dev/pause", "false"));
    assert_eq!(world.restarts("Deployment/paused"), 1);
}

/// These strings are keys and values in stored reports.
#[test]
fn every_stored_form_of_a_timer_an_input_and_a_fingerprint_reads_back_unchanged() {
    fn assert_round_trips<T: std::str::FromStr + ToString>(texts: &[&str]) {
        for text in texts {
            assert_eq!(text.parse::<T>().ok().map(|parsed| parsed.to_string()).as_deref(), Some(*text));
        }
    }
    assert_round_trips::<Timer>(&["missing Secret/db", "mismatch ConfigMap/a.b", "disowned Secret/db", "not compared"]);
    assert_round_trips::<Timer>(&["refresh", "sync 17 waiting", "sync 17 resumed", "echo 3", "reverted", "retry-1a2b"]);
    assert_round_trips::<Timer>(&["ns/db changed", "ns/db differs", "ns/db stable", "ns/db left", "secret sync"]);
    assert_round_trips::<Timer>(&["caches", "unobserved", "rollout", "vault disagrees", "sync", "sync unknown"]);
    assert_round_trips::<InputId>(&["Secret/db", "ConfigMap/a.b/tls.crt", "Secret/db/40 keys 1a2b3c4d"]);
    assert_round_trips::<InputId>(&["AzureKeyVaultSecret/db/1a2b3c4d", "one of 12 further sources (1a2b3c4d)"]);
    assert_round_trips::<BaselineEntry>(&["absent", "~absent", "none", "outdated", "00000000000000a1"]);
    assert_round_trips::<BaselineEntry>(&["~00000000000000a1", "0000000000000000000000a1", "ffffffff00000000000000a1"]);
}
