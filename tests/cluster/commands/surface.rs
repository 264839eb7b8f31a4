//! The fields of the JSON output that were released must still exist. `src/scenarios/surface.rs` checks the rest.

#[path = "../../surface/check.rs"]
mod check;

use std::collections::BTreeSet;

use self::check::assert_nothing_is_gone;
use crate::commands::preflight::{SCANNER, chart, preflight};
use crate::support::*;

/// Each field with its type, and each finding code.
fn fields(value: &Value, path: &str) -> BTreeSet<String> {
    match value {
        // The fields below this path are the chart's Helm values, not syncproof's output format.
        _ if path == ".fix.values" => [path.to_owned()].into(),
        Value::Object(all) => all.iter().flat_map(|(name, inner)| fields(inner, &format!("{path}.{name}"))).collect(),
        Value::Array(items) => items.iter().flat_map(|item| fields(item, &format!("{path}[]"))).collect(),
        Value::String(code) if path == ".findings[].code" => [format!("{path}={code}")].into(),
        Value::String(_) => [format!("{path} string")].into(),
        Value::Number(_) => [format!("{path} number")].into(),
        Value::Bool(_) => [format!("{path} boolean")].into(),
        Value::Null => BTreeSet::new(),
    }
}

#[test]
fn the_json_of_scan() {
    let ns = Namespace::new();
    ns.app_with_hook_secret("shop");
    assert_nothing_is_gone("scan-json", fields(&ns.syncproof(&["scan", "-o", "json"]).exits(1).json(), ""));
}

#[test]
fn the_json_of_preflight() {
    let renamed = "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ randAlpha 8 | lower }} }}";
    let claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {helm.sh/hook: pre-install}}}";
    let other = chart(&[("templates/renamed.yaml", renamed), ("templates/claim.yaml", claim)]);
    let runs = [preflight(&SCANNER, &["--set", "checksum=true"]), preflight(&other, &[])];
    let found = runs.map(|mut run| fields(&run.args(["-o", "json"]).run().exits(1).json(), ""));
    assert_nothing_is_gone("preflight-json", found.into_iter().flatten());
}

#[test]
fn the_json_of_explain_verify_and_rotation() {
    let ns = Namespace::new();
    ns.app_with_hook_secret("shop");
    for (surface, args) in [
        ("explain-json", &["explain", "secret/shop-admin"][..]),
        ("verify-json", &["verify", "shop", "--timeout=0s"]),
        ("rotation-json", &["rotation", "secret/shop-admin", "--key=password", "--since=0s"]),
    ] {
        assert_nothing_is_gone(surface, fields(&ns.syncproof(&[args, &["-o", "json"]].concat()).json(), ""));
    }
}
