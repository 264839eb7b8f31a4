//! An operator in a spoke that loses its hub. `tests/cluster/fleet` tests the link itself.

use super::argocd::*;
use super::certificates::{FIRST_CA, FIRST_LEAF, SECOND_CA, SECOND_LEAF, tls};
use crate::api::ConditionStatus;
use crate::model::{CacheStatus, Kind};
use crate::scenarios::support::*;

const SPOKE: &[&str] = &["--argocd-kubeconfig=hub", "--local-cluster=prod", "--quiet-period=0s"];
const API: &str = "Deployment/api";

/// Runs `meanwhile` while the hub cannot be read. With `at_start`, the operator has never read the app.
fn without_hub(world: &mut World, at_start: bool, meanwhile: impl FnOnce(&mut World)) {
    world.store.cache_status.set(Kind::Application, "", CacheStatus::Unavailable);
    if at_start {
        world.store.remove(&id(APP));
    }
    world.restart_operator();
    meanwhile(world);
    world.apply(world.get(APP).with("/status/reconciledAt", world.time(0)));
    world.store.cache_status.set(Kind::Application, "", CacheStatus::Synced);
    world.restart_operator();
}

#[test]
fn an_app_is_unknown_and_never_overdue_or_gone() {
    for at_start in [false, true] {
        let mut world = World::synced(SPOKE, &[db_secret("1")], [client()]);
        let state = world.reports[&id(APP)].internal.clone();
        without_hub(&mut world, at_start, |world| {
            world.skip(86_400);
            assert_eq!((world.ready(APP), world.codes(APP)), ((ConditionStatus::Unknown, "HubUnreachable"), vec![]));
            assert_eq!(world.reports[&id(APP)].internal, state);
        });
        assert_eq!(world.ready(APP).0, ConditionStatus::True);
    }
}

#[test]
fn findings_and_holds_from_the_history_stay() {
    for at_start in [false, true] {
        let mut world =
            World::synced(SPOKE, &[tls(FIRST_CA, FIRST_LEAF)], [deployment("api").env_from("Secret/tls").opted_in()]);
        world.sync("a", &[tls(SECOND_CA, SECOND_LEAF)], Order::SecretFirst);
        world.wait(SETTLE);
        let findings = [APP, "Secret/tls"].map(|subject| world.findings(subject).to_vec());
        assert_eq!(findings[1][0].code, Code::CertificateAuthorityReplaced);
        without_hub(&mut world, at_start, |world| {
            world.skip(86_400);
            assert_eq!([APP, "Secret/tls"].map(|subject| world.findings(subject).to_vec()), findings);
        });
        assert_eq!((world.restarts(API), world.phase(API)), (0, "Held/GeneratedValueReplaced".into()));
    }
}

#[test]
fn a_rotation_restarts_at_once_and_a_syncs_change_waits_for_the_hub() {
    for (at_start, revision, restarts) in [(false, "a", 1), (true, "a", 1), (false, "b", 2), (true, "b", 2)] {
        let mut world = World::synced(
            SPOKE,
            &[db_secret("1")],
            [client().env_from("Secret/vault").opted_in(), secret("vault", &[("k", "1")])],
        );
        without_hub(&mut world, at_start, |world| {
            world.edit("Secret/vault", "k", "2");
            world.wait(60);
            assert_eq!(world.restarts(API), 1);

            let started = world.time(0);
            world.write(ARGOCD, world.get("Secret/db").key("password", "2"));
            world.skip(86_400);
            world.skip(86_400);
            assert_eq!((world.restarts(API), world.phase(API)), (1, "Held/GeneratedValueReplaced".into()));
            let times = json!({ "startedAt": started, "finishedAt": started, "syncResult": { "revision": revision } });
            let status = json!({ "operationState": times, "sync": { "revision": revision } });
            world.objects.insert(id(APP), world.get(APP).merged(json!({ "status": status })));
        });
        // A sync of the same revision has generated the value. One of a new revision has brought it from Git.
        world.wait(SETTLE);
        assert_eq!(world.restarts(API), restarts, "{at_start} {revision}");
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Full,
    SelfHeal,
    /// The sync fails before it writes the Secret.
    Failed,
}

/// Each of `syncs` has a revision, and the password in its render.
fn after_unseen_syncs(syncs: &[(&str, &str, Outcome)]) -> World {
    let mut world = World::synced(SPOKE, &[db_secret("1")], [client().opted_in()]);
    let mut on_hub = World::synced(&[], &[db_secret("1")], [client()]);
    without_hub(&mut world, false, |world| {
        for (revision, password, outcome) in syncs {
            let render = [db_secret(password)];
            on_hub.now = world.now;
            if *outcome == Outcome::Failed {
                on_hub.self_heal(revision, &[], Order::SecretFirst);
                on_hub.patch(APP, json!({ "status": { "operationState": { "phase": "Failed" } } }));
                on_hub.compare(revision, &render);
            } else {
                world.write(ARGOCD, db_secret(password));
                let sync = if *outcome == Outcome::Full { World::sync } else { World::self_heal };
                sync(&mut on_hub, revision, &render, Order::SecretFirst);
            }
            world.skip(600);
        }
        world.objects.insert(id(APP), world.get(APP).with("/status", on_hub.get(APP)["status"].clone()));
    });
    world.wait(SETTLE);
    world
}

#[test]
fn several_syncs_during_an_outage_are_told_apart_by_the_apps_history() {
    use Outcome::*;
    for (syncs, is_regenerated) in [
        (&[("a", "2", Full), ("a", "2", Full)][..], true),
        (&[("a", "2", SelfHeal), ("a", "2", Full)], true),
        (&[("a", "2", Full), ("b", "3", Failed)], true),
        (&[("b", "2", Full), ("b", "3", Full)], true),
        (&[("b", "2", Full), ("b", "2", Full)], false),
        (&[("b", "2", Full), ("c", "3", Failed)], false),
        (&[("b", "2", SelfHeal), ("b", "2", Full)], false),
        (&[("b", "2", Full), ("c", "3", Full), ("b", "2", Full)], false),
        (&[("a", "1", Full), ("b", "2", Full), ("c", "2", Full)], false),
    ] {
        let world = after_unseen_syncs(syncs);
        let outcome = (world.has(APP, Code::SecretRegenerated), world.restarts(API) == 0);
        assert_eq!(outcome, (is_regenerated, is_regenerated), "{syncs:?}");
    }
}

#[test]
fn a_watch_of_the_hub_that_lags_ends_no_hold() {
    let mut world = World::synced(SPOKE, &[db_secret("1")], [client().opted_in()]);
    let started = world.time(0);
    world.write(ARGOCD, db_secret("2"));
    world.wait(300);
    assert!(world.finding(API, Code::RestartHeld).message.contains("without the hub"));
    world.patch(APP, json!({ "status": { "operationState": { "startedAt": started, "finishedAt": started } } }));
    world.wait(SETTLE);
    assert_eq!((world.restarts(API), world.has(APP, Code::SecretRegenerated)), (0, true));
}

#[test]
fn a_spokes_own_application_is_not_taken_for_one_on_the_hub() {
    let mut world = World::new(SPOKE);
    world.put(application("root", &["argoproj.io/Application/shop"]).with("/status/resources/0/namespace", "argocd"));
    let mut root = world.store.get::<crate::model::Application>(&id("Application/root")).unwrap().facts.clone();
    assert_eq!(root.resources[0].id(), Some(id(APP)));
    root.bind_to_spoke();
    assert_eq!(root.resources[0].id(), None);
}
