//! The individual measurements. Times are in seconds, and are measured from outside the operator.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use futures::StreamExt;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::api::{Api, Patches, until};
use crate::lab;
use crate::operator::{self, Operator};
use crate::test_cluster::{Service, TestCluster};

/// The collections that syncproof lists in this cluster. The other CRDs that it supports are not installed.
pub const COLLECTIONS: [&str; 16] = [
    "/api/v1/secrets?fieldSelector=type!%3Dhelm.sh/release.v1",
    "/api/v1/configmaps",
    "/api/v1/pods",
    "/api/v1/persistentvolumeclaims",
    "/api/v1/events?fieldSelector=type%3DWarning,involvedObject.kind!%3DPod",
    "/api/v1/namespaces",
    "/api/v1/nodes",
    "/apis/apps/v1/deployments",
    "/apis/apps/v1/replicasets",
    "/apis/apps/v1/statefulsets",
    "/apis/apps/v1/daemonsets",
    "/apis/batch/v1/jobs",
    "/apis/batch/v1/cronjobs",
    "/apis/spv.no/v2beta1/azurekeyvaultsecrets",
    "/apis/argoproj.io/v1alpha1/applications",
    "/apis/argoproj.io/v1alpha1/appprojects",
];
const REPORTS: &str = "/apis/syncproof.dev/v1alpha1/driftreports";
/// The number of patches that syncproof sends at once.
const PARALLEL_PATCHES: usize = 8;
const SAMPLE_SPACING: Duration = Duration::from_millis(50);
const RESTART_TIMEOUT: Duration = Duration::from_secs(600);

pub struct Bench {
    pub api: Api,
    pub folder: PathBuf,
    pub cluster: TestCluster,
    pub program: PathBuf,
    /// A counter that selects a different workload for each sample.
    pub turn: usize,
}

pub fn percentile(samples: &[f64], percent: usize) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() * percent).div_ceil(100) - 1]
}

impl Bench {
    pub async fn start(&self, flags: &[&str]) -> (Operator, f64) {
        // Delete the killed leader's Lease, so that the new process need not wait for it to expire.
        let lease = "/apis/coordination.k8s.io/v1/namespaces/syncproof/leases/syncproof";
        let _ = self.api.try_send("DELETE", lease, String::new()).await;
        let (operator, took) = Operator::syncproof(&self.program, &self.folder, flags).await;
        (operator, took.as_secs_f64())
    }

    /// Starts Reloader. Reloader does not report when it is ready, so this rotates a Secret until Reloader reacts.
    pub async fn start_reloader(&mut self, program: &Path) -> Operator {
        let (reloader, service) = (Operator::reloader(program, &self.folder), self.next_service());
        let mut patches = self.api.watch_patches().await;
        let reacts = async || {
            self.rotate(&service.secret("credentials")).await;
            timeout(Duration::from_secs(3), patches.recv()).await.is_ok()
        };
        until("Reloader to react", Duration::ZERO, reacts).await;
        while timeout(Duration::from_secs(3), patches.recv()).await.is_ok() {}
        reloader
    }

    /// Waits until the API server's caches have caught up with etcd.
    pub async fn wait_for_api_server(&self) {
        for path in COLLECTIONS.iter().chain([&REPORTS]) {
            let path = format!("{}?limit=1&resourceVersion=", path.split('?').next().unwrap());
            let responds = async || self.api.try_send("GET", &path, String::new()).await.is_ok();
            until("the API server", Duration::from_millis(250), responds).await;
        }
    }

    /// Times the baseline client as it lists all kinds at once. The operator lists the reports too; `scan` does not.
    pub async fn baseline_lists(&self, with_reports: bool) -> f64 {
        let started = Instant::now();
        let paths = COLLECTIONS.iter().chain(with_reports.then_some(&REPORTS));
        futures::future::try_join_all(paths.map(|path| self.api.list(path, |_| ()))).await.unwrap();
        started.elapsed().as_secs_f64()
    }

    pub async fn scan(&self) -> f64 {
        let mut scan = tokio::process::Command::from(operator::command(&self.program, &self.folder));
        let started = Instant::now();
        let status = scan.args(["scan", "-A"]).stdout(Stdio::null()).status().await.unwrap();
        assert!(matches!(status.code(), Some(0 | 1)), "scan ended with {status}");
        started.elapsed().as_secs_f64()
    }

    /// Times the lists that `rotation` cannot do without: what carries the value, reads it or owns a pod, and the claims,
    /// the Applications and the reports, which show whether a restart is safe to advise.
    pub async fn baseline_rotation(&self, is_cluster_wide: bool) -> f64 {
        let unneeded = ["events", "namespaces", "nodes", "appprojects"];
        let paths = COLLECTIONS.iter().chain([&REPORTS]).filter(|path| !unneeded.iter().any(|it| path.contains(it)));
        let paths = paths.map(|path| (*path, if path.contains("applications") { "argocd" } else { "team-000" }));
        let paths = paths.chain((!is_cluster_wide).then_some((REPORTS, "argocd")));
        let list = async |(path, namespace): (&str, &str)| {
            let plural = path.split('?').next().unwrap().rfind('/').unwrap();
            let scope = if is_cluster_wide { String::new() } else { format!("/namespaces/{namespace}") };
            self.api.list(&format!("{}{scope}{}", &path[..plural], &path[plural..]), |_| ()).await
        };
        let started = Instant::now();
        futures::future::try_join_all(paths.map(list)).await.unwrap();
        started.elapsed().as_secs_f64()
    }

    /// Returns the time, and the number of containers that it listed.
    pub async fn rotation(&self, is_cluster_wide: bool) -> (f64, usize) {
        let mut rotation = tokio::process::Command::from(operator::command(&self.program, &self.folder));
        rotation.args(["rotation", "secret/team-000/shared"]).args(is_cluster_wide.then_some("-A"));
        let started = Instant::now();
        let output = rotation.stdout(Stdio::piped()).output().await.unwrap();
        assert_eq!(output.status.code(), Some(1), "{}", String::from_utf8_lossy(&output.stderr));
        (started.elapsed().as_secs_f64(), memchr::memmem::find_iter(&output.stdout, ", container ").count())
    }

    /// Times one patch like the one that restarts a workload, from the request to the response.
    async fn baseline_patch(&self, service: &Service) -> f64 {
        let marker = json!({ "bench": format!("{:?}", Instant::now()) });
        let patch = json!([{ "op": "add", "path": "/spec/template/metadata/annotations", "value": marker }]);
        let started = Instant::now();
        self.api.try_send("PATCH", &service.deployment(), patch.to_string()).await.unwrap();
        started.elapsed().as_secs_f64()
    }

    pub async fn baseline_patches(&mut self, count: usize) -> Vec<f64> {
        let mut samples = Vec::new();
        for _ in 0..count {
            let service = self.next_service();
            samples.push(self.baseline_patch(&service).await);
            sleep(SAMPLE_SPACING).await;
        }
        samples
    }

    pub async fn baseline_fan_out(&self) -> f64 {
        let (group, started) = (self.cluster.fan_out_group(), Instant::now());
        let patches = futures::stream::iter(&group).map(|service| self.baseline_patch(service));
        patches.buffer_unordered(PARALLEL_PATCHES).count().await;
        started.elapsed().as_secs_f64()
    }

    fn next_service(&mut self) -> Service {
        let mut services = self.cluster.outside_fan_out_group();
        self.turn += 1;
        services.swap_remove(self.turn % services.len())
    }

    /// Changes the Secret's password. Returns the time at which the API server confirmed the write.
    async fn rotate(&mut self, secret: &str) -> Instant {
        self.turn += 1;
        let patch = json!({ "stringData": { "password": format!("{:?}", Instant::now()) } });
        self.api.try_send("PATCH", secret, patch.to_string()).await.unwrap();
        Instant::now()
    }

    /// Each sample is the time from the response to a Secret write until a watch shows the workload's patch.
    pub async fn latencies(&mut self, count: usize, spacing: Option<Duration>) -> Vec<f64> {
        let (mut patches, mut samples) = (self.api.watch_patches().await, Vec::new());
        for _ in 0..count {
            let service = self.next_service();
            let written = self.rotate(&service.secret("credentials")).await;
            samples.push(last_patched(&mut patches, vec![service]).await.duration_since(written).as_secs_f64());
            sleep(spacing.unwrap_or(SAMPLE_SPACING)).await;
        }
        samples
    }

    pub async fn fan_out(&mut self) -> f64 {
        let mut patches = self.api.watch_patches().await;
        let written = self.rotate("/api/v1/namespaces/team-000/secrets/shared").await;
        last_patched(&mut patches, self.cluster.fan_out_group()).await.duration_since(written).as_secs_f64()
    }

    /// Restarts the API server, which expires every watch, and waits until the operator has listed again. A Secret is
    /// changed while the server is down. Only a new list shows that change, so the workload's restart is the proof.
    pub async fn force_relist(&mut self) {
        let service = self.next_service();
        let generation = async |api: &Api| {
            let body = api.try_send("GET", &service.deployment(), String::new()).await.ok()?;
            serde_json::from_slice::<Value>(&body).unwrap()["metadata"]["generation"].as_i64()
        };
        let before = generation(&self.api).await;
        let start_again = lab::stop_api_server(&self.folder);
        self.cluster.rotate_in_etcd(&service, &format!("{:?}", Instant::now())).await;
        start_again();
        self.wait_for_api_server().await;
        until("the relist", Duration::from_millis(250), async || generation(&self.api).await > before).await;
    }

    /// The number of the operator's writes in each second, from the audit log. Writes to the Lease are left out.
    pub fn writes(&self) -> BTreeMap<String, usize> {
        let mut writes = BTreeMap::new();
        let log = std::fs::read_to_string(self.folder.join("audit.log")).unwrap();
        for line in log.lines().filter(|line| !line.contains(r#""resource":"leases""#)) {
            if let Some(second) = line.split_once(r#""requestReceivedTimestamp":""#).and_then(|(_, at)| at.get(..19)) {
                *writes.entry(second.to_owned()).or_default() += 1;
            }
        }
        writes
    }

    pub fn write_count(&self) -> usize {
        self.writes().values().sum()
    }

    /// Waits until the operator has written nothing for three seconds.
    pub async fn wait_for_writes_to_end(&self) {
        let mut last = None;
        let is_unchanged = async || {
            let count = self.write_count();
            last.replace(count) == Some(count)
        };
        until("the writes to end", Duration::from_secs(3), is_unchanged).await;
    }

    /// Returns the number of Ready reports and the total number of reports.
    pub async fn ready_reports(&self) -> (usize, usize) {
        let mut counts = (0, 0);
        let count = |page: &[u8]| {
            counts.0 += memchr::memmem::find_iter(page, r#""reason":"NoDrift""#).count();
            counts.1 += memchr::memmem::find_iter(page, r#""subject":"#).count();
        };
        self.api.list(REPORTS, count).await.unwrap();
        counts
    }
}

/// Waits until all `services` have been patched, and returns the time of the last patch.
async fn last_patched(patches: &mut Patches, mut services: Vec<Service>) -> Instant {
    loop {
        let patched = timeout(RESTART_TIMEOUT, patches.recv()).await.ok().flatten();
        let (name, at) = patched.unwrap_or_else(|| panic!("{} was not restarted", services[0].name));
        services.retain(|service| service.name != name);
        if services.is_empty() {
            return at;
        }
    }
}
