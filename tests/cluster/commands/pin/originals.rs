//! Which value `pin` takes as the original, and how that value reaches the new Secret.

use super::*;
use crate::commands::preflight::chart;

/// A template that does not use `lookup`, so each Helm revision renders new values.
const WITHOUT_LOOKUP: &str = r#"
apiVersion: v1
kind: Secret
metadata: {name: once, annotations: {helm.sh/hook: pre-install}}
data: {key: /wD/{{ randAlpha 20 }} }
{{- if not .Values.existingSecret }}
---
apiVersion: v1
kind: Secret
metadata: {name: always}
type: kubernetes.io/basic-auth
stringData: {password: {{ randAlpha 20 }}, username: {{ .Values.user | quote }} }
{{- end }}
"#;

fn chart_without_lookup() -> tempfile::TempDir {
    chart(&[("templates/all.yaml", WITHOUT_LOOKUP), ("values.yaml", "user: first")])
}

#[test]
fn the_original_is_by_default_what_helm_last_applied() {
    let chart = chart_without_lookup();
    let stage = Stage::with_chart(chart.path());
    stage.helm("install", &[]);
    let installed = stage.values();
    stage.helm("upgrade", &[]);
    let upgraded = stage.values();
    stage.sync(json!({}));
    stage.ns.delete("secret/once");

    let plan = stage.pin(&["--pipe-to", STORE, "--secret", "once", "--cluster-secret-store", "all"]).ok();
    insta::assert_snapshot!(stage.masked(&plan));
    assert_eq!(stage.in_vault("always-password"), upgraded["always/password"]);
    // Revision 2 rendered this hook too, but never ran it.
    assert_eq!(stage.in_vault("once-key"), base64(&installed["once/key"]).as_bytes());

    stage.pin(&["--pipe-to", STORE, "--release-revision", "1"]).ok();
    assert_eq!(stage.in_vault("always-password"), installed["always/password"]);
    stage.pin(&["--pipe-to", STORE, "--live", "always/password"]).ok();
    assert_eq!(stage.in_vault("always-password"), stage.values()["always/password"]);
}

#[test]
fn a_key_that_is_not_generated_follows_git_and_a_secret_without_a_fix_is_a_gap() {
    let chart = chart_without_lookup();
    let stage = Stage::with_chart(chart.path());
    stage.helm("install", &[]);
    let installed = stage.values();
    stage.sync(json!({"user": "second"}));

    let flags = ["--pipe-to", STORE, "--key-vault", "prod", "--output-dir", "."];
    let plan = stage.pin_with_chart(&flags).exits(1).stdout;
    assert!(plan.contains("No value of the chart was found that makes Secret/once safe"), "{plan}");
    insta::assert_snapshot!(
        stage.masked(&std::fs::read_to_string(stage.home.path().join("pinned-secrets.yaml")).unwrap())
    );
    stage.follow(&plan, "apply");
    stage.run_vault_controllers();
    let now = stage.values();
    assert_eq!(now["always-pinned/username"], b"second");
    assert_eq!(now["always-pinned/password"], installed["always/password"]);
    assert_eq!(now["once-pinned/key"], installed["once/key"]);

    stage.ns.set_key("secret/always-pinned", "password", "with a newline\n");
    let again = stage.pin_with_chart(&[]).exits(1).stdout;
    assert!(again.contains("always-pinned exists, but does not hold the originals"), "{again}");
    assert!(again.contains("name: prod"), "the namespace's own vault was not chosen: {again}");
}

#[test]
fn without_a_release_the_live_values_are_taken_and_the_plan_says_so() {
    let stage = Stage::new();
    stage.sync(json!({}));
    let plan = stage.pin(&["--pipe-to", STORE]).ok();
    assert!(plan.contains("No Helm release Secret") && plan.contains("the live Secret"), "{plan}");
    assert_eq!(stage.in_vault("scanner-tls-ca-key"), stage.values()["scanner-tls/ca.key"]);
}
