//! A test's own namespace. Objects are named as kubectl names them: `deployment/web`.

use std::borrow::Borrow;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::api::{ApiError, path};
use super::{Cluster, JsonExt, Output, Pods, Run, base64, eventually, syncproof};

pub struct Namespace {
    pub name: String,
    pub cluster: Arc<Cluster>,
}

impl Namespace {
    /// A fresh namespace in the shared cluster.
    pub fn new() -> Self {
        Self::on(&Cluster::shared())
    }

    pub fn on(cluster: &Arc<Cluster>) -> Self {
        static CREATED: AtomicUsize = AtomicUsize::new(0);
        // All names have the same width, so that none is a prefix of another and table columns do not vary.
        Self::named(cluster, &format!("test-{:04}", CREATED.fetch_add(1, Ordering::Relaxed)))
    }

    pub fn named(cluster: &Arc<Cluster>, name: &str) -> Self {
        let namespace = Self { name: name.into(), cluster: cluster.clone() };
        namespace.apply(super::object("Namespace", name));
        match &cluster.kubelet {
            Some(kubelet) => kubelet.set(name, "", Pods::Healthy),
            None => drop(namespace.wait_for("serviceaccount/default", "to exist", |_| true)),
        }
        namespace
    }

    /// The URL path of `kind`, `kind/name` or `kind/name/subresource`, for use with `cluster.api`.
    pub fn path(&self, id: &str) -> String {
        path(&self.name, id)
    }

    /// Applies an object with server-side apply, including its status if it has one.
    #[track_caller]
    pub fn apply(&self, object: impl Borrow<Value>) -> Value {
        self.apply_as("test", object)
    }

    #[track_caller]
    pub fn apply_as(&self, manager: &str, object: impl Borrow<Value>) -> Value {
        let object = object.borrow();
        let url = self.path(&object.id());
        let apply = |url: &str| {
            let url = format!("{url}?fieldManager={manager}&force=true");
            self.cluster.api.send("PATCH", &url, "application/apply-patch+yaml", object)
        };
        let applied = must(apply(&url));
        if object["status"].is_null() || object["kind"] == "Application" {
            return applied;
        }
        // A 404 means that the kind has no status subresource, so the first apply already set the status.
        must(optional(apply(&format!("{url}/status")))).unwrap_or(applied)
    }

    /// Sends a merge patch. `kind/name/status` patches the status subresource.
    #[track_caller]
    pub fn patch(&self, id: &str, patch: Value) -> Value {
        self.patch_as("test", id, patch)
    }

    #[track_caller]
    pub fn patch_as(&self, manager: &str, id: &str, patch: Value) -> Value {
        must(self.cluster.api.merge(&format!("{}?fieldManager={manager}", self.path(id)), &patch))
    }

    /// Sets one key of a Secret or ConfigMap.
    #[track_caller]
    pub fn set_key(&self, id: &str, key: &str, value: &str) -> Value {
        let value = if id.starts_with("secret/") { base64(value) } else { value.into() };
        self.patch(id, json!({"data": {key: value}}))
    }

    /// Sets an annotation. `Value::Null` removes it.
    #[track_caller]
    pub fn annotate(&self, id: &str, key: &str, value: impl Into<Value>) -> Value {
        self.patch(id, json!({"metadata": {"annotations": {key: value.into()}}}))
    }

    #[track_caller]
    pub fn delete(&self, id: &str) {
        must(self.cluster.api.delete(&self.path(id), &json!({"propagationPolicy": "Background"})));
    }

    #[track_caller]
    pub fn find(&self, id: &str) -> Option<Value> {
        must(optional(self.cluster.api.get(&self.path(id))))
    }

    #[track_caller]
    pub fn get(&self, id: &str) -> Value {
        must(self.cluster.api.get(&self.path(id)))
    }

    #[track_caller]
    pub fn list(&self, kind: &str) -> Vec<Value> {
        let list = self.get(kind);
        let kind = list.text("/kind").trim_end_matches("List");
        let typed = |item: &Value| item.clone().with("/kind", kind).with("/apiVersion", list.text("/apiVersion"));
        list.items("/items").iter().map(typed).collect()
    }

    /// Waits until the object exists and satisfies `predicate`, and returns it.
    #[track_caller]
    pub fn wait_for(&self, id: &str, what: &str, predicate: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("{id} {what}"), || match self.find(id) {
            Some(object) if predicate(&object) => Ok(object),
            Some(object) => Err(format!("{:#}", object.with("/metadata/managedFields", Value::Null))),
            None => Err("it does not exist".into()),
        })
    }

    #[track_caller]
    pub fn wait_gone(&self, id: &str) {
        eventually(&format!("{id} to be gone"), || self.find(id).map_or(Ok(()), |object| Err(format!("{object:#}"))));
    }

    /// Runs the real kubectl in this namespace.
    pub fn kubectl(&self, args: &[&str]) -> Output {
        self.cluster.program("kubectl").args(["-n", &self.name]).args(args).run()
    }

    /// A client-side `kubectl apply`, which maintains the last-applied annotation as Argo CD's default sync does.
    pub fn kubectl_apply(&self, manifest: impl ToString) -> Output {
        let mut kubectl = self.cluster.program("kubectl");
        // Validation would download the whole OpenAPI document first.
        kubectl.args(["-n", &self.name, "apply", "--validate=false", "-f", "-"]);
        kubectl.run_with_input(manifest.to_string().as_bytes())
    }

    /// Runs a syncproof command. Unless `args` say otherwise, it reads this namespace and trusts its Applications.
    pub fn syncproof(&self, args: &[&str]) -> Output {
        self.syncproof_command(args).run()
    }

    pub fn syncproof_command(&self, args: &[&str]) -> Command {
        let mut command = syncproof();
        command.args(args).env("KUBECONFIG", self.cluster.product_kubeconfig());
        if !args.iter().any(|arg| ["-n", "-A"].contains(arg)) {
            command.args(["-n", &self.name]);
        }
        if !args.iter().any(|arg| arg.starts_with("--argocd-namespaces")) {
            command.args(["--argocd-namespaces", &self.name]);
        }
        command
    }

    /// Every write that syncproof has sent to this namespace, such as `patch deployments/web` or
    /// `patch driftreports/x/status`. Writes for a barrier's objects, and to the Lease, are left out.
    pub fn writes(&self) -> Vec<String> {
        let describe = |record: &Value| {
            let parts = ["/objectRef/resource", "/objectRef/name", "/objectRef/subresource"].map(|at| record.text(at));
            format!("{} {}", record.text("/verb"), parts.join("/").trim_end_matches('/'))
        };
        let log = self.cluster.audit_log();
        let in_namespace = log.iter().filter(|record| record.text("/objectRef/namespace") == self.name);
        let in_namespace = in_namespace.filter(|record| record.text("/objectRef/resource") != "leases");
        in_namespace.map(describe).filter(|write| !write.contains(super::operator::BARRIER)).collect()
    }
}

impl Drop for Namespace {
    // The namespace is not deleted: that takes longer than most tests, and the cluster is temporary anyway.
    fn drop(&mut self) {
        if let Some(kubelet) = &self.cluster.kubelet {
            kubelet.forget(&self.name);
        }
        if std::thread::panicking() {
            eprintln!("--- namespace {}\n{}", self.name, self.kubectl(&["get", "pods,replicasets,events"]).stdout);
        }
    }
}

fn optional(result: Result<Value, ApiError>) -> Result<Option<Value>, ApiError> {
    match result {
        Err(error) if error.code == 404 => Ok(None),
        other => other.map(Some),
    }
}

#[track_caller]
fn must<T>(result: Result<T, ApiError>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{}", error.message),
    }
}
