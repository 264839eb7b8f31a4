//! Each finding that a repository can have, and its healthy look-alike.

use super::*;

#[track_caller]
fn assert_manifests(manifests: &[Value], expected: &[&str]) {
    assert_eq!(warnings(&with_manifests(manifests, |app| app), &[]), expected);
}

fn provider(name: &str, key: &str) -> Value {
    let data = json!([{"secretKey": key, "remoteRef": {"key": name}}]);
    object("ExternalSecret", name)
        .with("/spec", json!({"secretStoreRef": {"name": "vault"}, "target": {"name": "db"}, "data": data}))
}

#[test]
fn a_generated_secret_is_found_with_the_applications_own_values() {
    let repository = Repository::new();
    let shop = |generate: bool| app("shop", repository.source("chart").with("/helm/valuesObject/generate", generate));
    repository.chart("chart", SWITCHED).write("shop.yaml", shop(false));
    assert_eq!(warnings(&repository, &[]), NONE);
    repository.write("shop.yaml", shop(true));
    assert_eq!(warnings(&repository, &[]), ["SecretRegenerated shop"]);
    let healing = shop(true).with("/spec/syncPolicy/automated/selfHeal", true);
    repository.write("shop.yaml", &healing);
    assert_eq!(warnings(&repository, &[]), ["SecretRegenerated shop", "SelfHealRotatesSecrets shop"]);

    let ignoring =
        healing.with("/spec/ignoreDifferences", json!([{"kind": "Secret", "jsonPointers": ["/data", "/stringData"]}]));
    repository.write("shop.yaml", &ignoring);
    assert!(warnings(&repository, &[]).contains(&"IgnoreRuleIneffective shop".into()));
    repository
        .write("shop.yaml", ignoring.with("/spec/syncPolicy/syncOptions", json!(["RespectIgnoreDifferences=true"])));
    assert_eq!(warnings(&repository, &[]), NONE);
}

#[test]
fn a_secret_or_a_claim_that_is_a_hook() {
    let claim = object("PersistentVolumeClaim", "data");
    let user = web().mounting("data", json!({"persistentVolumeClaim": {"claimName": "data"}}));
    let hooks = [user.clone(), db_secret().helm_hook(), claim.clone().helm_hook()];
    assert_manifests(&hooks, &["HookSecretRecreated db", "HookVolumeRecreated data"]);
    assert_manifests(&[user, db_secret(), claim], &[]);
}

#[test]
fn an_ignore_rule_without_its_group() {
    let rule = json!({"kind": "Deployment", "jsonPointers": ["/spec/replicas"]});
    let with_rule = |rule: Value| with_manifests(&[web()], |app| app.with_item("/spec/ignoreDifferences", rule));
    assert_says(&check(&with_rule(rule.clone()), &["--fail-on=info"]).exits(1).stdout, &["IgnoreRuleIneffective"]);
    check(&with_rule(rule.with("/group", "apps")), &["--fail-on=info"]).ok();
}

#[test]
fn a_job_with_another_version_of_the_workloads_image() {
    let manifests = |version: &str| [web().image("example.test/shop:2"), cron_job("prune").image(version)];
    assert_manifests(&manifests("example.test/shop:1"), &["ImageSkew prune"]);
    assert_manifests(&manifests("example.test/shop:2"), &[]);
}

#[test]
fn two_writers_of_one_secret() {
    assert_manifests(&[provider("one", "a"), provider("two", "b")], &["SecretContested one", "SecretContested two"]);
    assert_manifests(&[provider("one", "a"), provider("two", "b").with("/spec/target/creationPolicy", "Merge")], &[]);
    assert_manifests(&[provider("one", "password"), db_secret()], &["SecretContested one"]);
    assert_manifests(
        &[provider("one", "password").with("/spec/target/creationPolicy", "Merge"), secret("db", &[])],
        &[],
    );
}

#[test]
fn a_key_is_missing_only_if_all_keys_of_its_secret_are_known() {
    assert_manifests(&[web(), provider("db", "passwd")], &["SourceMissing web"]);
    assert_manifests(&[web(), secret("db", &[("passwd", "x")])], &["SourceMissing web"]);
    let extracting = provider("db", "passwd").with("/spec/dataFrom", json!([{"extract": {"key": "db"}}]));
    for source in [provider("db", "password"), extracting, secret("db", &[]), secret("unrelated", &[("a", "b")])] {
        assert_manifests(&[web(), source], &[]);
    }
}

#[test]
fn a_bad_annotation_or_an_export() {
    assert_manifests(&[faulty("web")], &["AnnotationInvalid web"]);
    assert_manifests(&[web().annotation("syncproof.dev/restrat", "true")], &["AnnotationInvalid web"]);
    assert_manifests(&[web().with("/metadata/annotations/syncproof.dev~1restart", true)], &["AnnotationInvalid web"]);
    assert_manifests(&[provider("db", "a").with("/metadata/resourceVersion", "7")], &["LastAppliedPoisoned db"]);
    assert_manifests(&[web().opted_in().with("/metadata/creationTimestamp", Value::Null)], &[]);
}

#[test]
fn a_finding_can_be_muted_on_its_object_or_its_application() {
    let mute = |object: Value| object.annotation("syncproof.dev/mute", "AnnotationInvalid");
    assert_manifests(&[mute(faulty("web"))], &[]);
    let repository = with_manifests(&[faulty("web")], mute);
    assert_eq!(warnings(&repository, &[]), NONE);
    check(&repository, &["--fail-on=info"]).exits(1);
}

#[test]
fn scan_of_files_from_git_raises_no_false_alarm_and_points_to_check() {
    let repository = with_manifests(&[web(), provider("db", "password"), secret("unrelated", &[])], |app| app);
    assert_says(&syncproof().args(["scan", "-f"]).arg(repository.path()).run().ok(), &["run `syncproof check`"]);
}
