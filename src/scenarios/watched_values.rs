//! What the operator reports about workloads that have not opted in, from the changes that it has watched.

use super::support::*;
use crate::api::Coverage;
use crate::model::Kind;

const DB: &str = "Secret/db";
const WEB: &str = "Deployment/web";

fn shop(workloads: impl IntoIterator<Item = Value>) -> World {
    let mut world = World::new(&[]);
    world.install(secret("db", &[("password", "a"), ("unused", "a")]));
    world.wait(5);
    workloads.into_iter().for_each(|workload| world.put(workload));
    world.wait(30);
    world
}

fn reader(name: &str) -> Value {
    deployment(name).env_key("PASSWORD", DB, "password")
}

/// The messages of the findings about [`WEB`], which `scan` and the operator must agree on.
fn messages(world: &mut World) -> Vec<String> {
    world.wait(3);
    world.coverage = Some(vec![Coverage::new(world.now, [NAMESPACE])]);
    let scanned = world.snapshot().reports.remove(&id(WEB)).unwrap_or_default().findings;
    assert_eq!(scanned, world.findings(WEB));
    assert!(scanned.iter().all(|finding| finding.severity == Severity::Info));
    scanned.iter().map(|finding| finding.message.clone()).collect()
}

const CERTAIN: &str =
    "Deployment ns/web runs old configuration: 1 pod started before key password of Secret/db changed.";

#[test]
fn a_watched_change_is_certain_and_stays_so_under_the_next_operator() {
    let mut world = shop([reader("web")]);
    world.upgrade(DB, "password", "b");
    assert_eq!(messages(&mut world), [CERTAIN]);
    world.redeploy_operator(&[], 7);
    world.relabel(DB);
    assert_eq!(messages(&mut world), [CERTAIN]);
}

#[test]
fn a_label_an_unused_key_or_an_undone_change_gives_no_finding() {
    let mut world = shop([reader("web")]);
    world.relabel(DB);
    assert_eq!(messages(&mut world), [""; 0]);
    world.upgrade(DB, "unused", "b");
    assert_eq!(messages(&mut world), [""; 0]);
    world.upgrade(DB, "password", "b");
    world.wait(10);
    world.upgrade(DB, "password", "a");
    assert_eq!(messages(&mut world), [""; 0]);
    world.redeploy_operator(&[], 7);
    assert_eq!(messages(&mut world), [""; 0]);
}

#[test]
fn a_change_that_no_operator_watched_is_only_probable() {
    let mut world = shop([reader("web")]);
    world.relabel(DB);
    world.wait(10);
    world.operator_runs = false;
    world.upgrade(DB, "password", "b");
    world.redeploy_operator(&[], 7);
    assert!(messages(&mut world)[0].contains("probably runs old configuration"));
}

#[test]
fn a_history_under_another_key_is_not_compared() {
    let mut world = shop([reader("web")]);
    world.upgrade(DB, "password", "b");
    world.redeploy_operator(&[], 8);
    assert!(messages(&mut world)[0].contains("probably"));
}

#[test]
fn the_history_takes_one_report_for_any_number_of_readers_and_none_if_they_opted_in() {
    let stored = |world: &World| {
        let with_state = world.reports.iter().filter(|(_, status)| !status.internal.is_empty());
        Vec::from_iter(with_state.map(|(subject, _)| subject.kind))
    };
    let mut world = shop(["a", "b", "c"].map(reader));
    assert_eq!(stored(&world), []);
    world.relabel(DB);
    assert_eq!(stored(&world), [Kind::Secret]);

    let mut world = shop([reader("web").opted_in()]);
    world.relabel(DB);
    world.upgrade(DB, "password", "b");
    world.wait(30);
    assert_eq!(stored(&world), [Kind::Deployment]);
}

#[test]
fn the_history_of_a_change_is_dropped_once_every_pod_has_it() {
    let mut world = shop([reader("web")]);
    world.upgrade(DB, "password", "b");
    world.wait(3);
    assert!(!world.reports[&id(DB)].internal.is_empty());
    world.put(world.get(WEB).template_annotation("restarted", "now"));
    world.wait(10);
    assert!(world.reports[&id(DB)].internal.is_empty() && world.codes(WEB).is_empty());
}
