//! A Secret that is a hook is deleted and created again by each full sync.

use crate::support::*;

const CODE: &str = "HookSecretRecreated";
const APP: &str = "application/scanner";

#[track_caller]
fn assert_not_reported(ns: &Namespace) {
    let _operator = ns.operator();
    ns.wait_baseline(APP);
    ns.barrier();
    assert!(ns.findings(CODE).is_empty(), "{:#?}", ns.findings(CODE));
}

#[test]
fn a_hook_secret_is_reported_while_a_long_lived_workload_uses_it() {
    let ns = Namespace::new();
    ns.app_with_hook_secret("scanner");
    let _operator = ns.operator();

    let finding = ns.wait_finding(APP, CODE);
    assert_eq!(finding["object"], json!({"kind": "Secret", "namespace": ns.name, "name": "scanner-admin"}));
    assert_ne!(finding.text("/fix"), "");
    assert_eq!(ns.report(APP).unwrap().condition("SyncUnsafe"), ("True", CODE));

    ns.delete("deployment/scanner");
    ns.wait_cleared(APP, CODE);
}

#[test]
fn a_secret_with_argo_cds_own_hook_annotation_is_reported() {
    let ns = Namespace::new();
    let hook = db_secret().annotation("argocd.argoproj.io/hook", "PreSync").tracked_by("scanner", &ns);
    ns.apply(&hook);
    let consumer = ns.deploy(stateful_set("store").volume(DB).tracked_by("scanner", &ns));
    ns.apply(application("scanner", &ns).runs_hook(&hook).manages(&consumer));
    let _operator = ns.operator();
    assert_eq!(ns.wait_finding(APP, CODE).text("/object/name"), "db");
}

#[test]
fn a_hook_secret_that_only_a_hook_job_uses_is_not_reported() {
    let ns = Namespace::new();
    let hook = ns.apply(db_secret().helm_hook().tracked_by("scanner", &ns));
    let migration = ns.apply(job("migrate").env_from(DB).helm_hook().tracked_by("scanner", &ns));
    ns.apply(application("scanner", &ns).runs_hook(&hook).runs_hook(&migration));
    assert_not_reported(&ns);
}

#[test]
fn a_hook_secret_that_helm_manages_without_argo_cd_is_not_reported() {
    let ns = Namespace::new();
    ns.apply_as("helm", db_secret().helm_hook().label("app.kubernetes.io/managed-by", "Helm"));
    ns.deploy(web());
    ns.apply(application("scanner", &ns));
    assert_not_reported(&ns);
}

#[test]
fn an_ordinary_secret_and_a_hook_that_argo_cd_never_applies_are_not_reported() {
    let ns = Namespace::new();
    let ordinary = ns.apply(db_secret().tracked_by("scanner", &ns));
    let for_helm_test = ns.apply(secret("probe", &[("key", "value")]).annotation("helm.sh/hook", "test"));
    let consumer = ns.deploy(web().env_from(&for_helm_test.id()).tracked_by("scanner", &ns));
    ns.apply(application("scanner", &ns).manages(&ordinary).manages(&consumer));
    assert_not_reported(&ns);
}
