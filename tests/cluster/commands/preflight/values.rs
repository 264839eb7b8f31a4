//! Finding the Helm values that make a chart render the same every time.

use super::*;

const DATABASE: &str = r#"
{{- if not .Values.auth.existingSecret }}
{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {PASSWORD: {{ randAlpha 20 }} }}
{{- end }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  template:
    spec:
      containers:
        - name: db
          {{- with .Values.auth.existingSecret }}
          env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: {{ . }}, key: db-password}}}]
          {{- else }}
          envFrom: [{secretRef: {name: db}}]
          {{- end }}
"#;

fn package(chart: &Path, into: &Path) {
    Command::new(&*HELM).arg("package").arg(chart).arg("--destination").arg(into).run().ok();
}

#[test]
fn a_packed_subchart_is_searched_under_its_alias() {
    let database = chart(&[("templates/all.yaml", DATABASE), ("values.yaml", "auth: {existingSecret: ''}")]);
    let metadata =
        "{apiVersion: v2, name: shop, version: 1.0.0, dependencies: [{name: demo, version: 1.0.0, alias: pg}]}";
    let shop = chart(&[("Chart.yaml", metadata)]);
    package(database.path(), &shop.path().join("charts"));
    package(shop.path(), database.path());

    for chart in [shop.path(), &database.path().join("shop-1.0.0.tgz")] {
        let fix = &preflight(&chart, &["-o", "json"]).run().exits(1).json()["fix"];
        let secret = json!({"value": "pg.auth.existingSecret", "name": "db-pinned", "keys": ["db-password"]});
        assert_eq!((&fix["secrets"], &fix["complete"]), (&json!([secret]), &json!(true)));
    }
}

#[test]
fn a_secret_name_value_may_need_a_second_value_or_have_no_effect() {
    let template = r#"
{{- if .Values.broken.existingSecret }}{{ fail "not like this" }}{{ end }}
{{- if eq .Values.tls.certSource "auto" }}
{apiVersion: v1, kind: Secret, metadata: {name: web}, stringData: {tls.key: {{ randAlpha 20 }} }}
{{- end }}
---
{apiVersion: v1, kind: Secret, metadata: {name: stubborn}, stringData: {seed: {{ randAlpha 20 }} }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  tls: [{secretName: {{ eq .Values.tls.certSource "auto" | ternary "web" .Values.tls.secretName }} }]
"#;
    let values = "{tls: {certSource: auto, secretName: '', caSecretName: ''}, broken: {}, smtp: {existingSecret: ''}}";
    let chart = chart(&[("templates/all.yaml", template), ("values.yaml", values)]);
    insta::assert_snapshot!(preflight(&chart, &["--set", "smtp.existingSecret=mail"]).run().exits(1).stdout);
}

#[test]
fn a_chart_is_pulled_once_and_nothing_is_left_behind() {
    use std::io::{BufRead, BufReader, Write};
    let (served, temporary) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    package(Path::new(SCANNER), served.path());
    let archive = std::fs::read(served.path().join("scanner-0.1.0.tgz")).unwrap();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/scanner-0.1.0.tgz", listener.local_addr().unwrap());
    // The server responds only once, so a second pull would fail.
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", archive.len()).unwrap();
        stream.write_all(&archive).unwrap();
    });

    let mut command = preflight(&url, &["-o", "json"]);
    let found = command.env("TMPDIR", temporary.path()).env("HOME", served.path()).run().exits(1).json();
    assert_eq!(found["fix"]["complete"], true);
    assert_eq!(std::fs::read_dir(&temporary).unwrap().count(), 0);
}
