//! `SourceMissing` on workloads, and the restart hold while a required Secret or ConfigMap is missing.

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
fn a_missing_key_is_reported_after_the_grace_period_even_across_an_operator_restart() {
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
fn optional_references_pull_secrets_and_workloads_at_zero_replicas_are_not_reported() {
    let optional = deployment("optional")
        .pod_spec_item("/containers/0/envFrom", json!({ "secretRef": { "name": "absent", "optional": true } }));
    let pull = deployment("pull").pod_spec_item("/imagePullSecrets", json!({ "name": "absent" }));
    let mut world = World::settled(&[], [optional, pull, deployment("idle").env_from("Secret/absent").replicas(0)]);
    world.skip(3600);
    world.assert_silent();
}

#[test]
fn a_restart_waits_for_a_missing_secret_unless_holds_are_off() {
    for (holds, restarts_while_missing) in [("true", 0), ("false", 1)] {
        let mut world =
            shop(&["--reload-on-delete=true"], deployment("web").opted_in().annotation("syncproof.dev/holds", holds));
        world.delete("Secret/db");
        world.set("ConfigMap/app", "k", "b");
        world.wait(30);
        assert_eq!(
            (world.restarts(WEB), world.codes(WEB).contains(&Code::RestartHeld)),
            (restarts_while_missing, restarts_while_missing == 0)
        );
        world.put(secret("db", &[("password", "a")]));
        world.wait(30);
        assert_eq!((world.restarts(WEB), world.codes(WEB)), (1, vec![]));
    }
}

#[test]
fn a_required_secret_created_after_its_workload_restarts_nothing() {
    let mut world = World::settled(&[], [deployment("web").opted_in().env_from("Secret/db")]);
    world.put(secret("db", &[("password", "a")]));
    world.wait(30);
    world.assert_silent();
}

#[test]
fn creating_an_optional_secret_restarts_with_the_syncproof_annotation_but_not_with_reloaders() {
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

#[test]
fn a_rollout_whose_deployment_comes_back_gets_a_new_grace_period() {
    let template = deployment("template").replicas(0).env_from("Secret/late");
    let reference = json!({ "apiVersion": "apps/v1", "kind": "Deployment", "name": "template" });
    let mut world = World::new(&[]);
    world.put(template.clone());
    world.put(rollout("web").merged(json!({ "spec": { "template": null, "workloadRef": reference } })));
    assert_eq!(world.reports[&id("Rollout/web")].internal.timers.iter().count(), 1);
    world.delete("Deployment/template");
    world.skip(3600);
    world.put(template);
    assert_eq!(world.codes("Rollout/web"), []);
}
