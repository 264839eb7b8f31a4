//! The findings that are derived from an Application's own status.

use super::support::*;
use crate::api::ConditionStatus;
use crate::api::annotations::LAST_APPLIED;

pub const SHOP: &str = "Application/shop";
pub const FIRST: &str = "1111111111111111111111111111111111111111";
pub const SECOND: &str = "2222222222222222222222222222222222222222";
pub const RESOURCE_VERSION_ERROR: &str =
    "metadata.resourceVersion: Invalid value: 0x0: must be specified for an update";

fn git_source() -> Value {
    json!({ "repoURL": "https://git.example.com/apps.git", "path": "shop" })
}

/// An Application with self-heal, which is Synced at [`FIRST`] by a full sync.
pub fn synced(world: &World) -> Value {
    let result = json!({ "revision": FIRST, "source": git_source() });
    application("shop", &["/ConfigMap/settings"]).merged(json!({
        "spec": { "project": "default", "source": git_source(), "syncPolicy": { "automated": { "selfHeal": true } } },
        "status": {
            "sync": { "status": "Synced", "revision": FIRST, "comparedTo": { "source": git_source() } },
            "sourceType": "Directory",
            "controllerNamespace": "argocd",
            "reconciledAt": world.time(0),
            "history": [result.clone().merged(json!({ "deployedAt": world.time(0) }))],
            "operationState": {
                "phase": "Succeeded", "startedAt": world.time(0), "finishedAt": world.time(0), "syncResult": result,
            },
        },
    }))
}

pub fn world(flags: &[&str], change: Value) -> World {
    let mut world = World::new(flags);
    world.put(synced(&world).merged(change));
    world
}

pub fn failed() -> Value {
    json!({ "status": { "sync": { "status": "OutOfSync" }, "operationState": { "phase": "Failed", "message": "no" } } })
}

pub fn compared(revision: &str) -> Value {
    json!({ "status": { "sync": { "revision": revision } } })
}

/// A patch for an Application whose sync failed with a `resourceVersion` error on a custom resource of this kind.
pub fn failed_on_resource_version(group: &str, kind: &str, namespace: &str) -> Value {
    let entry = json!({ "group": group, "version": "v1", "kind": kind, "namespace": namespace, "name": "token" });
    let result = entry.clone().merged(json!({ "status": "SyncFailed", "message": RESOURCE_VERSION_ERROR }));
    failed().merged(json!({ "status": {
        "resources": [entry.merged(json!({ "status": "OutOfSync" }))],
        "operationState": { "syncResult": { "resources": [result] } },
    } }))
}

pub fn poisoned(object: Value) -> Value {
    object.annotation(LAST_APPLIED, r#"{"metadata":{"resourceVersion":"7"}}"#)
}

fn running(message: &str) -> Value {
    let state = json!({ "phase": "Running", "message": message, "finishedAt": null });
    json!({ "operation": { "sync": {} }, "status": { "operationState": state } })
}

fn codes(change: Value) -> Vec<Code> {
    world(&[], change).codes(SHOP)
}

const NEVER_POLLS: [&str; 1] = ["--refresh-overdue-after=0s"];

#[test]
fn a_failed_sync_is_not_retried_until_the_revision_or_the_source_changes() {
    assert_eq!(codes(failed()), [Code::SyncNotRetried]);

    assert_eq!(codes(failed().merged(compared(SECOND))), []);
    assert_eq!(codes(failed().merged(json!({ "spec": { "source": { "path": "other" } } }))), []);
    assert_eq!(codes(failed().merged(json!({ "status": { "sync": { "status": "Synced" } } }))), []);
    assert_eq!(codes(failed().merged(json!({ "spec": { "syncPolicy": { "automated": { "enabled": false } } } }))), []);
    assert_eq!(codes(failed().merged(json!({ "operation": { "sync": {} } }))), []);
}

#[test]
fn argo_cds_sync_error_condition_is_recognized_in_both_wordings() {
    for words in ["Failed sync attempt to", "Failed last sync attempt to"] {
        let condition = json!({ "type": "SyncError", "message": format!("{words} {FIRST}: no") });
        let change = failed().merged(compared(SECOND)).merged(json!({ "status": { "conditions": [condition] } }));
        assert_eq!(codes(change), [Code::SyncNotRetried]);
    }
}

#[test]
fn several_sources_are_compared_revision_by_revision() {
    let sources = json!([git_source(), git_source().merged(json!({ "path": "", "ref": "values" }))]);
    let render = |second| json!({ "revision": "", "revisions": [FIRST, second], "source": {}, "sources": sources });
    let app = |second| {
        json!({ "spec": { "sources": sources }, "status": {
            "sync": render(second).merged(json!({ "comparedTo": { "sources": sources } })),
            "operationState": { "syncResult": render(FIRST) },
            "history": [render(FIRST)],
        } })
    };
    assert_eq!(codes(app(FIRST)), []);
    assert_eq!(codes(app(SECOND)), [Code::RevisionUnconfirmed]);
    assert_eq!(codes(app(FIRST).merged(failed())), [Code::SyncNotRetried]);
    assert_eq!(codes(app(SECOND).merged(failed())), []);
}

#[test]
fn a_long_sync_is_stuck_and_names_what_it_waits_for() {
    let mut world = world(&NEVER_POLLS, running("waiting for healthy state of apps/Deployment/web"));
    world.skip(29 * 60);
    world.assert_silent();
    world.skip(60);
    let message = &world.finding(SHOP, Code::SyncStuck).message;
    assert!(message.contains("waits for healthy state of apps/Deployment/web"), "{message}");
}

#[test]
fn endless_retries_are_stuck_and_do_not_rewrite_the_report() {
    let attempt = |number: u32| {
        running(&format!("it failed. Retrying attempt #{number} at 12:0{number}PM."))
            .merged(json!({ "status": { "operationState": { "retryCount": number } } }))
    };
    let mut world = world(&NEVER_POLLS, attempt(1));
    world.skip(3600);
    let before = world.finding(SHOP, Code::SyncStuck).clone();
    world.patch(SHOP, attempt(2));
    assert_eq!(world.findings(SHOP), [before]);
}

#[test]
fn time_spent_waiting_for_a_sync_window_does_not_count_as_stuck() {
    let mut world = world(&NEVER_POLLS, running("Sync operation blocked by sync window"));
    world.skip(8 * 3600);
    world.patch(SHOP, running("waiting for completion of hook batch/Job/migrate"));
    world.skip(29 * 60);
    world.assert_silent();
    world.skip(60);
    assert_eq!(world.codes(SHOP), [Code::SyncStuck]);
}

#[test]
fn a_refresh_is_overdue_when_the_comparisons_stop() {
    let mut world = world(&[], json!({}));
    let settled = world.reports.clone();
    for _ in 0..20 {
        world.skip(180);
        world.patch(SHOP, json!({ "status": { "reconciledAt": world.time(0) } }));
    }
    assert_eq!(world.reports, settled);
    world.skip(1800);
    assert_eq!(world.codes(SHOP), [Code::RefreshOverdue]);
    world.put(world.get(SHOP).annotation("argocd.argoproj.io/skip-reconcile", "true"));
    assert_eq!(world.codes(SHOP), []);
}

#[test]
fn a_refresh_is_overdue_when_argo_cd_ignores_the_request_or_never_reconciled_the_app() {
    let mut ignored = world(&NEVER_POLLS, json!({}));
    ignored.skip(86400);
    ignored.put(ignored.get(SHOP).annotation("argocd.argoproj.io/refresh", "hard"));
    ignored.skip(590);
    ignored.assert_silent();
    ignored.skip(10);
    assert_eq!(ignored.codes(SHOP), [Code::RefreshOverdue]);

    let mut never_reconciled = world(&[], json!({ "status": null }));
    never_reconciled.assert_silent();
    never_reconciled.skip(1800);
    assert!(never_reconciled.finding(SHOP, Code::RefreshOverdue).message.contains("never"));
}

#[test]
fn failing_comparisons_are_unknown_and_then_overdue_without_quoting_values() {
    let error = json!({ "type": "ComparisonError", "message": "helm template --set password=hunter2 failed" });
    let mut world = world(&[], json!({ "status": { "sync": { "status": "Unknown" }, "conditions": [error] } }));
    assert_eq!(world.ready(SHOP), (ConditionStatus::Unknown, "NotCompared"));
    world.skip(600);
    assert_eq!(world.codes(SHOP), [Code::RefreshOverdue]);
    assert!(!format!("{:?}{:?}", world.reports, world.store).contains("hunter2"));
}

#[test]
fn inline_values_and_repository_passwords_are_not_kept() {
    let source = json!({ "repoURL": "https://ci:hunter2@git.example.com/a.git", "helm": { "values": "p: hunter2" } });
    let world = world(&[], json!({ "spec": { "source": source } }));
    assert!(!format!("{:?}", world.store).contains("hunter2"));
}

#[test]
fn a_commit_that_no_sync_deployed_is_info_and_later_commits_do_not_rewrite_the_report() {
    let mut world = world(&[], compared(SECOND));
    assert_eq!(world.finding(SHOP, Code::RevisionUnconfirmed).severity, Severity::Info);
    assert_eq!(world.ready(SHOP).0, ConditionStatus::True);
    let before = world.reports.clone();
    world.patch(SHOP, compared(&"3".repeat(40)));
    assert_eq!(world.reports, before);
}

#[test]
fn a_partial_sync_confirms_no_revision() {
    let result = json!({ "status": { "operationState": { "syncResult": { "revision": SECOND } } } });
    let partial = json!({ "status": { "operationState": { "operation": { "sync": { "resources": [{}] } } } } });
    assert_eq!(codes(compared(SECOND).merged(result.clone())), []);
    assert_eq!(codes(compared(SECOND).merged(result).merged(partial.clone())), [Code::RevisionUnconfirmed]);
    // Without a history, the deployed revision is unknown, so nothing is reported.
    assert_eq!(codes(partial.merged(json!({ "status": { "history": [] } }))), []);
}

#[test]
fn a_comparison_that_lags_behind_a_sync_is_not_reported() {
    let mut world = world(&[], json!({}));
    world.wait(10);
    let state = json!({ "finishedAt": world.time(0), "syncResult": { "revision": SECOND } });
    world.patch(SHOP, json!({ "status": { "operationState": state } }));
    assert_eq!(world.codes(SHOP), []);
}

#[test]
fn a_failed_sync_names_a_poisoned_object_of_any_kind_or_cluster() {
    let mut world = world(&[], failed_on_resource_version("cert-manager.io", "Issuer", "ns"));
    let finding = world.finding(SHOP, Code::LastAppliedPoisoned);
    assert_eq!((finding.severity, finding.object.to_string().as_str()), (Severity::Critical, "Issuer ns/token"));
    assert!(finding.fix.contains("kubectl annotate -n ns Issuer.v1.cert-manager.io/token "), "{}", finding.fix);

    // An object of a watched kind gets the finding in its own report, unless it is in another cluster.
    world.patch(SHOP, failed_on_resource_version("spv.no", "AzureKeyVaultSecret", "ns"));
    assert_eq!(world.codes(SHOP), [Code::SyncNotRetried]);
    world.patch(SHOP, json!({ "spec": { "destination": { "server": "https://spoke.example.com" } } }));
    assert_eq!(world.codes(SHOP), [Code::LastAppliedPoisoned, Code::SyncNotRetried]);
}

#[test]
fn an_app_in_its_controllers_namespace_is_unknown_until_that_namespace_is_trusted() {
    let elsewhere = json!({ "metadata": { "namespace": "gitops" }, "status": { "controllerNamespace": "gitops" } });
    let path = "Application/gitops/shop";
    assert_eq!(world(&[], elsewhere.clone()).ready(path), (ConditionStatus::Unknown, "NamespaceNotBelieved"));
    assert_eq!(world(&["--argocd-namespaces=gitops"], elsewhere).ready(path).0, ConditionStatus::True);
    let tenants = json!({ "metadata": { "namespace": "gitops" }, "status": { "resources": [] } });
    assert_eq!(world(&[], tenants).ready(path).0, ConditionStatus::True);
}

#[test]
fn a_sync_with_the_apply_strategy_confirms_no_revision() {
    for (strategy, expected) in [("apply", vec![Code::RevisionUnconfirmed]), ("hook", vec![])] {
        let mut world = world(&[], json!({}));
        world.skip(60);
        let mut history = world.get(SHOP)["status"]["history"].take();
        let (now, result) = (world.time(0), json!({ "revision": SECOND, "source": git_source() }));
        history = history.with_item("", result.clone().merged(json!({ "deployStartedAt": now, "deployedAt": now })));
        let operation = json!({ "sync": { "syncStrategy": { strategy: {} } } });
        let state = json!({ "operation": operation, "startedAt": now, "finishedAt": now, "syncResult": result });
        let status = json!({ "reconciledAt": now, "history": history, "operationState": state });
        world.patch(SHOP, compared(SECOND).merged(json!({ "status": status })));
        assert_eq!(world.codes(SHOP), expected, "{strategy}");
    }
}
