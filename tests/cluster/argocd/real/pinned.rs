//! A chart with fixed names moves from Helm to Argo CD, with the guard on and the steps of `pin` pasted.

use std::path::Path;

use super::harness::*;
use crate::commands::pin::stage::{STORE, SYNC, Stage};
use crate::commands::preflight::LEDGER;
use crate::support::*;

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn the_originals_and_the_claim_survive_two_syncs() {
    pin_and_sync_twice(LEDGER.as_ref(), json!({}));
}

/// StackRox's images are not pulled, so its pods do not start.
#[test]
#[ignore = "needs Argo CD and a checkout of stackrox/helm-charts: make e2e-stackrox"]
fn stackrox() {
    let chart = std::env::var("STACKROX_CHART").expect("run this test with `make e2e-stackrox`");
    let values = json!({
        "allowNonstandardNamespace": true,
        "allowNonstandardReleaseName": true,
        "imagePullSecrets": {"allowNone": true},
        "image": {"registry": "registry.test"},
        // `helm template` lists policy/v1beta1 among the APIs, whatever the cluster serves.
        "system": {"enablePodSecurityPolicies": false},
    });
    pin_and_sync_twice(chart.as_ref(), values);
}

fn pin_and_sync_twice(chart: &Path, values: Value) {
    let stage = Stage::in_namespace(namespace(), chart);
    let (ns, file) = (&stage.ns, stage.home.path().join("values.json"));
    std::fs::write(&file, values.to_string()).unwrap();
    stage.helm("install", &["-f", file.to_str().unwrap()]);
    let claims = ns.list("persistentvolumeclaim");
    assert!(!claims.is_empty());
    for claim in &claims {
        stage.reserve_volume(claim);
        ns.wait_for(&claim.id(), "to be bound", |claim| claim["status"]["phase"] == "Bound");
    }
    let originals = stage.values();

    ns.install_guard("deny");
    let _operator = operator(ns, &["--sync-settle=2s"]);
    let app = App::new(ns, "scanner");
    app.copy(chart.to_str().unwrap());
    app.create(|app| app.with("/spec/source/helm/valuesObject", values));
    ns.wait_guarded(&app.id);

    let plan = stage.pin_with_chart(&["--secret-store=vault", "--output-dir=out", "--pipe-to", STORE]).ok();
    println!("{plan}");
    stage.follow_until_sync(&plan);
    app.write("app/templates/pinned-secrets.yaml", stage.written("pinned-secrets.yaml")).commit();
    ns.patch(&app.id, json!({"spec": {"source": {"helm": {"valuesObject": stage.pinned_values()}}}}));
    app.refresh("normal");
    // Nothing sets the status of the ExternalSecrets, and pods may not start, so the app does not become Healthy.
    stage.follow(&plan.replace("--allow-unsafe", "--allow-unsafe --no-wait"), SYNC);
    app.wait_phase("Succeeded");
    stage.follow_after_sync(&plan);

    assert_eq!(app.refresh("hard").text("/status/sync/status"), "Synced");
    ns.wait_unguarded(&app.id);
    ns.patch(&app.id, json!({"operation": {"sync": {"prune": true}}, "status": {"operationState": null}}));
    app.wait_phase("Succeeded");

    let now = stage.values();
    let lost = Vec::from_iter(originals.keys().filter(|key| now.get(*key) != originals.get(*key)));
    assert!(lost.is_empty(), "{lost:?}");
    for claim in claims {
        let live = ns.get(&claim.id());
        assert!(live.uid() == claim.uid() && live["metadata"]["deletionTimestamp"].is_null(), "{live:#}");
    }
    println!("{} values in Secrets are unchanged", originals.len());
}
