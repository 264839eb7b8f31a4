//! Which apps must not be refreshed or synced.

use super::argocd::*;
use crate::model::{CacheStatus, Kind};
use crate::scenarios::support::*;

fn interlock_message(world: &World) -> String {
    world.interlock().unwrap_or_default()
}

#[test]
fn a_chart_with_secrets_is_blocked_until_it_is_annotated_render_stable() {
    let mut world = World::synced(&[], &[db_secret("1")], [client()]);
    assert!(interlock_message(&world).contains("syncproof.dev/render-stable=true"));
    world.vouch("true");
    assert_eq!(world.interlock(), None);
}

#[test]
fn a_chart_without_secrets_and_plain_manifests_are_not_blocked() {
    assert_eq!(World::synced(&[], &[], []).interlock(), None);
    let mut world = World::synced(&[], &[db_secret("1")], [client()]);
    world.patch(APP, json!({ "status": { "sourceType": "Directory" } }));
    assert_eq!(world.interlock(), None);
}

#[test]
fn regeneration_blocks_despite_muting_a_lower_severity_and_render_stable() {
    let mut world = World::synced(&["--severity=SecretRegenerated=info"], &[db_secret("1")], [client()]);
    world.put(world.get(APP).annotation("syncproof.dev/mute", "SecretRegenerated"));
    world.vouch("true");
    world.compare("a", &[db_secret("2")]);
    assert!(interlock_message(&world).contains("SecretRegenerated"));
    world.self_heal("a", &[db_secret("2")], Order::SecretFirst);
    assert!(interlock_message(&world).contains("SecretRegenerated"));
}

#[test]
fn a_hook_secret_in_use_blocks_even_while_it_is_deleted() {
    let mut world = World::synced(&["--severity=HookSecretRecreated=info"], &[hook(db_secret("1"))], [client()]);
    assert!(interlock_message(&world).contains("HookSecretRecreated"));
    world.delete("Secret/db");
    assert!(interlock_message(&world).contains("HookSecretRecreated"));
    world.vouch("true");
    assert_eq!(world.interlock(), None);
}

#[test]
fn a_hook_pvc_blocks_despite_render_stable() {
    let [postgres, data] = database();
    let mut world = World::synced(&[], &[hook(data)], [postgres, db_secret("1")]);
    world.vouch("true");
    assert!(interlock_message(&world).contains("HookVolumeRecreated"));
}

#[test]
fn an_app_that_cannot_be_checked_is_blocked() {
    let marked_stable = || {
        let mut world = World::synced(&[], &[db_secret("1")], []);
        world.vouch("true");
        world
    };
    for kind in [Kind::Secret, Kind::StatefulSet] {
        let mut world = marked_stable();
        world.store.cache_status.set(kind, "", CacheStatus::Forbidden);
        assert!(interlock_message(&world).contains("could not be read"), "{kind}");
    }
    let mut remote = marked_stable();
    remote.patch(APP, json!({ "spec": { "destination": { "server": "https://edge.example.com" } } }));
    assert!(interlock_message(&remote).contains("another cluster"));
    assert!(interlock_message(&World::with_chart(&[], [])).contains("not listed"));
}

#[test]
fn an_app_in_an_untrusted_namespace_reveals_nothing_about_secrets_and_holds_no_restart() {
    const FORGED: &str = "Application/tenant/shop";
    let mut world = World::synced(&["--quiet-period=0s"], &[db_secret("1")], [client().opted_in()]);
    world.compare("a", &[db_secret("2")]);
    let forged = world.get(APP).merged(json!({ "metadata": { "namespace": "tenant", "uid": null } }));
    world.compare("a", &[db_secret("1")]);
    world.put(forged);
    world.wait(SETTLE);
    world.sync("b", &[db_secret("2")], Order::SecretFirst);
    assert_eq!((world.restarts("Deployment/api"), world.codes(FORGED)), (1, vec![]));
    assert!(world.reports[&id(FORGED)].internal.secrets.is_empty());

    let while_present = world.interlock_of(FORGED);
    world.delete("Secret/db");
    assert!(while_present.is_some() && while_present == world.interlock_of(FORGED));
}

#[test]
fn an_app_stays_blocked_when_a_failed_render_lists_everything_for_pruning() {
    let mut world = World::synced(&[], &[db_secret("1")], [client()]);
    let pruned = world.get(APP)["status"]["resources"][0].clone().merged(json!({ "requiresPruning": true }));
    world.patch(APP, json!({ "status": { "resources": [pruned] } }));
    assert_eq!(world.interlock(), None);
    world.patch(APP, json!({ "status": { "sync": { "status": "Unknown" } } }));
    assert!(interlock_message(&world).contains("Secret/db"));
    world.patch(APP, json!({ "status": { "resources": [] } }));
    assert!(interlock_message(&world).contains("has not listed"));
}

#[test]
fn secrets_that_cannot_be_generated_do_not_block() {
    for harmless in [secret("db", &[]), secret("db", &[("password", "")]), secret("db", &[(".dockerconfigjson", "{}")])]
    {
        assert_eq!(World::synced(&[], std::slice::from_ref(&harmless), [client()]).interlock(), None, "{harmless}");
    }
    let mut filled = World::synced(&[], &[secret("db", &[])], [client()]);
    filled.write("cert-controller", db_secret("1"));
    assert_eq!(filled.interlock(), None);

    let mut overwritten = World::synced(&[], &[db_secret("1")], [client()]);
    overwritten.write("kubectl-edit", db_secret("2").key("user", "other"));
    overwritten.compare("a", &[db_secret("1")]);
    assert!(overwritten.interlock().is_some());
}
