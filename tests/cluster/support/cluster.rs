//! Temporary clusters, started through `hack/cluster`.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock};

use serde_json::Value;

use super::api::{Api, path};
use super::command::{Run, in_repository, isolated, syncproof};
use super::kubelet::Kubelet;
use super::{JsonExt, eventually};

const THIRD_PARTY_KINDS: [&str; 15] = [
    "application",
    "appproject",
    "azurekeyvaultsecret",
    "certificate",
    "clustersecretstore",
    "externalsecret",
    "rollout",
    "sealedsecret",
    "secretproviderclass",
    "secretproviderclasspodstatus",
    "secretstore",
    "strimzipodset",
    "vaultdynamicsecret",
    "vaultpkisecret",
    "vaultstaticsecret",
];

/// The CRD file of another project's kind, which is given in lower case. This is the upstream CRD if
/// the folder `SYNCPROOF_UPSTREAM_CRDS` has one, and otherwise the small one in `tests/crds`.
pub fn neighbour_crd(kind: &str) -> PathBuf {
    let upstream = std::env::var_os("SYNCPROOF_UPSTREAM_CRDS").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    assert!(upstream.as_ref().is_none_or(|folder| folder.is_dir()), "SYNCPROOF_UPSTREAM_CRDS is not a folder");
    let file = format!("{kind}.yaml");
    upstream.map(|folder| folder.join(&file)).filter(|it| it.exists()).unwrap_or(in_repository("tests/crds").join(file))
}

pub struct Cluster {
    pub api: Api,
    folder: PathBuf,
    /// The simulated kubelet. `None` if the cluster runs real pods.
    pub(super) kubelet: Option<Kubelet>,
    /// `hack/cluster serve`, which removes the cluster when its input closes, however this process ends.
    server: Option<Mutex<Child>>,
}

impl Cluster {
    /// The cluster that all tests in this process share, with all CRDs and simulated pods.
    pub fn shared() -> Arc<Self> {
        static SHARED: OnceLock<Option<Arc<Cluster>>> = OnceLock::new();
        let started = SHARED.get_or_init(|| std::panic::catch_unwind(Self::private).ok());
        started.clone().expect("the shared cluster did not start; the first failure says why")
    }

    /// A new cluster like the shared one, for a test that changes or reads all of it. Costs several seconds of CPU.
    pub fn private() -> Arc<Self> {
        let report_crd = tempfile::Builder::new().suffix(".yaml").tempfile().unwrap();
        std::fs::write(&report_crd, syncproof().arg("crd").run().ok()).unwrap();
        let mut crds = THIRD_PARTY_KINDS.map(neighbour_crd).to_vec();
        crds.push(report_crd.path().to_owned());
        Self::start(&crds)
    }

    /// A second shared cluster, for the spoke of a fleet.
    pub fn shared_spoke() -> Arc<Self> {
        static SHARED: OnceLock<Arc<Cluster>> = OnceLock::new();
        SHARED.get_or_init(Self::spoke).clone()
    }

    /// A private cluster without Argo CD's CRDs.
    pub fn spoke() -> Arc<Self> {
        let cluster = Self::start(&["azurekeyvaultsecret", "externalsecret"].map(neighbour_crd));
        cluster.install_report_crd();
        cluster
    }

    /// A private cluster without any CRD.
    pub fn bare() -> Arc<Self> {
        Self::start(&[])
    }

    /// The cluster with a real kubelet that `make e2e` runs this process in.
    pub fn with_real_pods() -> Arc<Self> {
        static REAL: OnceLock<Arc<Cluster>> = OnceLock::new();
        let connect = || {
            let folder = PathBuf::from(std::env::var_os("SYNCPROOF_CLUSTER").expect("run this test with `make e2e`"));
            let cluster = Self { api: Api::connect(&folder.join("kubeconfig")), folder, kubelet: None, server: None };
            THIRD_PARTY_KINDS.iter().for_each(|kind| cluster.install_neighbour_crd(kind));
            cluster.install_report_crd();
            Arc::new(cluster)
        };
        REAL.get_or_init(connect).clone()
    }

    fn start(crds: &[PathBuf]) -> Arc<Self> {
        let mut command = Command::new(in_repository("hack/cluster"));
        command.arg("serve").args(crds.iter().flat_map(|crd| [Path::new("--crds"), crd]));
        // The server gets its own process group, so that it survives a signal to the tests' group and can clean up.
        let mut server = command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut line).unwrap();
        assert!(!line.is_empty(), "hack/cluster failed ({:?}); its message is on standard error", server.wait());

        let folder = PathBuf::from(line.trim_end());
        let api = Api::connect(&folder.join("kubeconfig"));
        let kubelet = Some(Kubelet::start(api.clone()));
        let cluster = Self { api, folder, kubelet, server: Some(Mutex::new(server)) };
        cluster.wait_for_crds();
        Arc::new(cluster)
    }

    pub fn install_report_crd(&self) {
        self.install_crd(syncproof().arg("crd").run().ok().as_bytes());
    }

    pub fn install_neighbour_crd(&self, kind: &str) {
        self.install_crd(&std::fs::read(neighbour_crd(kind)).unwrap());
    }

    pub fn install_crd(&self, manifest: &[u8]) {
        self.program("kubectl").args(["apply", "--server-side", "-f", "-"]).run_with_input(manifest).ok();
        self.wait_for_crds();
    }

    pub fn wait_for_crds(&self) {
        eventually("all CRDs to be established", || {
            let crds = self.api.get(&path("", "customresourcedefinition")).map_err(|error| error.message)?;
            let pending = crds.items("/items").iter().find(|crd| crd.condition("Established").0 != "True");
            pending.map_or(Ok(()), |crd| Err(format!("{}: {}", crd.name(), crd["status"])))
        });
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.join("kubeconfig")
    }

    /// The kubeconfig for syncproof. It has the administrator's permissions, but its writes go to the audit log.
    pub fn product_kubeconfig(&self) -> PathBuf {
        self.folder.join("syncproof.kubeconfig")
    }

    /// `kubectl`, `helm` or another program that `hack/tools` knows, pointed at this cluster.
    pub fn program(&self, name: &str) -> Command {
        let search_path = Command::new(in_repository("hack/tools")).arg(name).run().ok();
        let mut command = isolated(Path::new(name));
        command.env("PATH", search_path.trim_end()).env("KUBECONFIG", self.kubeconfig()).env("HOME", &self.folder);
        command
    }

    /// The audit records of all writes sent with [`Self::product_kubeconfig`], including rejected and no-op writes.
    pub fn audit_log(&self) -> Vec<Value> {
        let log = std::fs::read_to_string(self.folder.join("audit.log")).unwrap();
        // The last line may be half written.
        log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// A temporary folder inside the cluster's folder, so that it is removed even if the test is killed.
    pub fn scratch(&self) -> tempfile::TempDir {
        tempfile::tempdir_in(&self.folder).unwrap()
    }

    /// Registers a process to be killed when the cluster is removed, in case the test dies before it can kill it.
    pub fn adopt(&self, pid: u32) {
        self.send_to_server(&format!("+{pid}\n"));
    }

    pub fn release(&self, pid: u32) {
        self.send_to_server(&format!("-{pid}\n"));
    }

    fn send_to_server(&self, line: &str) {
        if let Some(server) = &self.server {
            let _ = server.lock().unwrap().stdin.as_mut().unwrap().write_all(line.as_bytes());
        }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.kubelet = None;
        if let Some(server) = self.server.take() {
            // `wait` first closes the server's input, which makes the server remove the cluster.
            let _ = server.into_inner().unwrap().wait();
        }
    }
}
