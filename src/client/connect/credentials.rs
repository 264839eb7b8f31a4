//! Bearer tokens from the kubeconfig, a token file or an exec plugin. kube handles the other ways to log in.
//!
//! kube's own token handling fails on a token that ends in a newline, as most token files saved by users do.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use http::{HeaderValue, StatusCode};
use jiff::Timestamp;
use kube::Client;
use kube::client::Body;
use kube::config::{AuthInfo, ExecConfig};
use secrecy::ExposeSecret;
use tokio::sync::Mutex;

use super::plugin;
use crate::client::error::ApiError;

pub enum Token {
    Fixed(HeaderValue),
    /// The path of a token file. The file is read for each request, because the kubelet rotates the token.
    File(String),
    Plugin(Arc<ExecConfig>, Arc<Mutex<PluginToken>>),
}

pub struct PluginToken {
    header: HeaderValue,
    expires: Option<Timestamp>,
}

/// Removes the token, token file and exec plugin from `user`, and picks one in kubectl's order of precedence. A plugin
/// is run immediately, and any client certificate that it returns is stored in `user`.
pub async fn take(user: &mut AuthInfo) -> Result<Option<Token>, String> {
    let (file, fixed, exec) = (user.token_file.take(), user.token.take(), user.exec.take());
    if let Some(provider) = &mut user.auth_provider {
        // A public OIDC client has no client secret, but kube does not refresh a token unless the field exists.
        provider.config.entry("client-secret".into()).or_default();
        return Ok(None);
    }
    let has_other_login =
        user.username.is_some() || user.client_certificate.is_some() || user.client_certificate_data.is_some();
    let file = file.map(|path| read_token(&path).map(|_| Token::File(path)));
    match (file, fixed, exec) {
        (Some(Ok(file)), ..) => Ok(Some(file)),
        (Some(Err(error)), None, _) => Err(error),
        (_, Some(token), _) => bearer(token.expose_secret()).map(|header| Some(Token::Fixed(header))),
        (_, _, Some(exec)) if !has_other_login => {
            let credential = plugin::run(&exec).await?;
            user.client_certificate_data = credential.client_certificate_data.as_ref().map(|pem| BASE64.encode(pem));
            user.client_key_data = credential.client_key_data.as_ref().map(|pem| BASE64.encode(pem).into());
            if credential.token.is_none() {
                return Ok(None);
            }
            let issued = PluginToken::new(&credential)?;
            Ok(Some(Token::Plugin(exec.into(), Arc::new(issued.into()))))
        }
        _ => Ok(None),
    }
}

/// Wraps `client` so that it sends `token` with each request.
pub fn authenticating(client: Client, token: Option<Arc<Token>>) -> Client {
    let Some(token) = token else { return client };
    let namespace = client.default_namespace().to_owned();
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
                // Renew in a separate task, so that a browser login is not cancelled when this request times out.
                let renewal = tokio::spawn(async move {
                    *issued = PluginToken::new(&plugin::run(&exec).await?)?;
                    Ok(issued.header.clone())
                });
                renewal.await.map_err(|error| error.to_string())?
            }
        }
    }

    /// Makes the next request run the plugin again, unless the `rejected` token has already been replaced.
    async fn expire(&self, rejected: &HeaderValue) {
        if let Self::Plugin(_, issued) = self {
            let mut issued = issued.lock().await;
            if issued.header == rejected {
                issued.expires = Some(Timestamp::MIN);
            }
        }
    }
}

impl PluginToken {
    fn new(credential: &plugin::Credential) -> Result<Self, String> {
        // An unparsable time means no expiry. Some plugins express "never" with a year that is out of range.
        let expires = credential.expiration_timestamp.as_ref().and_then(|time| time.parse().ok());
        Ok(Self { header: bearer(credential.token.as_deref().unwrap_or_default())?, expires })
    }
}

fn read_token(path: &str) -> Result<HeaderValue, String> {
    bearer(&std::fs::read_to_string(path).map_err(|error| format!("cannot read the token file {path}: {error}"))?)
}

fn bearer(token: &str) -> Result<HeaderValue, String> {
    let header = HeaderValue::try_from(format!("Bearer {}", token.trim()));
    let mut header = header.map_err(|_| "the token contains a line break or another control character")?;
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
        let expired = PluginToken { header: bearer("old").unwrap(), expires: Some(Timestamp::MIN) };
        let issued = Arc::new(Mutex::new(expired));
        let token = Token::Plugin(Arc::new(exec), issued.clone());

        assert!(token.current().now_or_never().is_none());
        assert_eq!(issued.lock().await.header, "Bearer run-1");
    }
}
