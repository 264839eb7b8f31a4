//! Simulates the scheduler and the kubelet, so that the real controllers can roll workloads out.

use std::collections::{BTreeMap, HashMap};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::api::{Api, ApiError, path};
use super::builders::json::from_base64;
use super::{JsonExt, pod_status};

const NODES: [&str; 2] = ["node-a", "node-b"];
const RETRY: Duration = Duration::from_millis(250);

/// How the simulator treats pods that are not ready yet, or are being deleted. Ready pods stay ready.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Pods {
    /// Pods become ready, a Job's pods succeed, and deleted pods are removed at once.
    #[default]
    Healthy,
    /// Pods run without becoming ready. A Job's pods keep running.
    Unready,
    CrashLooping,
    Unschedulable,
    /// Like `Healthy`, but deleted pods stay in Terminating.
    SlowToStop,
}

pub(super) type Environment = BTreeMap<String, String>;

#[derive(Default)]
struct State {
    /// By namespace, then by `app` label, where the empty label matches all pods.
    rules: HashMap<String, HashMap<String, Pods>>,
    /// The environment that each pod's containers got when they started, by pod UID.
    environments: HashMap<String, Environment>,
}

pub(super) struct Kubelet {
    state: Arc<Mutex<State>>,
    watch: JoinHandle<()>,
}

impl Kubelet {
    pub fn start(api: Api) -> Self {
        for name in NODES {
            api.post(&path("", "node"), &pod_status::node(name)).unwrap();
        }
        let (sender, events) = mpsc::channel();
        let watch = api.watch("/api/v1/pods", move |event| drop(sender.send(event)));
        let state = Arc::<Mutex<State>>::default();
        let worker = Worker { api, state: state.clone() };
        std::thread::spawn(move || worker.run(&events));
        Self { state, watch }
    }

    pub fn set(&self, namespace: &str, app: &str, pods: Pods) {
        self.state.lock().unwrap().rules.entry(namespace.into()).or_default().insert(app.into(), pods);
    }

    /// Stops simulating the namespace's pods.
    pub fn forget(&self, namespace: &str) {
        self.state.lock().unwrap().rules.remove(namespace);
    }

    pub fn environment(&self, pod: &Value) -> Option<Environment> {
        self.state.lock().unwrap().environments.get(pod.uid()).cloned()
    }
}

impl Drop for Kubelet {
    fn drop(&mut self) {
        self.watch.abort();
    }
}

struct Worker {
    api: Api,
    state: Arc<Mutex<State>>,
}

#[derive(PartialEq)]
enum Progress {
    /// Nothing to do until the pod changes.
    Done,
    Waiting,
}

impl Worker {
    fn run(&self, events: &Receiver<Value>) {
        let mut waiting = HashMap::<String, Value>::new();
        let mut last_retry = Instant::now();
        let unfinished = |pod: &Value| !self.advance(pod).is_ok_and(|progress| progress == Progress::Done);
        loop {
            match events.recv_timeout(RETRY) {
                Ok(mut event) => {
                    let pod = event["object"].take();
                    waiting.remove(pod.uid());
                    if matches!(event.text("/type"), "ADDED" | "MODIFIED") && unfinished(&pod) {
                        waiting.insert(pod.uid().into(), pod);
                    }
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            if last_retry.elapsed() >= RETRY {
                waiting.retain(|_, pod| unfinished(pod));
                last_retry = Instant::now();
            }
        }
    }

    fn rule(&self, pod: &Value) -> Option<Pods> {
        let state = self.state.lock().unwrap();
        let rules = state.rules.get(pod.text("/metadata/namespace"))?;
        rules.get(pod.text("/metadata/labels/app")).or(rules.get("")).copied()
    }

    /// Moves a pod one step through its life cycle. The watch event for that step triggers the next step.
    fn advance(&self, pod: &Value) -> Result<Progress, ApiError> {
        let Some(rule) = self.rule(pod) else { return Ok(Progress::Done) };
        let url = path(pod.text("/metadata/namespace"), &pod.id());

        if !pod["metadata"]["deletionTimestamp"].is_null() {
            if rule == Pods::SlowToStop {
                return Ok(Progress::Waiting);
            }
            if pod.number("/metadata/deletionGracePeriodSeconds") > 0 {
                self.api.delete(&url, &json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid()}}))?;
            }
            return Ok(Progress::Done);
        }
        if pod.is_ready() || matches!(pod.text("/status/phase"), "Succeeded" | "Failed") {
            return Ok(Progress::Done);
        }
        let unbound = pod.text("/spec/nodeName").is_empty();
        if unbound && rule != Pods::Unschedulable {
            let binding =
                json!({"metadata": {"name": pod.name(), "uid": pod.uid()}, "target": {"name": node_for(pod)}});
            self.api.post(&format!("{url}/binding"), &binding)?;
            return Ok(Progress::Done);
        }

        let status = if unbound { pod_status::unschedulable() } else { self.start_containers(pod, rule)? };
        if pod_status::summary(&status) != pod_status::summary(&pod["status"]) {
            let version = pod.text("/metadata/resourceVersion");
            let patch = json!({"metadata": {"resourceVersion": version}, "status": status});
            self.api.merge(&format!("{url}/status?fieldManager=kubelet"), &patch)?;
        }
        Ok(Progress::Waiting)
    }

    fn start_containers(&self, pod: &Value, rule: Pods) -> Result<Value, ApiError> {
        if !self.state.lock().unwrap().environments.contains_key(pod.uid()) {
            match self.read_environment(pod) {
                Ok(environment) => self.state.lock().unwrap().environments.insert(pod.uid().into(), environment),
                Err(error) if error.code == 404 => return Ok(pod_status::config_error(pod, &error.message)),
                Err(error) => return Err(error),
            };
        }
        let runs_once = pod.text("/spec/restartPolicy") != "Always";
        Ok(match rule {
            Pods::Unready => pod_status::running(pod, false),
            Pods::CrashLooping => pod_status::crash_looping(pod),
            _ if runs_once => pod_status::succeeded(pod),
            _ => pod_status::running(pod, true),
        })
    }

    fn read_environment(&self, pod: &Value) -> Result<Environment, ApiError> {
        let mut environment = Environment::new();
        for container in pod.items("/spec/initContainers").iter().chain(pod.items("/spec/containers")) {
            for (kind, whole, single) in
                [("secret", "secretRef", "secretKeyRef"), ("configmap", "configMapRef", "configMapKeyRef")]
            {
                for from in container.items("/envFrom").iter().filter(|from| from[whole].is_object()) {
                    let values = self.read_values(pod, kind, &from[whole])?;
                    environment
                        .extend(values.into_iter().map(|(key, value)| (from.text("/prefix").to_owned() + &key, value)));
                }
                for variable in container.items("/env").iter().filter(|it| it["valueFrom"][single].is_object()) {
                    let reference = &variable["valueFrom"][single];
                    let key = reference.text("/key");
                    if let Some(value) = self.read_values(pod, kind, reference)?.remove(key) {
                        environment.insert(variable.text("/name").into(), value);
                    } else if reference["optional"] != true {
                        return Err(ApiError { code: 404, message: format!("couldn't find key {key} in {kind}") });
                    }
                }
            }
        }
        Ok(environment)
    }

    fn read_values(&self, pod: &Value, kind: &str, reference: &Value) -> Result<Environment, ApiError> {
        let name = reference.text("/name");
        let object = match self.api.get(&path(pod.text("/metadata/namespace"), &format!("{kind}/{name}"))) {
            Err(error) if error.code == 404 && reference["optional"] == true => Value::Null,
            Err(error) => return Err(ApiError { message: format!("{kind} {name:?} not found"), ..error }),
            Ok(object) => object,
        };
        let decode = |value: &Value| if kind == "secret" { from_base64(value.text("")) } else { value.text("").into() };
        Ok(object["data"].as_object().into_iter().flatten().map(|(key, value)| (key.clone(), decode(value))).collect())
    }
}

/// A DaemonSet's pod names its node in its affinity. Other pods are spread by name.
fn node_for(pod: &Value) -> &str {
    let terms = "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms";
    match pod.text(&format!("{terms}/0/matchFields/0/values/0")) {
        "" => NODES[pod.name().bytes().map(usize::from).sum::<usize>() % NODES.len()],
        node => node,
    }
}
