//! The real image, installed by Helm, on a real kubelet. Run by `make e2e`.

use std::process::Command;

use super::helm::{self, OPERATOR};
use crate::support::*;

const KEY: &str = "secret/syncproof-key";

fn push_image() {
    let archive = std::env::var("SYNCPROOF_IMAGE_ARCHIVE").expect("run this test with `make e2e`");
    let mut skopeo = Command::new("skopeo");
    skopeo.args(["copy", "--quiet", "--insecure-policy", "--dest-tls-verify=false", &format!("oci-archive:{archive}")]);
    skopeo.arg(format!("docker://registry.test/syncproof:{}", env!("CARGO_PKG_VERSION"))).run().ok();
}

#[test]
#[ignore = "needs real pods: make e2e"]
fn the_chart_delivers_a_rotation_and_installing_or_upgrading_it_restarts_nothing() {
    push_image();
    let cluster = Cluster::with_real_pods();
    let (home, ns) = (Namespace::named(&cluster, "syncproof"), Namespace::on(&cluster));
    home.apply(object("Namespace", &home.name).label("pod-security.kubernetes.io/enforce", "restricted"));
    ns.apply(db_secret());
    ns.deploy(web().annotation("reloader.stakater.com/auto", "true"));
    // Other tests have their own operators in this cluster, and have installed the CRD.
    let values =
        json!({"quietPeriod": "200ms", "namespaceSelector": format!("kubernetes.io/metadata.name={}", ns.name)});
    let install = |values: &Value| helm::install(&home, values, &["--take-ownership", "--wait"]);
    let uninstall = || {
        helm::uninstall(&home);
        eventually("the operator's pods to be gone", || {
            if home.list("pod").is_empty() { Ok(()) } else { Err("some remain".into()) }
        });
    };
    let assert_untouched = |pod: &Value| {
        ns.barrier();
        assert_eq!(ns.pods(WEB).iter().map(JsonExt::uid).collect::<Vec<_>>(), [pod.uid()]);
    };

    let pod = ns.pods(WEB).remove(0);
    install(&values);
    ns.wait_ready(WEB);
    assert_untouched(&pod);
    ns.set_key(DB, "password", "second");
    ns.wait_restarted(WEB, 1);
    assert_eq!(ns.pod_env(WEB, "PASSWORD"), ["second"]);
    let log = home.kubectl(&["logs", OPERATOR]).ok();
    assert!(log.contains("leading") && !log.contains("forbidden"), "{log}");

    let (pod, key, report) = (ns.pods(WEB).remove(0), home.get(KEY), ns.report(WEB).unwrap());
    install(&values.clone().with("/replicas", 2).with("/logFormat", "json"));
    assert_untouched(&pod);
    uninstall();
    install(&values);
    assert_untouched(&pod);
    assert_eq!((home.get(KEY).uid(), ns.report(WEB).unwrap().uid()), (key.uid(), report.uid()));

    // A change made while the chart is uninstalled is delivered after the next install.
    uninstall();
    ns.set_key(DB, "password", "third");
    install(&values);
    ns.wait_restarted(WEB, 2);
    assert_eq!(ns.pod_env(WEB, "PASSWORD"), ["third"]);

    // Delete the key and the Lease, as if the operator's namespace had been deleted too.
    let pod = ns.pods(WEB).remove(0);
    uninstall();
    home.delete(KEY);
    home.delete("lease/syncproof");
    install(&values);
    assert_untouched(&pod);
    ns.wait_ready(WEB);
}
