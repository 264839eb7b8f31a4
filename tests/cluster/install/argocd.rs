//! The health check and the example Application in `deploy/argocd`.

use super::{helm, in_repository, read_yaml, tool};
use crate::support::*;

fn lua(value: &Value) -> String {
    let table = |entries: Vec<String>| format!("{{{}}}", entries.join(","));
    match value {
        Value::Null => "nil".into(),
        Value::String(text) => format!("[====[{text}]====]"),
        Value::Array(items) => table(items.iter().map(lua).collect()),
        Value::Object(fields) => table(fields.iter().map(|(key, it)| format!("[{key:?}]={}", lua(it))).collect()),
        other => other.to_string(),
    }
}

/// Runs the health check script as Argo CD does by default: with `obj`, and without the string library.
fn health(report: &Value) -> String {
    let patch = read_yaml("deploy/argocd/health.yaml");
    let script = patch.text("/data/resource.customizations.health.syncproof.dev_DriftReport");
    let program = format!(
        "local function check(obj, string) {script} end local it = check({}) print(it.status, it.message)",
        lua(report)
    );
    tool("lua").arg("-").run_with_input(program.as_bytes()).ok()
}

#[test]
fn the_health_check_follows_a_real_report() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().opted_in(), &[]);
    let ready = ns.wait_ready(WEB);
    assert!(health(&ready).starts_with("Healthy"));
    assert!(health(&ready.with("/status", Value::Null)).starts_with("Progressing"));

    ns.simulate(WEB, Pods::Unready);
    ns.set_key(DB, "password", "second");
    let restarting = ns.wait_report(WEB, "to be restarting", |report| !report.is_ready());
    assert!(health(&restarting).starts_with("Progressing\tRestarting: "));

    let git = ns.vault_secret_from_git("token", "shop");
    ns.export_and_apply(&git.id());
    let finding = ns.wait_finding(&git.id(), "LastAppliedPoisoned");
    let shown = health(&ns.report(&git.id()).unwrap());
    assert!(shown.starts_with("Degraded\tLastAppliedPoisoned: ") && shown.contains(finding.text("/fix")), "{shown}");

    let remote = ns.apply(application("far", &ns).with("/spec/destination/server", "https://far.test")).id();
    assert!(health(&ns.wait_baseline(&remote)).starts_with("Unknown\tRemoteCluster: "));
}

#[test]
fn the_example_application_is_accepted_and_its_values_render() {
    let ns = Namespace::new();
    let app = ns.apply(read_yaml("deploy/argocd/application.yaml").with("/metadata/namespace", ns.name.as_str()));
    assert!(in_repository(app.text("/spec/source/path")).join("Chart.yaml").exists());
    let deployment = helm::rendered("Deployment", &app["spec"]["source"]["helm"]["valuesObject"]);
    assert_eq!(deployment.number("/spec/replicas"), 2);
}
