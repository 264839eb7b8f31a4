//! Argo CD installs syncproof's own chart.

use super::harness::{App, namespace};
use crate::support::*;

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn the_chart_stays_synced_when_rendered_again_and_its_crd_is_never_pruned() {
    const CRD: &str = "customresourcedefinition/driftreports.syncproof.dev";
    let ns = namespace();
    let app = App::new(&ns, "syncproof");
    app.copy("charts/syncproof");
    let values =
        json!({"image": {"repository": "registry.test/syncproof"}, "replicas": 0, "networkPolicy": {"enabled": true}});
    app.create(|app| {
        app.with("/spec/source/helm/valuesObject", values).with("/spec/syncPolicy/automated", json!({"prune": true}))
    });
    app.wait_phase("Succeeded");
    app.wait_synced();
    assert_eq!(app.refresh("hard").text("/status/sync/status"), "Synced");

    let without = json!({"crds": {"install": false}, "networkPolicy": {"enabled": false}});
    ns.patch(&app.id, json!({"spec": {"source": {"helm": {"valuesObject": without}}}}));
    app.wait("to prune", |app| app["status"]["operationState"].to_string().contains(r#""Pruned""#));
    app.wait_phase("Succeeded");
    assert!(ns.get(CRD)["metadata"]["deletionTimestamp"].is_null());
}
