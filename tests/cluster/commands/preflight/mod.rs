//! Tests of `syncproof preflight`, with the real Helm. No cluster is needed.

mod bad_input;
pub mod cures;
mod harbor;
mod issues;
mod not_offered;
mod values;

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use tempfile::TempDir;

use crate::support::*;

pub const SCANNER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/charts/scanner");
pub const LEDGER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/charts/ledger");

/// `generated` renders a Secret with a random password. `reader` renders a Deployment that reads a Secret.
const HELPERS: &str = r#"
{{- define "generated" }}
---
{apiVersion: v1, kind: Secret, metadata: {name: {{ . }} }, stringData: {password: {{ randAlpha 20 }} }}
{{ end }}
{{- define "reader" }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ first . }} }
spec:
  selector: {matchLabels: {app: {{ first . }} }}
  template:
    metadata: {labels: {app: {{ first . }} }}
    spec:
      containers: [{name: main, image: "registry.test/busybox:1", envFrom: [{secretRef: {name: {{ last . }} }}]}]
{{ end }}
"#;

/// The pinned Helm, or the one that `SYNCPROOF_TEST_HELM` names.
pub static HELM: LazyLock<String> = LazyLock::new(|| {
    std::env::var("SYNCPROOF_TEST_HELM").unwrap_or_else(|_| {
        let path = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/hack/tools")).arg("helm").run().ok();
        let found =
            std::env::split_paths(path.trim_end()).map(|folder| folder.join("helm")).find(|helm| helm.is_file());
        found.unwrap().to_str().unwrap().to_owned()
    })
});

pub fn preflight(chart: &impl AsRef<Path>, args: &[&str]) -> Command {
    let mut command = syncproof();
    command.arg("preflight").arg(chart.as_ref()).args(["--helm", &HELM]).args(args);
    command
}

/// A chart named `demo` with these files.
pub fn chart(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in [("Chart.yaml", "{apiVersion: v2, name: demo, version: 1.0.0}")].iter().chain(files) {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

/// A chart with one template, which may include [`HELPERS`].
pub fn chart_of(template: &str, values: &str) -> TempDir {
    chart(&[("templates/_helpers.tpl", HELPERS), ("templates/all.yaml", template), ("values.yaml", values)])
}

/// The JSON result for a chart that has a finding.
#[track_caller]
fn searched(chart: &impl AsRef<Path>) -> Value {
    preflight(chart, &["-o", "json"]).run().exits(1).json()
}

/// Returns the `fix` for the chart, after checking that the chart passes with its values.
#[track_caller]
fn cure_of(chart: &impl AsRef<Path>) -> Value {
    let fix = searched(chart)["fix"].take();
    assert_eq!(fix["complete"], true, "{fix:#}");
    preflight(chart, &["-f", "-", "--no-search"]).run_with_input(fix["values"].to_string().as_bytes()).ok();
    fix
}

/// Each finding as `code Kind/name key-or-field`.
fn findings(result: &Value) -> Vec<String> {
    let describe = |finding: &Value| {
        let [code, kind, name, key, field] =
            ["/code", "/object/kind", "/object/name", "/key", "/field"].map(|at| finding.text(at));
        format!("{code} {kind}/{name} {key}{field}").trim_end().to_owned()
    };
    result.items("/findings").iter().map(describe).collect()
}

#[test]
fn a_chart_that_generates_its_secrets_gets_suggested_values() {
    let output = preflight(&SCANNER, &["--set", "checksum=true"]).run().exits(1);
    assert_eq!(output.stderr, "");
    insta::assert_snapshot!(output.stdout);
}

#[test]
fn the_suggested_values_make_the_chart_pass() {
    let found = preflight(&SCANNER, &["-o", "json", "-n", "security"]).run().exits(1);
    insta::assert_snapshot!("json", found.stdout);

    let values = found.json()["fix"]["values"].to_string();
    let pinned = preflight(&SCANNER, &["-f", "-", "--set", "checksum=true"]).run_with_input(values.as_bytes());
    insta::assert_snapshot!("pinned", pinned.ok());
}

#[test]
fn help_has_examples() {
    assert!(syncproof().args(["preflight", "--help"]).run().ok().contains("Examples:\n  syncproof preflight"));
}
