//! Tests of `syncproof pin` on a real API server, with release Secrets that the real Helm wrote.

mod bad_input;
mod fixed_names;
mod gaps;
mod inputs;
mod mapping;
mod originals;
pub mod stage;

use stage::*;

use crate::support::*;

#[test]
fn following_the_plan_restores_regenerated_secrets_and_makes_the_app_stable() {
    let stage = Stage::new();
    let ns = &stage.ns;
    stage.helm("install", &[]);
    let originals = stage.values();
    stage.sync(json!({"checksum": true}));
    ns.patch("application/scanner", json!({"spec": {"syncPolicy": {"automated": {"selfHeal": true}}}}));
    let broken = stage.values();
    assert_ne!(broken["scanner-db/password"], originals["scanner-db/password"]);
    assert!(ns.syncproof(&["scan"]).exits(1).stdout.contains("HookSecretRecreated"));

    let flags = ["--secret-store", "vault", "--output-dir", "out"];
    let plan = stage.pin_with_chart(&flags).ok();
    insta::assert_snapshot!("plan", stage.masked(&plan));
    stage.follow(&plan, "automated");
    assert!(ns.get("application/scanner")["spec"]["syncPolicy"]["automated"].is_null());

    let piped = stage.pin_with_chart(&[&flags[..], &["--pipe-to", STORE]].concat()).exits(0);
    stage.follow(&plan, "apply");
    stage.run_vault_controllers();
    assert_eq!(stage.pin_with_chart(&flags).ok().matches("  ready\n").count(), 4);
    assert_eq!(ns.writes(), [""; 0]);

    let values = stage.pinned_values().with("/checksum", true);
    stage.sync(values.clone());
    stage.follow_after_sync(&plan);

    let password = String::from_utf8(originals["scanner-db/password"].clone()).unwrap();
    for (workload, variable) in [("deployment/scanner-db", "PASSWORD"), ("deployment/scanner-api", "DATABASE_PASSWORD")]
    {
        ns.wait_rolled_out(workload);
        assert_eq!(ns.pod_env(workload, variable), [password.as_str()]);
    }
    let revisions = ns.revisions("deployment/scanner-api").len();
    stage.sync(values);
    ns.wait_rolled_out("deployment/scanner-api");
    assert_eq!(ns.revisions("deployment/scanner-api").len(), revisions);
    let pinned: Values = originals.iter().map(|(name, value)| (name.replace('/', "-pinned/"), value.clone())).collect();
    assert!(stage.values() == pinned, "the Secrets are not exactly the originals under new names");
    let scanned = ns.syncproof(&["scan", "-o", "json"]).stdout;
    assert!(!scanned.contains("HookSecretRecreated") && !scanned.contains("SecretRegenerated"), "{scanned}");
    assert!(stage.pin_with_chart(&[]).ok().contains("nothing to pin"));
    assert!(stage.pin(&[]).ok().contains("nothing to pin"));

    let files = ["pinned-values.yaml", "pinned-secrets.yaml"].map(|name| stage.written(name)).concat();
    let all = [plan, piped.stdout, piped.stderr, files].concat();
    assert_shows_none(&all, &originals);
    assert_shows_none(&all, &broken);
    assert_eq!(std::fs::read_dir(stage.home.path().join("tmp")).unwrap().count(), 0);
}

#[test]
fn without_the_chart_the_secrets_to_pin_are_found_in_the_cluster() {
    let stage = Stage::new();
    stage.helm("install", &[]);
    stage.sync(json!({}));
    insta::assert_snapshot!(stage.masked(&stage.pin(&[]).ok()));
}

#[test]
fn help_has_examples() {
    assert!(syncproof().args(["pin", "--help"]).run().ok().contains("Examples:\n  syncproof pin"));
}
