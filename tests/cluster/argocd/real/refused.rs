//! Syncs that the API server refuses, and syncs that another writer undoes.

use super::harness::*;
use crate::support::*;

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn a_refusal_is_reported_while_argo_cd_still_retries() {
    let ns = namespace();
    let app = App::new(&ns, "shop");
    app.manifest(&stateful_set("db").replicas(0));
    app.create(self_healing);
    app.wait_synced();
    let _operator = operator(&ns, &[]);
    app.manifest(&stateful_set("db").replicas(0).with("/spec/serviceName", "other"));
    app.commit();
    app.refresh("normal");

    let finding = ns.wait_finding(&app.id, "SyncRefused");
    assert!(!is_idle(&app.get()));
    ns.cluster.shell(command_in(&finding, "kubectl delete")).run().ok();
    app.wait_synced();
    ns.wait_cleared(&app.id, "SyncRefused");
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn the_rule_for_a_sync_loop_ends_it() {
    let ns = namespace();
    let app = App::new(&ns, "shop");
    app.manifest(&deployment("web").replicas(0));
    app.create(self_healing);
    app.wait_synced();
    let _operator = operator(&ns, &[]);
    let finding = eventually("the loop to be reported with its field", || {
        if ns.get(WEB)["spec"]["replicas"] == 0 {
            ns.patch_as("scaler", WEB, json!({"spec": {"replicas": 1}}));
        }
        let found = ns
            .findings("SyncLoop")
            .into_iter()
            .find(|it| it.text("/message").contains("scaler both set spec.replicas"));
        found.ok_or_else(|| format!("{:#}", json!(ns.reports())))
    });

    let rule: Value = serde_json::from_str(command_in(&finding, "{")).unwrap();
    let options = json!({"syncOptions": ["RespectIgnoreDifferences=true"]});
    ns.patch(&app.id, json!({"spec": {"ignoreDifferences": [rule], "syncPolicy": options}}));
    app.wait_synced();
    ns.patch_as("scaler", WEB, json!({"spec": {"replicas": 2}}));
    assert_eq!(app.refresh("normal").text("/status/sync/status"), "Synced");
    ns.wait_cleared(&app.id, "SyncLoop");
    assert_eq!(ns.get(WEB)["spec"]["replicas"], 2);
}
