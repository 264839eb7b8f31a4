//! A chart whose Secrets cannot get other names. The real Argo CD takes it the whole way in `argocd::real::pinned`.

use super::*;
use crate::commands::preflight::LEDGER;

/// Installs the chart with Helm, and syncs once, which replaces the values. Also returns the originals.
fn regenerated() -> (Stage, Values) {
    let stage = Stage::with_chart(LEDGER.as_ref());
    stage.helm("install", &[]);
    let originals = stage.values();
    // Nothing would release a claim that a pod uses, so the sync could not delete it.
    stage.ns.patch("persistentvolumeclaim/ledger", json!({"metadata": {"finalizers": null}}));
    stage.sync(json!({}));
    assert!(stage.values() != originals);
    (stage, originals)
}

fn follow_plan(vault: &str) -> String {
    let (stage, originals) = regenerated();
    let (broken, claim) = (stage.values(), stage.ns.get("persistentvolumeclaim/ledger"));
    let plan = stage.pin_with_chart(&[vault, "vault", "--output-dir", "out", "--pipe-to", STORE]).ok();
    stage.follow_until_sync(&plan);
    assert_eq!(stage.values()["ledger-db-before-pin/password"], broken["ledger-db/password"]);
    let again = stage.pin_with_chart(&[]).ok();
    assert!(again.matches("  ready\n").count() == 2 && !again.contains("for name in"), "{again}");

    stage.sync(stage.pinned_values());
    stage.follow_after_sync(&plan);
    assert!(stage.values() == originals, "the Secrets are not exactly the originals under their old names");
    for id in ["secret/ledger-db", "secret/ledger-token", "persistentvolumeclaim/ledger"] {
        let annotations = stage.ns.get(id)["metadata"]["annotations"].to_string();
        assert!(!annotations.contains("helm.sh/hook") && !annotations.contains("tracking-id"), "{id}: {annotations}");
    }
    assert_eq!(stage.ns.get(&claim.id()).uid(), claim.uid());
    assert!(stage.pin_with_chart(&[]).ok().contains("nothing to pin"));
    assert_shows_none(&plan.replace("ledger", ""), &originals);
    stage.masked(&plan)
}

#[test]
fn external_secrets_takes_over_the_secrets_and_restores_the_originals() {
    insta::assert_snapshot!(follow_plan("--secret-store"));
}

#[test]
fn akv2k8s_creates_them_again() {
    assert!(follow_plan("--key-vault").contains("akv2k8s writes no Secret that it did not create"));
}

#[test]
fn without_a_release_the_copy_keeps_the_originals_while_the_vault_is_wrong() {
    let stage = Stage::with_chart(LEDGER.as_ref());
    stage.sync(json!({}));
    let originals = stage.values();
    let pin = |store: &str| stage.pin_with_chart(&["--secret-store=vault", "--output-dir=out", "--pipe-to", store]);
    stage.follow_until_sync(&pin(r#"echo "$(cat)" > "vault/$SYNCPROOF_VAULT_KEY""#).ok());

    let plan = pin(STORE).exits(1).stdout;
    assert!(plan.contains("ledger-db exists, but does not hold the originals") && !plan.contains(SYNC), "{plan}");
    stage.run_vault_controllers();
    assert!(stage.values()["ledger-db/password"] == originals["ledger-db/password"]);
    pin(STORE).ok();
}

#[test]
fn a_plan_with_a_gap_overwrites_no_secret() {
    let (stage, _) = regenerated();
    let record = secret("sh.helm.release.v1.scanner.v2", &[("release", "damaged")]);
    stage.ns.apply(record.label("owner", "helm").label("name", "scanner"));
    let plan = stage.pin_with_chart(&["--secret-store=vault"]).exits(1).stdout;
    assert!(!plan.contains("kubectl apply") && !plan.contains(SYNC), "{plan}");
}
