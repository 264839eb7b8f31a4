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
use kube::config::{AuthInfo, ExecConfig};
use secrecy::ExposeSecret;
use tokio::sync::Mutex;

use super::plugin;
use crate::observe::ApiError;

pub enum Token {
    Fixed(HeaderValue),
    /// Read for each request, because the kubelet rotates it.
    File(String),
    Plugin(Box<ExecConfig>, Mutex<Issued>),
}

pub struct Issued {
    header: HeaderValue,
    expires: Option<Timestamp>,
}

/// Takes the token or its source out of `user`, in kubectl's order of precedence. A plugin runs now, and a client
/// certificate that it gives is put in.
pub async fn take(user: &mut AuthInfo) -> Result<Option<Token>, String> {
    let file = user.token_file.take().filter(|path| !path.is_empty());
    let fixed = user.token.take().filter(|token| !token.expose_secret().is_empty());
    let exec = user.exec.take();
    if let Some(provider) = &mut user.auth_provider {
        // A public OIDC client has none, and kube would refuse to refresh.
        provider.config.entry("client-secret".into()).or_default();
        return Ok(None);
    }
    let has_other =
        user.username.is_some() || user.client_certificate.is_some() || user.client_certificate_data.is_some();
    match (file, fixed, exec) {
        (Some(path), ..) => read_token(&path).map(|_| Some(Token::File(path))),
        (_, Some(token), _) => bearer(token.expose_secret()).map(|header| Some(Token::Fixed(header))),
        (_, _, Some(exec)) if !has_other => {
            let credential = plugin::run(&exec).await?;
            if !credential.client_certificate_data.is_empty() {
                user.client_certificate_data = Some(BASE64.encode(&credential.client_certificate_data));
                user.client_key_data = Some(BASE64.encode(&credential.client_key_data).into());
            }
            if credential.token.is_empty() {
                return Ok(None);
            }
            Ok(Some(Token::Plugin(exec.into(), Issued::new(&credential)?.into())))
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
            let header = token.current().await.map_err(ApiError::unanswered)?;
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
                let mut issued = issued.lock().await;
                if issued.expires.is_some_and(|expires| expires <= Timestamp::now()) {
                    *issued = Issued::new(&plugin::run(exec).await?)?;
                }
                Ok(issued.header.clone())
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
        Ok(Self { header: bearer(&credential.token)?, expires: credential.expiration_timestamp })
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
