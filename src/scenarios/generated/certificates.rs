//! `CertificateAuthorityReplaced`.

use super::argocd::*;
use crate::scenarios::support::*;

const CODE: Code = Code::CertificateAuthorityReplaced;

pub const FIRST_CA: &str = include_str!("../../../tests/fixtures/certificates/first-ca.crt");
pub const FIRST_LEAF: &str = include_str!("../../../tests/fixtures/certificates/first-leaf.crt");
const RENEWED_LEAF: &str = include_str!("../../../tests/fixtures/certificates/renewed-leaf.crt");
/// A CA with the same name as [`FIRST_CA`], but another key.
pub const SECOND_CA: &str = include_str!("../../../tests/fixtures/certificates/second-ca.crt");
pub const SECOND_LEAF: &str = include_str!("../../../tests/fixtures/certificates/second-leaf.crt");
const CLIENT_CA: &str = include_str!("../../../tests/fixtures/certificates/client-ca.crt");

pub fn tls(ca: &str, leaf: &str) -> Value {
    secret("tls", &[("ca.crt", ca), ("tls.crt", leaf)])
}

fn after_sync(revision: &str, ca: &str, leaf: &str) -> World {
    let mut world = World::synced(&[], &[tls(FIRST_CA, FIRST_LEAF)], [deployment("api").env_from("Secret/tls")]);
    world.sync(revision, &[tls(ca, leaf)], Order::SecretFirst);
    world
}

#[test]
fn a_regenerated_ca_is_reported_until_the_original_is_restored() {
    let mut world = after_sync("a", SECOND_CA, SECOND_LEAF);
    let finding = world.finding(APP, CODE);
    assert_eq!(finding.severity, Severity::Critical);
    assert!(finding.evidence[0].contains("began with 127dde224ce4569c"), "{}", finding.evidence[0]);

    world.sync("b", &[tls(FIRST_CA, FIRST_LEAF)], Order::AppFirst);
    world.assert_silent();
}

#[test]
fn a_renewed_leaf_an_extended_ca_bundle_and_a_rotation_in_git_are_not_reported() {
    assert!(!after_sync("a", FIRST_CA, RENEWED_LEAF).has(APP, CODE));
    assert!(!after_sync("a", &format!("{SECOND_CA}{FIRST_CA}"), SECOND_LEAF).has(APP, CODE));
    after_sync("b", SECOND_CA, SECOND_LEAF).assert_silent();
}

#[test]
fn a_scan_reports_a_leaf_certificate_that_its_ca_did_not_sign() {
    let world = after_sync("b", FIRST_CA, SECOND_LEAF);
    let found = world.scan_findings().into_iter().find(|finding| finding.code == CODE).unwrap();
    assert_eq!(
        found.message,
        "The certificate in key tls.crt of Secret ns/tls was not signed by the CA in key ca.crt."
    );
}

#[test]
fn a_client_ca_and_malformed_certificates_are_not_reported() {
    after_sync("b", CLIENT_CA, FIRST_LEAF).assert_silent();
    after_sync("b", &FIRST_CA[..200], "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n").assert_silent();
}

#[test]
fn a_replaced_ca_in_a_hook_that_no_pod_mounts_is_info() {
    let mut world = World::synced(&[], &[hook(tls(FIRST_CA, FIRST_LEAF))], []);
    world.sync("a", &[hook(tls(SECOND_CA, SECOND_LEAF))], Order::SecretFirst);
    assert_eq!(world.finding(APP, CODE).severity, Severity::Info);
    world.assert_silent();
}
