//! What a failing watch means for decisions, and when to try it again.

use std::time::Duration;

use kube::Client;
use tokio::time::{Instant, sleep};

use super::handler::WatchHandler;
use crate::client::error::ApiError;
use crate::client::request::get;
use crate::model::CacheStatus;
use crate::observe::scopes::cache_status_after;

/// How long decisions wait for a failing kind before they go on without it.
pub const PATIENCE: Duration = Duration::from_secs(15);
/// A watch that ends sooner after opening has not recovered, or one that always does would halt decisions for good.
const STEADY: Duration = Duration::from_secs(2);
const FIRST_RETRY: Duration = Duration::from_millis(200);
const LONGEST_RETRY: Duration = Duration::from_secs(15);
/// Trying a server that is away costs it nothing.
const LONGEST_RETRY_IN_OUTAGE: Duration = Duration::from_secs(3);

pub struct WatchBackoff<'a> {
    client: &'a Client,
    handler: &'a dyn WatchHandler,
    failing_since: Option<Instant>,
    /// kube's own backoff starts over with each attempt to list, so a forbidden kind would be polled hotly.
    delay: Duration,
    ever_worked: bool,
    working_since: Option<Instant>,
}

impl<'a> WatchBackoff<'a> {
    pub fn new(client: &'a Client, handler: &'a dyn WatchHandler) -> Self {
        Self { client, handler, failing_since: None, delay: FIRST_RETRY, ever_worked: false, working_since: None }
    }

    pub fn recover(&mut self) {
        self.ever_worked = true;
        self.working_since.get_or_insert_with(Instant::now);
        self.handler.set_error(None);
    }

    /// Tells the sink that its cache no longer follows the cluster, and waits until the next attempt is due.
    pub async fn fail(&mut self, error: &ApiError) {
        if self.working_since.take().is_some_and(|since| since.elapsed() >= STEADY) {
            (self.failing_since, self.delay) = (None, FIRST_RETRY);
        }
        self.handler.set_error(Some(error));
        // An API server that has just started can refuse for a moment what it allows.
        let forbidden = error.has_code(403) && !self.ever_worked;
        let given_up = forbidden || self.failing_since.get_or_insert_with(Instant::now).elapsed() >= PATIENCE;
        if !given_up {
            self.handler.set_status(CacheStatus::Syncing);
        }
        // Nothing can be done without the server anyway, and giving every kind up would rewrite every report twice.
        if is_outage(error) && is_server_down(self.client).await {
            (self.failing_since, self.delay) = (None, self.delay.min(LONGEST_RETRY_IN_OUTAGE));
            self.handler.set_status(CacheStatus::Syncing);
        } else if given_up {
            self.handler.set_status(cache_status_after(error));
        }
        let jitter = f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX);
        sleep(self.delay.mul_f64(0.75 + jitter / 4.0)).await;
        self.delay = (self.delay * 2).min(LONGEST_RETRY);
    }
}

/// No answer, or one from a load balancer in the server's stead.
fn is_outage(error: &ApiError) -> bool {
    matches!(error.code(), None | Some(502 | 503))
}

pub async fn is_server_down(client: &Client) -> bool {
    get(client, "/api").await.is_err_and(|error| is_outage(&error))
}
