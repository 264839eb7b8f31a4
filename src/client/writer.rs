//! Writes to the API server. Every write goes through `Writer::send`, which checks the fence.

use http::header::{ACCEPT, HeaderValue};
use kube::Client;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions};
use kube::core::Request;
use serde::Serialize;
use serde_json::Value;

use super::error::ApiError;
use super::fence::Fence;
use super::request::{ResponseBody, send};
use super::urls::ObjectUrl;
use crate::api::FIELD_MANAGER;
use crate::model::{Name, Uid};

/// Requests only the metadata in a response, because no caller needs more.
const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";

#[derive(Clone)]
pub struct Writer {
    pub client: Client,
    fence: Fence,
    /// In a spoke, the namespace for the reports and Events of the hub's Applications.
    pub hub_apps_in: Option<Name>,
}

type WriteResult = Result<ResponseBody, ApiError>;

impl Writer {
    pub fn new(client: Client, fence: Fence) -> Self {
        Self { client, fence, hub_apps_in: None }
    }

    /// A writer for writes that do not require leadership.
    pub fn unfenced(client: Client) -> Self {
        let fence = Fence::default();
        fence.open();
        Self::new(client, fence)
    }

    async fn send(&self, mut request: http::Request<Vec<u8>>) -> WriteResult {
        request.headers_mut().insert(ACCEPT, HeaderValue::from_static(METADATA_ONLY));
        tokio::select! {
            biased;
            () = self.fence.closed() => Err(ApiError::NotLeader),
            response = send(&self.client, request) => response,
        }
    }

    pub async fn create(&self, collection: &Request, object: &impl Serialize) -> WriteResult {
        self.send(collection.create(&post_params(), serde_json::to_vec(object)?)?).await
    }

    pub async fn create_subresource(&self, url: &ObjectUrl, subresource: &str, object: &impl Serialize) -> WriteResult {
        let body = serde_json::to_vec(object)?;
        self.send(url.collection.create_subresource(subresource, &url.name, &post_params(), body)?).await
    }

    pub async fn replace(&self, url: &ObjectUrl, object: &impl Serialize) -> WriteResult {
        self.send(url.collection.replace(&url.name, &post_params(), serde_json::to_vec(object)?)?).await
    }

    pub async fn replace_status(&self, url: &ObjectUrl, object: &impl Serialize) -> WriteResult {
        let body = serde_json::to_vec(object)?;
        self.send(url.collection.replace_subresource("status", &url.name, &post_params(), body)?).await
    }

    pub async fn patch(&self, url: &ObjectUrl, patch: Patch<Value>) -> WriteResult {
        self.send(url.collection.patch(&url.name, &PatchParams::apply(FIELD_MANAGER), &patch)?).await
    }

    /// Deletes the object if its UID is `uid`. Succeeds if that object is already gone.
    pub async fn delete(&self, url: &ObjectUrl, uid: &Uid) -> Result<(), ApiError> {
        let same_object = Preconditions { uid: Some(uid.to_string()), resource_version: None };
        let params = DeleteParams::background().preconditions(same_object);
        tolerate(self.send(url.collection.delete(&url.name, &params)?).await, &[404, 409])
    }
}

fn post_params() -> PostParams {
    PostParams { field_manager: Some(FIELD_MANAGER.into()), ..PostParams::default() }
}

/// Treats the HTTP status codes in `codes` as success.
pub fn tolerate(outcome: WriteResult, codes: &[u16]) -> Result<(), ApiError> {
    match outcome {
        Err(error) if !codes.iter().any(|code| error.has_code(*code)) => Err(error),
        _ => Ok(()),
    }
}
