//! The guard on a real API server. The tests simulate Argo CD.

use crate::install::helm::{self, Release};
use crate::support::*;

const SHOP: &str = "application/shop";
const ALLOW_SYNC: &str = "syncproof.dev/allow-sync";
const LABEL: &str = "/metadata/labels/syncproof.dev~1sync-unsafe";

fn guarded(ns: &Namespace) -> Operator {
    ns.app_with_hook_secret("shop");
    ns.install_guard("deny");
    let operator = ns.operator();
    ns.wait_guarded(SHOP);
    operator
}

#[test]
fn only_a_new_sync_of_the_unsafe_app_is_refused_and_only_while_it_is_unsafe() {
    let ns = Namespace::new();
    let _operator = guarded(&ns);
    let refusal = ns.try_sync(SHOP, json!({})).exits(1).stderr;
    for part in ["Secret/shop-admin", "syncproof pin", &format!("{ALLOW_SYNC}={REVISION}")] {
        assert!(refusal.contains(part), "{refusal}");
    }
    ns.try_sync(SHOP, json!({"dryRun": true})).ok();
    ns.patch(
        SHOP,
        json!({"spec": {"source": {"targetRevision": "next"}}, "status": {"health": {"status": "Degraded"}}}),
    );
    ns.apply(application("other", &ns));
    ns.try_sync("application/other", json!({})).ok();

    ns.patch(&ns.report_id(SHOP), json!({"metadata": {"labels": null}}));
    ns.wait_report(SHOP, "to get its label back", |report| report.text(LABEL) == "true");
    ns.annotate(SHOP, "syncproof.dev/render-stable", "true");
    ns.wait_unguarded(SHOP);
    assert!(ns.report(SHOP).unwrap().pointer(LABEL).is_none());

    // An operation that started in time can be terminated, and the app can be deleted.
    ns.patch(SHOP, json!({"operation": {"sync": {}}}));
    ns.annotate(SHOP, "syncproof.dev/render-stable", Value::Null);
    ns.wait_report(SHOP, "to be labelled", |report| report.text(LABEL) == "true");
    ns.patch(SHOP, json!({"status": {"operationState": {"phase": "Terminating"}}}));
    ns.patch(SHOP, json!({"operation": null}));
    ns.wait_guarded(SHOP);
    ns.delete(SHOP);
}

#[test]
fn allow_sync_lets_its_revision_through_and_no_other() {
    let ns = Namespace::new();
    let _operator = guarded(&ns);
    let refusal = ns.wait_guarded(SHOP).stderr;
    ns.paste(refusal.rsplit('`').nth(1).unwrap());
    ns.try_sync(SHOP, json!({"revision": REVISION})).ok();
    ns.try_sync(SHOP, json!({})).ok();

    let (other, both) = ("b".repeat(40), format!("1.2.0, {REVISION}"));
    for (allowed, sync, passes) in [
        (REVISION, json!({"revision": other}), false),
        (&REVISION[..7], json!({"revision": REVISION}), true),
        (&REVISION[..4], json!({"revision": REVISION}), false),
        ("1.2.0", json!({"revision": "1.2.0"}), true),
        ("1.2.0-rc", json!({"revision": "1.2.0-rc.2"}), false),
        (&both, json!({"revisions": ["1.2.0", REVISION]}), true),
        (&both, json!({"revisions": ["1.2.0", other]}), false),
        (REVISION, json!({"revisions": ["1.2.0", REVISION]}), true),
        ("1.2.0", json!({"revisions": ["1.2.0", REVISION]}), false),
        ("", json!({"revision": REVISION}), false),
    ] {
        ns.annotate(SHOP, ALLOW_SYNC, allowed);
        assert_eq!(ns.try_sync(SHOP, sync.clone()).code == 0, passes, "{allowed} for {sync}");
    }
}

#[test]
fn sync_with_allow_unsafe_passes_the_guard_once() {
    let ns = Namespace::new();
    let _operator = guarded(&ns);
    std::thread::scope(|scope| {
        scope.spawn(|| ns.finish_sync(SHOP, "Succeeded"));
        ns.syncproof(&["sync", "shop", "--allow-unsafe"]).ok();
    });
    ns.try_sync(SHOP, json!({})).exits(1);

    ns.syncproof(&["sync", "shop", "--allow-unsafe", "--no-wait"]).ok();
    ns.finish_sync(SHOP, "Succeeded");
    ns.try_sync(SHOP, json!({})).exits(1);
}

#[test]
fn warn_lets_the_sync_through_with_the_message() {
    let ns = Namespace::new();
    ns.app_with_hook_secret("shop");
    ns.install_guard("warn");
    let _operator = ns.operator();
    assert!(ns.wait_guarded(SHOP).exits(0).stderr.starts_with("Warning:"));
}

#[test]
fn syncs_go_through_without_the_report_the_release_or_the_crd() {
    let ns = Namespace::on(&Cluster::private());
    ns.app_with_hook_secret("shop");
    let values = json!({"guard": "deny", "reportOnly": true, "argocd": {"namespaces": [ns.name]}});
    let release = Release::install(&ns, values);
    let label_report = || {
        let _operator = release.operator(&[]);
        ns.wait_guarded(SHOP).exits(1);
    };
    label_report();
    ns.delete(&ns.report_id(SHOP));
    ns.wait_unguarded(SHOP);

    label_report();
    helm::uninstall(&ns);
    ns.wait_unguarded(SHOP);
    assert_eq!(
        ns.kubectl(&["get", "validatingadmissionpolicies,validatingadmissionpolicybindings", "-o=name"]).ok(),
        ""
    );

    ns.install_guard("deny");
    ns.wait_guarded(SHOP);
    ns.kubectl(&["delete", "crd/driftreports.syncproof.dev"]).ok();
    ns.wait_unguarded(SHOP);
}

#[test]
fn a_role_without_patch_still_gets_its_reports() {
    let ns = Namespace::new();
    ns.app_with_hook_secret("shop");
    let release = Release::install(&ns, json!({"namespaces": [ns.name], "argocd": {"namespaces": [ns.name]}}));
    let mut role = ns.get(&release.role());
    let rules = role["rules"].as_array_mut().unwrap().iter_mut();
    for rule in rules.filter(|rule| rule["resources"] == json!(["driftreports"])) {
        rule["verbs"].as_array_mut().unwrap().retain(|verb| verb != "patch");
    }
    ns.patch(&release.role(), json!({"rules": role["rules"]}));
    let operator = release.operator(&[]);
    operator.wait_log("the role lacks patch on driftreports");
    assert!(ns.report(SHOP).unwrap().text("/status/unsafeSync").contains("Secret/shop-admin"));
    assert!(!operator.logs().contains("cannot write the report"));
}

#[test]
fn the_guard_is_off_by_default_and_says_why_it_needs_kubernetes_1_30() {
    let policies = |values: Value| {
        helm::render(&values).iter().filter(|object| object.text("/kind").starts_with("ValidatingAdmission")).count()
    };
    assert_eq!([json!({}), json!({"guard": false}), json!({"guard": "warn"})].map(policies), [0, 0, 2]);
    helm::template(&json!({"guard": true})).exits(1);
    let on_1_29 = |guard: &str| helm::template_with(&json!({"guard": guard}), &["--kube-version=1.29.9-eks-1"]);
    assert!(on_1_29("deny").exits(1).stderr.contains("guard needs Kubernetes 1.30"));
    on_1_29("off").ok();
}
