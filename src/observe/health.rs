//! What a failing watch means for decisions, and when to try it again.

use std::time::Duration;

use kube::Client;
use tokio::time::{Instant, sleep};

use super::{ApiError, Sink, coverage_after, get};
use crate::model::Coverage;

/// How long decisions wait for a failing kind before they go on without it.
const PATIENCE: Duration = Duration::from_secs(15);
/// A watch that ends sooner after opening has not recovered, or one that always does would halt decisions for good.
const STEADY: Duration = Duration::from_secs(2);
const FIRST_RETRY: Duration = Duration::from_millis(200);
const LAST_RETRY: Duration = Duration::from_secs(15);
/// Trying a server that is away costs it nothing.
const LAST_RETRY_IN_OUTAGE: Duration = Duration::from_secs(3);

pub struct Health<'a> {
    client: &'a Client,
    sink: &'a dyn Sink,
    failing_since: Option<Instant>,
    /// kube's own backoff starts over with each attempt to list, so a forbidden kind would be polled hotly.
    delay: Duration,
    ever_worked: bool,
    working_since: Option<Instant>,
}

impl<'a> Health<'a> {
    pub fn new(client: &'a Client, sink: &'a dyn Sink) -> Self {
        Self { client, sink, failing_since: None, delay: FIRST_RETRY, ever_worked: false, working_since: None }
    }

    pub fn recover(&mut self) {
        self.ever_worked = true;
        self.working_since.get_or_insert_with(Instant::now);
        self.sink.failing(None);
    }

    /// Tells the sink that its cache no longer follows the cluster, and waits until the next attempt is due.
    pub async fn fail(&mut self, error: &ApiError) {
        if self.working_since.take().is_some_and(|since| since.elapsed() >= STEADY) {
            (self.failing_since, self.delay) = (None, FIRST_RETRY);
        }
        self.sink.failing(Some(error));
        // An API server that has just started can refuse for a moment what it allows.
        let forbidden = error.code == 403 && !self.ever_worked;
        let given_up = forbidden || self.failing_since.get_or_insert_with(Instant::now).elapsed() >= PATIENCE;
        if !given_up {
            self.sink.lost(Coverage::Filling);
        }
        // Nothing can be done without the server anyway, and giving every kind up would rewrite every report twice.
        if is_outage(error) && get(self.client, "/api").await.is_err_and(|error| is_outage(&error)) {
            (self.failing_since, self.delay) = (None, self.delay.min(LAST_RETRY_IN_OUTAGE));
            self.sink.lost(Coverage::Filling);
        } else if given_up {
            self.sink.lost(coverage_after(error));
        }
        let jitter = f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX);
        sleep(self.delay.mul_f64(0.75 + jitter / 4.0)).await;
        self.delay = (self.delay * 2).min(LAST_RETRY);
    }
}

/// No answer, or one from a load balancer in the server's stead.
fn is_outage(error: &ApiError) -> bool {
    matches!(error.code, 0 | 502 | 503)
}
