//! Sends requests to the API server, with timeouts and `Retry-After` handling.

use std::fmt::Display;
use std::time::Duration;

use http_body_util::BodyExt;
use kube::Client;
use kube::client::Body;

use super::error::ApiError;
use super::json::Json;

pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);

/// The same limit as in client-go.
const BUSY_RETRIES: u32 = 10;
/// API Priority and Fairness asks for 32 seconds at most.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);

/// The body of a successful response, which may contain a Secret's values.
pub struct ResponseBody(bytes::Bytes);

impl ResponseBody {
    pub fn json(&self) -> Json<'_> {
        serde_json::from_slice(&self.0).unwrap_or(Json::Null)
    }

    pub fn typed<T: serde::de::DeserializeOwned>(&self) -> Result<T, ApiError> {
        Ok(serde_json::from_slice(&self.0)?)
    }

    /// An owned copy, for objects that are to be written back.
    pub fn value(&self) -> serde_json::Value {
        serde_json::from_slice(&self.0).unwrap_or_default()
    }
}

/// Sends a request, and returns the body of a successful response as a stream, without waiting for its bytes.
pub async fn open(client: &Client, request: http::Request<Vec<u8>>) -> Result<Body, ApiError> {
    let (head, body) = client.send(request.map(Body::from)).await?.into_parts();
    if head.status.is_success() {
        Ok(body)
    } else {
        Err(ApiError::from_response(&head, &body.collect().await?.to_bytes()))
    }
}

/// Sends one request. Unlike `Client::request`, this never logs a body.
pub async fn send(client: &Client, request: http::Request<Vec<u8>>) -> Result<ResponseBody, ApiError> {
    let exchange = async { Ok(ResponseBody(open(client, request).await?.collect().await?.to_bytes())) };
    with_timeout(REQUEST_TIMEOUT, exchange).await
}

/// Fails with a timeout if `requests` take longer than `limit`.
pub async fn with_timeout<T>(
    limit: Duration,
    requests: impl Future<Output = Result<T, ApiError>>,
) -> Result<T, ApiError> {
    tokio::time::timeout(limit, requests).await.unwrap_or(Err(ApiError::Timeout))
}

pub async fn get(client: &Client, url: impl Display) -> Result<ResponseBody, ApiError> {
    get_as(client, url, "application/json").await
}

/// Like [`get`], but the API server sends only the object's metadata.
pub async fn get_metadata(client: &Client, url: impl Display) -> Result<ResponseBody, ApiError> {
    get_as(client, url, "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1").await
}

async fn get_as(client: &Client, url: impl Display, media_type: &str) -> Result<ResponseBody, ApiError> {
    let mut waits = BusyWaits::default();
    loop {
        let request = http::Request::get(url.to_string()).header(http::header::ACCEPT, media_type).body(Vec::new());
        match send(client, request.map_err(kube::core::request::Error::BuildRequest)?).await {
            Err(error) if waits.wait(&error).await => {}
            outcome => return outcome,
        }
    }
}

/// Obeys `Retry-After` for one read. Writes are never retried this way, because a retried write could arrive long after
/// it was decided.
#[derive(Default)]
pub struct BusyWaits(u32);

impl BusyWaits {
    /// Sleeps and returns true if `error` has a `Retry-After` delay and the retry limits allow another attempt.
    pub async fn wait(&mut self, error: &ApiError) -> bool {
        match error {
            ApiError::Status { retry_after: Some(delay), .. }
                if *delay <= LONGEST_RETRY_AFTER && self.0 < BUSY_RETRIES =>
            {
                self.0 += 1;
                tokio::time::sleep(*delay).await;
                true
            }
            _ => false,
        }
    }
}
