//! Tells an outage of the API server from the failure of one kind.

use kube::Client;

use super::recent::Recent;
use super::request::get;

/// The default probe never finds an outage.
#[derive(Clone, Default)]
pub struct ServerProbe {
    client: Option<Client>,
    /// All watches fail at the same moment in an outage.
    is_down: Recent<bool>,
}

impl ServerProbe {
    pub fn new(client: &Client) -> Self {
        Self { client: Some(client.clone()), is_down: Recent::default() }
    }

    pub async fn is_down(&self) -> bool {
        let Some(client) = &self.client else { return false };
        self.is_down.or_ask(|| async { get(client, "/api").await.is_err_and(|error| error.may_be_outage()) }).await
    }
}
