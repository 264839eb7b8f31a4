//! Decides whether a pod started before or after a change.
//!
//! The operator, the API server and each node have separate clocks, and Kubernetes timestamps have whole seconds. So a
//! pod is fresh only if it is later than the change by the operator's clock *and* later than every pod that was known
//! when the change was seen. A wrong clock can then cause a needless restart, but not a missed one.
//!
//! If `managedFields` dates the change, a pod that was created after that time is fresh too, because both times come
//! from the API server.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};

use super::resolve::ResolvedWorkload;
use crate::api::{CLOCK_TOLERANCE, ChangeTimes, PodStartWatermark};
use crate::model::{Pod, View};

/// The kubelet reads the environment a moment before the container starts.
const START_MARGIN: SignedDuration = SignedDuration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Freshness {
    Fresh,
    Stale,
    /// No container has started, and the first start will read the new environment.
    NotStarted,
}

pub fn created_after(created: Timestamp, change: &ChangeTimes) -> bool {
    change.written.is_some_and(|written| created > written)
        || (created > change.newest_pod && created.as_second() >= change.seen.as_second())
}

pub fn freshness(pod: View<Pod>, change: &ChangeTimes) -> Freshness {
    if created_after(pod.meta.created, change) {
        return Freshness::Fresh;
    }
    let starts = || pod.containers.iter().filter_map(|container| container.started);
    match starts().min() {
        Some(first) if change.env_only && first > change.newest_start && first >= change.seen + START_MARGIN => {
            Freshness::Fresh
        }
        None if change.env_only => Freshness::NotStarted,
        _ => Freshness::Stale,
    }
}

impl ResolvedWorkload<'_> {
    /// When the newest pod was created. For a CronJob, when its newest Job was created.
    pub fn newest_pod(&self) -> Timestamp {
        self.pods.iter().map(|owned| owned.pod.meta.created).chain(self.latest_run).max().unwrap_or_default()
    }

    /// If some pods are dated in the future, because a clock was ahead: the creation times on both sides of `now`. A
    /// pod that is later found between the two is new, although it is not the newest.
    pub fn time_without_pods(&self, now: Timestamp) -> Option<Range<Timestamp>> {
        let created = || self.pods.iter().map(|owned| owned.pod.meta.created).chain(self.latest_run);
        let end = created().filter(|at| *at > now + CLOCK_TOLERANCE).min()?;
        Some(created().filter(|at| *at < end).max().unwrap_or_default()..end)
    }

    fn starts(&self) -> impl Iterator<Item = Timestamp> {
        self.pods.iter().flat_map(|owned| owned.pod.facts.containers.iter().filter_map(|container| container.started))
    }

    /// The times to store for a change that the operator sees at `seen`.
    pub fn change(&self, seen: Timestamp, written: Option<Timestamp>, env_only: bool) -> ChangeTimes {
        ChangeTimes {
            seen,
            written,
            newest_pod: self.newest_pod(),
            newest_start: self.starts().max().unwrap_or_default(),
            env_only,
        }
    }

    /// The watermark of pod creations and container starts up to `until`. If it is greater than an earlier watermark, a
    /// pod was created or a container started in between.
    pub fn pod_starts(&self, until: Option<Timestamp>) -> PodStartWatermark {
        let events = || {
            self.pods
                .iter()
                .map(|owned| owned.pod.meta.created)
                .chain(self.starts())
                .filter(|at| until.is_none_or(|until| *at <= until))
        };
        let latest = events().max().unwrap_or_default();
        PodStartWatermark { latest, count: events().filter(|at| *at == latest).count().try_into().unwrap_or(u32::MAX) }
    }
}
