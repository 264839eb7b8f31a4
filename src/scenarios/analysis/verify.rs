//! What `verify` accepts as proof.

use super::*;
use crate::analysis::verify::expected::Expected;
use crate::analysis::verify::proof::{Proof, Unprovable};
use crate::model::{CacheStatus, Kind};
use crate::scenarios::app_status::{SECOND, compared, failed};

fn nothing() -> Expected {
    Expected { images: Vec::new(), revisions: Vec::new(), ignore_config: false }
}

fn prove(world: &World, expected: &Expected) -> Result<Proof, Unprovable> {
    let snapshot = world.snapshot(true);
    Proof::of(&snapshot, snapshot.store.get(&id(SHOP)).unwrap(), expected, None)
}

/// What keeps the proof from holding, one claim a line.
fn missing(world: &World, expected: &Expected) -> String {
    prove(world, expected).unwrap().missing().map(|claim| format!("{}\n", claim.text)).collect()
}

#[track_caller]
fn assert_misses(world: &World, expected: &Expected, words: &str) {
    let missing = missing(world, expected);
    assert!(missing.contains(words), "{missing}");
}

#[test]
fn a_full_sync_with_ready_pods_is_proof() {
    assert_eq!(missing(&shop(web()), &nothing()), "");
}

#[test]
fn synced_at_a_revision_that_no_sync_deployed_needs_an_image_as_proof() {
    let mut world = shop(web());
    world.patch(SHOP, compared(SECOND));
    assert_misses(&world, &nothing(), "No full sync has deployed 2222222");
    assert_eq!(missing(&world, &Expected { images: vec!["example.test/shop:1.0.1".into()], ..nothing() }), "");
    assert_misses(&world, &Expected { images: vec!["example.test/shop:1.0.2".into()], ..nothing() }, "shop:1.0.2");
}

#[test]
fn another_revision_or_a_failed_sync_is_no_proof() {
    let mut world = shop(web());
    assert_eq!(missing(&world, &Expected { revisions: vec!["1111111".into()], ..nothing() }), "");
    assert_misses(&world, &Expected { revisions: vec![SECOND.into()], ..nothing() }, "2222222");
    world.patch(SHOP, failed());
    assert_misses(&world, &nothing(), "The sync of 1111111 failed");
}

#[test]
fn a_rollout_is_proven_only_once_its_last_old_pod_is_gone() {
    let mut world = shop(web());
    world.put(world.get(WEB).image("example.test/shop:1.0.2"));
    world.wait(3);
    assert_misses(&world, &nothing(), "1 old pod left");
    world.wait(1);
    assert_eq!(missing(&world, &nothing()), "");
}

#[test]
fn a_pending_restart_is_no_proof_unless_configuration_is_ignored() {
    let mut world = shop(web().opted_in());
    world.set(DB, "password", "b");
    assert_misses(&world, &nothing(), "has not finished restarting");
    assert_eq!(missing(&world, &Expected { ignore_config: true, ..nothing() }), "");
    world.wait(30);
    assert_eq!(missing(&world, &nothing()), "");
}

#[test]
fn a_listed_workload_that_is_absent_is_no_proof() {
    let mut world = shop(web());
    world.delete(WEB);
    assert_misses(&world, &nothing(), "does not exist");
}

#[test]
fn pods_that_may_not_be_listed_end_the_wait() {
    let mut world = shop(web());
    world.store.cache_status.set(Kind::Pod, "", CacheStatus::Unavailable);
    assert_misses(&world, &nothing(), "could not be listed");
    world.store.cache_status.set(Kind::Pod, "", CacheStatus::Forbidden);
    assert!(matches!(prove(&world, &nothing()), Err(Unprovable::Forbidden { .. })));
}
