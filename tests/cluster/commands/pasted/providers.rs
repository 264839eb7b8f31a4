//! Fixes for the objects of secret providers, and for the Secrets that they write.

use super::*;
use crate::support::*;

const POISONED: &str = "LastAppliedPoisoned";
const SHOP: &str = "application/shop";

/// Poisons an AzureKeyVaultSecret with fields that only the CRD's storage version has. Returns its Git manifest.
fn poisoned_vault_object(ns: &Namespace) -> Value {
    let git = azure_key_vault_secret("token", "token")
        .with("/spec/output/configMap", json!({"name": "token", "dataKey": "token"}))
        .with("/spec/vault/azureIdentity/name", "reader")
        .tracked_by("shop", ns);
    ns.kubectl_apply(&git).ok();
    ns.export_and_apply("azurekeyvaultsecrets.v2beta1.spv.no/token");
    ns.kubectl_apply(&git).exits(1);
    git
}

fn last_applied(id: &str) -> String {
    format!("{id}/metadata/annotations/{LAST_APPLIED}")
}

#[test]
fn both_fixes_for_a_poisoned_annotation_keep_the_fields_of_the_stored_version() {
    let ns = Namespace::new();
    let terminal = Terminal::new(&ns);
    for start in ["syncproof repair", "kubectl annotate"] {
        let git = poisoned_vault_object(&ns);
        assert!(terminal.finding(&git.id(), POISONED).text("/fix").starts_with("Run `syncproof repair "));
        terminal.apply_fix(&git.id(), POISONED, start, &[&last_applied(&git.id())]);
        ns.kubectl_apply(&git).ok();
    }
}

#[test]
fn a_write_through_the_preferred_version_loses_fields_as_on_the_real_crd() {
    let ns = Namespace::new();
    let id = poisoned_vault_object(&ns).id();
    let lost = ["spec/output/configMap", "spec/vault/azureIdentity"].map(|field| format!("{id}/{field}"));
    assert_changes(&ns, &[&last_applied(&id), &lost[0], &lost[1]], || {
        ns.kubectl(&["annotate", &id, &format!("{LAST_APPLIED}-")]).ok();
    });
}

#[test]
fn the_fixes_for_an_object_that_only_the_failed_sync_names_work_once_the_context_is_filled_in() {
    let ns = Namespace::new();
    let terminal = Terminal::new(&ns);
    for start in ["syncproof repair", "kubectl annotate"] {
        let git = poisoned_vault_object(&ns);
        let remote = json!({"name": "spoke", "namespace": ns.name});
        ns.apply(application("shop", &ns).failed_on(&git, POISONED_SYNC).with("/spec/destination", remote));
        let finding = terminal.finding(SHOP, POISONED);
        let line = command_in(&finding, start);
        assert!(line.ends_with(" --context DESTINATION_CLUSTER"), "{line}");
        terminal.paste(&line.replace("DESTINATION_CLUSTER", &format!("{CONTEXT:?}")), &[&last_applied(&git.id())]);
        ns.kubectl_apply(&git).ok();
    }
}

#[test]
fn the_repair_that_replaces_an_ignore_rule_cleans_the_namespace_of_its_objects() {
    let ns = Namespace::new();
    let git = poisoned_vault_object(&ns);
    let rule = json!({"group": "spv.no", "kind": git["kind"], "jsonPointers": ["/metadata/resourceVersion"]});
    let app = application("shop", &ns).manages(&git).with("/spec/destination/namespace", "");
    ns.apply(app.with_item("/spec/ignoreDifferences", rule));
    let terminal = Terminal::new(&ns);
    let finding = terminal.finding(SHOP, "IgnoreRuleIneffective");
    terminal.paste(command_in(&finding, "syncproof repair"), &[&last_applied(&git.id())]);
    terminal.wait_cleared(SHOP, POISONED);
}

#[test]
fn a_failing_external_secret_is_asked_to_refresh_even_if_it_was_asked_before() {
    let ns = Namespace::new();
    let id = ns.apply(external_secret("db").annotation("force-sync", "1")).id();
    let failing = json!({"type": "Ready", "status": "False", "reason": "SecretSyncedError", "message": "denied"});
    let status = json!({"conditions": [failing.with("/lastTransitionTime", seconds_ago(7200))]});
    ns.patch(&format!("{id}/status"), json!({"status": status}));
    let terminal = Terminal::new(&ns);
    let finding = terminal.finding(&id, "VaultSyncStale");
    terminal.paste(command_in(&finding, "kubectl annotate"), &["externalsecret/db/metadata/annotations/force-sync"]);
    assert!(ns.get(&id).text("/metadata/annotations/force-sync").parse::<u64>().unwrap() > 1);
    ns.refresh_external("db", "first", 0);
    terminal.wait_cleared(&id, "VaultSyncStale");
}

#[test]
fn a_copied_tracking_label_is_removed() {
    let ns = Namespace::new();
    let id = ns.apply(external_secret("db").with("/spec/target/creationPolicy", "Orphan")).id();
    ns.refresh_external("db", "first", 0);
    let labels = json!({"app.kubernetes.io/instance": "shop", "team": "a"});
    ns.patch(DB, json!({"metadata": {"ownerReferences": null, "labels": labels}}));
    ns.apply(application("shop", &ns).manages(&db_secret()).with("/status/resources/0/requiresPruning", true));
    let terminal = Terminal::new(&ns);
    let finding = terminal.finding(&id, "SecretContested");
    terminal.paste(command_in(&finding, "kubectl label"), &["secret/db/metadata/labels/app.kubernetes.io/instance"]);
    // Without the label, Argo CD stops listing the Secret in the app.
    ns.apply(application("shop", &ns));
    terminal.wait_cleared(&id, "SecretContested");
}
