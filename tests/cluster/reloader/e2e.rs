//! Evictions and CSI rotations with real pods. Run by `make e2e`.

use super::csi::provider_class;
use super::*;
use crate::support::*;

#[test]
#[ignore = "needs real pods: make e2e"]
fn eviction_waits_for_the_disruption_budget_and_leaves_the_spec_alone() {
    let ns = Namespace::on(&Cluster::with_real_pods());
    let _operator = ns.operate(web().opted_in().replicas(2).annotation("syncproof.dev/restart-strategy", "evict"), &[]);
    let budget = ns.apply(disruption_budget("web", 2)).id();
    ns.wait_for(&budget, "to count the pods", |budget| budget["status"]["currentHealthy"] == 2);

    ns.set_key(DB, "password", "second");
    assert!(ns.wait_finding(WEB, "RestartHeld").text("/message").contains("disruption budget"));
    assert_eq!(ns.pod_env(WEB, "PASSWORD"), ["first", "first"]);

    ns.apply(disruption_budget("web", 1));
    eventually("the restart to be proven", || {
        let serving =
            ns.pods(WEB).iter().filter(|pod| pod.is_ready() && pod["metadata"]["deletionTimestamp"].is_null()).count();
        assert!(serving >= 1, "both pods were down at once");
        if ns.report(WEB).is_some_and(|report| report.is_ready()) { Ok(()) } else { Err("it is not Ready".into()) }
    });
    // The operator counts a pod as gone once its containers have ended, shortly before the Pod object is deleted.
    ns.wait_rolled_out(WEB);
    assert_eq!((ns.pod_env(WEB, "PASSWORD"), ns.restarts(WEB)), (vec!["second".to_owned(); 2], 0));
}

/// No driver runs here, so the pods read the synced Secret without mounting the volume, and the driver's writes
/// are replayed in the order of v1.6: each pod's status, then the Secret from that pod's files.
#[test]
#[ignore = "needs real pods: make e2e"]
fn a_key_vault_rotation_through_the_csi_driver_reaches_the_environment_with_one_restart() {
    let ns = Namespace::on(&Cluster::with_real_pods());
    let synced = json!([{"secretName": "db", "type": "Opaque", "data": [{"objectName": "db", "key": "password"}]}]);
    ns.apply(provider_class().with("/spec/secretObjects", synced));
    let sync = |value: &str| ns.sync_from_files(secret("db", &[("password", value)]), &ns.list("replicaset"));
    sync("first");
    ns.deploy(web().replicas(2).annotation(AUTO, "true").annotation(CLASSES, "vault"));
    ns.apply(pod("from-the-guide").annotation(AUTO, "true").env_key("PASSWORD", DB, "password"));
    let old = ns.pods(WEB);
    old.iter().for_each(|pod| ns.report_mount(pod, "vault", "1"));
    let _operator = ns.operator_with(&["--enable-csi-integration"]);
    ns.wait_ready(WEB);
    ns.wait_finding("pod/from-the-guide", "NotRestartable");

    ns.report_mount(&old[0], "vault", "2");
    sync("second");
    ns.barrier();
    // The driver's periodic reconcile of the other pod writes the Secret from files that have not rotated yet.
    sync("first");
    ns.barrier();
    assert_eq!((ns.restarts(WEB), ns.pod_env(WEB, "PASSWORD")), (0, vec!["first".to_owned(); 2]));

    ns.report_mount(&old[1], "vault", "2");
    sync("second");
    ns.wait_restarted(WEB, 1);
    for pod in ns.pods(WEB) {
        ns.report_mount(&pod, "vault", "2");
        sync("second");
    }
    ns.barrier();
    assert_eq!((ns.restarts(WEB), ns.pod_env(WEB, "PASSWORD")), (1, vec!["second".to_owned(); 2]));
}
