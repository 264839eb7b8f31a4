//! Fills the test cluster with objects, and generates background writes.
//!
//! One app's objects are created through the API server, so that they have default values and `managedFields`.
//! Their copies go straight into etcd, which takes seconds where the API server would take many minutes.

use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use futures::{FutureExt, StreamExt};
use serde_json::{Value, json};

use crate::api::{Api, until};
use crate::builders::json::{JsonExt, base64, now};
use crate::lab::Process;
use crate::manifests::{self, APP, SERVICES, TEAM, object, tracked};

pub const APPLICATIONS: &str = "/apis/argoproj.io/v1alpha1/namespaces/argocd/applications";

pub struct TestCluster {
    api: Api,
    etcd: Api,
    /// The etcd keys and values of one app's objects, with the placeholders still in them.
    prototypes: Vec<(String, String)>,
    /// The same for the Secret `shared`, of which each namespace has one.
    shared: (String, String),
    /// The number of apps and of namespaces in one block. A block's first namespace has a quarter of the block's apps.
    block: (usize, usize),
    pub apps: usize,
}

/// Identifies one Deployment and the Secrets that are named after it.
pub struct Service {
    pub namespace: String,
    pub name: String,
}

impl Service {
    pub fn secret(&self, suffix: &str) -> String {
        format!("/api/v1/namespaces/{}/secrets/{}-{suffix}", self.namespace, self.name)
    }

    pub fn deployment(&self) -> String {
        format!("/apis/apps/v1/namespaces/{}/deployments/{}", self.namespace, self.name)
    }
}

impl TestCluster {
    pub async fn new(api: Api, folder: &Path, scale: f64, secret_bytes: usize) -> Self {
        let arguments = Process::of_cluster(folder, "kube-apiserver").arguments();
        let etcd = Api::plain(arguments.iter().skip_while(|flag| *flag != "--etcd-servers").nth(1).unwrap());
        for namespace in ["argocd", "syncproof", &format!("team-{TEAM}")] {
            api.send("POST", "/api/v1/namespaces", &object("Namespace", namespace, json!({}))).await;
        }
        let node = json!({ "status": { "nodeInfo": { "architecture": "amd64" } } });
        api.send("POST", "/api/v1/nodes", &object("Node", "node", node)).await;
        let project = json!({ "metadata": { "namespace": "argocd" }, "spec": {} });
        create(&api, object("AppProject", "default", project)).await;

        let shared = create(&api, manifests::secret("shared", secret_bytes)).await;
        let objects = create_app(&api, secret_bytes).await;
        for object in objects.iter().chain([&shared]) {
            let path = format!("{}/{}", collection(object), object.name());
            api.send("DELETE", &path, &json!({ "gracePeriodSeconds": 0 })).await;
        }
        let block = (((500.0 * scale) as usize).max(8), ((50.0 * scale) as usize).max(2));
        let prototypes = objects.into_iter().map(|object| etcd_entry(object, APP)).collect();
        Self { api, etcd, prototypes, shared: etcd_entry(shared, TEAM), block, apps: 0 }
    }

    /// Adds `blocks` blocks of apps and namespaces. At `--scale 1`, one block is the reference cluster.
    pub async fn grow(&mut self, blocks: usize) {
        let apps = self.apps..self.apps + blocks * self.block.0;
        for team in self.team(apps.start)..self.team(apps.end) {
            let fill = |text: &str| text.replace(TEAM, &format!("{team:03}"));
            let namespace = object("Namespace", &format!("team-{team:03}"), json!({}));
            self.api.send("POST", "/api/v1/namespaces", &namespace).await;
            self.put([(fill(&self.shared.0), fill(&self.shared.1))]).await;
        }
        let copy = |app: usize| {
            let (number, team) = (format!("{app:05}"), format!("{:03}", self.team(app)));
            let fill = move |text: &str| text.replace(APP, &number).replace(TEAM, &team);
            self.put(self.prototypes.iter().map(move |(key, value)| (fill(key), fill(value))))
        };
        futures::stream::iter(apps.clone()).for_each_concurrent(2, copy).await;
        self.apps = apps.end;
    }

    /// Adds `count` Applications, of which those that have objects deploy to the cluster `spoke`. Returns a future that
    /// repeats Argo CD's status writes forever.
    pub async fn add_hub_apps(&self, count: usize) -> impl Future<Output = ()> + use<> {
        let (key, value) = self.prototypes.iter().find(|(key, _)| key.contains("/applications/")).unwrap();
        let entry = |app: usize| {
            let (number, team) = (format!("{app:05}"), format!("{:03}", self.team(app)));
            let server = if app < self.apps { "spoke".into() } else { format!("other-{}", app / self.apps) };
            let fill = |text: &str| text.replace(APP, &number).replace(TEAM, &team);
            (fill(key), fill(value).replace("https://kubernetes.default.svc", &server))
        };
        for batch in Vec::from_iter(0..count).chunks(50) {
            self.put(batch.iter().copied().map(entry)).await;
        }
        let paths = (0..count).map(|app| format!("{APPLICATIONS}/app-{app:05}")).collect();
        patch_in_cycle(
            self.api.clone(),
            paths,
            Duration::from_secs(180),
            |_| json!({ "status": { "reconciledAt": now() } }),
        )
    }

    /// Adds Secrets of 1 MiB each: at `--scale 1`, 300 Helm release Secrets and 50 ordinary ones.
    pub async fn add_large_secrets(&self) {
        let data = base64(manifests::value(1024 * 1024));
        let count = self.block.0 * 350 / 500;
        let create = async |number: usize| {
            let type_ = if number.is_multiple_of(7) { "Opaque" } else { "helm.sh/release.v1" };
            let secret =
                format!(r#"{{"metadata":{{"name":"large-{number}"}},"type":"{type_}","data":{{"release":"{data}"}}}}"#);
            self.api.try_send("POST", "/api/v1/namespaces/team-001/secrets", secret).await.unwrap();
        };
        futures::stream::iter(0..count).for_each_concurrent(2, create).await;
    }

    async fn put(&self, entries: impl IntoIterator<Item = (String, String)>) {
        let put = |(key, value): (String, String)| {
            format!(r#"{{"requestPut":{{"key":"{}","value":"{}"}}}}"#, base64(key), base64(value))
        };
        let puts: Vec<String> = entries.into_iter().map(put).collect();
        self.etcd.try_send("POST", "/v3/kv/txn", format!(r#"{{"success":[{}]}}"#, puts.join(","))).await.unwrap();
    }

    /// Changes a service's password directly in etcd. Call this while the API server is down, so that no watch
    /// reports the change.
    pub async fn rotate_in_etcd(&self, service: &Service, value: &str) {
        let suffix = format!("/service-{APP}-a-credentials");
        let (_, prototype) = self.prototypes.iter().find(|(key, _)| key.ends_with(&suffix)).unwrap();
        let mut secret: Value = serde_json::from_str(prototype).unwrap();
        secret["metadata"]["name"] = format!("{}-credentials", service.name).into();
        secret["metadata"]["namespace"] = service.namespace.as_str().into();
        secret["metadata"]["managedFields"][0]["time"] = now().into();
        secret["data"]["password"] = base64(value).into();
        self.put([(format!("/registry/secrets/{}/{}", service.namespace, secret.name()), secret.to_string())]).await;
    }

    fn team(&self, app: usize) -> usize {
        let ((apps, teams), within) = (self.block, app % self.block.0);
        app / apps * teams + if within < apps / 4 { 0 } else { 1 + within % (teams - 1) }
    }

    pub fn services(&self, apps: Range<usize>) -> Vec<Service> {
        let service = |app, letter| Service {
            namespace: format!("team-{:03}", self.team(app)),
            name: format!("service-{app:05}-{letter}"),
        };
        apps.flat_map(|app| SERVICES.map(|letter| service(app, letter))).collect()
    }

    /// The services in `team-000`, which all read that namespace's Secret `shared`.
    pub fn fan_out_group(&self) -> Vec<Service> {
        self.services(0..self.block.0 / 4)
    }

    pub fn outside_fan_out_group(&self) -> Vec<Service> {
        self.services(self.block.0 / 4..self.apps)
    }

    /// Repeats the status writes of akv2k8s (every 30 s) and Argo CD (every 3 minutes) forever, evenly spread.
    pub fn heartbeats(&self) -> impl Future<Output = ()> + use<> {
        let vault = |Service { namespace, name }: &Service| {
            format!("/apis/spv.no/v2beta1/namespaces/{namespace}/azurekeyvaultsecrets/{name}-vault/status")
        };
        let app = |app| format!("{APPLICATIONS}/app-{app:05}");
        let vaults = self.services(0..self.apps).iter().map(vault).collect();
        let status = |field: &'static str| move |_| json!({ "status": { field: now() } });
        let both = futures::future::join(
            patch_in_cycle(self.api.clone(), vaults, Duration::from_secs(30), status("lastAzureUpdate")),
            patch_in_cycle(
                self.api.clone(),
                (0..self.apps).map(app).collect(),
                Duration::from_secs(180),
                status("reconciledAt"),
            ),
        );
        both.map(drop)
    }

    /// Rewrites ten unused Secrets a second, forever.
    pub fn churn(&self) -> impl Future<Output = ()> + use<> {
        let path = |app| format!("/api/v1/namespaces/team-{:03}/secrets/unused-{app:05}-credentials-0", self.team(app));
        let period = Duration::from_millis(100) * u32::try_from(self.apps).unwrap();
        let patch = |turn: usize| json!({ "stringData": { "turn": turn.to_string() } });
        patch_in_cycle(self.api.clone(), (0..self.apps).map(path).collect(), period, patch)
    }
}

async fn patch_in_cycle(api: Api, paths: Vec<String>, period: Duration, patch: impl Fn(usize) -> Value) {
    let mut interval = tokio::time::interval(period / u32::try_from(paths.len()).unwrap());
    interval.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    for (turn, path) in paths.iter().cycle().enumerate() {
        interval.tick().await;
        // Errors are expected, because some measurements restart the API server.
        let _ = api.try_send("PATCH", path, patch(turn).to_string()).await;
    }
}

async fn create_app(api: &Api, secret_bytes: usize) -> Vec<Value> {
    let mut objects = Vec::new();
    let mut add = async |manifest: Value| {
        let created = create(api, manifest).await;
        objects.push(created.clone());
        created
    };
    for number in 0..manifests::UNUSED_SECRETS {
        add(manifests::secret(&format!("unused-{APP}-credentials-{number}"), secret_bytes)).await;
    }
    for number in 0..manifests::UNUSED_CONFIG_MAPS {
        add(manifests::config_map(&format!("unused-{APP}-settings-{number}"))).await;
    }
    let services = SERVICES.map(|letter| format!("service-{APP}-{letter}"));
    for service in &services {
        add(manifests::secret(&format!("{service}-credentials"), secret_bytes)).await;
        add(tracked(manifests::config_map(&format!("{service}-settings")))).await;
        let vault = add(tracked(manifests::key_vault_secret(&format!("{service}-vault"), secret_bytes))).await;
        add(manifests::vault_output(&vault, secret_bytes)).await;
    }
    for service in &services {
        let deployment = add(tracked(manifests::deployment(service))).await;
        let set = add(manifests::replica_set(&deployment)).await;
        for replica in 0..manifests::REPLICAS {
            add(manifests::pod(&set, replica)).await;
        }
    }
    objects.push(create(api, manifests::application(&objects)).await);
    objects
}

async fn create(api: &Api, manifest: Value) -> Value {
    let path = collection(&manifest);
    until("the CRD", Duration::from_millis(100), async || api.list(&path, |_| ()).await.is_ok()).await;
    let created = api.send("POST", &path, &manifest).await;
    if manifest["status"].is_null() || manifest["kind"] == "Application" {
        return created;
    }
    api.send("PATCH", &format!("{path}/{}/status", created.name()), &json!({ "status": manifest["status"] })).await
}

fn plural(object: &Value) -> String {
    object["kind"].as_str().unwrap().to_lowercase() + "s"
}

pub fn collection(object: &Value) -> String {
    let (api_version, default) = (object["apiVersion"].as_str().unwrap(), format!("team-{TEAM}"));
    let namespace = object["metadata"]["namespace"].as_str().unwrap_or(&default);
    format!(
        "/{}/{api_version}/namespaces/{namespace}/{}",
        if api_version == "v1" { "api" } else { "apis" },
        plural(object)
    )
}

/// The object's key and value in etcd. `placeholder` replaces the end of each UID, so that each copy gets its own UIDs.
fn etcd_entry(mut object: Value, placeholder: &str) -> (String, String) {
    let uid = object["metadata"]["uid"].as_str().unwrap();
    let owner = object["metadata"]["ownerReferences"][0]["uid"].as_str();
    let uids: Vec<String> = owner.into_iter().chain([uid]).map(str::to_owned).collect();
    object["metadata"].as_object_mut().unwrap().remove("resourceVersion");
    let (group, _) = manifests::group_version(&object);
    let folder = if group.contains('.') { format!("{group}/{}", plural(&object)) } else { plural(&object) };
    let key = format!("/registry/{folder}/{}/{}", object["metadata"]["namespace"].as_str().unwrap(), object.name());
    let renumber =
        |text: String, uid: &String| text.replace(uid, &format!("{}{placeholder}", &uid[..36 - placeholder.len()]));
    (key, uids.iter().fold(object.to_string(), renumber))
}
