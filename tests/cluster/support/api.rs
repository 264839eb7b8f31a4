//! A blocking client for the Kubernetes API, on plain JSON.

use std::path::Path;
use std::sync::LazyLock;

use futures::{AsyncBufReadExt, StreamExt};
use http_body_util::BodyExt;
use kube::client::Body;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::Value;
use tokio::runtime::{Builder, Handle};
use tokio::task::JoinHandle;

use super::builders::kinds::lookup;

/// The URL path of `kind`, `kind/name` or `kind/name/subresource`.
pub(super) fn path(namespace: &str, id: &str) -> String {
    let (kind, rest) = id.split_at(id.find('/').unwrap_or(id.len()));
    let (kind, version, namespaced) = lookup(kind);
    let root = if version == "v1" { "api" } else { "apis" };
    let scope = if namespaced { format!("/namespaces/{namespace}") } else { String::new() };
    let plural = kind.to_lowercase() + if kind.ends_with('s') { "es" } else { "s" };
    format!("/{root}/{version}{scope}/{plural}{rest}")
}

static RUNTIME: LazyLock<Handle> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let handle = runtime.handle().clone();
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    handle
});

#[derive(Debug)]
pub struct ApiError {
    /// The HTTP status, or 0 if there was no response.
    pub code: u16,
    pub message: String,
}

#[derive(Clone)]
pub struct Api(kube::Client);

impl Api {
    pub fn connect(kubeconfig: &Path) -> Self {
        let file = Kubeconfig::read_from(kubeconfig).unwrap();
        RUNTIME.block_on(async {
            let mut config = kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await.unwrap();
            config.proxy_url = None;
            config.default_retry = false;
            Self(config.try_into().unwrap())
        })
    }

    pub fn get(&self, path: &str) -> Result<Value, ApiError> {
        self.send("GET", path, "application/json", &Value::Null)
    }

    pub fn post(&self, path: &str, body: &Value) -> Result<Value, ApiError> {
        self.send("POST", path, "application/json", body)
    }

    pub fn merge(&self, path: &str, patch: &Value) -> Result<Value, ApiError> {
        self.send("PATCH", path, "application/merge-patch+json", patch)
    }

    pub fn delete(&self, path: &str, options: &Value) -> Result<Value, ApiError> {
        self.send("DELETE", path, "application/json", options)
    }

    pub fn send(&self, method: &str, path: &str, content_type: &str, body: &Value) -> Result<Value, ApiError> {
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let request = http::Request::builder().method(method).uri(path).header("content-type", content_type);
        let request = request.header("user-agent", "test").body(Body::from(body)).unwrap();
        let failure = |code, cause: &str| ApiError { code, message: format!("{method} {path}: {cause}") };
        let response = RUNTIME.block_on(async {
            let (head, body) = self.0.send(request).await?.into_parts();
            Ok::<_, kube::Error>((head.status, body.collect().await?.to_bytes()))
        });
        let (status, bytes) = response.map_err(|error| failure(0, &error.to_string()))?;
        match serde_json::from_slice(&bytes) {
            Ok(value) if status.is_success() => Ok(value),
            _ => Err(failure(status.as_u16(), &String::from_utf8_lossy(&bytes))),
        }
    }

    /// Calls `on_event` for each watch event, starting with the existing objects, until the task is aborted.
    pub(super) fn watch(&self, path: &str, on_event: impl Fn(Value) + Send + Sync + 'static) -> JoinHandle<()> {
        let (client, path) = (self.0.clone(), format!("{path}?watch=true&resourceVersion=0"));
        RUNTIME.spawn(async move {
            loop {
                if let Ok(stream) = client.request_stream(http::Request::get(&path).body(Vec::new()).unwrap()).await {
                    let mut lines = std::pin::pin!(stream.lines());
                    while let Some(Ok(line)) = lines.next().await {
                        on_event(serde_json::from_str(&line).unwrap_or_default());
                    }
                }
                tokio::time::sleep(std::time::Duration::from_millis(200)).await;
            }
        })
    }
}
