//! Fixes for Sealed Secrets and for Reflector's copies. The tests simulate both controllers.

use super::*;
use crate::support::*;

const STALE: &str = "VaultSyncStale";

#[test]
fn an_existing_secret_is_handed_to_its_sealed_secret() {
    let ns = Namespace::new();
    ns.apply(secret("db", &[("password", "a")]));
    let id = ns.apply(object("SealedSecret", "db").with("/spec/encryptedData/password", "AgBB")).id();
    let message = r#"failed update: Resource "db" already exists and is not managed by SealedSecret"#;
    let failing =
        json!({"type": "Synced", "status": "False", "message": message, "lastTransitionTime": seconds_ago(900)});
    ns.patch(&format!("{id}/status"), json!({"status": {"observedGeneration": 1, "conditions": [failing]}}));
    let _operator = ns.operator();
    ns.wait_finding(&id, STALE);
    let terminal = Terminal::new(&ns);
    let managed = "secret/db/metadata/annotations/sealedsecrets.bitnami.com/managed";
    terminal.paste(command_in(&terminal.finding(&id, STALE), "kubectl annotate"), &[managed]);
}

#[test]
fn an_edited_copy_is_marked_for_reflector_to_write_again() {
    let ns = Namespace::new();
    let key = |name: &str| format!("reflector.v1.k8s.emberstack.com/{name}");
    let source = ns.apply(secret("source", &[("password", "a")]).annotation(&key("reflection-allowed"), "true"));
    let copy = secret("db", &[("password", "by hand")]).annotation(&key("reflects"), &format!("{}/source", ns.name));
    ns.apply(copy.annotation(&key("reflected-version"), source.text("/metadata/resourceVersion")));
    let _operator = ns.operator_with(&["--vault-grace=1s"]);
    ns.wait_finding(DB, STALE);
    let terminal = Terminal::new(&ns);
    let scan = terminal.syncproof(&["scan", "--vault-grace=1s", "-o", "json"]).json();
    let finding = scan.items("/items").iter().find_map(|report| report.finding(STALE)).unwrap();
    let version = format!("secret/db/metadata/annotations/{}", key("reflected-version"));
    terminal.paste(command_in(finding, "kubectl annotate"), &[&version]);
    ns.set_key(DB, "password", "a");
    ns.wait_cleared(DB, STALE);
}
