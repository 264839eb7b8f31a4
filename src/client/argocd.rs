//! Reads renders from Argo CD's REST API.
//!
//! Each query is built here, and none has `noCache` or `refresh`. Either would replace the render that the controller
//! applies, and so rotate the values that a chart generates.

use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::{Certificate, StatusCode, Url};
use serde_json::Value;
use zeroize::Zeroizing;

use super::redact::redact;
use crate::config::ArgoCdApi;
use crate::model::Id;

/// A little more than Argo CD's own limit for one render.
const TIMEOUT: Duration = Duration::from_secs(100);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_RESPONSE_MIB: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum ArgoCdError {
    #[error("cannot read {}: {}", .0.display(), .1)]
    File(PathBuf, String),
    #[error("the request to argocd-server failed: {0}")]
    Request(Box<str>),
    #[error("argocd-server answered {0}{1}")]
    Status(StatusCode, String),
    #[error("argocd-server's answer is {0}")]
    Answer(String),
}

pub struct ArgoCdClient {
    client: reqwest::Client,
    server: Url,
    token_file: PathBuf,
}

/// An Application, as the API names it.
#[derive(Clone, Copy)]
pub struct AppName<'a> {
    pub id: &'a Id,
    pub project: &'a str,
}

impl ArgoCdClient {
    /// `None` unless the flags name a server.
    pub fn new(flags: &ArgoCdApi) -> Result<Option<Self>, ArgoCdError> {
        let (Some(server), Some(token_file)) = (flags.argocd_server.clone(), flags.argocd_token_file.clone()) else {
            return Ok(None);
        };
        // A redirect could send the token elsewhere, or add a query.
        let mut client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        if let Some(path) = &flags.argocd_ca_file {
            let certificates = Certificate::from_pem_bundle(read(path)?.as_bytes()).unwrap_or_default();
            if certificates.is_empty() {
                return Err(ArgoCdError::File(path.clone(), "it holds no PEM certificate".into()));
            }
            client = client.tls_certs_only(certificates);
        }
        let client = client.timeout(TIMEOUT).connect_timeout(CONNECT_TIMEOUT).build().map_err(request_failed)?;
        Ok(Some(Self { client, server, token_file }))
    }

    /// The app's manifests with each source at its revision, as JSON texts. Secret values are masked.
    pub async fn manifests(&self, app: AppName<'_>, revisions: &[String]) -> Result<Vec<String>, ArgoCdError> {
        // Argo CD reads `revision` for an app with `source`, and the lists for an app with `sources`.
        let mut query: Vec<(&str, String)> = revisions.iter().take(1).map(|it| ("revision", it.clone())).collect();
        for (index, revision) in revisions.iter().enumerate() {
            query.extend([("sourcePositions", (index + 1).to_string()), ("revisions", revision.clone())]);
        }
        Ok(texts(self.get(app, "manifests", &query).await?["manifests"].take(), |manifest| manifest))
    }

    /// The objects that the controller last compared with the cluster, as JSON texts. They include no hooks.
    pub async fn compared_objects(&self, app: AppName<'_>) -> Result<Vec<String>, ArgoCdError> {
        let mut answer = self.get(app, "managed-resources", &[("fields", "items.targetState".into())]).await?;
        Ok(texts(answer["items"].take(), |mut item| item.get_mut("targetState").map(Value::take).unwrap_or_default()))
    }

    async fn get(&self, app: AppName<'_>, what: &str, query: &[(&str, String)]) -> Result<Value, ArgoCdError> {
        let mut url = self.server.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(["api", "v1", "applications", &app.id.name, what]);
        }
        url.query_pairs_mut().append_pair("appNamespace", &app.id.namespace).append_pair("project", app.project);
        url.query_pairs_mut().extend_pairs(query);
        let request = self.client.get(url).bearer_auth(read(&self.token_file)?.trim());
        let (mut response, mut body) = (request.send().await.map_err(request_failed)?, Zeroizing::new(Vec::new()));
        while let Some(chunk) = response.chunk().await.map_err(request_failed)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_RESPONSE_MIB << 20 {
                return Err(ArgoCdError::Answer(format!("beyond the limit of {MAX_RESPONSE_MIB} MiB")));
            }
        }
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        if response.status() != StatusCode::OK {
            let message = answer["message"].as_str().map(|message| format!(": {}", redact(message, |_| false)));
            return Err(ArgoCdError::Status(response.status(), message.unwrap_or_default()));
        }
        if answer.is_object() { Ok(answer) } else { Err(ArgoCdError::Answer("not a JSON object".into())) }
    }
}

fn texts(list: Value, text_of: impl Fn(Value) -> Value) -> Vec<String> {
    let items = if let Value::Array(items) = list { items } else { Vec::new() };
    items
        .into_iter()
        .filter_map(|item| if let Value::String(text) = text_of(item) { Some(text) } else { None })
        .collect()
}

fn read(path: &Path) -> Result<Zeroizing<String>, ArgoCdError> {
    std::fs::read_to_string(path).map(Into::into).map_err(|error| ArgoCdError::File(path.into(), error.to_string()))
}

/// Only the innermost cause says what went wrong.
fn request_failed(error: reqwest::Error) -> ArgoCdError {
    let error = error.without_url();
    let cause = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
    ArgoCdError::Request(cause.map(ToString::to_string).unwrap_or_default().into())
}
