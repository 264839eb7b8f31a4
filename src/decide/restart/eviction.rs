//! Chooses the next pod to evict.

use std::cmp::Reverse;

use jiff::SignedDuration;

use super::context::RestartContext;
use super::method::why_not_evict;
use super::transitions;
use crate::api::{ActiveRestart, RestartMethod};
use crate::decide::timers::Timers;
use crate::decide::workload::rollout::{RolloutStatus, ordinal};
use crate::model::{Kind, OwnedPod, Pod, Update, View};

/// How long a StatefulSet's old pod may be unready before it is evicted. It may only have failed a probe or two.
const UNREADY_GRACE: SignedDuration = SignedDuration::from_secs(15);

/// The next pod for the `evict` strategy. `None` until the previously evicted pod has an available replacement.
pub fn next<'a>(
    restart: &RestartContext,
    active: &ActiveRestart,
    rollout: &RolloutStatus<'a>,
    timers: &mut Timers,
) -> Option<View<'a, Pod>> {
    let resolved = restart.resolved;
    // Wait for the next second. A replacement created in the same second as the newest old pod would count as old,
    // and `rotation` could not tell whether one from the second of the change has the new value.
    let earliest = transitions::next_second(active.newest_pod.max(active.change.seen).min(active.started));
    if let Some(pod) = rollout.blocking_pod(restart.resolved) {
        return (!awaits_replacement(restart, active, rollout) && timers.is_due(earliest)).then_some(pod);
    }
    // Unready pods go first, as losing them costs nothing. The order is stable, so a retry after a crash picks the
    // same pod.
    let old = rollout.old.iter().map(|owned| owned.pod).filter(|pod| !pod.meta.deleting);
    let next = old.min_by_key(|pod| (pod.ready, Reverse(ordinal(*pod))))?;

    let min_ready = SignedDuration::from_secs(resolved.workload.min_ready_seconds.into());
    let mut is_available = |owned: &OwnedPod| {
        owned.pod.ready && (min_ready.is_zero() || timers.is_due(owned.pod.ready_changed + min_ready))
    };
    let others_are_available = match next.ready {
        true => resolved.live_pods().filter(|owned| owned.pod.meta.uid != next.meta.uid).all(is_available),
        false => rollout.new.iter().all(&mut is_available),
    };
    // A terminating pod may show that its own operator is replacing it.
    let is_owner_busy = resolved.workload.kind() == Kind::PodOwner
        && resolved.pods.iter().filter_map(|owned| owned.pod.gone_by.as_deref()).any(|by| !timers.is_due(*by));
    let is_replaced = is_replaced(restart, active) && !is_owner_busy;
    let is_allowed = !next.ready || why_stopped(restart).is_none();
    (is_allowed && others_are_available && is_replaced && timers.is_due(earliest)).then_some(next)
}

/// Whether the pod that was evicted last is gone or going, and there are as many others as before.
pub fn is_replaced(restart: &RestartContext, active: &ActiveRestart) -> bool {
    !shows_evicted_pod(restart, active) && restart.resolved.live_pods().count() >= pods_to_expect(restart, active)
}

/// Why evictions that the operator chose by itself may not go on, as when the workload has been scaled down since.
pub fn why_stopped(restart: &RestartContext) -> Option<&'static str> {
    why_not_evict(restart).filter(|_| restart.policy.method != RestartMethod::Evict)
}

/// How many pods must exist before another is evicted. A DaemonSet cannot replace a pod that is stuck terminating, as
/// on a dead node, and its own rollout goes on without that pod as far as `maxUnavailable` allows.
fn pods_to_expect(restart: &RestartContext, active: &ActiveRestart) -> usize {
    let (resolved, workload) = (restart.resolved, restart.resolved.workload);
    let tolerated = match workload.update {
        Update::Rolling { unavailable, .. } if workload.kind() == Kind::DaemonSet => unavailable.saturating_sub(1),
        _ => 0,
    };
    let stuck =
        resolved.pods.iter().filter(|owned| owned.pod.gone_by.as_deref().is_some_and(|by| *by < active.started));
    (workload.replicas.max(active.expected_pods) as usize).saturating_sub(stuck.count().min(tolerated as usize))
}

/// The [`RolloutStatus::blocking_pod`], once it may be evicted.
pub fn next_blocking<'a>(
    restart: &RestartContext,
    active: &ActiveRestart,
    rollout: &RolloutStatus<'a>,
    timers: &mut Timers,
) -> Option<View<'a, Pod>> {
    let may_evict = restart.ctx.settings.restarts.evict_fallback && !restart.policy.method_chosen;
    let pod = rollout
        .blocking_pod(restart.resolved)
        .filter(|_| may_evict && !awaits_replacement(restart, active, rollout))?;
    timers.is_due(pod.ready_changed.max(pod.meta.created) + UNREADY_GRACE).then_some(pod)
}

/// Whether a pod has been evicted, and no new pod has tried the change yet.
fn awaits_replacement(restart: &RestartContext, active: &ActiveRestart, rollout: &RolloutStatus) -> bool {
    shows_evicted_pod(restart, active) || (active.evicted.is_some() && rollout.new.is_empty())
}

/// Whether the watch has yet to deliver the last eviction.
fn shows_evicted_pod(restart: &RestartContext, active: &ActiveRestart) -> bool {
    restart.resolved.live_pods().any(|owned| active.evicted.as_ref() == Some(&owned.pod.meta.uid))
}
