//! Runs a replica of the operator behind its own fault-injecting proxy.

use std::sync::Arc;

use crate::lab::Process;
use crate::proxy::Proxy;
use crate::rng::Rng;
use crate::support::*;

pub struct Replica {
    pub operator: Operator,
    pub proxy: Proxy,
    cluster: Arc<Cluster>,
}

impl Replica {
    pub fn start(cluster: &Arc<Cluster>, runtime: &tokio::runtime::Handle, rng: Rng) -> Self {
        let proxy = runtime.block_on(Proxy::start(&cluster.product_kubeconfig(), rng));
        Self { operator: spawn(cluster, &proxy).ready(), proxy, cluster: cluster.clone() }
    }

    /// Starts a new process after a fault has ended the previous one.
    pub fn start_again(&mut self) {
        self.assert_no_crash_in_log();
        self.operator = spawn(&self.cluster, &self.proxy).ready();
    }

    pub fn leads(&self) -> bool {
        self.operator.metric("syncproof_leader", &[]) == Some(1.0)
    }

    pub fn process(&self) -> Process {
        Process(self.operator.pid())
    }

    pub fn assert_no_crash(&self) {
        assert!(!self.process().arguments().is_empty(), "a replica exited unexpectedly");
        self.assert_no_crash_in_log();
    }

    fn assert_no_crash_in_log(&self) {
        let logs = self.operator.logs();
        let crash = logs.lines().find(|line| line.contains("panicked") || line.contains("which is a bug"));
        assert_eq!(crash, None);
    }
}

fn spawn(cluster: &Arc<Cluster>, proxy: &Proxy) -> Operator {
    let kubeconfig = cluster.kubeconfig().with_file_name(format!("proxy-{}.kubeconfig", proxy.port));
    let config = json!({
        "current-context": "soak",
        "contexts": [{ "name": "soak", "context": { "cluster": "soak" } }],
        "clusters": [{ "name": "soak", "cluster": { "server": format!("http://127.0.0.1:{}", proxy.port) } }],
    });
    std::fs::write(&kubeconfig, config.to_string()).unwrap();
    let mut command = syncproof();
    command.arg("run").arg("--kubeconfig").arg(kubeconfig);
    command.args(["--listen=127.0.0.1:0", "--log-format=json", "--operator-namespace=default"]);
    // Keep the quiet period very short. A longer one would hide decisions that are made on a stale cache.
    command.args(["--quiet-period=100ms", "--restart-backoff=0s", "--lease-duration=4s", "--discovery-interval=2s"]);
    Operator::spawn(cluster, &mut command)
}
