//! Gaps that the user can close, and the plan after that.

use super::*;
use crate::commands::preflight::chart_of;
use crate::commands::preflight::cures::{OWN_CA, WEBHOOK};

#[test]
fn a_ca_goes_in_as_a_value_and_an_ignore_rule_keeps_what_it_signed() {
    let chart = chart_of(OWN_CA, "tls: {ca: {cert: '', key: ''}}");
    let stage = Stage::with_chart(chart.path());
    stage.sync(json!({}));
    let plan = stage.pin_with_chart(&["--key-vault=prod", "--output-dir=out", "--pipe-to", STORE]).exits(1).stdout;
    insta::assert_snapshot!(stage.masked(&plan));

    let stored = |name: &str| String::from_utf8(stage.in_vault(name)).unwrap();
    let values = json!({"tls": {"ca": {"cert": stored("ca-crt"), "key": stored("ca-key")}}});
    std::fs::write(stage.home.path().join("ca.json"), values.to_string()).unwrap();
    let plan = stage.pin_with_chart(&["-f", "ca.json"]).exits(1).stdout;
    assert!(!plan.contains("tls.ca.cert") && plan.contains("ignoreDifferences rule for /data/crt"), "{plan}");

    let rule = json!({"kind": "Secret", "name": "web", "jsonPointers": ["/data/crt"]});
    let spec = json!({"ignoreDifferences": [rule], "syncPolicy": {"syncOptions": ["RespectIgnoreDifferences=true"]}});
    stage.ns.patch("application/scanner", json!({"spec": spec}));
    insta::assert_snapshot!("closed", stage.masked(&stage.pin_with_chart(&["-f", "ca.json", "--output-dir=."]).ok()));
}

#[test]
fn a_cure_that_needs_cert_manager_is_a_gap_without_it() {
    let chart = chart_of(WEBHOOK, "tls: {useCertManager: false}");
    let cluster = Cluster::bare();
    cluster.install_neighbour_crd("application");
    let stage = Stage::in_namespace(Namespace::on(&cluster), chart.path());
    stage.ns.apply(application("scanner", &stage.ns));
    let plan = stage.pin_with_chart(&[]).exits(1).stdout;
    assert!(plan.contains("need cert-manager, and the cluster does not have it") && !plan.contains(SYNC), "{plan}");
}
