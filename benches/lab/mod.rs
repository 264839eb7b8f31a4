//! Helpers for the benchmark and the soak test: creating a client, reading `/proc`, and restarting the API server.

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

    pub fn arguments(self) -> Vec<String> {
        self.read("cmdline").split_terminator('\0').map(str::to_owned).collect()
    }

    /// Kills the process, and waits until all its threads have exited and so released its ports.
    pub fn kill(self) {
        assert!(Command::new("sh").args(["-c", &format!("kill -s KILL {}", self.0)]).status().unwrap().success());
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
    let (server, folder) = (Process::of_cluster(folder, "kube-apiserver"), folder.to_owned());
    let (program, arguments) = (fs::read_link(format!("/proc/{}/exe", server.0)).unwrap(), server.arguments());
    server.kill();
    move || {
        // The kernel can hold the port for a moment longer, and the server exits if it cannot bind.
        let port = arguments.iter().skip_while(|argument| *argument != "--secure-port").nth(1).unwrap();
        while std::net::TcpListener::bind(format!("127.0.0.1:{port}")).is_err() {
            std::thread::sleep(Duration::from_millis(20));
        }
        let log = OpenOptions::new().append(true).open(folder.join("kube-apiserver.log")).unwrap();
        let mut command = Command::new(program);
        command.args(&arguments[1..]).env_clear().stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
        let mut server = command.spawn().unwrap();
        // On cleanup, `hack/cluster` kills the process that this file names.
        fs::write(folder.join("kube-apiserver.pid"), format!("{}\n", server.id())).unwrap();
        std::thread::spawn(move || server.wait());
    }
}
