//! Logs and exports whether the link to the hub works, and whether the hub has any app for this cluster.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::api::text;
use crate::client::error::ApiError;
use crate::model::Name;
use crate::operator::cluster::ClusterRuntime;
use crate::operator::metrics::Metrics;

/// How many destinations of other apps are kept, to show what `--local-cluster` should have been.
const MAX_DESTINATIONS: usize = 1000;

pub struct Health {
    metrics: Arc<Metrics>,
    failing: Mutex<BTreeSet<String>>,
    other_destinations: Mutex<BTreeSet<Name>>,
    last_count: Mutex<Option<usize>>,
}

impl Health {
    pub fn new(metrics: Arc<Metrics>) -> Self {
        metrics.set_hub_up(false);
        Self { metrics, failing: Mutex::default(), other_destinations: Mutex::default(), last_count: Mutex::default() }
    }

    /// Records the outcome of one `activity`, such as a watch. Only its first failure in a row is logged.
    pub fn set(&self, activity: &str, error: Option<&ApiError>) {
        let mut failing = self.failing.lock();
        match error {
            // An expired resourceVersion is routine.
            Some(error) if error.has_code(410) => {}
            Some(error) if failing.insert(activity.into()) => {
                tracing::warn!(activity, %error, "a request to the hub failed; retrying");
            }
            None if failing.remove(activity) && failing.is_empty() => tracing::info!("the link to the hub is up"),
            _ => {}
        }
        self.metrics.set_hub_up(failing.is_empty());
    }

    pub fn note_other_destination(&self, cluster: &str) {
        let mut destinations = self.other_destinations.lock();
        if destinations.len() < MAX_DESTINATIONS && !destinations.contains(cluster) {
            destinations.insert(text::clip(cluster, 200).into());
        }
    }

    /// `count` is the number of the hub's apps that deploy to this cluster.
    pub fn set_app_count(&self, cluster: &ClusterRuntime, count: usize) {
        self.metrics.set_hub_applications(count);
        if self.last_count.lock().replace(count) == Some(0) || count > 0 {
            return;
        }
        let (names, others) = (cluster.settings.checks.local_names(), self.other_destinations.lock());
        let selector = cluster.settings.hub.argocd_selector.iter().map(|it| format!(" with the labels {it}"));
        let suggestion = names.clone().map(|name| text::did_you_mean(name, others.iter())).max().unwrap_or_default();
        let others = match others.is_empty() {
            true => "It has no other Application in the namespaces that can be read.".into(),
            false => format!("Its Applications deploy to {}.{suggestion}", text::list(others.iter())),
        };
        tracing::warn!(
            "--local-cluster matches no app: no Application on the hub{} deploys to {}. {others}",
            String::from_iter(selector),
            Vec::from_iter(names).join(" or "),
        );
    }
}
