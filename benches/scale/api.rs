//! A minimal Kubernetes client. It drives the benchmark, and is the baseline client that syncproof is compared with.

use std::path::Path;
use std::time::{Duration, Instant};

use futures::{AsyncBufReadExt, StreamExt};
use http_body_util::BodyExt;
use kube::client::Body;
use serde_json::Value;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

#[derive(Clone)]
pub struct Api(kube::Client);

/// For each write to a Deployment: its name, and the time at which the watch event arrived.
pub type Patches = UnboundedReceiver<(String, Instant)>;

impl Api {
    pub async fn connect(kubeconfig: &Path) -> Self {
        Self(crate::lab::client(kubeconfig, |_| ()).await)
    }

    /// A client for a server on loopback that needs no credentials.
    pub fn plain(url: &str) -> Self {
        Self(kube::Config::new(url.parse().unwrap()).try_into().unwrap())
    }

    pub async fn try_send(&self, method: &str, path: &str, body: String) -> Result<Vec<u8>, String> {
        let content_type = match method {
            "PATCH" if body.starts_with('[') => "application/json-patch+json",
            "PATCH" => "application/merge-patch+json",
            _ => "application/json",
        };
        let request = http::Request::builder().method(method).uri(path).header("content-type", content_type);
        let request = request.header("user-agent", "bench").body(Body::from(body.into_bytes())).unwrap();
        let failed = |error: kube::Error| format!("{method} {path}: {error}");
        let (head, body) = self.0.send(request).await.map_err(failed)?.into_parts();
        let body = body.collect().await.map_err(failed)?.to_bytes();
        match head.status.is_success() {
            true => Ok(body.into()),
            false => Err(format!("{method} {path}: {} {}", head.status, String::from_utf8_lossy(&body))),
        }
    }

    pub async fn send(&self, method: &str, path: &str, body: &Value) -> Value {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        serde_json::from_slice(&self.try_send(method, path, body).await.unwrap()).unwrap()
    }

    /// Reads a collection in pages of 500, and parses nothing but the token of the next page.
    pub async fn list(&self, path: &str, mut each_page: impl FnMut(&[u8])) -> Result<(), String> {
        const TOKEN: &[u8] = br#""continue":""#;
        let mut next = String::new();
        loop {
            let query = if path.contains('?') { '&' } else { '?' };
            let page = self.try_send("GET", &format!("{path}{query}limit=500&continue={next}"), String::new()).await?;
            each_page(&page);
            let token = memchr::memmem::find(&page, TOKEN).map_or(&[][..], |at| &page[at + TOKEN.len()..]);
            next = token.iter().take_while(|byte| **byte != b'"').map(|byte| char::from(*byte)).collect();
            if next.is_empty() {
                return Ok(());
            }
        }
    }

    /// Watches for writes to any Deployment. Returns once the watch is open.
    pub async fn watch_patches(&self) -> Patches {
        const PATH: &str = "/apis/apps/v1/deployments";
        let list = self.send("GET", &format!("{PATH}?limit=1"), &Value::Null).await;
        let path =
            format!("{PATH}?watch=true&resourceVersion={}", list["metadata"]["resourceVersion"].as_str().unwrap());
        let metadata_only = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
        let request = http::Request::get(path).header("accept", metadata_only).body(Vec::new()).unwrap();
        let (client, (sender, patches)) = (self.0.clone(), unbounded_channel());
        let (opened, is_open) = tokio::sync::oneshot::channel();
        tokio::spawn(async move {
            let mut lines = std::pin::pin!(client.request_stream(request).await.unwrap().lines());
            opened.send(()).unwrap();
            while let Some(Ok(line)) = lines.next().await {
                let (at, event) = (Instant::now(), serde_json::from_str::<Value>(&line).unwrap());
                let name = event["object"]["metadata"]["name"].as_str().unwrap_or_default();
                if sender.send((name.to_owned(), at)).is_err() {
                    break;
                }
            }
        });
        is_open.await.unwrap();
        patches
    }
}

/// Polls until `probe` returns true. Panics after 15 minutes.
pub async fn until(what: &str, every: Duration, mut probe: impl AsyncFnMut() -> bool) {
    let started = Instant::now();
    while !probe().await {
        assert!(started.elapsed() < Duration::from_secs(900), "gave up waiting for {what}");
        tokio::time::sleep(every).await;
    }
}
