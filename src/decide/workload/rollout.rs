//! Decides whether a rollout is finished. Restarts, `RolloutIncomplete` and `verify` all use this rule.

use super::resolve::ResolvedWorkload;
use crate::model::{Kind, OwnedPod, Pod, View};

/// A workload's pods, split into those that a rollout must replace and their replacements.
pub struct RolloutStatus<'a> {
    /// Includes terminating pods.
    pub old: Vec<OwnedPod<'a>>,
    /// Excludes terminating pods.
    pub new: Vec<OwnedPod<'a>>,
    /// How many new pods must be ready.
    pub wanted: usize,
    is_observed: bool,
}

impl<'a> RolloutStatus<'a> {
    pub fn new(resolved: &ResolvedWorkload<'a>, is_old: impl Fn(&OwnedPod) -> bool) -> Self {
        let (old, mut new): (Vec<OwnedPod>, Vec<OwnedPod>) = resolved.pods.iter().partition(|owned| is_old(owned));
        new.retain(|owned| !owned.pod.meta.deleting);
        let wanted = resolved.workload.replicas as usize;
        Self { old, new, wanted, is_observed: resolved.is_observed() }
    }

    /// For pods whose owner does not say how many it wants.
    pub fn wanting_all_and_at_least(self, count: u32) -> Self {
        Self { wanted: self.new.len().max(count as usize), ..self }
    }

    pub fn ready(&self) -> usize {
        self.new.iter().filter(|owned| owned.pod.ready).count()
    }

    /// The unready old pod that keeps a StatefulSet from rolling out. Its controller waits for the unready pod with the
    /// lowest ordinal, and never replaces that pod. `None` while a new pod is unready too, because the change may be bad.
    pub fn blocking_pod(&self, resolved: &ResolvedWorkload) -> Option<View<'a, Pod>> {
        if !resolved.workload.is_ordered || !self.is_observed || self.ready() < self.new.len() {
            return None;
        }
        let unready = resolved.pods.iter().map(|owned| owned.pod).filter(|pod| !pod.ready || pod.meta.deleting);
        let first = unready.min_by_key(|pod| ordinal(*pod))?;
        self.old.iter().map(|owned| owned.pod).find(|old| old.meta.uid == first.meta.uid && !old.meta.deleting)
    }

    /// Whether the controller has seen the spec, every old pod is gone, and the new pods are ready.
    pub fn is_finished(&self) -> bool {
        self.is_observed && self.old.is_empty() && self.ready() >= self.wanted
    }
}

impl ResolvedWorkload<'_> {
    pub fn has_current_template(&self, owned: &OwnedPod) -> bool {
        // After a rollback, a DaemonSet keeps the pods of an earlier generation that had the same template.
        let status = &self.workload.status;
        let all_updated = self.workload.kind() == Kind::DaemonSet && status.updated >= status.total;
        owned.current || (all_updated && !owned.pod.meta.deleting)
    }

    /// Whether a promoted Rollout keeps the pod only for `scaleDownDelaySeconds`. Such a pod gets no traffic.
    pub fn awaits_scale_down(&self, owned: &OwnedPod) -> bool {
        self.workload.status.promoted && self.is_observed() && !owned.current
    }

    pub fn has_unready_pod(&self) -> bool {
        self.live_pods().any(|owned| !owned.pod.ready)
    }

    /// Whether the workload has been seen to run, and none of its pods is ready.
    pub fn is_down(&self) -> bool {
        let status = &self.workload.status;
        let has_run = status.observed_generation > 0 || !self.pods.is_empty();
        has_run && status.ready == 0 && !self.live_pods().any(|owned| owned.pod.ready)
    }
}

/// Sorts `db-9` before `db-10`.
pub fn ordinal<'a>(pod: View<'a, Pod>) -> (usize, &'a str) {
    (pod.name().len(), pod.name())
}
