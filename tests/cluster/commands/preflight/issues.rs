//! Which issues preflight reports in a chart, and which similar cases it accepts.

use super::*;

fn found_in(template: &str, code: i32) -> Value {
    preflight(&chart(&[("templates/all.yaml", template)]), &["-o", "json"]).run().exits(code).json()
}

#[test]
fn anything_that_differs_is_found() {
    let found = found_in(
        r#"
{apiVersion: v1, kind: Secret, metadata: {name: plain}, stringData: {"1": {{ randAlpha 20 }}, same: a}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: built}, data: {at: {{ now | unixEpoch | quote }} }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: guard}
webhooks: [{name: pods, clientConfig: {caBundle: {{ randAlpha 20 }} }}]
"#,
        1,
    );
    assert_eq!(
        findings(&found),
        [
            "FieldRegenerated ConfigMap/built at",
            "SecretRegenerated Secret/plain 1",
            "FieldRegenerated ValidatingWebhookConfiguration/guard webhooks[pods].clientConfig.caBundle",
        ]
    );
    assert_eq!((&found["stable"], &found["fix"]["complete"]), (&json!(false), &json!(false)));
}

#[test]
fn a_random_name_is_one_finding() {
    let found = found_in("{apiVersion: v1, kind: Secret, metadata: {name: made-{{ randAlpha 9 | lower }} }}", 1);
    let found = findings(&found);
    assert!(found.len() == 1 && found[0].starts_with("NameRegenerated Secret/made-"), "{found:?}");
}

#[test]
fn tests_and_hooks_that_are_used_only_during_the_sync_may_be_random() {
    let found = found_in(
        r#"
apiVersion: v1
kind: Pod
metadata: {name: test-{{ randAlpha 9 | lower }}, annotations: {helm.sh/hook: test}}
---
apiVersion: v1
kind: Secret
metadata: {name: migration, annotations: {helm.sh/hook: pre-upgrade}}
stringData: {token: {{ randAlpha 20 }} }
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate-{{ randAlpha 9 | lower }}, annotations: {helm.sh/hook: pre-upgrade}}
spec: {template: {spec: {containers: [{name: migrate, envFrom: [{secretRef: {name: migration}}]}]}}}
"#,
        0,
    );
    assert_eq!(findings(&found), [""; 0]);
}

#[test]
fn hooks_in_use_are_found_even_if_they_are_stable() {
    let template = r#"
{apiVersion: v1, kind: Secret, metadata: {name: key, annotations: {helm.sh/hook: pre-install}}, stringData: {a: b}}
---
apiVersion: v1
kind: Secret
metadata: {name: kept, annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-failed}}
{{- if not .Values.existingClaim }}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {argocd.argoproj.io/hook: PreSync}}}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: db}
spec:
  template:
    spec:
      volumes:
        - {name: key, secret: {secretName: key}}
        - {name: kept, secret: {secretName: kept}}
        - {name: data, persistentVolumeClaim: {claimName: {{ .Values.existingClaim | default "data" }} }}
"#;
    insta::assert_snapshot!(preflight(&chart(&[("templates/all.yaml", template)]), &[]).run().exits(1).stdout);
}

#[test]
fn a_hook_secret_counts_if_a_custom_resource_or_a_long_lived_hook_uses_it() {
    let common = r#"
{apiVersion: v1, kind: Secret, metadata: {name: db, annotations: {helm.sh/hook: pre-install}}, stringData: {a: {{ randAlpha 20 }} }}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: setup}, spec: {secretRef: {name: db}}}
---
"#;
    for user in [
        "{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: db}, spec: {superuserSecret: {name: db}}}",
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: db, annotations: {helm.sh/hook: pre-install}}, \
          spec: {secretRef: {name: db}}}",
    ] {
        assert_eq!(found_in(&format!("{common}{user}"), 1).text("/findings/0/code"), "SecretRegenerated");
    }
}
