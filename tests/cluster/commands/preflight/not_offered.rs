//! Values that make the renders the same, or more alike, and that are still no cure.

use super::*;

/// Asserts that no value is offered. Returns the values that were rejected, a line each.
#[track_caller]
fn rejected(template: &str, values: &str) -> String {
    let result = searched(&chart_of(template, values));
    assert_eq!((&result["fix"]["values"], &result["fix"]["complete"]), (&json!({}), &json!(false)));
    let line = |entry: &Value| format!("{}: {}", entry.text("/value"), entry.text("/reason"));
    result.items("/rejectedValues").iter().map(line).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_value_that_only_renames_the_generated_secret() {
    let template = r#"{{ $name := .Values.secretName | default "oven" }}
                      {{- include "generated" $name }}{{ include "reader" (list "oven" $name) }}"#;
    assert_eq!(
        rejected(template, "secretName: ''"),
        "secretName: the chart only renames its own Secret, so a sync would overwrite yours"
    );
}

#[test]
fn a_value_that_pins_a_url_while_the_password_in_it_goes_on_changing() {
    let template = r#"{{ $password := randAlpha 20 }}
{apiVersion: v1, kind: Secret, metadata: {name: queue}, stringData: {password: {{ $password }} }}
{{- if not .Values.urlSecret }}
---
{apiVersion: v1, kind: Secret, metadata: {name: client}, stringData: {url: "amqp://client:{{ $password }}@queue"}}
{{- end }}
{{ include "reader" (list "queue" "queue") }}{{ include "reader" (list "client" (.Values.urlSecret | default "client")) }}
"#;
    assert_eq!(
        rejected(template, "urlSecret: ''"),
        "urlSecret: one copy of a generated value stays the same, while Secret/queue goes on changing"
    );
}

#[test]
fn a_value_that_the_chart_refuses_is_not_called_ineffective() {
    let template = r#"{{ if .Values.existingSecret }}{{ fail "existingSecret needs a licence" }}{{ end }}
                      {{- include "generated" "db" }}"#;
    let shown = preflight(&chart_of(template, "existingSecret: ''"), &[]).run().exits(1).stdout;
    assert!(shown.contains("With existingSecret, the chart fails") && !shown.contains("without effect"), "{shown}");
}

#[test]
fn a_switch_that_turns_off_tls_authentication_or_the_component() {
    let template = r#"
{{- $v := .Values }}
{{- if and $v.db.enabled $v.tls.enabled (not (or $v.tls.disabled $v.auth.allowEmptyPassword (eq $v.tls.mode "none"))) }}
{{ include "generated" "db" }}
{{- end }}
{{ include "reader" (list "db" "db") }}
"#;
    let values =
        "{db: {enabled: true}, tls: {enabled: true, disabled: false, mode: auto}, auth: {allowEmptyPassword: false}}";
    assert_eq!(rejected(template, values), "");
}

#[test]
fn a_switch_with_a_harmless_name_that_changes_what_runs() {
    let (secret, db) = (r#"{{ include "generated" "db" }}"#, r#"{{ include "reader" (list "db" "db") }}"#);
    let unprotected = "\n---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: db}}";
    for (with_switch, reason) in [
        ("", "Deployment/db is not rendered"),
        (unprotected, "Deployment/db no longer reads Secret/db"),
        (r#"{{ include "reader" (list "db" "other") }}"#, "Secret/other that nothing provides"),
        (&format!(r#"{db}{{{{ include "reader" (list "proxy" "db") }}}}"#), "also installs Deployment/proxy"),
    ] {
        let template = format!("{{{{ if .Values.light }}}}{with_switch}{{{{ else }}}}{secret}{db}{{{{ end }}}}");
        let found = rejected(&template, "light: false");
        assert!(found.starts_with("light: ") && found.ends_with(reason), "{found}");
    }
}

#[test]
fn a_switch_that_leaves_a_webhook_without_a_ca() {
    let without_injection = cures::WEBHOOK.replace("cert-manager.io/inject-ca-from", "note");
    assert!(rejected(&without_injection, "tls: {useCertManager: false}").ends_with("loses its caBundle"));
}

#[test]
fn a_value_that_stops_one_random_field_and_starts_another() {
    let template = r#"
{{- if .Values.existingSecret }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: session}, data: {seed: {{ randAlpha 20 }} }}
{{- else }}{{ include "generated" "db" }}{{ end }}
{{ include "reader" (list "db" (.Values.existingSecret | default "db")) }}
"#;
    rejected(template, "existingSecret: ''");
}

/// A Deployment whose pod has this spec.
fn with_pod(spec: &str) -> String {
    format!(
        "\n---\n{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: db}}, spec: {{template: {{spec: {spec} }} }} }}\n"
    )
}

#[test]
fn a_switch_that_also_changes_a_variable_an_argument_a_container_or_an_annotation() {
    let secret = r#"{{ if .Values.generate }}{{ include "generated" "db" }}{{ end }}"#;
    let only_then = |text: &str| format!("{{{{ if .Values.generate }}}}{text}{{{{ end }}}}");
    let container = |fields: &str| with_pod(&format!("{{containers: [{{name: main, {fields} }}] }}"));
    let annotations = only_then("annotations: {auth-secret: db}");
    for (object, field) in [
        (container(r#"env: [{name: TLS, value: "{{ .Values.generate }}"}]"#), "env[TLS].value"),
        (container(&format!("args: [serve, {}]", only_then("--token={{ randAlpha 9 }}"))), "args[1]"),
        (with_pod(&format!("{{containers: [{{name: main}}, {}] }}", only_then("{name: login}"))), "[login].name"),
        (format!("\n---\n{{apiVersion: v1, kind: Service, metadata: {{name: db, {annotations} }} }}"), "auth-secret"),
    ] {
        let found = rejected(&format!("{secret}{object}"), "generate: true");
        assert!(
            found.starts_with("generate: ") && found.contains("also changes in") && found.ends_with(field),
            "{found}"
        );
    }
}

#[test]
fn a_value_that_is_the_secret_itself_or_that_drops_a_variable() {
    let secret = r#"{{ if not .Values.jwtSecret }}
{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {a: {{ randAlpha 9 }}, b: {{ randAlpha 9 }} }}
{{ end }}"#;
    let variable = |key: &str, secret: &str| {
        format!("{{name: {key}, valueFrom: {{secretKeyRef: {{name: {secret}, key: {key} }} }} }}")
    };
    for with_value in [r#"{name: a, value: "{{ . }}"}, {name: b, value: "{{ . }}"}"#.into(), variable("a", "{{ . }}")] {
        let by_default = ["a", "b"].map(|key| variable(key, "db")).join(", ");
        let env = format!("{{{{ with .Values.jwtSecret }}}}{with_value}{{{{ else }}}}{by_default}{{{{ end }}}}");
        let template = secret.to_owned() + &with_pod(&format!("{{containers: [{{name: main, env: [ {env} ] }}] }}"));
        assert_eq!(rejected(&template, "jwtSecret: ''"), "jwtSecret: Deployment/db no longer reads Secret/db");
    }
}

#[test]
fn a_value_that_pins_a_password_while_a_hook_gets_a_new_one() {
    let template = r#"{{ $password := randAlpha 20 }}
{{- if not .Values.existingSecret }}
{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: {{ $password }} }}
{{- end }}
{{ include "reader" (list "db" (.Values.existingSecret | default "db")) }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: set-password, annotations: {helm.sh/hook: post-upgrade}}
spec: {template: {spec: {containers: [{name: main, args: [{{ $password }}]}]}}}
"#;
    assert!(rejected(template, "existingSecret: ''").ends_with("while Job/set-password goes on changing"));
    cure_of(&chart_of(&template.replace("args: [{{ $password }}]", "args: [{{ randAlpha 9 }}]"), "existingSecret: ''"));
}
