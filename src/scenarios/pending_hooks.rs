//! What a Synced app can hide, as far as the cluster shows it: skipped hooks, old deleted hooks, and failed hydration.

use super::app_status::{FIRST, SECOND, SHOP, synced};
use super::support::*;

const WEB: &str = "Deployment/web";
const IMAGE: &str = "example.test/shop:1.0.1";

fn entry(group: &str, kind: &str, name: &str, more: Value) -> Value {
    json!({ "group": group, "version": "v1", "kind": kind, "namespace": NAMESPACE, "name": name }).merged(more)
}

/// A patch for an Application whose last sync ran a hook that then deleted itself.
pub fn deleted_hook(image: &str) -> Value {
    let result = json!({ "hookType": "PreSync", "syncPhase": "PreSync", "hookPhase": "Succeeded", "images": [image] });
    json!({ "status": { "operationState": { "syncResult": { "resources": [entry("batch", "Job", "migrate", result)] } } } })
}

/// A patch for an Application whose source hydrator made [`FIRST`] from [`SECOND`], and whose last run is in `phase`.
pub fn hydrated(world: &World, phase: &str) -> Value {
    let last = json!({ "drySHA": SECOND, "hydratedSHA": FIRST });
    let current = json!({ "phase": phase, "message": "Failed to hydrate", "startedAt": world.time(0), "finishedAt": world.time(0) });
    let dry = json!({ "repoURL": "https://git.example.com/apps.git", "path": "dry" });
    json!({
        "spec": { "source": null, "sourceHydrator": { "drySource": dry, "syncSource": { "path": "shop" } } },
        "status": { "sourceHydrator": { "currentOperation": current.merged(last.clone()), "lastSuccessfulOperation": last } },
    })
}

fn shop() -> World {
    let mut world = World::settled(&["--refresh-overdue-after=0s"], [deployment("web").image(IMAGE)]);
    let resources = json!([entry("apps", "Deployment", "web", json!({ "status": "Synced" }))]);
    world.put(synced(&world).with("/status/resources", resources));
    world.wait(60);
    world
}

/// Applies `web` in a self-heal, or else in a full sync.
fn sync(world: &mut World, web: Value, is_self_heal: bool) {
    let selected =
        if is_self_heal { json!([{ "group": "apps", "kind": "Deployment", "name": "web" }]) } else { Value::Null };
    let applied = entry("apps", "Deployment", "web", json!({ "status": "Synced", "syncPhase": "Sync" }));
    let state = json!({
        "operation": { "initiatedBy": { "automated": true }, "sync": { "resources": selected } },
        "startedAt": world.time(0),
        "finishedAt": world.time(0),
        "syncResult": { "resources": [applied] },
    });
    world.put(web);
    world.patch(SHOP, json!({ "status": { "operationState": state } }));
    world.wait(60);
}

fn add_hook(world: &mut World) {
    world
        .put(world.get(SHOP).with_item("/status/resources", entry("batch", "Job", "migrate", json!({ "hook": true }))));
}

#[test]
fn a_self_heal_that_rolls_out_a_new_template_leaves_the_hooks_pending_until_a_full_sync() {
    let mut world = shop();
    add_hook(&mut world);
    let next = world.get(WEB).template_annotation("schema", "2");
    sync(&mut world, next, true);
    assert!(
        world
            .finding(SHOP, Code::HookPending)
            .message
            .contains("Deployment/web without running its hooks: Job/migrate")
    );
    let same = world.get(WEB);
    sync(&mut world, same.clone(), true);
    assert_eq!(world.codes(SHOP), [Code::HookPending]);
    sync(&mut world, same, false);
    world.assert_silent();
}

#[test]
fn a_self_heal_of_the_replicas_or_in_an_app_without_hooks_skips_nothing() {
    let mut world = shop();
    let next = world.get(WEB).template_annotation("schema", "2");
    sync(&mut world, next, true);
    world.assert_silent();

    let mut world = shop();
    add_hook(&mut world);
    let scaled = world.get(WEB).replicas(2);
    sync(&mut world, scaled, true);
    world.assert_silent();
}

#[test]
fn a_deleted_hook_that_ran_another_version_is_skew() {
    let mut world = shop();
    for healthy in [IMAGE, "example.test/tools:1.0.0"] {
        world.patch(SHOP, deleted_hook(healthy));
        world.assert_silent();
    }
    world.patch(SHOP, deleted_hook("example.test/shop:1.0.0"));
    assert_eq!(world.finding(SHOP, Code::ImageSkew).object.name, "migrate");
}

#[test]
fn a_failing_hydrator_is_reported_after_the_grace_period_and_through_its_retries() {
    let mut world = shop();
    world.patch(SHOP, hydrated(&world, "Failed"));
    world.assert_silent();
    world.skip(3600);
    assert!(world.finding(SHOP, Code::RefreshOverdue).evidence[0].contains("Failed to hydrate"));
    for (phase, codes) in
        [("Hydrating", &[Code::RefreshOverdue][..]), ("Failed", &[Code::RefreshOverdue]), ("Hydrated", &[])]
    {
        world.patch(SHOP, hydrated(&world, phase));
        assert_eq!(world.codes(SHOP), codes, "{phase}");
    }
}
