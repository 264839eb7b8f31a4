//! What `verify` accepts as proof.

use super::*;
use crate::analysis::verify::expected::Expected;
use crate::analysis::verify::proof::{Proof, Unprovable};
use crate::model::{CacheStatus, Kind};
use crate::scenarios::app_status::{SECOND, compared, failed};

fn no_expectations() -> Expected {
    Expected { images: Vec::new(), revisions: Vec::new(), ignore_config: false }
}

fn prove(world: &World, expected: &Expected) -> Result<Proof, Unprovable> {
    let snapshot = world.snapshot();
    Proof::of(&snapshot, snapshot.store.get(&id(SHOP)).unwrap(), expected, None)
}

/// The claims that are not proven, one per line.
fn unproven_claims(world: &World, expected: &Expected) -> String {
    prove(world, expected).unwrap().missing().map(|claim| format!("{}\n", claim.text)).collect()
}

#[track_caller]
fn assert_unproven(world: &World, expected: &Expected, words: &str) {
    let unproven = unproven_claims(world, expected);
    assert!(unproven.contains(words), "{unproven}");
}

#[test]
fn verify_passes_after_a_full_sync_with_ready_pods() {
    assert_eq!(unproven_claims(&shop(web()), &no_expectations()), "");
}

#[test]
fn synced_at_a_revision_that_no_sync_deployed_needs_an_image_as_proof() {
    let mut world = shop(web());
    world.patch(SHOP, compared(SECOND));
    assert_unproven(&world, &no_expectations(), "No full sync has deployed 2222222");
    assert_eq!(
        unproven_claims(&world, &Expected { images: vec!["example.test/shop:1.0.1".into()], ..no_expectations() }),
        ""
    );
    assert_unproven(
        &world,
        &Expected { images: vec!["example.test/shop:1.0.2".into()], ..no_expectations() },
        "shop:1.0.2",
    );
}

#[test]
fn verify_fails_on_another_revision_or_a_failed_sync() {
    let mut world = shop(web());
    assert_eq!(unproven_claims(&world, &Expected { revisions: vec!["1111111".into()], ..no_expectations() }), "");
    assert_unproven(&world, &Expected { revisions: vec![SECOND.into()], ..no_expectations() }, "2222222");
    world.patch(SHOP, failed());
    assert_unproven(&world, &no_expectations(), "The sync of 1111111 failed");
}

#[test]
fn a_rollout_is_proven_only_once_its_last_old_pod_is_gone() {
    let mut world = shop(web());
    world.put(world.get(WEB).image("example.test/shop:1.0.2"));
    world.wait(3);
    assert_unproven(&world, &no_expectations(), "1 old pod left");
    world.wait(1);
    assert_eq!(unproven_claims(&world, &no_expectations()), "");
}

#[test]
fn verify_fails_during_a_pending_restart_unless_configuration_is_ignored() {
    let mut world = shop(web().opted_in());
    world.set(DB, "password", "b");
    assert_unproven(&world, &no_expectations(), "has not finished restarting");
    assert_eq!(unproven_claims(&world, &Expected { ignore_config: true, ..no_expectations() }), "");
    world.wait(30);
    assert_eq!(unproven_claims(&world, &no_expectations()), "");
}

#[test]
fn verify_fails_if_a_listed_workload_does_not_exist() {
    let mut world = shop(web());
    world.delete(WEB);
    assert_unproven(&world, &no_expectations(), "does not exist");
}

#[test]
fn verify_waits_if_pods_are_unavailable_and_gives_up_if_listing_them_is_forbidden() {
    let mut world = shop(web());
    world.store.cache_status.set(Kind::Pod, "", CacheStatus::Unavailable);
    assert_unproven(&world, &no_expectations(), "could not be listed");
    world.store.cache_status.set(Kind::Pod, "", CacheStatus::Forbidden);
    assert!(matches!(prove(&world, &no_expectations()), Err(Unprovable::Forbidden { .. })));
}
