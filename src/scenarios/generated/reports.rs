//! Problems that users of public charts have reported, reproduced as cluster objects.

use super::argocd::*;
use super::certificates::{FIRST_CA, FIRST_LEAF, SECOND_CA, SECOND_LEAF, tls};
use super::ignore_rules::respect_ignore_differences;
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

#[test]
fn harbor_self_heal_regenerates_several_secrets() {
    let mut world = World::synced(&[], &harbor("1"), [deployment("core").env_from("Secret/core")]);
    world.patch(APP, json!({ "spec": { "syncPolicy": { "automated": { "selfHeal": true } } } }));
    world.self_heal("a", &harbor("2"), Order::SecretFirst);
    assert_eq!(objects_with(&world, Code::SecretRegenerated), ["core", "jobservice"]);
    assert!(world.has(APP, Code::SelfHealRotatesSecrets));
}

#[test]
fn harbor_is_reported_when_it_goes_out_of_sync_after_the_manifest_cache_expires() {
    let mut world = World::synced(&[], &harbor("1"), []);
    world.assert_silent();
    world.compare("a", &harbor("2"));
    world.wait(SETTLE);
    assert_eq!(objects_with(&world, Code::SecretRegenerated), ["core", "jobservice"]);
}

#[test]
fn netbox_crash_looping_on_a_regenerated_postgres_password_is_critical() {
    let mut world = World::synced(&[], &[db_secret("1")], database().into_iter().chain([client()]));
    world.sync("a", &[db_secret("2")], Order::SecretFirst);
    world.restart_containers("Deployment/api", false);
    assert_eq!(world.finding(APP, Code::CredentialNewerThanVolume).severity, Severity::Critical);
}

#[test]
fn grafana_is_reported_for_its_admin_password_only() {
    let admin = |value| [secret("grafana", &[("admin-user", "admin"), ("admin-password", value)])];
    let mut world = World::synced(&[], &admin("1"), []);
    assert!(world.interlock().is_some());
    world.self_heal("a", &admin("2"), Order::AppFirst);
    assert!(world.finding(APP, Code::SecretRegenerated).message.contains("the key admin-password of"));
}

#[test]
fn cilium_hubble_is_reported_when_a_sync_replaces_its_ca() {
    let mut world = World::synced(&[], &[tls(FIRST_CA, FIRST_LEAF)], []);
    world.compare("a", &[tls(SECOND_CA, SECOND_LEAF)]);
    world.wait(SETTLE);
    assert_eq!(world.codes(APP), [Code::SecretRegenerated]);
    world.sync("b", &[tls(SECOND_CA, SECOND_LEAF)], Order::SecretFirst);
    assert!(world.has(APP, Code::CertificateAuthorityReplaced));
}

#[test]
fn respect_ignore_differences_does_not_protect_string_data() {
    let manifest = r#"{"stringData":{"password":"1"}}"#;
    let mut world = World::synced(
        &[],
        &[db_secret("1").annotation("kubectl.kubernetes.io/last-applied-configuration", manifest)],
        [],
    );
    let rule = json!({ "kind": "Secret", "jsonPointers": ["/data/password"] });
    world.patch(APP, respect_ignore_differences().merged(json!({ "spec": { "ignoreDifferences": [rule] } })));
    assert!(world.finding(APP, Code::IgnoreRuleIneffective).evidence[0].contains("stringData"));
}

#[test]
fn stackrox_hook_secrets_are_reported_before_and_after_a_full_sync_deletes_them() {
    let kept = hook(db_secret("1"))
        .annotation("helm.sh/hook-delete-policy", "never")
        .annotation("helm.sh/resource-policy", "keep");
    let mut world = World::synced(&[], &[kept], [client()]);
    assert_eq!(world.codes(APP), [Code::HookSecretRecreated]);
    world.delete("Secret/db");
    world.skip(600);
    world.skip(600);
    assert!(world.has("Deployment/api", Code::SourceMissing));
}

#[test]
fn stackrox_is_reported_when_the_first_sync_replaces_its_admin_password() {
    let mut world = World::with_chart(&[], database());
    world.write("helm", hook(db_secret("1")));
    world.compare("a", &[hook(db_secret("2"))]);
    world.wait(SETTLE);
    assert_eq!(world.codes(APP), [Code::HookSecretRecreated, Code::RevisionUnconfirmed]);
    world.sync("a", &[hook(db_secret("2"))], Order::SecretFirst);
    assert_eq!(world.codes(APP), [Code::HookSecretRecreated, Code::SecretRegenerated, Code::CredentialNewerThanVolume]);
}

#[test]
fn airflow_fernet_key_is_reported_although_argo_cd_shows_no_difference() {
    let key = |value| [secret("fernet", &[("fernet-key", value)]).annotation("helm.sh/hook", "pre-install")];
    let mut world = World::synced(&[], &key("1"), [deployment("scheduler").env_from("Secret/fernet")]);
    assert_eq!(objects_with(&world, Code::HookSecretRecreated), ["fernet"]);
    world.sync("a", &key("2"), Order::AppFirst);
    assert_eq!(objects_with(&world, Code::SecretRegenerated), ["fernet"]);
}

/// GitLab's hook Job creates only the Secrets that are missing, so their values are stable and not part of the render.
#[test]
fn gitlab_secrets_created_by_a_hook_job_are_not_reported() {
    let job = hook(workload("Job", "shared-secrets"));
    let mut world = World::with_chart(&[], database().into_iter().chain([client().opted_in(), job]));
    let labels = json!({ "metadata": { "labels": { "app.kubernetes.io/instance": "shop", "heritage": "Helm" } } });
    world.write("kubectl-create", db_secret("1").merged(labels));
    for revision in ["a", "a", "b"] {
        world.sync(revision, &[], Order::SecretFirst);
    }
    world.assert_silent();
    assert_eq!(world.interlock(), None);
}
