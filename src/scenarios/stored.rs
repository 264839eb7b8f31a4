//! What a release stored must open whole in every later one, and an upgrade must restart nothing.
//!
//! The files in `tests/stored` hold clusters and their reports as a version of the format wrote them. Never edit one.

use super::support::*;
use crate::client::json::Json;
use crate::observe::parse::report::{StoredReport, parse_report};

fn read(file: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/stored/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn list<'a>(stored: &'a Value, field: &str) -> &'a [Value] {
    stored[field].as_array().map_or(&[], Vec::as_slice)
}

/// Fails if a field is lost on the way in, or written back in another form.
fn open(report: &Value) -> StoredReport {
    let read = parse_report(&Json::parse(&report.to_string()).unwrap()).unwrap();
    assert_eq!(json!(read.status), report["status"]);
    read
}

/// An operator that has just started on that cluster, at the moment that it was stored.
fn started_on(stored: &Value) -> World {
    let flags: Vec<&str> = list(stored, "flags").iter().filter_map(Value::as_str).collect();
    let mut world = World::new(&flags);
    world.now = stored["at"].as_str().unwrap().parse().unwrap();
    (0..1000).for_each(|_| _ = world.next_serial());
    list(stored, "objects").iter().for_each(|object| world.store(object.clone()));
    world.reports.extend(list(stored, "reports").iter().map(open).map(|read| (read.subject, read.status.unwrap())));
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
fn every_stored_state_is_taken_up_where_it_was() {
    for (index, line) in read("1-states.jsonl").lines().enumerate() {
        let stored: Value = serde_json::from_str(line).unwrap();
        let world = started_on(&stored);
        assert!(world.actions.is_empty(), "line {}: {:#?}", index + 1, world.actions);
        for report in list(&stored, "reports") {
            let now = json!(world.reports[&open(report).subject].internal);
            // New fields may come beside the stored ones.
            assert_eq!(now.clone().with(report["status"]["internal"].clone()), now, "line {}", index + 1);
        }
    }
}

/// `tests/cluster/upgrade.rs` starts the operator on these.
#[test]
fn the_reports_from_a_real_cluster_open_whole() {
    let stored: Value = serde_json::from_str(&read("1-cluster.json")).unwrap();
    assert_eq!(list(&stored, "reports").iter().map(open).count(), 14);
}

#[test]
fn an_upgrade_restarts_nothing_and_forgets_nothing() {
    let world = upgraded_from(1);
    assert!(world.actions.is_empty(), "{:#?}", world.actions);
    assert_eq!(world.codes("Deployment/web"), []);
    assert_eq!(world.codes("Deployment/paused"), [Code::RestartHeld]);
    world.finding("Application/shop", Code::SecretRegenerated);
}

#[test]
fn the_old_baselines_and_markers_still_count() {
    for (source, key) in [("Secret/web", "password"), ("ConfigMap/web", "mode"), ("Secret/named", "any")] {
        let mut world = upgraded_from(1);
        world.operator_runs = false;
        world.set(source, key, "after the upgrade");
        world.restart_operator();
        world.wait(60);
        assert_eq!(world.restarts("Deployment/web"), 1, "{source}");
    }
    let mut world = upgraded_from(1);
    world.put(world.get("Deployment/paused").annotated("syncproof.dev/pause", "false"));
    assert_eq!(world.restarts("Deployment/paused"), 1);
}
