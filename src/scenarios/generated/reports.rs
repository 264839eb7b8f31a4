//! What users of public charts have reported, in the shape that it has in a cluster.

use super::argocd::*;
use super::certificates::{FIRST_CA, FIRST_LEAF, SECOND_CA, SECOND_LEAF, tls};
use super::ignore_rules::respect;
use crate::scenarios::support::*;

fn objects_with(world: &World, code: Code) -> Vec<&str> {
    let found = world.findings(APP).iter().filter(|finding| finding.code == code);
    found.map(|finding| finding.object.name.as_str()).collect()
}

fn harbor(value: &str) -> [Value; 3] {
    [
        secret("core", &[("secret", value), ("HARBOR_ADMIN_PASSWORD", "fixed")]),
        secret("jobservice", &[("JOBSERVICE_SECRET", value)]),
        secret("database", &[("POSTGRES_PASSWORD", "fixed")]),
    ]
}

/// goharbor/harbor-helm#2139
#[test]
fn harbor_rotates_several_secrets_by_itself() {
    let mut world = World::synced(&[], &harbor("1"), [deployment("core").env_from("Secret/core")]);
    world.patch(APP, json!({ "spec": { "syncPolicy": { "automated": { "selfHeal": true } } } }));
    world.self_heal("a", &harbor("2"), Order::SecretFirst);
    assert_eq!(objects_with(&world, Code::SecretRegenerated), ["core", "jobservice"]);
    assert!(world.has(APP, Code::SelfHealRotatesSecrets));
}

/// bitnami/charts#30852
#[test]
fn harbor_goes_out_of_sync_when_the_cache_expires() {
    let mut world = World::synced(&[], &harbor("1"), []);
    world.assert_silent();
    world.compare("a", &harbor("2"));
    world.wait(SETTLE);
    assert_eq!(objects_with(&world, Code::SecretRegenerated), ["core", "jobservice"]);
}

/// netbox-community/netbox-chart#450
#[test]
fn netbox_cannot_log_in_to_postgres() {
    let mut world = World::synced(&[], &[password("1")], database().into_iter().chain([client()]));
    world.sync("a", &[password("2")], Order::SecretFirst);
    world.start_again("Deployment/api", false);
    assert_eq!(world.finding(APP, Code::CredentialNewerThanVolume).severity, Severity::Critical);
}

/// grafana/helm-charts#3399
#[test]
fn grafana_changes_only_its_admin_password() {
    let admin = |value| [secret("grafana", &[("admin-user", "admin"), ("admin-password", value)])];
    let mut world = World::synced(&[], &admin("1"), []);
    assert!(world.interlock().is_some());
    world.self_heal("a", &admin("2"), Order::AppFirst);
    assert!(world.finding(APP, Code::SecretRegenerated).message.contains("the key admin-password of"));
}

/// cilium/cilium#14550
#[test]
fn hubble_gets_another_ca() {
    let mut world = World::synced(&[], &[tls(FIRST_CA, FIRST_LEAF)], []);
    world.compare("a", &[tls(SECOND_CA, SECOND_LEAF)]);
    world.wait(SETTLE);
    assert_eq!(world.codes(APP), [Code::SecretRegenerated]);
    world.sync("b", &[tls(SECOND_CA, SECOND_LEAF)], Order::SecretFirst);
    assert!(world.has(APP, Code::CertificateAuthorityReplaced));
}

/// argoproj/argo-cd#29644
#[test]
fn a_respected_rule_does_not_protect_string_data() {
    let manifest = r#"{"stringData":{"password":"1"}}"#;
    let mut world = World::synced(
        &[],
        &[password("1").annotation("kubectl.kubernetes.io/last-applied-configuration", manifest)],
        [],
    );
    let rule = json!({ "kind": "Secret", "jsonPointers": ["/data/password"] });
    world.patch(APP, respect().merged(json!({ "spec": { "ignoreDifferences": [rule] } })));
    assert!(world.finding(APP, Code::IgnoreRuleIneffective).evidence[0].contains("stringData"));
}

/// stackrox/stackrox#8520
#[test]
fn stackrox_loses_its_secrets_in_a_full_sync() {
    let kept = hook(password("1"))
        .annotation("helm.sh/hook-delete-policy", "never")
        .annotation("helm.sh/resource-policy", "keep");
    let mut world = World::synced(&[], &[kept], [client()]);
    assert_eq!(world.codes(APP), [Code::HookSecretRecreated]);
    world.delete("Secret/db");
    world.skip(600);
    world.skip(600);
    assert!(world.has("Deployment/api", Code::SourceMissing));
}

/// stackrox/stackrox#12125
#[test]
fn stackrox_forgets_its_admin_password() {
    let mut world = World::with_chart(&[], database());
    world.write("helm", hook(password("1")));
    world.compare("a", &[hook(password("2"))]);
    world.wait(SETTLE);
    assert_eq!(world.codes(APP), [Code::HookSecretRecreated, Code::RevisionUnconfirmed]);
    world.sync("a", &[hook(password("2"))], Order::SecretFirst);
    assert_eq!(world.codes(APP), [Code::HookSecretRecreated, Code::SecretRegenerated, Code::CredentialNewerThanVolume]);
}

/// apache/airflow#47963
#[test]
fn airflow_gets_another_fernet_key_with_no_difference_shown() {
    let key = |value| [secret("fernet", &[("fernet-key", value)]).annotation("helm.sh/hook", "pre-install")];
    let mut world = World::synced(&[], &key("1"), [deployment("scheduler").env_from("Secret/fernet")]);
    assert_eq!(objects_with(&world, Code::HookSecretRecreated), ["fernet"]);
    world.sync("a", &key("2"), Order::AppFirst);
    assert_eq!(objects_with(&world, Code::SecretRegenerated), ["fernet"]);
}

/// Its hook Job creates Secrets only where there are none, so they are stable and outside the render.
#[test]
fn gitlab_is_healthy() {
    let job = hook(workload("Job", "shared-secrets"));
    let mut world = World::with_chart(&[], database().into_iter().chain([client().opted_in(), job]));
    let labels = json!({ "metadata": { "labels": { "app.kubernetes.io/instance": "shop", "heritage": "Helm" } } });
    world.write("kubectl-create", password("1").merged(labels));
    for revision in ["a", "a", "b"] {
        world.sync(revision, &[], Order::SecretFirst);
    }
    world.assert_silent();
    assert_eq!(world.interlock(), None);
}
