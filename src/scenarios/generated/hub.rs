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

#[test]
fn a_spokes_own_application_is_not_taken_for_one_on_the_hub() {
    let mut world = World::new(SPOKE);
    world.put(application("root", &["argoproj.io/Application/shop"]).with("/status/resources/0/namespace", "argocd"));
    let mut root = world.store.get::<crate::model::Application>(&id("Application/root")).unwrap().facts.clone();
    assert_eq!(root.resources[0].id(), Some(id(APP)));
    root.bind_to_spoke();
    assert_eq!(root.resources[0].id(), None);
}
