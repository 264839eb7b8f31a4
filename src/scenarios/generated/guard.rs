//! `status.unsafeSync`, which makes the guard refuse an app's syncs.

use super::argocd::*;
use super::ignore_rules::respect_ignore_differences;
use crate::model::{CacheStatus, Kind};
use crate::scenarios::support::*;

fn harm(world: &World) -> Option<&str> {
    world.reports[&id(APP)].unsafe_sync.as_deref()
}

fn regenerating() -> World {
    let mut world = World::synced(&[], &[db_secret("1")], [client()]);
    world.compare("a", &[db_secret("2")]);
    world.wait(SETTLE);
    world
}

#[test]
fn each_proved_harm_is_named_with_its_way_out_even_if_it_is_muted() {
    let [postgres, data] = database();
    let mut world = World::synced(&[], &[hook(data), hook(db_secret("1"))], [postgres]);
    world.put(world.get(APP).annotation("syncproof.dev/mute", "HookVolumeRecreated,HookSecretRecreated"));
    for part in
        ["deletes PersistentVolumeClaim/data", "replaces Secret/db", "hook annotations", "syncproof pin argocd/shop"]
    {
        assert!(harm(&world).unwrap().contains(part), "{:?}", harm(&world));
    }
    world.delete("Deployment/postgres");
    assert_eq!(harm(&world), None);
    assert!(harm(&regenerating()).unwrap().contains("new values for Secret/db"));
}

#[test]
fn a_guess_is_no_harm() {
    let with_secret = World::synced(&[], &[db_secret("1")], [client()]);
    let mut adopted = World::with_chart(&[], [client()]);
    adopted.write("helm", db_secret("1"));
    adopted.compare("a", &[db_secret("2")]);
    let mut remote = regenerating();
    remote.patch(APP, json!({ "spec": { "destination": { "server": "https://edge.example.com" } } }));
    let mut unread = regenerating();
    unread.store.cache_status.set(Kind::Secret, NAMESPACE, CacheStatus::Forbidden);
    unread.restart_operator();
    for world in [with_secret, adopted, remote, unread] {
        assert_eq!((world.interlock().is_some(), harm(&world)), (true, None));
    }
}

#[test]
fn the_harm_ends_when_a_sync_would_keep_the_values() {
    let mut vouched = World::synced(&[], &[hook(db_secret("1"))], [client()]);
    vouched.vouch("true");
    let mut dropped = regenerating();
    dropped.compare("b", &[]);
    let mut kept = regenerating();
    kept.patch(APP, json!({ "spec": { "ignoreDifferences": [{ "kind": "Secret", "jsonPointers": ["/data"] }] } }));
    assert!(harm(&kept).is_some());
    kept.patch(APP, respect_ignore_differences());
    let mut only_out_of_sync = regenerating();
    only_out_of_sync.vouch("true");
    for world in [vouched, dropped, kept, only_out_of_sync] {
        assert_eq!(harm(&world), None);
    }
}
