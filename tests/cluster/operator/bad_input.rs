//! A malformed object never stops the operator from handling the other objects.

use crate::support::*;

#[track_caller]
fn assert_web_still_restarts(ns: &Namespace) {
    ns.wait_ready(WEB);
    ns.set_key(DB, "password", "second");
    ns.wait_restarted(WEB, 1);
}

#[test]
fn a_malformed_annotation_affects_only_its_own_report() {
    let ns = Namespace::new();
    let _operator = ns.operate(web().opted_in(), &[]);
    for workload in [
        deployment("bad-switch").annotation("syncproof.dev/restart", "yes, please"),
        deployment("bad-period").opted_in().annotation("syncproof.dev/quiet-period", "soon"),
    ] {
        let id = ns.deploy(workload.env_from(DB)).id();
        assert!(ns.wait_finding(&id, "AnnotationInvalid").to_string().contains("syncproof.dev/"));
    }
    assert_web_still_restarts(&ns);
    assert_eq!(ns.restarts("deployment/bad-switch"), 0);
}

#[test]
fn a_malformed_last_applied_annotation_is_not_changed() {
    let ns = Namespace::new();
    let garbage = ["{\"metadata\": {\"resourceVersion\"", "[]", "null", "", "{\"metadata\": 7}", &"[".repeat(10_000)];
    let staged: Vec<_> = (garbage.iter().enumerate())
        .map(|(index, text)| azure_key_vault_secret(&format!("bad-{index}"), "key").annotation(LAST_APPLIED, text))
        .map(|object| ns.apply(object))
        .collect();
    let _operator = ns.operate(web().opted_in(), &["--repair=last-applied"]);

    assert_web_still_restarts(&ns);
    for object in staged {
        ns.wait_baseline(&object.id());
        assert_eq!(ns.get(&object.id()), object);
    }
}

#[test]
fn an_object_of_the_wrong_shape_affects_only_its_own_report() {
    // The upstream CRDs would reject these objects. The test CRDs accept anything, as an older or edited CRD may.
    let cluster = Cluster::bare();
    cluster.install_report_crd();
    cluster.install_crd(include_bytes!("../../crds/application.yaml"));
    cluster.install_crd(include_bytes!("../../crds/azurekeyvaultsecret.yaml"));
    let ns = Namespace::on(&cluster);
    let listed =
        ns.apply(application("listed", &ns).with("/status/resources", "none").with("/spec/destination", 7)).id();
    ns.app_with_hook_secret("scanner");
    let _operator = ns.operate(web().opted_in(), &[]);
    let watched = ns.apply(azure_key_vault_secret("watched", "key").with("/spec/output", json!([1]))).id();

    ns.wait_finding("application/scanner", "HookSecretRecreated");
    assert_web_still_restarts(&ns);
    for id in [listed, watched] {
        assert!(!ns.wait_baseline(&id).is_ready(), "{id} could not be read, so it is not known to be healthy");
    }
    assert!(ns.syncproof(&["scan"]).exits(1).stdout.contains("HookSecretRecreated"));
}

#[test]
fn binary_and_empty_values_are_data_like_any_other() {
    let ns = Namespace::new();
    ns.apply(object("Secret", "empty"));
    ns.apply(object("ConfigMap", "blob").with("/binaryData/bytes", base64([0xff, 0x00])));
    let _operator = ns.operate(web().opted_in().env_from("secret/empty").volume("configmap/blob"), &[]);

    ns.patch("configmap/blob", json!({"binaryData": {"bytes": base64([0xfe, 0x00])}}));
    ns.wait_restarted(WEB, 1);
    ns.set_key(DB, "password", "");
    ns.wait_restarted(WEB, 2);
}
