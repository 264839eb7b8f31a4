//! Starts the real Secrets Store CSI driver on the test cluster's node.

use std::fs::File;
use std::path::Path;
use std::sync::{Arc, Once};

use crate::support::*;

pub const NAME: &str = "secrets-store.csi.k8s.io";
pub const PROVIDER: &str = "files";
/// Inside the cluster's mount namespace, these are the cluster's own folders.
const PLUGIN: &str = "/var/lib/kubelet/plugins/secrets-store";
const REGISTRY: &str = "/var/lib/kubelet/plugins_registry";

/// The cluster of `make e2e-csi`, with the driver registered.
pub fn cluster() -> Arc<Cluster> {
    static STARTED: Once = Once::new();
    let cluster = Cluster::with_real_pods();
    STARTED.call_once(|| start(&cluster));
    cluster
}

fn start(cluster: &Arc<Cluster>) {
    let folder = cluster.kubeconfig().with_file_name("");
    let namespace = std::fs::read_to_string(folder.join("namespace.id")).unwrap();
    assert_eq!(std::fs::read_link("/proc/self/ns/mnt").unwrap(), Path::new(namespace.trim()), "run `make e2e-csi`");

    let spec = json!({
        "attachRequired": false, "podInfoOnMount": true, "requiresRepublish": true, "volumeLifecycleModes": ["Ephemeral"],
    });
    Namespace::on(cluster).apply(object("CSIDriver", NAME).with("/spec", spec));
    std::fs::create_dir_all(PLUGIN).unwrap();
    super::provider::serve(&Path::new(PLUGIN).join(format!("{PROVIDER}.sock")));

    let spawn = |variable: &str, flags: &[String]| {
        let program = std::env::var_os(variable).unwrap_or_else(|| panic!("set {variable}"));
        let log = File::create(folder.join(format!("{variable}.log"))).unwrap();
        let child = in_environment_of(&cluster.program("kubectl"), program).args(flags).stderr(log).spawn();
        // hack/cluster ends the processes that have such a file.
        std::fs::write(folder.join(format!("{variable}.pid")), format!("{}\n", child.unwrap().id())).unwrap();
    };
    let socket = format!("{PLUGIN}/csi.sock");
    spawn(
        "CSI_DRIVER_BIN",
        &[
            format!("--endpoint=unix://{socket}"),
            format!("--provider-volume={PLUGIN}"),
            format!("--additional-provider-volume-paths={PLUGIN}"),
            "--nodeid=lab".into(),
            "--metrics-addr=127.0.0.1:0".into(),
            "--enable-secret-rotation".into(),
            "--rotation-poll-interval=1s".into(),
        ],
    );
    spawn(
        "CSI_REGISTRAR_BIN",
        &[
            format!("--csi-address={socket}"),
            format!("--kubelet-registration-path={socket}"),
            format!("--plugin-registration-path={REGISTRY}"),
        ],
    );
    eventually("the kubelet to register the driver", || {
        let node = cluster.api.get("/apis/storage.k8s.io/v1/csinodes/lab").map_err(|error| error.message)?;
        if node.text("/spec/drivers/0/name") == NAME { Ok(()) } else { Err(node.to_string()) }
    });
}
