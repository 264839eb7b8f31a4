//! The one door through which writes leave.

use std::sync::Arc;

use http::Method;
use http::header::{ACCEPT, CONTENT_TYPE};
use kube::Client;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::api::FIELD_MANAGER;
use crate::model::Uid;
use crate::observe::{Answer, ApiError, named_path, send};
use crate::plan::Target;

/// Says until when this process may write. It closes by itself, so a leader that was frozen finds it shut.
#[derive(Clone, Default)]
pub struct Fence(Arc<Mutex<Gate>>);

#[derive(Clone, Copy, Default)]
enum Gate {
    #[default]
    Closed,
    OpenUntil(Instant),
    Open,
}

impl Fence {
    pub fn open(&self) {
        *self.0.lock() = Gate::Open;
    }

    pub fn open_until(&self, deadline: Instant) {
        *self.0.lock() = Gate::OpenUntil(deadline);
    }

    pub fn close(&self) {
        *self.0.lock() = Gate::Closed;
    }

    pub fn is_open(&self) -> bool {
        match *self.0.lock() {
            Gate::Closed => false,
            Gate::OpenUntil(deadline) => Instant::now() < deadline,
            Gate::Open => true,
        }
    }

    /// Completes when it has closed.
    async fn closed(&self) {
        loop {
            let gate = *self.0.lock();
            match gate {
                Gate::Open => std::future::pending().await,
                Gate::OpenUntil(deadline) if Instant::now() < deadline => tokio::time::sleep_until(deadline).await,
                _ => return,
            }
        }
    }
}

#[derive(Clone)]
pub struct Writer {
    pub(super) client: Client,
    fence: Fence,
}

impl Writer {
    pub fn new(client: Client, fence: Fence) -> Self {
        Self { client, fence }
    }

    /// For writes that need no leadership.
    pub fn unfenced(client: Client) -> Self {
        let fence = Fence::default();
        fence.open();
        Self { client, fence }
    }

    async fn send(&self, method: Method, path: &str, content_type: &str, body: &Value) -> Result<Answer, ApiError> {
        let manager = if method == Method::DELETE { String::new() } else { format!("?fieldManager={FIELD_MANAGER}") };
        let request = http::Request::builder()
            .method(method)
            .uri(format!("{path}{manager}"))
            .header(CONTENT_TYPE, content_type)
            // No caller needs more of the answer than its metadata.
            .header(ACCEPT, "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json")
            .body(body.to_string().into_bytes());
        tokio::select! {
            biased;
            () = self.fence.closed() => Err(ApiError::unanswered("this replica is no longer the leader")),
            answer = send(&self.client, request) => answer,
        }
    }

    pub async fn create(&self, collection: &str, object: &Value) -> Result<Answer, ApiError> {
        self.send(Method::POST, collection, "application/json", object).await
    }

    pub async fn replace(&self, path: &str, object: &Value) -> Result<Answer, ApiError> {
        self.send(Method::PUT, path, "application/json", object).await
    }

    /// A server-side apply. Unlike a POST it names the object in its path, so RBAC can allow creating just that one.
    pub(super) async fn apply(&self, path: &str, object: &Value) -> Result<Answer, ApiError> {
        self.send(Method::PATCH, path, "application/apply-patch+yaml", object).await
    }

    pub async fn merge_patch(&self, path: &str, patch: &Value) -> Result<Answer, ApiError> {
        self.send(Method::PATCH, path, "application/merge-patch+json", patch).await
    }

    /// Applies JSON patch operations, on condition that the target is still the one that was judged. Unlike a
    /// resourceVersion, the generation does not move with the status.
    pub(super) async fn edit(
        &self,
        target: &Target,
        operations: impl IntoIterator<Item = Value>,
    ) -> Result<(), ApiError> {
        let conditions = [
            json!({ "op": "test", "path": "/metadata/uid", "value": target.uid }),
            json!({ "op": "test", "path": "/metadata/generation", "value": target.generation }),
        ];
        let patch = conditions.into_iter().chain(operations).collect();
        self.send(Method::PATCH, &path(target), "application/json-patch+json", &patch).await.map(drop)
    }

    /// Deletes the object with that UID. It is no error if that one is gone already.
    pub async fn delete(&self, path: &str, uid: &Uid) -> Result<(), ApiError> {
        let options = json!({ "propagationPolicy": "Background", "preconditions": { "uid": uid } });
        tolerate(self.send(Method::DELETE, path, "application/json", &options).await, &[404, 409])
    }
}

pub(super) fn tolerate(outcome: Result<Answer, ApiError>, codes: &[u16]) -> Result<(), ApiError> {
    outcome.map(drop).or_else(|error| if codes.contains(&error.code) { Ok(()) } else { Err(error) })
}

pub(super) fn path(target: &Target) -> String {
    named_path(&target.api_version(), target.id.kind.endpoint().plural, &target.id.namespace, &target.id.name)
}
