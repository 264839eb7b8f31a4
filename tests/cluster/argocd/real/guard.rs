//! The guard beside the real Argo CD.

use super::harness::*;
use crate::support::*;

const RANDOM: &str =
    "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: {{ randAlpha 20 }} }}";

/// Presses Sync through Argo CD's API, as the web interface and the `argocd` CLI do. Returns the response.
pub fn press_sync(ns: &Namespace, app: &App) -> String {
    let file = |name: &str| ns.cluster.kubeconfig().with_file_name("argocd").join(name);
    let token = std::fs::read_to_string(file("admin-token")).unwrap();
    let mut curl = std::process::Command::new("curl");
    curl.args(["--silent", "--noproxy", "*", "--cacert"]).arg(file("ca.crt"));
    curl.args(["--oauth2-bearer", token.trim(), "--json", &json!({"appNamespace": ns.name}).to_string()]);
    curl.arg(format!("https://localhost:8080/api/v1/applications/{}/sync", app.name())).run().ok()
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn the_button_and_self_heal_are_refused_until_the_cure_is_let_through() {
    let ns = namespace();
    ns.install_guard("deny");
    let _operator = operator(&ns, &["--sync-settle=2s"]);
    let app = App::new(&ns, "shop");
    app.chart("app", RANDOM);
    app.create(|app| app);
    app.sync();
    let password = || ns.get("secret/db")["data"].clone();
    let original = password();
    app.refresh("hard");
    ns.wait_guarded(&app.id);

    let response = press_sync(&ns, &app);
    assert!(response.contains("new values for Secret/db") && response.contains("allow-sync="), "{response}");
    ns.patch(&app.id, json!({"spec": {"syncPolicy": {"automated": {"selfHeal": true}}}}));
    let is_refusal = |it: &Value| it["type"] == "SyncError" && it.text("/message").contains("is unsafe");
    app.wait("to show the refusal", |app| app.items("/status/conditions").iter().any(is_refusal));
    assert_eq!(password(), original);

    // The label stays until a render has matched the Secret for a while, so the cure needs the annotation.
    let cure = secret("db", &[]).with("/data", original.clone());
    let commit = app.chart("app", format!("{cure}\n---\n{}", config_map("new", &[]))).commit();
    ns.annotate(&app.id, "syncproof.dev/allow-sync", commit.as_str());
    app.refresh("normal");
    app.wait("to sync the cure", |app| app.text("/status/operationState/syncResult/revision") == commit);
    app.wait_synced();
    ns.annotate(&app.id, "syncproof.dev/allow-sync", Value::Null);
    ns.wait_unguarded(&app.id);
    assert!(!press_sync(&ns, &app).contains("is unsafe"));
    app.wait_phase("Succeeded");
    assert_eq!(password(), original);
}
