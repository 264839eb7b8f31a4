//! Which apps must not be refreshed or synced.

use super::argocd::*;
use crate::model::{CacheStatus, Kind};
use crate::scenarios::support::*;

fn why(world: &World) -> String {
    world.interlock().unwrap_or_default()
}

fn render_stable_hint(world: &mut World) {
    world.put(world.get(APP).annotation("syncproof.dev/render-stable", "true"));
}

#[test]
fn a_chart_with_secrets_is_locked_until_someone_vouches_for_it() {
    let mut world = World::synced(&[], &[password("1")], [client()]);
    assert!(why(&world).contains("syncproof.dev/render-stable=true"));
    render_stable_hint(&mut world);
    assert_eq!(world.interlock(), None);
}

#[test]
fn a_chart_without_secrets_and_plain_manifests_are_free() {
    assert_eq!(World::synced(&[], &[], []).interlock(), None);
    let mut world = World::synced(&[], &[password("1")], [client()]);
    world.patch(APP, json!({ "status": { "sourceType": "Directory" } }));
    assert_eq!(world.interlock(), None);
}

#[test]
fn regeneration_locks_whatever_is_muted_lowered_or_vouched_for() {
    let mut world = World::synced(&["--severity=SecretRegenerated=info"], &[password("1")], [client()]);
    world.put(world.get(APP).annotation("syncproof.dev/mute", "SecretRegenerated"));
    render_stable_hint(&mut world);
    world.compare("a", &[password("2")]);
    assert!(why(&world).contains("SecretRegenerated"));
    world.self_heal("a", &[password("2")], Order::SecretFirst);
    assert!(why(&world).contains("SecretRegenerated"));
}

#[test]
fn a_used_hook_secret_locks_also_while_it_is_deleted() {
    let mut world = World::synced(&["--severity=HookSecretRecreated=info"], &[hook(password("1"))], [client()]);
    assert!(why(&world).contains("HookSecretRecreated"));
    world.delete("Secret/db");
    assert!(why(&world).contains("HookSecretRecreated"));
    render_stable_hint(&mut world);
    assert_eq!(world.interlock(), None);
}

#[test]
fn a_hook_claim_locks_even_a_stable_render() {
    let [postgres, data] = database();
    let mut world = World::synced(&[], &[hook(data)], [postgres, password("1")]);
    render_stable_hint(&mut world);
    assert!(why(&world).contains("HookVolumeRecreated"));
}

#[test]
fn what_cannot_be_checked_is_locked() {
    let marked_stable = || {
        let mut world = World::synced(&[], &[password("1")], []);
        render_stable_hint(&mut world);
        world
    };
    for kind in [Kind::Secret, Kind::StatefulSet] {
        let mut world = marked_stable();
        world.store.cache_status.set(kind, "", CacheStatus::Forbidden);
        assert!(why(&world).contains("could not be read"), "{kind}");
    }
    let mut remote = marked_stable();
    remote.patch(APP, json!({ "spec": { "destination": { "server": "https://edge.example.com" } } }));
    assert!(why(&remote).contains("another cluster"));
    assert!(why(&World::with_chart(&[], [])).contains("not listed"));
}

#[test]
fn a_forged_app_learns_nothing_and_holds_nothing() {
    const FORGED: &str = "Application/tenant/shop";
    let mut world = World::synced(&["--quiet-period=0s"], &[password("1")], [client().opted_in()]);
    world.compare("a", &[password("2")]);
    let forged = world.get(APP).merged(json!({ "metadata": { "namespace": "tenant", "uid": null } }));
    world.compare("a", &[password("1")]);
    world.put(forged);
    world.wait(SETTLE);
    world.sync("b", &[password("2")], Order::SecretFirst);
    assert_eq!((world.restarts("Deployment/api"), world.codes(FORGED)), (1, vec![]));
    assert!(world.reports[&id(FORGED)].internal.secrets.is_empty());

    let while_present = world.interlock_of(FORGED);
    world.delete("Secret/db");
    assert!(while_present.is_some() && while_present == world.interlock_of(FORGED));
}

#[test]
fn a_failed_render_that_lists_everything_for_pruning_stays_locked() {
    let mut world = World::synced(&[], &[password("1")], [client()]);
    let pruned = world.get(APP)["status"]["resources"][0].clone().merged(json!({ "requiresPruning": true }));
    world.patch(APP, json!({ "status": { "resources": [pruned] } }));
    assert_eq!(world.interlock(), None);
    world.patch(APP, json!({ "status": { "sync": { "status": "Unknown" } } }));
    assert!(why(&world).contains("Secret/db"));
    world.patch(APP, json!({ "status": { "resources": [] } }));
    assert!(why(&world).contains("has not listed"));
}
