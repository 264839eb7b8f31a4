//! `IgnoreRuleIneffective`.

use super::argocd::*;
use crate::scenarios::support::*;

fn world_with_rule(secret: Value, rule: Value) -> World {
    let mut world = World::synced(&[], &[secret], []);
    world.patch(APP, json!({ "spec": { "ignoreDifferences": [rule] } }));
    world
}

fn severities_and_messages(world: &World) -> Vec<(Severity, &str)> {
    let findings = world.findings(APP).iter().filter(|finding| finding.code == Code::IgnoreRuleIneffective);
    findings.map(|finding| (finding.severity, finding.message.split_once("argocd/shop ").unwrap().1)).collect()
}

pub fn respect_ignore_differences() -> Value {
    json!({ "spec": { "syncPolicy": { "syncOptions": ["RespectIgnoreDifferences=true"] } } })
}

#[test]
fn a_rule_on_data_that_a_sync_writes_is_reported_unless_respect_ignore_differences_is_set() {
    for rule in [
        json!({ "kind": "Secret", "jsonPointers": ["/data"] }),
        json!({ "group": "*", "kind": "*", "jsonPointers": ["/data/password"] }),
        json!({ "kind": "Secret", "name": "db", "jqPathExpressions": [".data[\"password\"]"] }),
    ] {
        let mut world = world_with_rule(db_secret("1"), rule);
        assert_eq!(
            severities_and_messages(&world),
            [(Severity::Warning, "hides data of Secret/db that each sync still writes.")]
        );
        world.patch(APP, respect_ignore_differences());
        world.assert_silent();
    }
}

#[test]
fn a_rule_on_a_hook_is_reported_even_with_respect_ignore_differences() {
    let mut world =
        world_with_rule(hook(db_secret("1")), json!({ "kind": "Secret", "name": "db", "jsonPointers": ["/data"] }));
    world.patch(APP, respect_ignore_differences());
    assert!(
        matches!(severities_and_messages(&world)[..], [(Severity::Warning, what)] if what.starts_with("has no effect on Secret/db"))
    );
}

#[test]
fn a_rule_on_a_key_from_git_is_reported_but_not_on_a_key_that_a_controller_adds() {
    let rule = |key: &str| json!({ "kind": "Secret", "jsonPointers": [format!("/data/{key}")] });
    let applied = db_secret("1")
        .annotation("kubectl.kubernetes.io/last-applied-configuration", r#"{"data":{"password":"MQ=="}}"#);
    for (key, findings) in [("ca.crt", 0), ("password", 1)] {
        let mut world = world_with_rule(applied.clone(), rule(key));
        world.edit("Secret/db", key, "from elsewhere");
        assert_eq!(severities_and_messages(&world).len(), findings, "{key}");
    }
}

#[test]
fn rules_that_match_nothing_or_ignore_server_metadata_are_reported() {
    let severities = |rule: Value| {
        severities_and_messages(&world_with_rule(db_secret("1"), rule))
            .iter()
            .map(|(severity, _)| *severity)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        severities(json!({ "group": "core", "kind": "Secret", "jsonPointers": ["/data"] })),
        [Severity::Warning]
    );
    assert_eq!(severities(json!({ "kind": "secret", "jsonPointers": ["/data"] })), [Severity::Warning]);
    assert_eq!(severities(json!({ "kind": "Deployment", "jsonPointers": ["/spec/replicas"] })), [Severity::Info]);
    assert_eq!(severities(json!({ "group": "apps", "kind": "Deployment" })), [Severity::Info]);
    let pointers = ["/metadata/resourceVersion", "/metadata/uid", "/status"];
    assert_eq!(
        severities(json!({ "group": "spv.no", "kind": "AzureKeyVaultSecret", "jsonPointers": pointers })),
        [Severity::Info]
    );
}

#[test]
fn ordinary_rules_are_not_reported() {
    for rule in [
        json!({ "group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"] }),
        json!({ "group": "*", "kind": "*", "managedFieldsManagers": ["kube-controller-manager"] }),
        json!({ "kind": "Secret", "jsonPointers": ["/metadata/labels"] }),
        json!({ "kind": "Secret", "name": "of-another-app", "jsonPointers": ["/data"] }),
        json!({ "group": "secretsmanager.aws.upbound.io", "kind": "Secret", "jsonPointers": ["/spec"] }),
    ] {
        assert_eq!(severities_and_messages(&world_with_rule(db_secret("1"), rule.clone())), [], "{rule}");
    }
}

#[test]
fn a_rule_on_a_secret_in_another_cluster_has_severity_info() {
    let mut world = world_with_rule(db_secret("1"), json!({ "kind": "Secret", "jsonPointers": ["/data"] }));
    world.patch(APP, json!({ "spec": { "destination": { "server": "https://far.example.com" } } }));
    assert_eq!(severities_and_messages(&world)[0].0, Severity::Info);
}
