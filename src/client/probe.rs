//! Tells an outage of the API server from the failure of one kind.

use std::sync::Arc;
use std::time::Duration;

use kube::Client;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::request::get;

/// All watches fail at the same moment in an outage, so they share one answer for this long.
const REUSE_FOR: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct ServerProbe {
    client: Client,
    /// When the last probe ended, and whether the server was down.
    last: Arc<Mutex<Option<(Instant, bool)>>>,
}

impl ServerProbe {
    pub fn new(client: &Client) -> Self {
        Self { client: client.clone(), last: Arc::default() }
    }

    pub async fn is_down(&self) -> bool {
        let mut last = self.last.lock().await;
        if let Some((at, is_down)) = *last
            && at.elapsed() < REUSE_FOR
        {
            return is_down;
        }
        let is_down = get(&self.client, "/api").await.is_err_and(|error| error.may_be_outage());
        *last = Some((Instant::now(), is_down));
        is_down
    }
}
