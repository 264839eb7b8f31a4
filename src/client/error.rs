//! The error type for requests to the API server.

use std::error::Error as _;
use std::time::Duration;

use kube::client::AuthError;
use kube::client::oidc_errors::{Error as OidcError, RefreshError};

use super::json::Json;
use super::redact::redact;
use crate::api::text;
use crate::model::Name;

/// A failed request. The error never contains the body of an object.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ApiError {
    /// The server responded with an HTTP error.
    #[error("{message}")]
    Status {
        code: u16,
        /// The `reason` of the Status object, such as `AlreadyExists`.
        reason: Name,
        message: String,
        retry_after: Option<Duration>,
    },
    #[error("{0}")]
    Connection(String),
    #[error("the API server did not answer in time")]
    Timeout,
    #[error("{0}")]
    Login(String),
    #[error("{0}")]
    InvalidRequest(String),
    #[error("the response is incomplete or not valid JSON")]
    InvalidResponse,
    /// A page of a list began to arrive, but was not completed.
    #[error("the list was cut off, perhaps because the connection is too slow: {0}")]
    ListCutOff(Box<ApiError>),
    #[error("this replica is no longer the leader")]
    NotLeader,
}

impl ApiError {
    pub fn status(code: u16, reason: &str, message: &str) -> Self {
        let message = match code {
            _ if message.is_empty() => format!("HTTP status {code}"),
            // Messages with these codes name only users, verbs and resources, so they need no redaction. Other messages
            // can quote the object, and so can a webhook's denial with any code.
            401 | 403 | 404 | 409 | 410 | 429 if !message.contains("denied") => text::clip(message, 400),
            _ => redact(message, |_| false).into(),
        };
        Self::Status { code, reason: reason.into(), message, retry_after: None }
    }

    pub fn from_response(head: &http::response::Parts, body: &[u8]) -> Self {
        let status = serde_json::from_slice(body).unwrap_or(Json::Null);
        let mut error = Self::status(head.status.as_u16(), status["reason"].str(), status["message"].str());
        if let Self::Status { retry_after: delay, .. } = &mut error {
            *delay = retry_after(&head.headers);
        }
        error
    }

    /// The HTTP status, if the server responded.
    pub fn code(&self) -> Option<u16> {
        if let Self::Status { code, .. } = self { Some(*code) } else { None }
    }

    /// Whether there was no response, or a 502 or 503, which a load balancer returns when the API server is down.
    pub fn may_be_outage(&self) -> bool {
        matches!(self.code(), None | Some(502 | 503))
    }

    pub fn has_code(&self, code: u16) -> bool {
        self.code() == Some(code)
    }

    /// Replaces the kube messages that can quote a token, from a command's output or an identity provider's response.
    fn from_auth(error: &AuthError) -> Self {
        Self::Login(match error {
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
            kube::Error::Api(status) => Self::status(status.code, &status.reason, &status.message),
            kube::Error::SerdeError(_) | kube::Error::FromUtf8(_) => Self::InvalidResponse,
            kube::Error::Service(ref inner) if let Some(error) = inner.downcast_ref::<Self>() => error.clone(),
            kube::Error::Auth(error) => Self::from_auth(&error),
            kube::Error::Service(ref inner) if let Some(error) = inner.downcast_ref() => Self::from_auth(error),
            error => {
                let root = std::iter::successors(error.source(), |cause| (*cause).source()).last();
                Self::Connection(text::clip(&root.map_or_else(|| error.to_string(), ToString::to_string), 400))
            }
        }
    }
}

impl From<kube::core::request::Error> for ApiError {
    fn from(error: kube::core::request::Error) -> Self {
        Self::InvalidRequest(error.to_string())
    }
}

impl From<serde_json::Error> for ApiError {
    /// Drops serde's message, which can quote the input.
    fn from(_: serde_json::Error) -> Self {
        Self::InvalidResponse
    }
}

pub fn retry_after(headers: &http::HeaderMap) -> Option<Duration> {
    headers.get(http::header::RETRY_AFTER)?.to_str().ok()?.parse().ok().map(Duration::from_secs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_denial_keeps_the_name_of_its_rule_and_nothing_that_the_rule_quotes() {
        for preamble in ["ValidatingAdmissionPolicy 'team' with binding 'team-b'", "admission webhook \"team.test\""] {
            let message = format!("{preamble} denied the request: webhook \"hunter2\" is not allowed");
            let redacted = ApiError::status(422, "Invalid", &message).to_string();
            assert!(redacted.starts_with(preamble) && !redacted.contains("hunter2"), "{redacted}");
        }
    }
}
