//! Starts and controls a `syncproof run` process, and reads its log and metrics.

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;
use tempfile::TempDir;

use super::{Cluster, Fixture, JsonExt, Namespace, Run, deployment, eventually, secret, syncproof};

/// The names of a barrier's objects start with this.
pub(super) const BARRIER: &str = "barrier-";

/// A running operator, which is killed when dropped. If the test has failed, the end of the operator's log is printed.
pub struct Operator {
    child: Child,
    cluster: Arc<Cluster>,
    folder: TempDir,
}

impl Namespace {
    /// Starts an operator for this namespace alone, and waits until it is ready.
    #[track_caller]
    pub fn operator(&self) -> Operator {
        self.operator_with(&[])
    }

    /// Each `--flag=value` replaces the default of that name, and `!--flag` drops it.
    #[track_caller]
    pub fn operator_with(&self, flags: &[&str]) -> Operator {
        Operator::spawn(&self.cluster, &mut self.operator_command(flags)).ready()
    }

    /// The unstarted command, for a test that adds environment variables or does not expect the operator to be ready.
    pub fn operator_command(&self, flags: &[&str]) -> Command {
        let defaults = [
            format!("--kubeconfig={}", self.cluster.product_kubeconfig().display()),
            format!("--namespaces={}", self.name),
            format!("--operator-namespace={}", self.name),
            format!("--argocd-namespaces={}", self.name),
            "--listen=127.0.0.1:0".into(),
            "--log-format=json".into(),
            "--leader-elect=false".into(),
            "--quiet-period=200ms".into(),
            "--restart-backoff=0s".into(),
        ];
        let name = |flag: &str| flag.trim_start_matches('!').split('=').next().map(str::to_owned);
        let mut command = syncproof();
        command.arg("run");
        command.args(defaults.iter().filter(|default| flags.iter().all(|flag| name(flag) != name(default))));
        command.args(flags.iter().filter(|flag| !flag.starts_with('!')));
        command
    }

    /// Waits until the operator has processed all earlier changes in this namespace, so that a test can assert that
    /// nothing happened. It takes a new workload through baseline, rotation and restart, so restarts must be enabled.
    #[track_caller]
    pub fn barrier(&self) {
        static PASSED: AtomicUsize = AtomicUsize::new(0);
        let name = format!("{BARRIER}{}", PASSED.fetch_add(1, Ordering::Relaxed));
        let (secret_id, workload) = (format!("secret/{name}"), format!("deployment/{name}"));
        self.apply(secret(&name, &[("turn", "1")]));
        self.deploy(deployment(&name).env_from(&secret_id).opted_in());
        self.wait_baseline(&workload);
        self.set_key(&secret_id, "turn", "2");
        self.wait_restarts(&workload, 1);
        self.wait_rolled_out(&workload);
        self.wait_event(&workload, "Restarted");
        // Check the restart's sequence number too: reports are written with a delay, and this one was Ready before.
        let is_proven = |report: &Value| report.is_ready() && report["status"]["internal"]["workload"]["sequence"] == 1;
        self.wait_report(&workload, "to have followed the restart", is_proven);
    }
}

impl Operator {
    pub fn spawn(cluster: &Arc<Cluster>, command: &mut Command) -> Self {
        let folder = cluster.scratch();
        let log = File::create(folder.path().join("log")).unwrap();
        let child = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        cluster.adopt(child.id());
        Self { child, cluster: cluster.clone(), folder }
    }

    #[track_caller]
    pub fn ready(mut self) -> Self {
        eventually("the operator to be ready", || {
            if let Some(status) = self.child.try_wait().unwrap() {
                panic!("the operator ended with {status}");
            }
            let address = self.logged_address().ok_or("it is not listening")?;
            match http_get(&address, "/readyz").map_err(|error| error.to_string())? {
                (200, _) => Ok(()),
                response => Err(format!("{response:?}")),
            }
        });
        self
    }

    /// Standard output and standard error so far.
    pub fn logs(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.folder.path().join("log")).unwrap_or_default()).into_owned()
    }

    /// Waits for a log line that contains `text`, and returns it.
    #[track_caller]
    pub fn wait_log(&self, text: &str) -> String {
        eventually(&format!("{text:?} in the log"), || {
            self.logs().lines().find(|line| line.contains(text)).map(str::to_owned).ok_or("no such line".into())
        })
    }

    fn logged_address(&self) -> Option<String> {
        let logs = self.logs();
        let line = logs.split_inclusive('\n').find(|line| line.contains("listening") && line.ends_with('\n'))?;
        let port: String = line.split_once("127.0.0.1:")?.1.chars().take_while(char::is_ascii_digit).collect();
        Some(format!("127.0.0.1:{port}"))
    }

    #[track_caller]
    pub fn address(&self) -> String {
        eventually("the operator to listen", || self.logged_address().ok_or("no address in its log".into()))
    }

    /// The status and body of a response from the operator's HTTP server.
    #[track_caller]
    pub fn http(&self, path: &str) -> (u16, String) {
        http_get(&self.address(), path).unwrap()
    }

    #[track_caller]
    pub fn metrics(&self) -> String {
        let (status, body) = self.http("/metrics");
        assert_eq!(status, 200, "{body}");
        body
    }

    /// The sum of the series of this name that have all these labels, if there are any.
    pub fn metric(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        let value = |line: &str| {
            let (series, value) = line.strip_prefix(name)?.rsplit_once(' ')?;
            let has = |(key, value): &(&str, &str)| {
                ['{', ','].iter().any(|before| series.contains(&format!("{before}{key}=\"{value}\"")))
            };
            let has_name = series.is_empty() || series.starts_with('{');
            if has_name && labels.iter().all(has) { value.parse().ok() } else { None }
        };
        self.metrics().lines().filter_map(value).reduce(|sum: f64, value| sum + value)
    }

    #[track_caller]
    pub fn wait_metric(&self, name: &str, labels: &[(&str, &str)], expected: Option<f64>) {
        eventually(&format!("{name}{labels:?} to be {expected:?}"), || {
            if self.metric(name, labels) == expected { Ok(()) } else { Err(self.metrics()) }
        });
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        self.cluster.release(self.pid());
    }

    /// SIGTERM; returns the exit status.
    #[track_caller]
    pub fn terminate(&mut self) -> Option<i32> {
        self.signal("TERM");
        self.wait_exit()
    }

    /// SIGSTOP.
    pub fn freeze(&self) {
        self.signal("STOP");
    }

    /// SIGCONT.
    pub fn thaw(&self) {
        self.signal("CONT");
    }

    #[track_caller]
    pub fn wait_exit(&mut self) -> Option<i32> {
        let status = eventually("the operator to end", || self.child.try_wait().unwrap().ok_or("it runs".into()));
        self.cluster.release(self.pid());
        status.code()
    }

    fn signal(&self, name: &str) {
        Command::new("sh").args(["-c", &format!("kill -s {name} {}", self.pid())]).run().ok();
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let logs = self.logs();
            let lines: Vec<_> = logs.lines().collect();
            eprintln!("--- end of the operator's log\n{}", lines[lines.len().saturating_sub(30)..].join("\n"));
        }
    }
}

fn http_get(address: &str, path: &str) -> std::io::Result<(u16, String)> {
    let mut stream = TcpStream::connect(address)?;
    stream.set_read_timeout(Some(std::time::Duration::from_secs(60)))?;
    stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())?;
    let mut response = String::new();
    stream.read_to_string(&mut response)?;
    let (head, body) = response.split_once("\r\n\r\n").unwrap_or_default();
    Ok((head.split(' ').nth(1).and_then(|code| code.parse().ok()).unwrap_or_default(), body.into()))
}
