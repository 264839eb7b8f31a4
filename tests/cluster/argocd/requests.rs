//! The requests that `refresh`, `sync` and the repairs write to an Application. The tests simulate Argo CD.

use crate::support::*;

const SHOP: &str = "application/shop";
const REFRESH: &str = "/metadata/annotations/argocd.argoproj.io~1refresh";

/// An Application whose last operation was a self-heal.
fn shop(ns: &Namespace) -> Value {
    let policy = json!({"automated": {"prune": true}, "syncOptions": ["ServerSideApply=true"], "retry": {"limit": 2}});
    application("shop", ns)
        .manages(&config_map("settings", &[]))
        .with("/spec/syncPolicy", policy)
        .with("/status/operationState/operation/sync/resources", json!([{"kind": "ConfigMap", "name": "settings"}]))
}

fn app_writes(ns: &Namespace) -> usize {
    ns.writes().iter().filter(|write| write.contains(" applications/")).count()
}

#[test]
fn a_sync_is_one_patch_that_keeps_the_options_pins_the_revision_and_clears_the_old_state() {
    let ns = Namespace::new();
    ns.apply(shop(&ns));
    ns.syncproof(&["sync", "shop", "--no-wait"]).ok();
    let app = ns.get(SHOP);
    let expected = json!({"revision": REVISION, "prune": false, "syncOptions": ["ServerSideApply=true"]});
    assert_eq!((&app["operation"]["sync"], app.number("/operation/retry/limit")), (&expected, 2));
    assert!(app["status"]["operationState"].is_null());
    ns.wait_event(SHOP, "SyncRequested");

    // A second sync is refused while the first is in progress, because Argo CD would lose it.
    assert!(ns.syncproof(&["sync", "shop", "--allow-unsafe"]).exits(1).stderr.contains("in progress"));
    assert_eq!(app_writes(&ns), 1);
}

#[test]
fn the_exit_status_of_a_sync_is_its_outcome() {
    let ns = Namespace::new();
    ns.apply(shop(&ns));
    for (phase, code) in [("Succeeded", 0), ("Failed", 1)] {
        std::thread::scope(|scope| {
            scope.spawn(|| ns.finish_sync(SHOP, phase));
            ns.syncproof(&["sync", "shop"]).exits(code);
        });
    }
    assert!(ns.syncproof(&["sync", "shop", "--timeout=1s"]).exits(1).stderr.contains("did not finish in time"));
    assert!(ns.syncproof(&["refresh", "shop", "--timeout=1s"]).exits(1).stderr.contains("not refreshed"));
    assert!(ns.syncproof(&["sync", "shpo"]).exits(2).stderr.contains("no Application"));
}

#[test]
fn refresh_and_sync_refuse_an_unsafe_app_without_allow_unsafe() {
    let ns = Namespace::new();
    ns.app_with_hook_secret("shop");
    ns.annotate(SHOP, "syncproof.dev/mute", "HookSecretRecreated");
    for verb in ["refresh", "sync"] {
        let stderr = ns.syncproof(&[verb, "shop"]).exits(1).stderr;
        assert!(stderr.contains("Secret/shop-admin") && stderr.contains("--allow-unsafe"), "{stderr}");
    }
    assert_eq!(app_writes(&ns), 0);

    ns.syncproof(&["refresh", "shop", "--allow-unsafe", "--no-wait"]).ok();
    assert_eq!(ns.get(SHOP).text(REFRESH), "hard");
    assert_eq!(ns.wait_event(SHOP, "RefreshRequested")["type"], "Warning");
}

#[test]
fn a_failed_sync_is_retried_once_even_across_operator_restarts() {
    let ns = Namespace::new();
    let settings = config_map("settings", &[]);
    let app = shop(&ns).merged(json!({"spec": {"syncPolicy": {"retry": null}}}));
    ns.apply(app.failed_on(&settings, "refused").annotation("syncproof.dev/repair", "retry-sync"));
    let mut first = ns.operator_with(&["--repair=retry-sync"]);
    let operation = ns.finish_sync(SHOP, "Failed");
    assert!(operation["sync"]["prune"] == true && operation["initiatedBy"]["automated"] == true, "{operation:#}");
    assert_eq!(operation["retry"]["limit"], 5);
    assert!(ns.wait_event(SHOP, "Repaired").text("/message").contains("retry-sync"));
    first.kill();

    // Someone else's failed sync replaces the operation that had syncproof's marker.
    let state = json!({"operation": {"info": null}, "message": "another end"});
    ns.patch(SHOP, json!({"status": {"operationState": state}}));
    let _second = ns.operator_with(&["--repair=retry-sync"]);
    ns.wait_report(SHOP, "to say that it was tried", |report| {
        let evidence = report.finding("SyncNotRetried").map(|it| it["evidence"].to_string()).unwrap_or_default();
        evidence.contains("another end") && evidence.contains("is not repeated")
    });
    assert_eq!(app_writes(&ns), 1);
}

#[test]
fn a_tenants_forged_status_reveals_nothing_and_holds_no_restart_of_another_tenant() {
    let (tenant, victim) = (Namespace::new(), Namespace::new());
    victim.app_with_hook_secret("shop");
    let token = victim.vault_secret_from_git("token", "shop");
    victim.export_and_apply(&token.id());
    let watched = format!("--namespaces={},{}", victim.name, tenant.name);
    let _operator = victim.operate(web().opted_in(), &[&watched, "--repair=retry-sync,hard-refresh,run-hooks"]);
    victim.wait_finding(&token.id(), "LastAppliedPoisoned");

    // Both apps claim a running sync in the victim's namespace. One lists objects that exist, and the other does not.
    for (name, suffix) in [("forged", ""), ("control", "-absent")] {
        let named = |kind: &str, name: &str| object(kind, &format!("{name}{suffix}"));
        let app = application(name, &victim)
            .manages(&named("Deployment", "web"))
            .runs_hook(&named("Secret", "shop-admin"))
            .runs_hook(&named("Secret", "db"))
            .failed_on(&named("AzureKeyVaultSecret", "token"), POISONED_SYNC);
        tenant
            .apply(app.with("/status/operationState/phase", "Running").with("/status/operationState/startedAt", now()));
        tenant.wait_baseline(&format!("application/{name}"));
    }
    victim.set_key(DB, "password", "second");
    victim.wait_restarted(WEB, 1);

    let seen = |name: &str| {
        let report = tenant.report(&format!("application/{name}")).unwrap();
        let conditions = report.items("/status/conditions").iter().map(|it| it.clone().with("/lastTransitionTime", ""));
        (report["status"]["findings"].clone(), conditions.collect::<Vec<_>>())
    };
    assert_eq!(seen("forged"), seen("control"));
    assert!(seen("forged").0.is_null());
    assert_eq!(victim.report(WEB).unwrap().text("/status/application"), "");
    assert_eq!(victim.wait_finding(&token.id(), "LastAppliedPoisoned")["severity"], "warning");
}
