//! Apps whose render has inputs outside Git, so that a new value at the same revision may be a rotation.

use super::argocd::*;
use crate::scenarios::support::*;

const API: &str = "Deployment/api";

fn plugin(name: &str) -> Value {
    json!({ "spec": { "source": { "plugin": { "name": name } } }, "status": { "sourceType": "Plugin" } })
}

/// An app with self-heal, after its Secret has got a new value at the same revision.
fn after_new_value(app: Value, shape: impl Fn(Value) -> Value) -> World {
    let mut world = World::with_chart(&["--quiet-period=0s"], database().into_iter().chain([client().opted_in()]));
    world.patch(APP, app.merged(json!({ "spec": { "syncPolicy": { "automated": { "selfHeal": true } } } })));
    world.sync("a", &[shape(db_secret("1"))], Order::SecretFirst);
    world.skip(3600);
    world.sync("a", &[shape(db_secret("2"))], Order::SecretFirst);
    world
}

#[test]
fn a_rotation_through_a_vault_plugin_reaches_the_pods() {
    let discovered = json!({ "status": { "sourceType": "Plugin" } });
    let with_path = |secret: Value| secret.annotation("avp.kubernetes.io/path", "secret/data/db");
    for world in [
        after_new_value(plugin("argocd-vault-plugin"), |secret| secret),
        after_new_value(plugin("avp-kustomize"), hook),
        after_new_value(discovered, with_path),
    ] {
        assert_eq!(world.restarts(API), 1);
        assert_eq!((world.ready(APP).1, world.interlock()), ("NoDrift", None));
    }
}

#[test]
fn an_app_that_may_also_generate_values_says_probably_until_render_stable_settles_it() {
    let remote_values = json!({ "spec": { "source": { "helm": { "valueFiles": ["secrets://values.yaml"] } } } });
    let from_chart =
        |secret: Value| secret.merged(json!({ "metadata": { "labels": { "helm.sh/chart": "db-1.0.0" } } }));
    for mut world in [
        after_new_value(plugin("cdk8s"), |secret| secret),
        after_new_value(plugin("argocd-vault-plugin-helm"), |secret| secret),
        after_new_value(plugin("argocd-vault-plugin"), from_chart),
        after_new_value(remote_values, |secret| secret),
    ] {
        for (path, code) in
            [(APP, Code::SecretRegenerated), (APP, Code::SelfHealRotatesSecrets), (API, Code::RestartHeld)]
        {
            let finding = world.finding(path, code);
            assert!(finding.message.contains("probably") && finding.fix.contains("render-stable"), "{finding:?}");
            assert_eq!(finding.severity, Severity::Warning);
        }
        assert_eq!((world.restarts(API), &world.reports[&id(APP)].unsafe_sync), (0, &None));

        world.vouch("true");
        world.wait(2 * SETTLE);
        assert_eq!((world.restarts(API), world.ready(APP).1), (1, "NoDrift"));
    }
}

#[test]
fn render_stable_does_not_explain_new_values_from_a_chart_that_reads_only_git() {
    let mut world = after_new_value(json!({}), |secret| secret);
    world.vouch("true");
    world.wait(2 * SETTLE);
    assert!(!world.finding(APP, Code::SecretRegenerated).message.contains("probably"));
    assert_eq!(world.restarts(API), 0);
}
