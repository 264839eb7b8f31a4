//! `SourceMissing` on workloads, and the hold that goes with it.

use super::support::*;

const WEB: &str = "Deployment/web";

fn shop(flags: &[&str], web: Value) -> World {
    World::settled(
        flags,
        [
            secret("db", &[("password", "a")]),
            config_map("app", &[("k", "a")]),
            web.env_key("password", "Secret/db", "password").env_from("ConfigMap/app"),
        ],
    )
}

#[test]
fn it_fires_after_the_grace_period_even_across_a_restart_of_the_operator() {
    let mut world = shop(&[], deployment("web"));
    world.patch("Secret/db", json!({ "data": { "password": null } }));
    world.skip(119);
    world.restart_operator();
    world.assert_silent();
    world.wait(1);
    assert!(world.finding(WEB, Code::SourceMissing).message.contains("key password of Secret/db"));
    world.set("Secret/db", "password", "a");
    world.assert_silent();
}

#[test]
fn optional_and_idle_look_alikes_stay_quiet() {
    let optional = deployment("optional")
        .pod_spec_item("/containers/0/envFrom", json!({ "secretRef": { "name": "absent", "optional": true } }));
    let pull = deployment("pull").pod_spec_item("/imagePullSecrets", json!({ "name": "absent" }));
    let mut world = World::settled(&[], [optional, pull, deployment("idle").env_from("Secret/absent").replicas(0)]);
    world.skip(3600);
    world.assert_silent();
}

#[test]
fn a_restart_waits_for_a_missing_source_unless_holds_are_off() {
    for (holds, while_missing) in [("true", 0), ("false", 1)] {
        let mut world =
            shop(&["--reload-on-delete=true"], deployment("web").opted_in().annotation("syncproof.dev/holds", holds));
        world.delete("Secret/db");
        world.set("ConfigMap/app", "k", "b");
        world.wait(30);
        assert_eq!(
            (world.restarts(WEB), world.codes(WEB).contains(&Code::RestartHeld)),
            (while_missing, while_missing == 0)
        );
        world.put(secret("db", &[("password", "a")]));
        world.wait(30);
        assert_eq!((world.restarts(WEB), world.codes(WEB)), (1, vec![]));
    }
}

#[test]
fn a_source_that_arrives_after_its_workload_restarts_nothing() {
    let mut world = World::settled(&[], [deployment("web").opted_in().env_from("Secret/db")]);
    world.put(secret("db", &[("password", "a")]));
    world.wait(30);
    world.assert_silent();
}

#[test]
fn an_optional_source_that_appears_is_a_change_under_our_own_annotation() {
    for (key, restarts) in [(RESTART, 1), (AUTO, 0)] {
        let optional = json!({ "secretRef": { "name": "db", "optional": true } });
        let mut world = World::settled(
            &[],
            [deployment("web").annotation(key, "true").pod_spec_item("/containers/0/envFrom", optional)],
        );
        world.put(secret("db", &[("password", "a")]));
        world.wait(30);
        assert_eq!(world.restarts(WEB), restarts);
    }
}
