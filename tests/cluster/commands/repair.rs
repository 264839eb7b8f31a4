//! Tests of `syncproof repair`.

use crate::support::*;

/// A CRD whose preferred version is not the storage version, and lacks `spec.size`.
fn widget_crd(kind: &str, scope: &str) -> Value {
    let version = |name: &str, stored: bool, fields: Value| {
        let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
        json!({"name": name, "served": true, "storage": stored, "schema": {"openAPIV3Schema": schema}})
    };
    let plural = format!("{}s", kind.to_lowercase());
    let versions = [version("v1", false, json!({})), version("v2beta1", true, json!({"size": {"type": "integer"}}))];
    let spec = json!({"group": "example.test", "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": versions});
    object("CustomResourceDefinition", &format!("{plural}.example.test")).with("/spec", spec)
}

#[test]
fn any_custom_kind_is_listed_and_cleaned_and_loses_nothing() {
    let cluster = Cluster::bare();
    let ns = Namespace::on(&cluster);
    let manifest = |kind: &str, name: &str| json!({"apiVersion": "example.test/v2beta1", "kind": kind, "metadata": {"name": name}, "spec": {"size": 3}});
    let (widget, gadget) = (manifest("Widget", "a").tracked_by("shop", &ns), manifest("Gadget", "b"));
    cluster.install_crd(widget_crd("Widget", "Namespaced").to_string().as_bytes());
    cluster.install_crd(widget_crd("Gadget", "Cluster").to_string().as_bytes());
    for object in [&widget, &gadget, &manifest("Widget", "healthy"), &db_secret()] {
        ns.kubectl_apply(object).ok();
    }
    for id in ["widgets.v2beta1.example.test/a", "gadgets.v2beta1.example.test/b", DB] {
        ns.export_and_apply(id);
    }
    assert!(ns.kubectl_apply(&widget).stderr.contains("must be specified for an update"));
    let repair = |args: &[&str]| ns.syncproof_as(&cluster.product_kubeconfig(), &[&["repair"], args].concat());

    insta::assert_snapshot!("dry_run", ns.steady(&repair(&["-A", "--dry-run"]).exits(1).stdout));
    assert!(cluster.audit_log().is_empty());
    let folder = cluster.scratch();
    let refused = ns.syncproof_as(&ns.reader_of(&["widgets"], folder.path()), &["repair"]).exits(1).stdout;
    assert!(refused.contains("cannot patch") && refused.contains("Cleaned 0 of 1"), "{refused}");

    insta::assert_snapshot!("cleaned", ns.steady(&repair(&[]).ok()));
    assert_eq!(ns.writes(), ["patch widgets/a"]);
    assert_eq!(ns.kubectl(&["get", "widgets.v2beta1.example.test/a", "-o", "jsonpath={.spec.size}"]).ok(), "3");
    ns.kubectl_apply(&widget).ok();

    repair(&["-A"]).ok();
    ns.kubectl_apply(&gadget).ok();
    assert!(repair(&["-A", "--dry-run"]).ok().starts_with("No poisoned annotation"));
}

#[test]
fn a_kind_that_cannot_be_listed_is_named() {
    let ns = Namespace::new();
    let folder = ns.cluster.scratch();
    let output = ns.syncproof_as(&ns.reader_of(&["applications"], folder.path()), &["repair"]).exits(0);
    assert!(
        output.stdout.contains("Not checked: ") && output.stderr.contains("azurekeyvaultsecrets.spv.no"),
        "{output:?}"
    );
}

#[test]
fn one_object_is_cleaned_alone_and_a_wrong_name_is_an_error() {
    let ns = Namespace::new();
    for name in ["a", "b"] {
        ns.export_and_apply(&ns.vault_secret_from_git(name, "shop").id());
    }
    let repair = |args: &[&str]| ns.syncproof_as(&ns.cluster.product_kubeconfig(), &[&["repair"], args].concat());
    for (args, words) in [
        (&["azurekeyvaultsecret/c"][..], "not found"),
        (&["secret/a"], "no custom kind \"secret\""),
        (&["a"], "expected KIND/NAME"),
        (&["azurekeyvaultsecret/a", "-A"], "-n"),
    ] {
        let error = repair(args).exits(2).stderr;
        assert!(error.contains(words), "{error}");
    }
    repair(&["AzureKeyVaultSecret.spv.no/a", "--dry-run"]).exits(1);
    repair(&["azurekeyvaultsecrets.v2beta1.spv.no/a"]).ok();
    assert!(repair(&["azurekeyvaultsecret/a"]).ok().starts_with("No poisoned annotation"));
    assert_eq!(ns.writes(), ["patch azurekeyvaultsecrets/a"]);
}
