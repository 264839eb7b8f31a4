//! A chart that generates its own secrets moves from Helm to Argo CD.

use std::collections::BTreeSet;

use super::harness::*;
use super::recording::record;
use crate::commands::pin::stage::{STORE, SYNC, Stage, Values};
use crate::commands::preflight::SCANNER;
use crate::support::*;

pub const WORKLOADS: [&str; 2] = ["deployment/scanner-api", "deployment/scanner-db"];
const OBJECTS: [&str; 8] = [
    "application/scanner",
    "secret/scanner-db",
    "secret/scanner-htpasswd",
    "secret/scanner-tls",
    "secret/scanner-token",
    "persistentvolumeclaim/scanner-db",
    WORKLOADS[0],
    WORKLOADS[1],
];

/// Creates a PersistentVolume, installs the chart with Helm, and returns the Helm values that were used.
pub fn install(stage: &Stage) -> Value {
    let (ns, volume) = (&stage.ns, stage.home.path().join("volume"));
    let spec = json!({
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "1Mi"},
        "hostPath": {"path": volume, "type": "DirectoryOrCreate"},
    });
    let manifest = json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": ns.name}, "spec": spec});
    ns.kubectl_apply(manifest).ok();
    stage.helm("install", &["--set=restart=true", &format!("--set=persistence.volumeName={}", ns.name)]);
    WORKLOADS.iter().for_each(|workload| drop(ns.wait_rolled_out(workload)));
    json!({"restart": true, "persistence": {"volumeName": ns.name}})
}

fn pods(ns: &Namespace) -> BTreeSet<String> {
    WORKLOADS.iter().flat_map(|workload| ns.pods(workload)).map(|pod| pod.uid().to_owned()).collect()
}

/// Waits until the app's report has these findings on these Secrets.
#[track_caller]
fn wait_flagged(ns: &Namespace, app: &App, code: &str, secrets: &[&str]) -> Value {
    ns.wait_report(&app.id, &format!("to show {code} on {secrets:?}"), |report| {
        let found = report.items("/status/findings").iter().filter(|finding| finding["code"] == code);
        found.map(|finding| finding.text("/object/name")).collect::<BTreeSet<_>>().iter().eq(secrets)
    })
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn the_app_is_flagged_before_a_sync_and_a_forced_sync_restarts_nothing_until_the_values_are_pinned() {
    let stage = Stage::in_namespace(namespace(), SCANNER.as_ref());
    let (ns, values) = (&stage.ns, install(&stage));
    let (originals, first_pods) = (stage.values(), pods(ns));
    let _operator = operator(ns, &["--sync-settle=2s"]);
    WORKLOADS.iter().for_each(|workload| drop(ns.wait_ready(workload)));
    let app = App::new(ns, "scanner");
    app.copy(SCANNER);
    app.create(|app| app.with("/spec/source/helm/valuesObject", values.clone()));

    wait_flagged(ns, &app, "HookSecretRecreated", &["scanner-db", "scanner-tls"]);
    wait_flagged(ns, &app, "SecretRegenerated", &["scanner-htpasswd", "scanner-token"]);
    record(ns, "installed-by-helm", &OBJECTS);
    for command in ["sync", "refresh"] {
        let stderr = ns.syncproof(&[command, "scanner"]).exits(1).stderr;
        assert!(stderr.contains("SecretRegenerated") && stderr.contains("syncproof pin"), "{stderr}");
    }
    assert!(app.get()["status"]["operationState"].is_null());
    assert!(stage.values() == originals);

    ns.syncproof(&["sync", "scanner", "--allow-unsafe"]).ok();
    assert_ne!(stage.values()["scanner-db/password"], originals["scanner-db/password"]);
    wait_flagged(ns, &app, "CertificateAuthorityReplaced", &["scanner-tls"]);
    let report = wait_flagged(ns, &app, "CredentialNewerThanVolume", &["scanner-db"]);
    assert_eq!(report.finding("CredentialNewerThanVolume").unwrap()["severity"], "warning");
    for workload in WORKLOADS {
        let is_held = |report: &Value| report.warnings().contains(&"RestartHeld");
        ns.wait_report(workload, "to be held with a warning", is_held);
    }
    ns.barrier();
    assert_eq!(pods(ns), first_pods);
    record(ns, "forced-sync", &OBJECTS);

    // Delete a pod to show what a restart would have caused.
    ns.delete(&ns.pods(WORKLOADS[1])[0].id());
    ns.wait_report(&app.id, "to show the crash loop", |report| {
        report.finding("CredentialNewerThanVolume").is_some_and(|finding| finding["severity"] == "critical")
    });
    assert_eq!(WORKLOADS.map(|workload| ns.restarts(workload)), [0, 0]);

    follow_pin(&stage, &app, &originals);
    assert_eq!(app.refresh("hard").text("/status/sync/status"), "Synced");
    ns.wait_report(&app.id, "to be free of warnings", |report| report.warnings().is_empty());
    ns.syncproof(&["sync", "scanner"]).ok();
}

fn follow_pin(stage: &Stage, app: &App, originals: &Values) {
    let flags = ["--secret-store", "vault", "--output-dir", "out", "--pipe-to", STORE];
    let plan = stage.pin_with_chart(&flags).ok();
    stage.follow_until_sync(&plan);
    stage.ns.patch(&app.id, json!({"spec": {"source": {"helm": {"valuesObject": stage.pinned_values()}}}}));
    app.refresh("normal");
    stage.follow(&plan, SYNC);
    stage.follow_after_sync(&plan);

    WORKLOADS.iter().for_each(|workload| drop(stage.ns.wait_rolled_out(workload)));
    let password = String::from_utf8_lossy(&originals["scanner-db/password"]);
    assert_eq!(stage.ns.pod_env(WORKLOADS[1], "PASSWORD"), [password]);
}
