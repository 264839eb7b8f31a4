//! Logs and exports whether one watch is failing.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::metrics::Metrics;
use crate::client::collection::Collection;
use crate::client::error::ApiError;
use crate::model::Name;

pub struct WatchErrors {
    resource: String,
    scope: Name,
    is_failing: AtomicBool,
}

impl WatchErrors {
    pub fn new(collection: &Collection) -> Self {
        Self { resource: collection.endpoint.resource(), scope: collection.scope.clone(), is_failing: false.into() }
    }

    /// Logs only the first failure in a row, and the recovery.
    pub fn set(&self, metrics: &Metrics, error: Option<&ApiError>) {
        // An expired resourceVersion is routine.
        let is_expired = error.is_some_and(|error| error.has_code(410));
        if is_expired || self.is_failing.swap(error.is_some(), Relaxed) == error.is_some() {
            return;
        }
        let (resource, namespace) = (self.resource.as_str(), self.scope.as_str());
        metrics.set_watch_failing(resource, namespace, error.is_some());
        match error {
            Some(error) => tracing::warn!(resource, namespace, %error, "cannot watch; retrying"),
            None => tracing::info!(resource, namespace, "watching again"),
        }
    }
}
