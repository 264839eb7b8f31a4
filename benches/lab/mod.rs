//! Helpers for the benchmark and the soak test: creating a client, reading `/proc`, and restarting the control plane.

// The benchmark and the soak test each use only some of the helpers.
#![allow(dead_code)]

use std::fs::{self, OpenOptions};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use kube::config::{KubeConfigOptions, Kubeconfig};

pub async fn client(kubeconfig: &Path, adjust: impl FnOnce(&mut kube::Config)) -> kube::Client {
    let file = Kubeconfig::read_from(kubeconfig).unwrap();
    let mut config = kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await.unwrap();
    config.proxy_url = None;
    config.default_retry = false;
    config.read_timeout = None;
    adjust(&mut config);
    config.try_into().unwrap()
}

#[derive(Clone, Copy)]
pub struct Process(pub u32);

impl Process {
    /// The process that `hack/cluster` started under `name`.
    pub fn of_cluster(folder: &Path, name: &str) -> Self {
        Self(fs::read_to_string(folder.join(format!("{name}.pid"))).unwrap().trim().parse().unwrap())
    }

    /// A field of `/proc/PID/status`, such as `VmHWM`, in MiB.
    pub fn memory(self, field: &str) -> f64 {
        self.memory_if_alive(field).expect("the process has ended")
    }

    pub fn memory_if_alive(self, field: &str) -> Option<f64> {
        let status = self.read("status");
        let line = status.lines().find_map(|line| line.strip_prefix(field))?;
        Some(line.trim_matches(|c: char| !c.is_ascii_digit()).parse::<f64>().unwrap() / 1024.0)
    }

    /// The total CPU time of the threads that are still running.
    pub fn cpu_time(self) -> Duration {
        let threads = fs::read_dir(format!("/proc/{}/task", self.0)).unwrap();
        let stats = threads.filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("schedstat")).ok());
        stats.map(|stat| Duration::from_nanos(stat.split(' ').next().unwrap().parse().unwrap())).sum()
    }

    pub fn open_files(self) -> usize {
        fs::read_dir(format!("/proc/{}/fd", self.0)).unwrap().count()
    }

    pub fn arguments(self) -> Vec<String> {
        self.read("cmdline").split_terminator('\0').map(str::to_owned).collect()
    }

    pub fn kill(self) {
        self.end("KILL");
    }

    /// Sends the signal, and waits until all threads have exited and so released their ports.
    fn end(self, signal: &str) {
        assert!(Command::new("sh").args(["-c", &format!("kill -s {signal} {}", self.0)]).status().unwrap().success());
        let threads = || fs::read_dir(format!("/proc/{}/task", self.0)).map_or(0, Iterator::count);
        while threads() > 1 || !self.arguments().is_empty() {
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn read(self, file: &str) -> String {
        fs::read_to_string(format!("/proc/{}/{file}", self.0)).unwrap_or_default()
    }
}

/// Kills the API server of the cluster in `folder`. Returns a closure that starts the server again and does not wait
/// for it to be ready.
pub fn stop_api_server(folder: &Path) -> impl FnOnce() + use<> {
    stop(folder, "kube-apiserver", "KILL")
}

/// Like [`stop_api_server`], for any process that `hack/cluster` started.
pub fn stop(folder: &Path, name: &'static str, signal: &str) -> impl FnOnce() + use<> {
    let (process, folder) = (Process::of_cluster(folder, name), folder.to_owned());
    let (program, arguments) = (fs::read_link(format!("/proc/{}/exe", process.0)).unwrap(), process.arguments());
    process.end(signal);
    move || {
        // The kernel can hold a port for a moment longer, and a server exits if it cannot bind.
        let is_port_flag = |flag: &str| flag == "--secure-port" || flag.starts_with("--listen-");
        for pair in arguments.windows(2).filter(|pair| is_port_flag(&pair[0])) {
            while std::net::TcpListener::bind(format!("127.0.0.1:{}", pair[1].rsplit(':').next().unwrap())).is_err() {
                std::thread::sleep(Duration::from_millis(20));
            }
        }
        let log = OpenOptions::new().append(true).open(folder.join(format!("{name}.log"))).unwrap();
        let mut command = Command::new(program);
        command.args(&arguments[1..]).env_clear().env("ETCD_UNSUPPORTED_ARCH", "arm64");
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).spawn().unwrap();
        // On cleanup, `hack/cluster` kills the process that this file names.
        fs::write(folder.join(format!("{name}.pid")), format!("{}\n", child.id())).unwrap();
        std::thread::spawn(move || child.wait());
    }
}
