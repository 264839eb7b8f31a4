//! What `verify` accepts as proof.

use super::*;
use crate::analysis::verify::claim::{ClaimName, ClaimResult};
use crate::analysis::verify::evidence::Evidence;
use crate::analysis::verify::expected::Expected;
use crate::analysis::verify::proof::Proof;
use crate::analysis::verify::workloads::Unprovable;
use crate::api::Coverage;
use crate::model::{CacheStatus, Kind};
use crate::scenarios::app_status::{FIRST, SECOND, compared, failed, failed_on_resource_version};
use crate::scenarios::pending_hooks::{deleted_hook, hydrated};

fn no_expectations() -> Expected {
    Expected::default()
}

fn at(revision: &str) -> Expected {
    Expected { revisions: vec![revision.into()], ..no_expectations() }
}

fn prove(world: &World, expected: &Expected) -> Result<Proof, Unprovable> {
    let snapshot = world.snapshot();
    Proof::of(&snapshot, snapshot.store.get(&id(SHOP)).unwrap(), expected, &Evidence::default())
}

/// The claims that keep `verify` from passing without `--strict`, one per line.
fn unproven_claims(world: &World, expected: &Expected) -> String {
    prove(world, expected).unwrap().blocking(false).map(|claim| format!("{}\n", claim.detail)).collect()
}

fn result_of(world: &World, name: ClaimName) -> ClaimResult {
    prove(world, &no_expectations()).unwrap().claims.iter().find(|claim| claim.name == name).unwrap().result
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

#[test]
fn a_sync_proves_its_hooks_but_not_its_render_and_one_without_hooks_proves_neither() {
    let mut world = shop(web());
    assert_eq!(
        [ClaimName::Render, ClaimName::Hooks].map(|it| result_of(&world, it)),
        [ClaimResult::Unchecked, ClaimResult::Holds]
    );
    assert!(!prove(&world, &no_expectations()).unwrap().is_proven());
    let apply = json!({ "sync": { "syncStrategy": { "apply": {} } } });
    let app = world.get(SHOP).with("/status/history/0/deployStartedAt", world.time(0));
    world.put(app.with("/status/operationState/operation", apply));
    assert_eq!(result_of(&world, ClaimName::Hooks), ClaimResult::Unchecked);
}

#[test]
fn a_deleted_hook_counts_with_its_image_in_the_last_sync() {
    let image = Expected { images: vec!["example.test/shop:1.0.1".into()], ..no_expectations() };
    let mut world = shop(web());
    world.patch(SHOP, deleted_hook("example.test/shop:1.0.1"));
    assert_eq!(unproven_claims(&world, &image), "");
    world.patch(SHOP, deleted_hook("example.test/shop:1.0.0"));
    assert_unproven(&world, &image, "Job/migrate last ran with example.test/shop:1.0.0");
    assert_unproven(&world, &no_expectations(), "example.test/shop:1.0.0");
}

#[test]
fn a_fault_ends_the_wait_only_once_the_expected_release_has_arrived() {
    let mut world = shop(web());
    world.patch(SHOP, failed());
    let is_final = |expected: &Expected| prove(&world, expected).unwrap().cannot_get_better(false);
    assert!(is_final(&at(FIRST)) && !is_final(&at(SECOND)));
    assert!(!is_final(&Expected { images: vec!["example.test/shop:1.0.2".into()], ..no_expectations() }));
}

#[test]
fn an_old_image_ends_the_wait_unless_a_repair_may_bring_the_new_one() {
    let expected = Expected { images: vec!["example.test/shop:1.0.2".into()], ..at(FIRST) };
    let mut world = shop(web());
    assert!(prove(&world, &expected).unwrap().cannot_get_better(false));
    world.put(world.get(SHOP).annotation("syncproof.dev/repair", "hard-refresh"));
    assert!(!prove(&world, &expected).unwrap().cannot_get_better(false));
}

#[test]
fn a_later_commit_of_another_team_does_not_fail_a_revision_that_was_synced() {
    let mut world = shop(web());
    world.patch(SHOP, compared(SECOND));
    assert_eq!(unproven_claims(&world, &Expected { images: vec!["example.test/shop:1.0.1".into()], ..at(FIRST) }), "");
}

#[test]
fn a_revision_that_was_rolled_back_fails() {
    let mut world = shop(web());
    let first = world.get(SHOP)["status"]["history"][0].take();
    world.put(world.get(SHOP).with("/status/history", json!([first, first.clone().with("/revision", SECOND), first])));
    assert_unproven(&world, &at(SECOND), "not at 2222222");
}

#[test]
fn a_failed_sync_does_not_count_once_its_object_is_in_sync() {
    let mut world = shop(web());
    let resources = world.get(SHOP)["status"]["resources"].take();
    world.patch(SHOP, failed_on_resource_version("spv.no", "AzureKeyVaultSecret", "ns"));
    assert_unproven(&world, &no_expectations(), "failed");
    world.patch(SHOP, json!({ "status": { "sync": { "status": "Synced" }, "resources": resources } }));
    assert_eq!(unproven_claims(&world, &no_expectations()), "");
}

#[test]
fn an_app_without_workloads_or_with_one_that_is_never_applied_passes() {
    let mut world = shop(web());
    world.delete(WEB);
    world.put(world.get(SHOP).with("/status/resources/0/status", Value::Null));
    assert_eq!(unproven_claims(&world, &no_expectations()), "");
    world.patch(SHOP, json!({ "status": { "resources": [] } }));
    assert_eq!(unproven_claims(&world, &no_expectations()), "");
}

#[test]
fn a_daemon_set_that_was_rolled_back_passes() {
    let mut world = shop(daemon_set("web"));
    world.controllers_run = false;
    world.put(world.get(SHOP).with("/status/resources/0/kind", "DaemonSet"));
    world.put(world.get("DaemonSet/web").annotation("deprecated.daemonset.template.generation", "3"));
    for (updated, passes) in [(0, false), (1, true)] {
        let status =
            json!({ "desiredNumberScheduled": 1, "currentNumberScheduled": 1, "updatedNumberScheduled": updated });
        world.patch("DaemonSet/web", json!({ "status": status }));
        assert_eq!(unproven_claims(&world, &no_expectations()).is_empty(), passes);
    }
}

#[test]
fn the_dry_commit_and_the_tag_of_an_oci_source_name_the_revision() {
    let mut world = shop(web());
    world.patch(SHOP, hydrated(&world, "Hydrated"));
    assert_eq!(unproven_claims(&world, &at(SECOND)), "");
    world.patch(SHOP, hydrated(&world, "Failed"));
    assert_unproven(&world, &no_expectations(), "The source hydrator has failed");

    let mut world = shop(web());
    let source = json!({ "source": { "repoURL": "oci://registry.test/shop", "targetRevision": "1.4.2" } });
    let result = json!({ "sync": { "comparedTo": source }, "operationState": { "syncResult": source } });
    world.patch(SHOP, json!({ "spec": source, "status": result }));
    assert_eq!(unproven_claims(&world, &at("1.4.2")), "");
    assert_unproven(&world, &at("1.4.3"), "not at 1.4.3");
}

#[test]
fn a_report_overrules_the_time_of_a_write_only_if_it_is_known_to_be_up_to_date() {
    let mut world = shop(web().opted_in());
    let write =
        json!([{ "manager": "kubectl", "time": world.time(0), "fieldsV1": { "f:data": { "f:password": {} } } }]);
    world.patch(DB, json!({ "metadata": { "managedFields": write } }));
    let written = world.now;
    world.wait(30);
    for (coverage, expected) in [
        (Some(vec![Coverage::new(world.now, [NAMESPACE])]), ClaimResult::Holds),
        (Some(vec![Coverage::new(written, [NAMESPACE])]), ClaimResult::Fails),
        (Some(vec![Coverage::new(world.now, ["other"])]), ClaimResult::Fails),
        (None, ClaimResult::Unchecked),
    ] {
        world.coverage = coverage;
        assert_eq!(result_of(&world, ClaimName::Config), expected);
    }
}

#[test]
fn a_tag_that_moves_and_a_refreshed_file_are_caveats() {
    let world = shop(web().image("example.test/shop:dev"));
    assert_eq!(result_of(&world, ClaimName::Image), ClaimResult::Unchecked);
    assert_eq!(unproven_claims(&world, &no_expectations()), "");

    let mut world = shop(web().volume("ConfigMap/settings").pod_spec("/volumes/0/configMap/optional", true));
    let owned = json!({ "f:data": { "f:mode": {} } });
    world.put(managed_by(&world, config_map("settings", &[("mode", "b")]), "argocd-controller", owned));
    assert_eq!(result_of(&world, ClaimName::Config), ClaimResult::Unchecked);
    assert_eq!(unproven_claims(&world, &no_expectations()), "");
}

#[test]
fn a_sealed_secret_that_is_not_unsealed_fails_at_once() {
    let mut world = shop(web());
    let condition = json!({ "type": "Synced", "status": "False", "message": "no key could decrypt secret" });
    world.put(object("SealedSecret", "db").with("/status/conditions", json!([condition])));
    let listed = application("shop", &["bitnami.com/SealedSecret/db"])["status"]["resources"][0].take();
    world.put(world.get(SHOP).with_item("/status/resources", listed));
    assert_unproven(&world, &no_expectations(), "SealedSecret/db is failing");
}
