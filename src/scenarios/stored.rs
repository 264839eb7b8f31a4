//! What a release stored must open whole in every later one, and an upgrade must restart nothing.
//!
//! Each file in `tests/stored` holds a cluster and its reports as that version of the format wrote them. Never edit one.

use super::support::*;
use crate::observe::{Json, parse_report};

fn upgraded_from(version: u32) -> World {
    let text = std::fs::read_to_string(format!("{}/tests/stored/{version}.json", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let stored: Value = serde_json::from_str(&text).unwrap();
    let mut world = World::new(&[]);
    world.now = stored["at"].as_str().unwrap().parse().unwrap();
    (0..1000).for_each(|_| _ = world.next_serial());
    stored["objects"].as_array().unwrap().iter().for_each(|object| world.store(object.clone()));
    for report in stored["reports"].as_array().unwrap() {
        let read = parse_report(&Json::parse(&report.to_string()).unwrap()).unwrap();
        assert_eq!(json!(read.status), report["status"]);
        world.reports.insert(read.subject, read.status.unwrap());
    }
    world.restart_operator();
    world.wait(60);
    world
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
