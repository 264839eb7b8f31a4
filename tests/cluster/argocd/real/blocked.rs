//! Syncs that fail on a poisoned last-applied annotation, wait for ever, or wait for a window.

use super::harness::*;
use super::recording::record;
use crate::support::*;

const POISONED: &str = "LastAppliedPoisoned";
const TOKEN: &str = "azurekeyvaultsecret/token";
const REPAIRS: &str = "--repair=last-applied,retry-sync";

/// Turns on self-heal, opts the app in to the `retry-sync` repair, and shortens Argo CD's five retries.
pub fn with_quick_retries(app: Value) -> Value {
    let retry = json!({"limit": 5, "backoff": {"duration": "1s", "factor": 1}});
    self_healing(app).with("/spec/syncPolicy/retry", retry).annotation("syncproof.dev/repair", "retry-sync")
}

/// Deploys [`TOKEN`], and returns the Secret that akv2k8s would write for it.
fn deploy_token(ns: &Namespace, app: &App, edit: impl FnOnce(Value) -> Value) -> Value {
    app.manifest(&azure_key_vault_secret("token", "token"));
    app.create(|app| edit(with_quick_retries(app)));
    app.wait_phase("Succeeded");
    let status = json!({"status": polled_status("token", "token", "value")});
    let live = ns.patch_as("azure-keyvault-controller", &format!("{TOKEN}/status"), status);
    ns.apply_as("azure-keyvault-controller", secret("token", &[("token", "value")]).owned_by(&live))
}

#[track_caller]
pub fn wait_refused(app: &App) -> Value {
    app.wait_phase("Failed");
    let failed = app.wait("to give up", |app| app.text("/status/conditions/0/type") == "SyncError");
    let message = failed.text("/status/operationState/message");
    assert!(message.contains("must be specified for an update") && message.contains("retried 5 times"), "{message}");
    failed
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn cleaning_alone_makes_the_app_synced_where_nothing_else_differs() {
    let ns = namespace();
    let app = App::new(&ns, "shop");
    let output = deploy_token(&ns, &app, |app| app);
    ns.export_and_apply(TOKEN);
    let failed = wait_refused(&app);
    record(&ns, "poisoned", &[&app.id, TOKEN]);

    let _operator = operator(&ns, &["--repair=last-applied"]);
    assert_eq!(app.wait_synced()["status"]["operationState"], failed["status"]["operationState"]);
    ns.wait_ready(&app.id);
    assert_eq!(ns.get("secret/token"), output);
    record(&ns, "cleaned", &[&app.id, TOKEN]);
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn an_ignore_rule_fixes_nothing_and_the_repairs_deliver_the_blocked_commit() {
    let ns = namespace();
    let app = App::new(&ns, "shop");
    let fields = ["/metadata/resourceVersion", "/metadata/uid", "/metadata/generation", "/status"];
    let rule = json!([{"group": "spv.no", "kind": "AzureKeyVaultSecret", "jsonPointers": fields}]);
    let output = deploy_token(&ns, &app, |app| app.with("/spec/ignoreDifferences", rule));
    ns.export_and_apply(TOKEN);
    app.manifest(&azure_key_vault_secret("token", "token").label("team", "payments")).commit();
    app.refresh("normal");
    app.wait("to fail", |app| app.text("/status/operationState/phase") == "Failed");
    wait_refused(&app);

    let watching = operator(&ns, &[]);
    let finding = ns.wait_finding(&app.id, POISONED);
    assert_eq!(finding["severity"], "critical");
    assert!(finding["evidence"].to_string().contains("still polling"), "{finding:#}");
    ns.wait_finding(&app.id, "SyncNotRetried");
    drop(watching);

    let _repairing = operator(&ns, &[REPAIRS]);
    let state = &app.wait_phase("Succeeded")["status"]["operationState"];
    assert_eq!(state.text("/operation/initiatedBy/username"), "syncproof");
    app.wait_synced();
    assert_eq!(ns.get(TOKEN).text("/metadata/labels/team"), "payments");
    assert_eq!(ns.get("secret/token"), output);
    ns.wait_ready(&app.id);
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn an_unwatched_kind_is_cleaned_by_the_pasted_fix_and_by_the_repairs() {
    let ns = namespace();
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let crd = object("CustomResourceDefinition", "widgets.example.com").with(
        "/spec",
        json!({
            "group": "example.com", "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        }),
    );
    ns.cluster.install_crd(crd.to_string().as_bytes());
    let app = App::new(&ns, "shop");
    let widget = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "one"}});
    app.manifest(&widget);
    app.create(with_quick_retries);
    app.wait_phase("Succeeded");
    app.wait_synced();
    ns.export_and_apply("widget/one");
    wait_refused(&app);

    let watching = operator(&ns, &[]);
    ns.paste(command_in(&ns.wait_finding(&app.id, POISONED), "syncproof repair"));
    ns.wait_cleared(&app.id, POISONED);
    ns.syncproof(&["sync", "shop"]).ok();
    drop(watching);

    ns.export_and_apply("widget/one");
    wait_refused(&app);
    let _repairing = operator(&ns, &[REPAIRS]);
    ns.wait_event(&app.id, "Repaired");
    app.wait_synced();
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn a_hook_claim_that_never_binds_is_named_and_the_pasted_command_ends_the_sync() {
    let ns = namespace();
    let app = App::new(&ns, "shop");
    let spec = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": "absent", "resources": {"requests": {"storage": "1Mi"}}});
    app.manifest(&object("PersistentVolumeClaim", "data").with("/spec", spec).helm_hook());
    app.manifest(&config_map("settings", &[]));
    app.create(|app| app);
    app.start_sync();

    let _operator = operator(&ns, &["--sync-stuck-after=5s"]);
    app.wait("to wait", |app| app.text("/status/operationState/message").starts_with("waiting for completion"));
    let names_the_claim = |report: &Value| {
        report.finding("SyncStuck").is_some_and(|it| it.text("/message").contains("PersistentVolumeClaim/data"))
    };
    let report = ns.wait_report(&app.id, "to name the claim", names_the_claim);
    record(&ns, "stuck", &[&app.id]);
    assert!(ns.syncproof(&["sync", "shop"]).exits(1).stderr.contains("another operation is in progress"));

    ns.paste(command_in(report.finding("SyncStuck").unwrap(), "kubectl patch"));
    assert_eq!(app.wait_phase("Failed").text("/status/operationState/message"), "Operation terminated");
    ns.wait_cleared(&app.id, "SyncStuck");
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn sync_is_refused_if_argo_cd_would_wait_for_a_window() {
    let ns = namespace();
    let argocd_ns = Namespace::named(&ns.cluster, "argocd");
    let window = json!({"kind": "deny", "schedule": "* * * * *", "duration": "1h", "applications": ["{shop,cart}"]});
    let spec = argocd_ns.get("appproject/default")["spec"].take().with("/syncWindows", json!([window]));
    argocd_ns.apply(object("AppProject", "frozen").with("/spec", spec));
    let app = App::new(&ns, "shop");
    app.manifest(&config_map("settings", &[]));
    app.create(|app| app.with("/spec/project", "frozen"));

    let stderr = ns.syncproof(&["sync", "shop", "--argocd-namespaces=argocd"]).exits(1).stderr;
    assert!(stderr.contains("a sync window of AppProject argocd/frozen denies it"), "{stderr}");
    app.start_sync();
    app.wait("to be held", |app| app.text("/status/operationState/message").contains("blocked by sync window"));
    record(&ns, "window", &[&app.id]);
}
