//! Requests to the API server, and their errors.

use std::error::Error as _;
use std::time::Duration;

use http_body_util::BodyExt;
use kube::Client;
use kube::client::oidc_errors::{Error as OidcError, RefreshError};
use kube::client::{AuthError, Body};

use super::Json;
use crate::api::text;

pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);

/// As in client-go.
const BUSY_RETRIES: u32 = 10;
/// API Priority and Fairness asks for 32 seconds at most.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);

/// A failed request. It never holds the body of an object.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// The HTTP status, or 0 if there was no answer.
    pub code: u16,
    pub message: String,
    pub retry_after: Option<Duration>,
}

impl ApiError {
    pub fn unanswered(message: impl Into<String>) -> Self {
        Self { code: 0, message: message.into(), retry_after: None }
    }

    pub fn from_response(head: &http::response::Parts, body: &[u8]) -> Self {
        let status = std::str::from_utf8(body).ok().and_then(Json::parse).unwrap_or(Json::Null);
        Self { retry_after: retry_after(&head.headers), ..Self::refused(head.status.as_u16(), status["message"].str()) }
    }

    pub fn refused(code: u16, message: &str) -> Self {
        let message = match code {
            _ if message.is_empty() => format!("HTTP status {code}"),
            // These name users, verbs and resources. Others, and webhooks under any code, can quote the object.
            401 | 403 | 404 | 409 | 410 | 429 if !message.contains("denied") => text::clip(message, 400),
            _ => super::redact::redact(message, |_| false).into(),
        };
        Self { code, message, retry_after: None }
    }

    /// kube's own words can quote a token: in a command's output, or in an identity provider's answer.
    fn from_auth(error: &AuthError) -> Self {
        Self::unanswered(match error {
            AuthError::AuthExecRun { cmd, out } => format!("the auth provider's command {cmd} failed ({})", out.status),
            AuthError::Oidc(OidcError::Refresh(RefreshError::InvalidTokenResponse(_))) => {
                "the OIDC provider's answer is not valid".into()
            }
            error => error.to_string(),
        })
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::refused(status.code, &status.message),
            kube::Error::SerdeError(_) | kube::Error::FromUtf8(_) => Self::unanswered("the answer is not valid JSON"),
            kube::Error::Service(inner) if inner.is::<ApiError>() => {
                inner.downcast().map_or_else(|_| Self::unanswered("unknown failure"), |error| *error)
            }
            kube::Error::Auth(error) => Self::from_auth(&error),
            kube::Error::Service(ref inner) if let Some(error) = inner.downcast_ref() => Self::from_auth(error),
            error => {
                let root = std::iter::successors(error.source(), |cause| (*cause).source()).last();
                Self::unanswered(text::clip(&root.map_or_else(|| error.to_string(), ToString::to_string), 400))
            }
        }
    }
}

/// The body of a successful answer, which may hold values.
pub struct Answer(bytes::Bytes);

impl Answer {
    pub fn json(&self) -> Json<'_> {
        serde_json::from_slice(&self.0).unwrap_or(Json::Null)
    }

    /// An owned copy, for objects that are to be written back.
    pub fn value(&self) -> serde_json::Value {
        serde_json::from_slice(&self.0).unwrap_or_default()
    }
}

/// Sends one request. Unlike `Client::request`, this never logs a body.
pub async fn send(client: &Client, request: http::Result<http::Request<Vec<u8>>>) -> Result<Answer, ApiError> {
    let request = request.map_err(|error| ApiError::unanswered(error.to_string()))?;
    let exchange = async {
        let (head, body) = client.send(request.map(Body::from)).await?.into_parts();
        let body = body.collect().await?.to_bytes();
        if head.status.is_success() { Ok(Answer(body)) } else { Err(ApiError::from_response(&head, &body)) }
    };
    within(REQUEST_TIMEOUT, exchange).await
}

/// Gives up on `requests` after `limit`.
pub async fn within<T>(limit: Duration, requests: impl Future<Output = Result<T, ApiError>>) -> Result<T, ApiError> {
    tokio::time::timeout(limit, requests)
        .await
        .unwrap_or_else(|_| Err(ApiError::unanswered("the API server did not answer in time")))
}

pub async fn get(client: &Client, path: &str) -> Result<Answer, ApiError> {
    let mut waits = BusyWaits::default();
    loop {
        match send(client, http::Request::get(path).body(Vec::new())).await {
            Err(error) if waits.wait(&error).await => {}
            outcome => return outcome,
        }
    }
}

/// Obeys `Retry-After` for one read. A write is never repeated this way, as it could arrive long after it was decided.
#[derive(Default)]
pub(super) struct BusyWaits(u32);

impl BusyWaits {
    /// Returns whether to try again.
    pub async fn wait(&mut self, error: &ApiError) -> bool {
        let delay = error.retry_after.filter(|delay| *delay <= LONGEST_RETRY_AFTER && self.0 < BUSY_RETRIES);
        if let Some(delay) = delay {
            self.0 += 1;
            tokio::time::sleep(delay).await;
        }
        delay.is_some()
    }
}

pub fn retry_after(headers: &http::HeaderMap) -> Option<Duration> {
    headers.get(http::header::RETRY_AFTER)?.to_str().ok()?.parse().ok().map(Duration::from_secs)
}
