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
{{- if .Values.existingSecret }}{{ include "generated" "session" }}{{ else }}{{ include "generated" "db" }}{{ end }}
{{ include "reader" (list "db" (.Values.existingSecret | default "db")) }}
"#;
    rejected(template, "existingSecret: ''");
}
