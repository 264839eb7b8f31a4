//! A restart by syncproof does not trigger Argo CD's self-heal, and a later sync does not replace the pods again.

use super::harness::*;
use crate::support::*;

fn restart_is_neither_drift_nor_repeated(options: &[&str], template_changes: i64) {
    let ns = namespace();
    ns.apply(db_secret());
    let app = App::new(&ns, "shop");
    app.manifest(&web().replicas(2).opted_in());
    app.create(|app| self_healing(app).with("/spec/syncPolicy/syncOptions", options));
    app.wait_phase("Succeeded");
    ns.wait_rolled_out(WEB);
    let _operator = operator(&ns, &[]);
    ns.wait_ready(WEB);
    let last_operation = app.wait_synced()["status"]["operationState"].clone();

    ns.set_key(DB, "password", "second");
    ns.wait_report(WEB, "to be restarting", |report| !report.is_ready());
    ns.wait_ready(WEB);
    ns.wait_rolled_out(WEB);
    assert_eq!(ns.pod_env(WEB, "PASSWORD"), ["second", "second"]);
    let pods = || ns.pods(WEB).iter().map(|pod| pod.uid().to_owned()).collect::<Vec<_>>();
    let restarted = pods();

    let compared = app.refresh("normal");
    assert_eq!(compared.text("/status/sync/status"), "Synced");
    assert_eq!(compared["status"]["operationState"], last_operation, "self-heal has acted");

    app.sync();
    app.wait_synced();
    ns.barrier();
    assert_eq!(pods(), restarted);
    assert_eq!(ns.restarts(WEB), template_changes);
    assert_eq!(ns.wait_ready(&app.id).warnings(), [""; 0]);
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn under_client_side_apply() {
    restart_is_neither_drift_nor_repeated(&[], 1);
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn under_server_side_apply() {
    restart_is_neither_drift_nor_repeated(&["ServerSideApply=true"], 1);
}

#[test]
#[ignore = "needs Argo CD: make e2e-argocd"]
fn under_replace_where_the_pods_are_evicted() {
    restart_is_neither_drift_nor_repeated(&["Replace=true"], 0);
}
