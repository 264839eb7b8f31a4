//! Which old key fills each new key. The rules have their own tests in `src/scenarios/pin_mapping.rs`.

use super::*;
use crate::commands::preflight::chart;

/// Two Secrets with the same keys, which one Helm value turns off. The CA's Secret sorts first, and `.Values.mounts`
/// says which Deployment mounts which Secret.
const PKI: &str = r#"
{{- if not .Values.tls.secretName }}
{{- range list "ca" "server" }}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ . }} }
stringData: {tls.crt: {{ randAlpha 20 }}, tls.key: {{ randAlpha 20 }} }
{{- end }}
{{- end }}
{{- range $name, $secret := .Values.mounts }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ $name }} }
spec:
  selector: {matchLabels: {app: {{ $name }} }}
  template:
    metadata: {labels: {app: {{ $name }} }}
    spec:
      containers: [{name: main, image: "registry.test/busybox:1", volumeMounts: [{name: tls, mountPath: /tls}]}]
      volumes: [{name: tls, projected: {sources: [{secret: {name: {{ $.Values.tls.secretName | default $secret }} }}]}}]
{{- end }}
"#;

/// Installs the chart with Helm and then syncs it once. Also returns the Secret values that Helm installed.
fn stage_with(mounts: &str) -> (Stage, Values, tempfile::TempDir) {
    let values = format!("{{tls: {{secretName: ''}}, mounts: {mounts}}}");
    let chart = chart(&[("templates/all.yaml", PKI), ("values.yaml", &values)]);
    let stage = Stage::with_chart(chart.path());
    stage.helm("install", &[]);
    let originals = stage.values();
    stage.sync(json!({}));
    (stage, originals, chart)
}

/// Follows the plan, and returns the certificate and key in the Secret that the plan's Helm values name.
fn mounted_after(stage: &Stage, flags: &[&str]) -> [Vec<u8>; 2] {
    let flags = [flags, &["--pipe-to", STORE, "--secret-store", "vault", "--output-dir", "."]].concat();
    stage.follow(&stage.pin_with_chart(&flags).ok(), "apply");
    stage.run_vault_controllers();
    let values = std::fs::read_to_string(stage.home.path().join("pinned-values.yaml")).unwrap();
    let name = serde_saphyr::from_str::<Value>(&values).unwrap().text("/tls/secretName").to_owned();
    ["tls.crt", "tls.key"].map(|key| stage.values()[&format!("{name}/{key}")].clone())
}

#[test]
fn a_server_gets_its_own_key_and_not_that_of_the_ca_beside_it() {
    let (stage, originals, _chart) = stage_with("{web: server}");
    let plan = stage.pin_with_chart(&[]).ok();
    let has_row = |row: [&str; 3]| plan.lines().any(|line| line.split_whitespace().eq(row));
    assert!(has_row(["server-pinned/tls.key", "server/tls.key", "Deployment/web"]), "{plan}");
    assert!(has_row(["ca-pinned/tls.key", "ca/tls.key", "-"]), "{plan}");

    assert!(mounted_after(&stage, &[]) == ["server/tls.crt", "server/tls.key"].map(|old| originals[old].clone()));
    assert!(stage.values()["ca-pinned/tls.key"] == originals["ca/tls.key"], "the CA's key is lost");
    let rest = stage.pin_with_chart(&[]).ok();
    assert!(!rest.contains("--pipe-to") && !rest.contains("kind: ExternalSecret") && rest.contains(SYNC), "{rest}");
}

#[test]
fn where_two_workloads_read_different_keys_nothing_is_guessed_and_the_user_chooses() {
    let (stage, originals, _chart) = stage_with("{web: server, signer: ca}");
    let plan = stage.pin_with_chart(&["--pipe-to", STORE]).exits(1).stdout;
    assert!(plan.contains("ca-pinned/tls.key is ambiguous: it may need ca/tls.key or server/tls.key"), "{plan}");
    assert!(!plan.contains("syncproof sync"), "{plan}");
    assert!(stage.in_vault("ca-tls-key") == originals["ca/tls.key"]);
    assert!(stage.in_vault("server-tls-key") == originals["server/tls.key"]);

    for mistyped in ["ca-pinned/tls.pem=server/tls.key", "ca-pinned/tls.key=servr/tls.key", "ca-pinned/tls.key"] {
        assert!(stage.pin_with_chart(&["--fill", mistyped]).exits(2).stderr.contains("--fill"));
    }
    let chosen = ["--fill", "ca-pinned/tls.crt=server/tls.crt", "--fill", "ca-pinned/tls.key=server/tls.key"];
    assert!(mounted_after(&stage, &chosen) == ["server/tls.crt", "server/tls.key"].map(|old| originals[old].clone()));
}

#[test]
fn keys_that_the_chart_renders_alike_are_ambiguous_once_one_has_been_rotated() {
    let alike = format!("{{{{ $value := randAlpha 20 }}}}{}", PKI.replace("{{ randAlpha 20 }}", "{{ $value }}"));
    let values = "{tls: {secretName: ''}, mounts: {web: server, signer: ca}}";
    let chart = chart(&[("templates/all.yaml", &alike), ("values.yaml", values)]);
    let stage = Stage::with_chart(chart.path());
    stage.helm("install", &[]);
    stage.sync(json!({}));
    stage.pin_with_chart(&[]).ok();

    stage.ns.set_key("secret/server", "tls.key", "rotated");
    let plan = stage.pin_with_chart(&["--live", "server/tls.key"]).exits(1).stdout;
    assert!(plan.contains("ca-pinned/tls.key is ambiguous") && !plan.contains("tls.crt is ambiguous"), "{plan}");
}

#[test]
fn the_user_can_overrule_a_row() {
    let (stage, originals, _chart) = stage_with("{web: server}");
    let mounted = mounted_after(&stage, &["--fill", "server-pinned/tls.crt=ca/tls.crt"]);
    assert!(mounted == ["ca/tls.crt", "server/tls.key"].map(|old| originals[old].clone()));
}
