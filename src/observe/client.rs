//! Connecting to a cluster, and the errors of talking to it.

use std::error::Error as _;
use std::path::PathBuf;
use std::time::Duration;

use http_body_util::BodyExt;
use kube::client::Body;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};

use super::Json;
use crate::api::text;

pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);

/// kubectl's flags for choosing a cluster.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct Connection {
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,

    /// The kubeconfig context
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("cannot load the kubeconfig: {0}. Pass --kubeconfig or --context, or set KUBECONFIG")]
    Config(String),
    #[error(
        "cannot reach the cluster at {server}: {cause}. Check the network and the credentials, or choose another \
         cluster with --context or --kubeconfig"
    )]
    Unreachable { server: String, cause: ApiError },
}

impl Connection {
    /// A client that has had an answer from the cluster.
    pub async fn connect(&self) -> Result<Client, ConnectError> {
        let mut config = self.config().await?;
        config.connect_timeout = Some(Duration::from_secs(10));
        // Callers retry by deciding anew. kube's own retries could send a write long after it was decided.
        config.default_retry = false;
        let server = format!(
            "{}:{}",
            config.cluster_url.host().unwrap_or_default(),
            config.cluster_url.port_u16().unwrap_or(443)
        );
        let client = Client::try_from(config).map_err(|error| ConnectError::Config(error.to_string()))?;
        match get(&client, "/api").await {
            Ok(_) | Err(ApiError { code: 403 | 429, .. }) => Ok(client),
            Err(cause) => Err(ConnectError::Unreachable { server, cause }),
        }
    }

    async fn config(&self) -> Result<Config, ConnectError> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let failed = |error: kube::config::KubeconfigError| match error {
            // The parser's own message shows the lines around the fault, which may hold a token.
            kube::config::KubeconfigError::Parse(_) => ConnectError::Config("it is not a valid kubeconfig".into()),
            error => ConnectError::Config(error.to_string()),
        };
        let file = match &self.kubeconfig {
            Some(path) => Kubeconfig::read_from(path),
            None => Kubeconfig::read(),
        };
        match file {
            Ok(file) => Config::from_custom_kubeconfig(file, &options).await.map_err(failed),
            // A kubeconfig that was asked for and is broken must not send us to another cluster.
            Err(error) if self.is_explicit() => Err(failed(error)),
            Err(error) => Config::incluster().map_err(|_| failed(error)),
        }
    }

    fn is_explicit(&self) -> bool {
        self.kubeconfig.is_some()
            || self.context.is_some()
            || std::env::var_os("KUBECONFIG").is_some_and(|set| !set.is_empty())
    }
}

/// A failed request. It never holds the body of an object.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// The HTTP status, or 0 if there was no answer.
    pub code: u16,
    pub message: String,
}

impl ApiError {
    pub fn unanswered(message: impl Into<String>) -> Self {
        Self { code: 0, message: message.into() }
    }

    pub fn timed_out() -> Self {
        Self::unanswered("the API server did not answer in time")
    }

    pub fn from_status(code: u16, body: &[u8]) -> Self {
        let status = std::str::from_utf8(body).ok().and_then(Json::parse).unwrap_or(Json::Null);
        Self::refused(code, status["message"].str())
    }

    pub fn refused(code: u16, message: &str) -> Self {
        let message = match code {
            _ if message.is_empty() => format!("HTTP status {code}"),
            // These name users, verbs and resources. Others, and webhooks under any code, can quote the object.
            401 | 403 | 404 | 409 | 410 | 429 if !message.contains("denied") => text::clip(message, 400),
            _ => super::redact::redact(message, |_| false).into(),
        };
        Self { code, message }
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
        if head.status.is_success() {
            Ok(Answer(body))
        } else {
            Err(ApiError::from_status(head.status.as_u16(), &body))
        }
    };
    tokio::time::timeout(REQUEST_TIMEOUT, exchange).await.unwrap_or_else(|_| Err(ApiError::timed_out()))
}

pub async fn get(client: &Client, path: &str) -> Result<Answer, ApiError> {
    send(client, http::Request::get(path).body(Vec::new())).await
}
