//! A last-applied annotation that holds a resourceVersion makes every later apply fail.

use crate::support::*;

const CODE: &str = "LastAppliedPoisoned";
const TOKEN: &str = "azurekeyvaultsecret/token";
const SHOP: &str = "application/shop";

/// Creates [`TOKEN`] and its Application, and returns the token's Git manifest.
fn stage(ns: &Namespace) -> Value {
    let git = ns.vault_secret_from_git("token", "shop");
    ns.apply(application("shop", ns).manages(&git));
    git
}

#[track_caller]
fn assert_git_is_refused(ns: &Namespace, git: &Value) {
    let stderr = ns.kubectl_apply(git).exits(1).stderr;
    assert!(stderr.contains("must be specified for an update"), "{stderr}");
}

#[test]
fn a_poisoned_annotation_is_found_before_any_sync_fails_and_not_repaired_without_the_flag() {
    let ns = Namespace::new();
    let git = stage(&ns);
    let _operator = ns.operator();
    assert!(ns.wait_baseline(TOKEN).finding(CODE).is_none());

    ns.export_and_apply(TOKEN);
    let poisoned = ns.get(TOKEN);
    for subject in [TOKEN, SHOP] {
        let finding = ns.wait_finding(subject, CODE);
        assert_eq!(finding["severity"], "warning");
        assert_eq!(finding["object"], json!({"kind": "AzureKeyVaultSecret", "namespace": ns.name, "name": "token"}));
        assert_eq!(ns.report(subject).unwrap().condition("SyncBlocked"), ("True", CODE));
    }
    assert_eq!(ns.wait_event(TOKEN, CODE)["type"], "Warning");

    ns.barrier();
    assert_eq!(ns.get(TOKEN), poisoned);
    let writes = ns.writes();
    assert!(!writes.iter().any(|write| write.contains(" azurekeyvaultsecrets/")), "{writes:?}");
    assert_git_is_refused(&ns, &git);
}

#[test]
fn the_finding_is_critical_once_a_sync_has_failed_on_the_object() {
    let ns = Namespace::new();
    let git = stage(&ns);
    ns.export_and_apply(TOKEN);
    let _operator = ns.operator();
    ns.wait_finding(TOKEN, CODE);

    ns.apply(application("shop", &ns).failed_on(&git, POISONED_SYNC));
    for subject in [TOKEN, SHOP] {
        ns.wait_report(subject, "to be critical", |it| it.finding(CODE).is_some_and(|it| it["severity"] == "critical"));
    }
}

#[test]
fn the_repair_lets_git_apply_again_and_loses_nothing() {
    let ns = Namespace::new();
    let git = stage(&ns);
    ns.kubectl_apply(git.clone().label("dropped-from-git", "yes")).ok();
    ns.export_and_apply(TOKEN);
    assert_git_is_refused(&ns, &git);
    let (before, output) = (ns.get(TOKEN), ns.get("secret/token"));

    let _operator = ns.operator_with(&["--repair=last-applied"]);
    ns.wait_event(TOKEN, "Repaired");
    ns.kubectl_apply(&git).ok();

    let after = ns.get(TOKEN);
    assert_eq!((after.uid(), &after["spec"], &after["status"]), (before.uid(), &before["spec"], &before["status"]));
    assert_eq!(after.text("/metadata/labels/dropped-from-git"), "");
    assert_eq!(ns.get("secret/token"), output);
    for subject in [TOKEN, SHOP] {
        ns.wait_report(subject, "to be unblocked", |report| report.condition("SyncBlocked").0 == "False");
    }
}

#[test]
fn the_finding_clears_with_an_event_when_someone_removes_the_annotation() {
    let ns = Namespace::new();
    stage(&ns);
    ns.export_and_apply(TOKEN);
    let _operator = ns.operator();
    ns.wait_finding(SHOP, CODE);
    ns.wait_event(TOKEN, CODE);

    ns.annotate(TOKEN, LAST_APPLIED, Value::Null);
    ns.wait_cleared(TOKEN, CODE);
    ns.wait_cleared(SHOP, CODE);
    eventually("an Event for the clearing", || {
        let events = ns.events(TOKEN, CODE);
        if events.iter().any(|event| event["type"] == "Normal") { Ok(()) } else { Err(format!("{events:#?}")) }
    });
}

#[test]
fn similar_but_harmless_objects_are_neither_reported_nor_repaired() {
    let ns = Namespace::new();
    let clean = ns.vault_secret_from_git("token", "shop");
    let mentions_version = azure_key_vault_secret("mention", "resourceVersion").annotation("resourceVersion", "7");
    ns.kubectl_apply(&mentions_version).ok();
    ns.kubectl_apply(db_secret()).ok();
    ns.export_and_apply(DB);
    // akv2k8s copies all annotations of its object to the Secret that it writes.
    let copied = clean.clone().with("/metadata/resourceVersion", "7").to_string();
    ns.annotate("secret/token", LAST_APPLIED, copied);
    ns.apply(application("shop", &ns).manages(&clean).manages(&mentions_version).manages(&db_secret()));

    let _operator = ns.operator_with(&["--repair=last-applied"]);
    for subject in [TOKEN, SHOP, "azurekeyvaultsecret/mention"] {
        ns.wait_baseline(subject);
    }
    ns.barrier();
    assert!(ns.findings(CODE).is_empty(), "{:#?}", ns.findings(CODE));
    let writes = ns.writes();
    let patches: Vec<_> = writes.iter().filter(|write| write.starts_with("patch")).collect();
    assert_eq!(patches, ["patch secrets/syncproof-key"]);
}
