//! Decides a failing watch's cache status, and when to retry the watch.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::handler::WatchHandler;
use crate::client::error::ApiError;
use crate::client::probe::ServerProbe;
use crate::model::CacheStatus;
use crate::observe::scopes::cache_status_after;

/// How long reconciles wait for a failing kind before they continue without it.
pub const GIVE_UP_AFTER: Duration = Duration::from_secs(15);
/// A watch counts as recovered only after it has stayed open this long. Otherwise a watch that always fails just after
/// opening would pause reconciles forever.
const RECOVERED_AFTER: Duration = Duration::from_secs(2);
const FIRST_RETRY: Duration = Duration::from_millis(200);
const LONGEST_RETRY: Duration = Duration::from_secs(15);
/// Retry faster while the API server is down: the requests add no load.
const LONGEST_RETRY_IN_OUTAGE: Duration = Duration::from_secs(3);

pub struct WatchBackoff<'a> {
    probe: &'a ServerProbe,
    handler: &'a dyn WatchHandler,
    failing_since: Option<Instant>,
    /// The next retry delay. It resets only once a watch has worked, so that a forbidden kind is not polled in a tight loop.
    delay: Duration,
    ever_worked: bool,
    working_since: Option<Instant>,
}

impl<'a> WatchBackoff<'a> {
    pub fn new(probe: &'a ServerProbe, handler: &'a dyn WatchHandler) -> Self {
        Self { probe, handler, failing_since: None, delay: FIRST_RETRY, ever_worked: false, working_since: None }
    }

    pub fn recover(&mut self) {
        self.ever_worked = true;
        self.working_since.get_or_insert_with(Instant::now);
        self.handler.set_error(None);
    }

    /// Reports the failure and the resulting cache status to the handler, and sleeps until the next attempt is due.
    pub async fn fail(&mut self, error: &ApiError) {
        if self.working_since.take().is_some_and(|since| since.elapsed() >= RECOVERED_AFTER) {
            self.failing_since = None;
            self.delay = FIRST_RETRY;
        }
        self.handler.set_error(Some(error));
        // Give up on a 403 immediately only if the watch has never worked. An API server that has just started can
        // briefly deny requests that RBAC allows.
        let forbidden = error.has_code(403) && !self.ever_worked;
        let given_up = forbidden || self.failing_since.get_or_insert_with(Instant::now).elapsed() >= GIVE_UP_AFTER;
        if !given_up {
            self.handler.set_status(CacheStatus::Syncing);
        }
        // Stay in Syncing while the API server is down. Nothing can be done without the server anyway, and marking
        // every kind Unavailable would rewrite every report twice.
        if error.may_be_outage() && self.probe.is_down().await {
            self.failing_since = None;
            self.delay = self.delay.min(LONGEST_RETRY_IN_OUTAGE);
            self.handler.set_status(CacheStatus::Syncing);
        } else if given_up {
            self.handler.set_status(cache_status_after(error));
        }
        let jitter = f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX);
        sleep(self.delay.mul_f64(0.75 + jitter / 4.0)).await;
        self.delay = (self.delay * 2).min(LONGEST_RETRY);
    }
}
