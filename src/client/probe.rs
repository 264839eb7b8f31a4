//! Tells an outage of the API server from the failure of one kind.

use kube::Client;

use super::recent::Recent;
use super::request::get;

#[derive(Clone)]
pub struct ServerProbe {
    client: Client,
    /// All watches fail at the same moment in an outage.
    is_down: Recent<bool>,
}

impl ServerProbe {
    pub fn new(client: &Client) -> Self {
        Self { client: client.clone(), is_down: Recent::default() }
    }

    pub async fn is_down(&self) -> bool {
        self.is_down
            .or_ask(|| async { get(&self.client, "/api").await.is_err_and(|error| error.may_be_outage()) })
            .await
    }
}
