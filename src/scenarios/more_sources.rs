//! The findings about cert-manager, Sealed Secrets and the Vault Secrets Operator.

use super::support::*;
use crate::analysis::unchecked::unknown_sources;
use crate::model::Kind;

const CERTIFICATE: &str = "Certificate/tls";
const SEALED: &str = "SealedSecret/db";
const STATIC: &str = "VaultStaticSecret/db";
const DAY: i64 = 86_400;

fn condition(world: &World, type_: &str, status: &str, message: &str) -> Value {
    json!({ "type": type_, "status": status, "message": message, "lastTransitionTime": world.time(0) })
}

fn set_conditions(world: &mut World, path: &str, conditions: &[(&str, &str, &str)]) {
    let conditions = conditions.iter().map(|(type_, status, message)| condition(world, type_, status, message));
    world.patch(path, json!({ "status": { "conditions": Value::from_iter(conditions) } }));
}

/// A Certificate in use, which is due after 60 days and expires after 90.
fn issued() -> World {
    let tls = secret("tls", &[("tls.crt", "a"), ("tls.key", "b")]);
    let mut world = World::settled(&[], [tls, deployment("web").volume("Secret/tls")]);
    let status = json!({ "renewalTime": world.time(60 * DAY), "notAfter": world.time(90 * DAY) });
    world.put(object("Certificate", "tls").with("/spec/secretName", "tls").with("/status", status));
    set_conditions(&mut world, CERTIFICATE, &[("Ready", "True", "")]);
    world
}

fn sealed() -> World {
    let spec = json!({ "spec": { "encryptedData": { "password": "AgBB" } }, "status": { "observedGeneration": 1 } });
    let mut world =
        World::settled(&[], [secret("db", &[("password", "a")]), object("SealedSecret", "db").merged(spec)]);
    set_conditions(&mut world, SEALED, &[("Synced", "True", "")]);
    world
}

fn from_vault(kind: &str, status: Value) -> World {
    let spec =
        json!({ "destination": { "name": "db" }, "rolloutRestartTargets": [{ "kind": "Deployment", "name": "web" }] });
    let source = object(kind, "db").with("/spec", spec).with("/status", status.with("/lastGeneration", 1));
    World::settled(&[], [secret("db", &[("password", "a")]), source])
}

fn not_checked(world: &World) -> Vec<String> {
    unknown_sources(&world.store, world.objects.keys().filter_map(|id| world.store.object(id)))
}

#[test]
fn a_certificate_that_is_not_renewed_is_overdue_and_critical_once_it_has_expired() {
    let mut world = issued();
    world.skip(60 * DAY + 299);
    world.assert_silent();
    world.wait(1);
    assert!(world.finding(CERTIFICATE, Code::VaultSyncStale).message.contains("was due for renewal"));
    world.skip(30 * DAY);
    assert_eq!(world.finding(CERTIFICATE, Code::VaultSyncStale).severity, Severity::Critical);
}

#[test]
fn a_renewal_that_hangs_or_fails_is_reported_although_the_certificate_is_ready() {
    let mut world = issued();
    set_conditions(&mut world, CERTIFICATE, &[("Ready", "True", ""), ("Issuing", "True", "Renewing certificate")]);
    world.skip(299);
    world.assert_silent();
    world.wait(1);
    assert!(world.finding(CERTIFICATE, Code::VaultSyncStale).fix.contains("certificaterequests"));

    world.patch(CERTIFICATE, json!({ "status": { "failedIssuanceAttempts": 2, "lastFailureTime": world.time(0) } }));
    set_conditions(
        &mut world,
        CERTIFICATE,
        &[("Ready", "True", ""), ("Issuing", "False", "429 acme:error:rateLimited")],
    );
    assert!(world.finding(CERTIFICATE, Code::VaultSyncStale).fix.starts_with("The CA limits"));
}

#[test]
fn two_certificates_with_one_secret_are_contested() {
    let mut world = issued();
    world.put(object("Certificate", "other").with("/spec/secretName", "tls"));
    assert!(world.finding(CERTIFICATE, Code::SecretContested).message.contains("Certificate/other"));
}

#[test]
fn a_sealed_secret_is_quiet_until_it_fails_or_its_spec_is_not_synced() {
    let mut world = sealed();
    world.skip(30 * DAY);
    world.assert_silent();
    world.patch(SEALED, json!({ "spec": { "encryptedData": { "password": "AgCC" } } }));
    assert!(world.finding(SEALED, Code::VaultSyncStale).message.contains("since its spec changed"));

    set_conditions(&mut world, SEALED, &[("Synced", "False", "no key could decrypt secret (password)")]);
    world.skip(300);
    assert!(world.finding(SEALED, Code::VaultSyncStale).fix.starts_with("It was sealed for another name"));
}

#[test]
fn handing_a_secret_to_its_sealed_secret_erases_no_other_key() {
    let mut world = sealed();
    let refusal = r#"failed update: Resource "db" already exists and is not managed by SealedSecret"#;
    set_conditions(&mut world, SEALED, &[("Synced", "False", refusal)]);
    world.skip(300);
    assert!(world.finding(SEALED, Code::VaultSyncStale).fix.contains("bitnami.com/managed=true"));
    world.set("Secret/db", "added", "by hand");
    assert!(world.finding(SEALED, Code::VaultSyncStale).fix.contains("bitnami.com/patch=true"));
}

#[test]
fn a_sealed_secret_whose_controller_writes_no_status_is_not_checked() {
    let mut world = sealed();
    world.patch(SEALED, json!({ "status": null }));
    world.put(world.get("Secret/db").owned_by(&world.get(SEALED)));
    world.skip(DAY);
    world.assert_silent();
    assert!(not_checked(&world)[0].contains("Freshness is unknown"));
}

#[test]
fn a_static_secret_fails_by_our_own_clock_because_its_conditions_get_new_times() {
    let mut world = from_vault("VaultStaticSecret", json!({}));
    for retry in 0..5 {
        world.assert_silent();
        let error = format!("Failed to sync the secret, horizon={retry}s, err=Error making API request.\n\nCode: 403.");
        set_conditions(&mut world, STATIC, &[("SecretSynced", "False", &error), ("Ready", "False", "")]);
        world.skip(60);
    }
    assert!(world.finding(STATIC, Code::VaultSyncStale).message.contains("Code: 403"));

    set_conditions(&mut world, STATIC, &[("SecretSynced", "False", "an old error"), ("Ready", "True", "")]);
    world.skip(30 * DAY);
    world.assert_silent();
    assert!(not_checked(&world)[0].starts_with("VaultStaticSecret ns/db: Freshness is unknown"));
}

#[test]
fn a_failure_that_only_events_show_is_reported_while_they_recur() {
    let mut world = from_vault("VaultStaticSecret", json!({}));
    world.put(warning(&world, STATIC, "Failed to update k8s secret"));
    world.skip(300);
    world.assert_silent();
    world.put(warning(&world, STATIC, "Failed to update k8s secret"));
    assert_eq!(world.codes(STATIC), [Code::VaultSyncStale]);
    world.skip(360);
    world.assert_silent();
}

#[test]
fn a_lease_or_a_certificate_from_vault_is_overdue_when_it_has_run_out() {
    let start = World::new(&[]).now.as_second();
    for (kind, status) in [
        ("VaultDynamicSecret", json!({ "lastRenewalTime": start, "secretLease": { "duration": 3600 } })),
        (
            "VaultDynamicSecret",
            json!({ "staticCredsMetaData": { "lastVaultRotation": start, "rotationPeriod": 3600 } }),
        ),
        ("VaultPKISecret", json!({ "expiration": start + 3600 })),
    ] {
        let mut world = from_vault(kind, status);
        world.skip(3600);
        world.assert_silent();
        assert_eq!(not_checked(&world), [""; 0]);
        world.skip(300);
        assert_eq!(world.codes(&format!("{kind}/db")), [Code::VaultSyncStale]);
    }
}

#[test]
fn a_workload_that_the_vault_operator_restarts_too_rolls_once() {
    for (delay, restarts) in [(0, 0), (20, 0), (40, 1)] {
        let mut world = from_vault("VaultStaticSecret", json!({}));
        world.put(deployment("web").replicas(2).opted_in().env_from("Secret/db"));
        world.wait(30);
        world.set("Secret/db", "password", "b");
        world.wait(delay);
        if restarts == 0 {
            world.put(world.get("Deployment/web").template_annotation("vso.secrets.hashicorp.com/restartedAt", "now"));
        }
        world.wait(60);
        assert_eq!(world.restarts("Deployment/web"), restarts, "{delay}");
        assert!(world.pods("Deployment/web").iter().all(|pod| pod["saw"]["Secret/db"]["password"] == "b"));
    }
}

#[test]
fn a_secret_is_not_checked_if_its_owner_is_a_custom_resource_of_an_unknown_kind() {
    let owned = |name, api_version, kind| {
        secret(name, &[])
            .with_item("/metadata/ownerReferences", json!({ "apiVersion": api_version, "kind": kind, "name": "x" }))
    };
    let world = World::settled(
        &[],
        [
            owned("a", "onepassword.com/v1", "OnePasswordItem"),
            owned("b", "v1", "ServiceAccount"),
            owned("c", "bitnami.com/v1alpha1", Kind::SealedSecret.name()),
        ],
    );
    let expected = "Secret ns/a: The owner is a OnePasswordItem.onepassword.com, a kind that syncproof does not know.";
    assert_eq!(not_checked(&world), [expected]);
}
