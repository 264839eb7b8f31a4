//! The cures that need more than a value that names a Secret.

use super::*;

/// The CA can be given only as a value. The server's certificate is signed anew in each render.
pub const OWN_CA: &str = r#"
{{- $ca := genCAWithKey "ca" 1 (genPrivateKey "ecdsa") }}
{{- with .Values.tls.ca }}{{ if .cert }}{{ $ca = buildCustomCert (b64enc .cert) (b64enc .key) }}{{ end }}{{ end }}
{{- $server := genSignedCertWithKey "web" nil nil 1 $ca (genPrivateKey "ecdsa") }}
{apiVersion: v1, kind: Secret, metadata: {name: ca}, data: {crt: {{ b64enc $ca.Cert }}, key: {{ b64enc $ca.Key }} }}
---
{apiVersion: v1, kind: Secret, metadata: {name: web}, data: {crt: {{ b64enc $server.Cert }} }}
{{ include "reader" (list "web" "web") }}
"#;

/// `useCertManager` or `type` replaces a generated certificate, whose CA is also in two webhooks.
pub const WEBHOOK: &str = r#"
{{- $ca := genCAWithKey "ca" 1 (genPrivateKey "ecdsa") }}
{{- $issued := or .Values.tls.useCertManager (eq (toString .Values.tls.type) "cert-manager") }}
{{- if $issued }}
{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: gate}, spec: {secretName: gate}}
{{- else }}
{apiVersion: v1, kind: Secret, metadata: {name: gate}, data: {tls.crt: {{ b64enc $ca.Cert }} }}
{{- end }}
{{- range list "Validating" "Mutating" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ . }}WebhookConfiguration
metadata:
  name: gate
  {{- if $issued }}
  annotations: {cert-manager.io/inject-ca-from: default/gate}
  {{- end }}
webhooks:
  {{- range list "pods" "jobs" }}
  - name: {{ . }}.example.com
    sideEffects: None
    admissionReviewVersions: [v1]
    objectSelector: {matchLabels: {never: matches}}
    clientConfig: {url: "https://gate.invalid"{{ if not $issued }}, caBundle: {{ b64enc $ca.Cert }}{{ end }} }
  {{- end }}
{{- end }}
{{ include "reader" (list "gate" "gate") }}
"#;

#[test]
fn with_fixed_names_the_switches_are_turned_off_and_the_secrets_keep_their_names() {
    let fix = cure_of(&LEDGER);
    let off = json!({"claim": {"create": false}, "password": {"generate": false}, "token": {"generate": false}});
    assert_eq!((&fix["values"], &fix["claims"]), (&off, &json!(["ledger"])));
    let db =
        json!({"value": "password.generate", "name": "ledger-db", "keys": ["password", "user"], "keepsName": true});
    assert_eq!(fix["secrets"][0], db);
    insta::assert_snapshot!(preflight(&LEDGER, &[]).run().exits(1).stdout);
}

#[test]
fn a_value_may_be_known_only_from_the_schema() {
    let template = r#"{{ $name := get .Values "existingSecret" }}{{ if not $name }}{{ include "generated" "db" }}{{ end }}
                      {{- include "reader" (list "db" ($name | default "db")) }}"#;
    let chart = chart_of(template, "");
    assert_eq!(searched(&chart)["fix"]["complete"], false);
    let schema = json!({"properties": {"existingSecret": {"type": "string"}}});
    std::fs::write(chart.path().join("values.schema.json"), schema.to_string()).unwrap();
    assert_eq!(cure_of(&chart)["values"], json!({"existingSecret": "db-pinned"}));
}

#[test]
fn a_name_that_only_stops_the_generating_is_set_to_the_old_name() {
    let template = r#"{{ if not .Values.existingSecret }}{{ include "generated" "db" }}{{ end }}
                      {{- include "reader" (list "db" "db") }}"#;
    let fix = cure_of(&chart_of(template, "existingSecret: ''"));
    assert_eq!((&fix["values"], fix.items("/secrets").len()), (&json!({"existingSecret": "db"}), 1));
}

#[test]
fn the_name_of_a_secret_may_be_passed_as_an_argument_or_listed_in_a_service_account() {
    let template = r#"{{ if not .Values.existingSecret }}{{ include "generated" "db" }}{{ end }}
---
{apiVersion: v1, kind: Pod, metadata: {name: db}, spec: {containers: [
  {name: main, args: ["--secret={{ .Values.existingSecret | default "db" }}"]}]}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: db}, secrets: [{name: {{ .Values.existingSecret | default "db" }} }]}
"#;
    assert_eq!(cure_of(&chart_of(template, "existingSecret: ''"))["values"], json!({"existingSecret": "db-pinned"}));
}

#[test]
fn a_section_for_the_secret_may_be_disabled() {
    let template = r#"{{ if .Values.secret.enabled }}{{ include "generated" "db" }}{{ end }}
                      {{- include "reader" (list "db" "db") }}"#;
    assert_eq!(
        cure_of(&chart_of(template, "secret: {enabled: true}"))["values"],
        json!({"secret": {"enabled": false}})
    );
}

#[test]
fn values_that_the_chart_accepts_only_together_are_offered_together() {
    let template = r#"
{{- if ne (empty .Values.queue.passwordSecret) (empty .Values.client.urlSecret) }}{{ fail "set both" }}{{ end }}
{{- if not .Values.queue.passwordSecret }}{{ include "generated" "queue" }}{{ include "generated" "client" }}{{ end }}
{{ include "reader" (list "queue" (.Values.queue.passwordSecret | default "queue")) }}
{{ include "reader" (list "client" (.Values.client.urlSecret | default "client")) }}
{{- if .Values.other.existingSecret }}{{ fail "not this one" }}{{ end }}
"#;
    let values = "{queue: {passwordSecret: ''}, client: {urlSecret: ''}, other: {existingSecret: ''}}";
    assert_eq!(
        cure_of(&chart_of(template, values))["values"],
        json!({"client": {"urlSecret": "client-pinned"}, "queue": {"passwordSecret": "queue-pinned"}})
    );
}

#[test]
fn a_choice_may_need_a_name_from_another_section() {
    let template = r#"
{{- $own := eq .Values.tls.certSource "secret" }}
{{- if not $own }}{{ include "generated" "tls" }}{{ end }}
{{ include "reader" (list "proxy" (ternary .Values.tls.secretName "tls" $own)) }}
{{- if and $own .Values.proxySecret }}{{ include "reader" (list "tunnel" .Values.proxySecret) }}{{ end }}
{{- if or .Values.caSecretName (not $own) }}{{ $ca := .Values.caSecretName | default "tls" }}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: core}, spec: {template: {spec: {
  containers: [{name: main, envFrom: [{secretRef: {name: {{ $ca }} }}]}]}}}}
{{- else }}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: core}, spec: {template: {spec: {containers: [{name: main}]}}}}
{{- end }}
"#;
    assert_eq!(
        cure_of(&chart_of(template, "{tls: {certSource: auto, secretName: ''}, caSecretName: ''}"))["values"],
        json!({"caSecretName": "tls-pinned", "tls": {"certSource": "secret", "secretName": "tls-pinned"}})
    );
}

#[test]
fn a_switch_or_a_choice_may_leave_the_certificate_to_cert_manager() {
    for (values, cure) in [
        ("tls: {useCertManager: false}", json!({"useCertManager": true})),
        ("tls:\n  # One of: helm, cert-manager\n  type: helm", json!({"type": "cert-manager"})),
    ] {
        let fix = cure_of(&chart_of(WEBHOOK, values));
        assert_eq!((&fix["values"]["tls"], &fix["issued"]), (&cure, &json!(["gate"])));
    }
}

#[test]
fn the_copies_of_a_certificate_share_a_row_and_nobody_is_warned_of_lost_data() {
    let chart = chart_of(WEBHOOK, "tls: {useCertManager: false}");
    insta::assert_snapshot!(preflight(&chart, &[]).run().exits(1).stdout);
}

#[test]
fn a_ca_that_is_only_a_value_is_named_with_a_way_to_keep_it_out_of_git() {
    let chart = chart_of(OWN_CA, "tls: {ca: {cert: '', key: ''}}");
    let content = |value: &str, key: &str| json!({"value": value, "secret": "ca", "key": key, "base64": false});
    let fix = searched(&chart)["fix"].take();
    assert_eq!(fix["content"], json!([content("tls.ca.cert", "crt"), content("tls.ca.key", "key")]));
    assert_eq!((&fix["values"], &fix["complete"]), (&json!({}), &json!(false)));
    insta::assert_snapshot!(preflight(&chart, &[]).run().exits(1).stdout);
}

#[test]
fn a_stable_chart_that_calls_lookup_passes_with_a_note() {
    let template = r#"
{apiVersion: v1, kind: ConfigMap, metadata: {name: ca}, data: {ca: "{{ (lookup "v1" "Secret" "a" "b").data }}"}}
"#;
    let shown = preflight(&chart_of(template, ""), &[]).run().ok();
    assert!(shown.contains("The chart calls `lookup` in templates/all.yaml"), "{shown}");
    assert!(!preflight(&chart_of(r#"{{ include "reader" (list "a" "b") }}"#, ""), &[]).run().ok().contains("lookup"));
}

#[test]
fn the_findings_take_three_renders_and_are_printed_before_the_search() {
    let folder = tempfile::tempdir().unwrap();
    let (helm, log) = (folder.path().join("helm"), folder.path().join("log"));
    let script = format!("#!/bin/sh\necho \"$1\" >> {}\nexec {} \"$@\"\n", log.display(), *HELM);
    Command::new("install").args(["-m", "755", "/dev/stdin"]).arg(&helm).run_with_input(script.as_bytes()).ok();
    // Helm's calls and syncproof's output go into the same file, in their order.
    let log_of = |flags: &[&str]| {
        std::fs::write(&log, "").unwrap();
        let mut command = preflight(&LEDGER, &[&["--helm", helm.to_str().unwrap()], flags].concat());
        command.stdout(std::fs::File::options().append(true).open(&log).unwrap());
        assert_eq!(command.status().unwrap().code(), Some(1));
        std::fs::read_to_string(&log).unwrap()
    };
    let (findings, whole) = (log_of(&["--no-search"]), log_of(&[]));
    assert!(findings.starts_with("template\ntemplate\ntemplate\nledger 0.1.0: 2 keys"), "{findings}");
    assert!(findings.matches("template\n").count() == 3 && !findings.contains("Values to set"), "{findings}");
    assert!(whole.starts_with(&findings) && whole.contains("Values to set"), "{whole}");
}
