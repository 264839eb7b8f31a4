//! Findings about secret providers, tested with the API server's real schemas, Events and `managedFields`.

use crate::support::*;

const API: &str = "azurekeyvaultsecret/api";

#[test]
fn an_overdue_poll_quotes_the_warning_event_and_the_fix_command_shows_it() {
    let ns = Namespace::new();
    ns.vault_secret_from_git("api", "shop");
    let _operator = ns.operator();
    ns.wait_ready(API);

    let message = "Failed to get secret for 'api' from Azure Key Vault 'vault': StatusCode=403";
    let about = json!({"kind": "AzureKeyVaultSecret", "namespace": ns.name, "name": "api"});
    let event = object("Event", "api.1").with("/type", "Warning").with("/reason", "ErrAzureVault");
    ns.apply(event.with("/message", message).with("/involvedObject", about));
    ns.patch(&format!("{API}/status"), json!({"status": {"lastAzureUpdate": seconds_ago(3600)}}));
    let quotes = |report: &Value| report.text("/status/findings/0/evidence/0").ends_with(message);
    let report = ns.wait_report(API, "to quote the Event", quotes);
    assert_eq!(report.condition("SecretDrifted"), ("True", "VaultSyncStale"));
    assert!(ns.paste(command_in(report.finding("VaultSyncStale").unwrap(), "kubectl get")).contains(message));

    ns.poll_key_vault("api", "from-the-vault");
    ns.wait_ready(API);
}

#[test]
fn an_edited_value_names_its_writer_and_the_report_contains_no_hash() {
    let ns = Namespace::new();
    ns.vault_secret_from_git("api", "shop");
    let _operator = ns.operator_with(&["--vault-poll-period=1s"]);
    ns.patch_as("kubectl-edit", "secret/api", json!({"data": {"token": base64("by-hand")}}));
    let finding = ns.wait_finding(API, "VaultSecretMismatch");
    assert_eq!(finding.text("/evidence/1"), "Last written by kubectl-edit.");
    assert!(!ns.report(API).unwrap().to_string().contains(ns.get(API).text("/status/secretHash")));
    assert!(ns.paste(command_in(&finding, "kubectl get")).contains("kubectl-edit"));

    ns.poll_key_vault("api", "from-the-vault");
    ns.wait_ready(API);
}

#[test]
fn an_external_secret_is_overdue_by_the_interval_that_its_schema_defaults() {
    let ns = Namespace::new();
    let id = ns.apply(external_secret("db")).id();
    ns.refresh_external("db", "first", 7200);
    let _operator = ns.operator();
    assert!(ns.wait_finding(&id, "VaultSyncStale").text("/message").contains("is due every 1h"));
    ns.refresh_external("db", "first", 0);
    ns.wait_gone(&ns.report_id(&id));
}

#[test]
fn a_key_that_a_mounted_class_never_delivers_is_named() {
    let ns = Namespace::new();
    ns.apply(db_secret());
    let class = ns.apply(provider_class("db", &["password", "user"])).id();
    ns.deploy(mounting_class(web(), "db"));
    ns.report_mounts(WEB, "db", "1");
    let _operator = ns.operator_with(&["--missing-grace=1s"]);
    assert!(ns.wait_finding(&class, "SourceMissing").text("/message").contains("key user of Secret/db"));
    ns.set_key(DB, "user", "app");
    ns.wait_cleared(&class, "SourceMissing");
}

#[test]
fn a_store_that_is_not_ready_is_the_one_cause_of_its_external_secrets() {
    let ns = Namespace::new();
    let fail = |id: &str, message: &str| {
        let ready =
            json!({"type": "Ready", "status": "False", "message": message, "lastTransitionTime": seconds_ago(7200)});
        ns.patch(&format!("{id}/status"), json!({"status": {"conditions": [ready]}}));
    };
    let provider = json!({"fake": {"data": []}});
    fail(&ns.apply(object("SecretStore", "vault").with("/spec/provider", provider)).id(), "Vault is sealed");
    for name in ["db", "api"] {
        let store = json!({"kind": "SecretStore", "name": "vault"});
        fail(&ns.apply(external_secret(name).with("/spec/secretStoreRef", store)).id(), "could not get secret data");
    }
    let operator = ns.operator();
    operator.wait_metric("syncproof_condition", &[("kind", "SecretStore"), ("name", "vault")], Some(1.0));
    for name in ["db", "api"] {
        operator.wait_metric("syncproof_condition_covered", &[("name", name), ("role", "effect")], Some(1.0));
    }
    let scan = ns.syncproof(&["scan", "-o", "json"]).exits(1).json();
    assert_eq!(scan.items("/problems").len(), 1, "{scan:#}");
}
