//! Bearer tokens: from the kubeconfig, from a file or from an exec plugin. The other ways to log in are kube's.
//!
//! kube fails on a token that ends in a newline, as most that people save do.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use http::{HeaderValue, StatusCode};
use jiff::Timestamp;
use kube::Client;
use kube::client::Body;
use secrecy::ExposeSecret;
use tokio::sync::Mutex;

use super::plugin;
use crate::client::error::ApiError;

use kube::config::{AuthInfo, ExecConfig};

pub enum Token {
    Fixed(HeaderValue),
    /// Read for each request, because the kubelet rotates it.
    File(String),
    Plugin(Arc<ExecConfig>, Arc<Mutex<Issued>>),
}

pub struct Issued {
    header: HeaderValue,
    expires: Option<Timestamp>,
}

/// Takes the token or its source out of `user`, in kubectl's order of precedence. A plugin runs now, and a client
/// certificate that it gives is put in.
pub async fn take(user: &mut AuthInfo) -> Result<Option<Token>, String> {
    let (file, fixed, exec) = (user.token_file.take(), user.token.take(), user.exec.take());
    if let Some(provider) = &mut user.auth_provider {
        // A public OIDC client has none, and kube would refuse to refresh.
        provider.config.entry("client-secret".into()).or_default();
        return Ok(None);
    }
    let has_other =
        user.username.is_some() || user.client_certificate.is_some() || user.client_certificate_data.is_some();
    let file = file.map(|path| read_token(&path).map(|_| Token::File(path)));
    match (file, fixed, exec) {
        (Some(Ok(file)), ..) => Ok(Some(file)),
        (Some(Err(error)), None, _) => Err(error),
        (_, Some(token), _) => bearer(token.expose_secret()).map(|header| Some(Token::Fixed(header))),
        (_, _, Some(exec)) if !has_other => {
            let credential = plugin::run(&exec).await?;
            user.client_certificate_data = credential.client_certificate_data.as_ref().map(|pem| BASE64.encode(pem));
            user.client_key_data = credential.client_key_data.as_ref().map(|pem| BASE64.encode(pem).into());
            let issued = credential.token.is_some().then(|| Issued::new(&credential)).transpose()?;
            Ok(issued.map(|issued| Token::Plugin(exec.into(), Arc::new(issued.into()))))
        }
        _ => Ok(None),
    }
}

/// A client that sends `token` with each request.
pub fn authenticating(client: Client, token: Token) -> Client {
    let (namespace, token) = (client.default_namespace().to_owned(), Arc::new(token));
    let service = tower::service_fn(move |mut request: http::Request<Body>| {
        let (client, token) = (client.clone(), token.clone());
        async move {
            let header = token.current().await.map_err(ApiError::Login)?;
            request.headers_mut().insert(http::header::AUTHORIZATION, header.clone());
            let response = client.send(request).await?;
            if response.status() == StatusCode::UNAUTHORIZED {
                token.expire(&header).await;
            }
            Ok::<_, ApiError>(response)
        }
    });
    Client::new(service, namespace)
}

impl Token {
    async fn current(&self) -> Result<HeaderValue, String> {
        match self {
            Self::Fixed(header) => Ok(header.clone()),
            Self::File(path) => read_token(path),
            Self::Plugin(exec, issued) => {
                let (exec, mut issued) = (exec.clone(), issued.clone().lock_owned().await);
                if issued.expires.is_none_or(|expires| expires > Timestamp::now()) {
                    return Ok(issued.header.clone());
                }
                // In a task of its own, a login in the browser outlasts the timeout of the request that began it.
                let renewal = tokio::spawn(async move {
                    *issued = Issued::new(&plugin::run(&exec).await?)?;
                    Ok(issued.header.clone())
                });
                renewal.await.map_err(|error| error.to_string())?
            }
        }
    }

    /// Makes the next request run the plugin again, unless `refused` has been replaced already.
    async fn expire(&self, refused: &HeaderValue) {
        if let Self::Plugin(_, issued) = self {
            let mut issued = issued.lock().await;
            if issued.header == refused {
                issued.expires = Some(Timestamp::MIN);
            }
        }
    }
}

impl Issued {
    fn new(credential: &plugin::Credential) -> Result<Self, String> {
        // Some plugins say "never" with a year that is out of range.
        let expires = credential.expiration_timestamp.as_ref().and_then(|time| time.parse().ok());
        Ok(Self { header: bearer(credential.token.as_deref().unwrap_or_default())?, expires })
    }
}

fn read_token(path: &str) -> Result<HeaderValue, String> {
    bearer(&std::fs::read_to_string(path).map_err(|error| format!("cannot read the token file {path}: {error}"))?)
}

fn bearer(token: &str) -> Result<HeaderValue, String> {
    let header = HeaderValue::try_from(format!("Bearer {}", token.trim()));
    let mut header = header.map_err(|_| "the token holds a line break or another control character")?;
    header.set_sensitive(true);
    Ok(header)
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn a_renewal_outlasts_the_request_that_began_it() {
        let runs = tempfile::NamedTempFile::new().unwrap();
        let script = r#"echo >> "$0"; echo "{status: {token: run-$(wc -l < "$0")}}""#;
        let exec = serde_json::from_value(json!({ "command": "sh", "args": ["-c", script, runs.path()] })).unwrap();
        let expired = Issued { header: bearer("old").unwrap(), expires: Some(Timestamp::MIN) };
        let issued = Arc::new(Mutex::new(expired));
        let token = Token::Plugin(Arc::new(exec), issued.clone());

        assert!(token.current().now_or_never().is_none());
        assert_eq!(issued.lock().await.header, "Bearer run-1");
    }
}
