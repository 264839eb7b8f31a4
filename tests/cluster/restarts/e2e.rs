//! Restarts on a real kubelet and containerd. Run by `make e2e`.

use crate::support::*;

#[test]
#[ignore = "needs real pods: make e2e"]
fn a_rotation_reaches_the_container_and_is_proven_only_once_the_old_pod_is_gone() {
    let ns = Namespace::on(&Cluster::with_real_pods());
    // The container ignores SIGTERM, and runs until the test creates /released.
    let lingering = web()
        .opted_in()
        .pod_spec("/terminationGracePeriodSeconds", 600)
        .pod_spec("/containers/0/command", json!(["sh", "-c", "until [ -e /released ]; do sleep 1; done"]));
    let _operator = ns.operate(lingering, &[]);
    ns.wait_ready(WEB);
    assert_eq!(ns.pod_env(WEB, "PASSWORD"), ["first"]);
    let old_pod = ns.pods(WEB).remove(0);

    ns.set_key(DB, "password", "second");
    ns.wait_for(&old_pod.id(), "to be terminating", |pod| pod["metadata"]["deletionTimestamp"].is_string());
    ns.barrier();
    let report = ns.report(WEB).unwrap();
    assert_eq!(report.condition("Ready"), ("Unknown", "Restarting"));
    assert!(report.warnings().is_empty(), "{report:#}");

    // Ignore the exit status: the container may end before kubectl gets the command's result.
    ns.kubectl(&["exec", old_pod.name(), "--", "touch", "/released"]);
    ns.wait_ready(WEB);
    assert!(ns.find(&old_pod.id()).is_none_or(|pod| pod.text("/status/phase") == "Succeeded"));
    ns.wait_rolled_out(WEB);
    assert_eq!(ns.pod_env(WEB, "PASSWORD"), ["second"]);
    assert_eq!(ns.revisions(WEB).len(), 2);
}

/// This is an e2e test because those run in their own network namespace, so the default port is not opened on the host.
#[test]
#[ignore = "needs real pods: make e2e"]
fn by_default_the_probes_answer_on_both_ip_families() {
    let ns = Namespace::on(&Cluster::with_real_pods());
    let operator = Operator::spawn(&ns.cluster, &mut ns.operator_command(&["!--listen"]));
    operator.wait_log("listening");
    for address in ["127.0.0.1:9090", "[::1]:9090"] {
        std::net::TcpStream::connect(address).unwrap_or_else(|error| panic!("{address}: {error}"));
    }
}
