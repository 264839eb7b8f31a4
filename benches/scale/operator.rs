//! Starts and stops the operator that is being measured: syncproof or Reloader.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::api::{Api, until};
use crate::lab::Process;

const ADDRESS: &str = "127.0.0.1:9091";

/// A running operator. Dropping it kills the process.
pub struct Operator {
    child: Child,
    pid_file: PathBuf,
}

/// A command that runs `program` as the cluster's `syncproof` user. Its environment holds only `KUBECONFIG`.
pub fn command(program: &Path, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("KUBECONFIG", folder.join("syncproof.kubeconfig")).stdin(Stdio::null());
    command
}

impl Operator {
    /// Starts syncproof. Also returns the time until `/readyz` first succeeded.
    pub async fn syncproof(program: &Path, folder: &Path, flags: &[&str]) -> (Self, Duration) {
        let mut command = command(program, folder);
        command.args(["run", "--operator-namespace=syncproof", "--listen", ADDRESS]).args(flags);
        command.args(["--quiet-period=0s", "--restart-backoff=0s", "--max-concurrent-rollouts=0"]);
        let (probe, started) = (Api::plain(&format!("http://{ADDRESS}")), Instant::now());
        let mut operator = Self::spawn(command, folder);
        let is_ready = async || {
            let log = || std::fs::read_to_string(folder.join("operator.log")).unwrap();
            assert!(operator.child.try_wait().unwrap().is_none(), "syncproof has ended:\n{}", log());
            probe.try_send("GET", "/readyz", String::new()).await.is_ok()
        };
        until("syncproof to be ready", Duration::from_millis(20), is_ready).await;
        (operator, started.elapsed())
    }

    /// Starts Reloader with its default settings.
    pub fn reloader(program: &Path, folder: &Path) -> Self {
        let interfaces = std::fs::read_to_string("/proc/net/route").unwrap().lines().skip(1).count();
        assert!(interfaces == 0, "Reloader listens on every interface: run this through `make bench`");
        Self::spawn(command(program, folder), folder)
    }

    fn spawn(mut command: Command, folder: &Path) -> Self {
        let log = std::fs::File::create(folder.join("operator.log")).unwrap();
        let child = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        // The PID file lets `hack/cluster` kill the operator if the benchmark itself is killed.
        let pid_file = folder.join("operator.pid");
        std::fs::write(&pid_file, format!("{}\n", child.id())).unwrap();
        Self { child, pid_file }
    }

    pub fn process(&self) -> Process {
        Process(self.child.id())
    }

    /// The peak resident memory since the process started, in MiB.
    pub fn peak_memory(&self) -> f64 {
        self.process().memory("VmHWM")
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        let _ = std::fs::remove_file(&self.pid_file);
    }
}
