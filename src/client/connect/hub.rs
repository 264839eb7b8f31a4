//! The operator's client for its hub. It connects at the first request, so that the hub may be down at the start, and
//! again whenever the kubeconfig has changed.

use std::path::Path;
use std::sync::Arc;

use http::{Request, Response, StatusCode};
use kube::Client;
use kube::client::Body;
use tokio::sync::Mutex;
use zeroize::Zeroizing;

use super::Connection;
use super::http2::Pings;
use crate::client::error::ApiError;

struct Reconnecting {
    connection: Connection,
    /// The client, and the content of the kubeconfig that it was built from.
    current: Mutex<Option<(Client, Zeroizing<Vec<u8>>)>>,
}

/// Fails only if the file is not a usable kubeconfig.
pub fn hub_client(kubeconfig: &Path) -> Result<Client, String> {
    let connection = Connection { kubeconfig: Some(kubeconfig.into()), context: None };
    connection.config().map_err(|error| error.cause().to_string())?;
    let hub = Arc::new(Reconnecting { connection, current: Mutex::default() });
    Ok(Client::new(tower::service_fn(move |request| hub.clone().send(request)), ""))
}

impl Reconnecting {
    async fn send(self: Arc<Self>, request: Request<Body>) -> Result<Response<Body>, ApiError> {
        let response = self.client().await?.send(request).await;
        // A CA or a client certificate can be in a file of its own, which only a new client reads again.
        if !response.as_ref().is_ok_and(|response| response.status() != StatusCode::UNAUTHORIZED) {
            self.current.lock().await.take();
        }
        Ok(response?)
    }

    async fn client(&self) -> Result<Client, ApiError> {
        let mut current = self.current.lock().await;
        // `connect_operator` says why a file cannot be read.
        let content = self.connection.kubeconfig.as_ref().and_then(|path| std::fs::read(path).ok());
        let content = Zeroizing::new(content.unwrap_or_default());
        if let Some((client, _)) = current.as_ref().filter(|(_, built_from)| *built_from == content) {
            return Ok(client.clone());
        }
        let client = self.connection.connect_operator().await.map_err(|error| error.cause())?.pinging(Pings::FOR_HUB);
        *current = Some((client.clone(), content));
        Ok(client)
    }
}
