//! The short waits that merge several changes, or a change and a deploy, into one rollout. They raise no finding.

use std::collections::BTreeSet;

use jiff::SignedDuration;

use super::context::RestartContext;
use super::current::CurrentInputs;
use super::hold::WaitLimit;
use super::{provider_polls, resume};
use crate::api::{PendingRestart, RestartState, Timer, Wait};
use crate::decide::mounts::classes_syncing_into;
use crate::decide::providers::providers_of;
use crate::decide::timers::Timers;
use crate::decide::workload::csi_mounts::mounted_versions;
use crate::decide::workload::freshness::{Freshness, freshness};
use crate::decide::workload::inputs::Input;
use crate::model::{CacheStatus, Kind, OwnedPod, Update};

/// How long a workload's controller gets to observe a changed spec.
const CONTROLLER_LAG: SignedDuration = SignedDuration::from_secs(5);
/// How long a provider's own controller gets to restart the workload.
const PROVIDER_RESTART_LAG: SignedDuration = SignedDuration::from_secs(30);
/// How long the CSI driver gets to write a Secret after it has reported the rotation.
const CSI_SECRET_LAG: SignedDuration = SignedDuration::from_secs(15);

/// Whether no further change is expected to follow the pending one.
pub fn has_settled(
    restart: &RestartContext,
    current: &CurrentInputs,
    pending: &PendingRestart,
    timers: &mut Timers,
) -> bool {
    let (settings, workload, quiet) =
        (&restart.ctx.settings.restarts, restart.resolved.workload, restart.policy.quiet_period);
    let csi = csi_rotation(restart, current, pending);
    timers.stop_unless(Timer::Wait(Wait::CsiSecret), csi == CsiRotation::SecretUnwritten);

    let quiet_until = (pending.change.seen + quiet).min(pending.first_seen + settings.max_wait.max(quiet));
    let earliest = quiet_until.max(pending.first_seen + restart.policy.delay.unwrap_or_default());
    if !timers.is_due(earliest) || provider_polls::are_awaited(restart, current, pending, timers) {
        // A further change gets its own full waits.
        timers.stop_if(|timer| matches!(timer, Timer::Wait(_)));
        return false;
    }
    let csi_has_settled = match csi {
        CsiRotation::Settled => true,
        CsiRotation::PodsDisagree => timers.is_due(pending.first_seen + settings.csi_settle_time),
        CsiRotation::SecretUnwritten => {
            WaitLimit(Wait::CsiSecret, CSI_SECRET_LAG.min(settings.csi_settle_time)).is_reached(timers)
        }
    };
    // A pause that Reloader began is ended first, because the rollout that follows may deliver the change.
    csi_has_settled && resume::deadline(restart.ctx, workload).is_none()
}

/// The CSI driver rotates each pod's files separately, and the synced Secret last. The Secret can go back and forth
/// until all pods agree.
#[derive(PartialEq)]
enum CsiRotation {
    Settled,
    PodsDisagree,
    SecretUnwritten,
}

fn csi_rotation(restart: &RestartContext, current: &CurrentInputs, pending: &PendingRestart) -> CsiRotation {
    let namespace = restart.resolved.workload.namespace();
    let classes_of = |input: &Input| -> Vec<&str> {
        classes_syncing_into(restart.ctx, &input.source.within(namespace)).iter().map(|class| class.name()).collect()
    };
    let mounts = current.among(&pending.inputs).filter(|input| input.source.kind == Kind::SecretProviderClass);
    let mut rotating: BTreeSet<&str> = mounts.map(|input| input.source.name.as_str()).collect();
    rotating.extend(current.among(&pending.inputs).flat_map(classes_of));
    if rotating.is_empty() {
        return CsiRotation::Settled;
    }
    // Only a class whose Secret the workload reads needs a wait. A new pod always mounts the newest files.
    let read: BTreeSet<&str> =
        current.inputs.iter().filter(|input| input.triggers_restart).flat_map(classes_of).collect();
    rotating.retain(|class| read.contains(class));
    let pods_disagree = |class: &&str| {
        mounted_versions(restart.ctx, restart.resolved, class).windows(2).any(|pair| pair[0].1 != pair[1].1)
    };
    if rotating.iter().any(pods_disagree) {
        CsiRotation::PodsDisagree
    } else if rotating.is_subset(&current.among(&current.changed).flat_map(classes_of).collect()) {
        CsiRotation::Settled
    } else {
        CsiRotation::SecretUnwritten
    }
}

/// The limit of the wait for a running rollout that may make the restart unnecessary, or for the data that would show
/// such a rollout. `None` if there is nothing to wait for. This also stops the timers of waits that have ended.
pub fn update_rollout_wait(
    restart: &RestartContext,
    pending: &PendingRestart,
    state: &RestartState,
    timers: &mut Timers,
) -> Option<WaitLimit> {
    let (ctx, resolved, workload) = (restart.ctx, restart.resolved, restart.resolved.workload);
    let limit = ctx.settings.restarts.rollout_wait;
    let is_unavailable = |kind| ctx.store.cache_status.get(kind, workload.namespace()) == CacheStatus::Unavailable;
    // A hub can be down for hours. `hub_is_behind` holds the few restarts that need it.
    let apps = (!ctx.settings.has_hub()).then_some(Kind::Application);
    let lacks_caches = [Kind::Pod, Kind::ReplicaSet, Kind::Namespace].into_iter().chain(apps).any(is_unavailable);
    timers.stop_unless(Timer::Wait(Wait::Caches), lacks_caches);
    if lacks_caches {
        return Some(WaitLimit(Wait::Caches, limit));
    }
    if workload.kind().is_batch() || workload.status.observed_generation == 0 {
        return None;
    }

    let generation = Some(resolved.template_owner.meta.generation);
    let is_our_write = state.active.as_ref().is_some_and(|active| active.generation == generation);
    timers.stop_unless(Timer::Wait(Wait::ObservedGeneration), !resolved.is_observed() && !is_our_write);
    if !resolved.is_observed() {
        // Keep the `Wait::Rollout` timer while observedGeneration lags. Otherwise every scaling by an autoscaler would
        // reset it.
        return (!is_our_write).then_some(WaitLimit(Wait::ObservedGeneration, CONTROLLER_LAG.min(limit)));
    }

    let can_advance = !workload.paused
        && !workload.status.deadline_exceeded
        && matches!(workload.update, Update::Rolling { .. } | Update::Recreate);
    // With `Recreate`, the old revision stays the current one until its pods are gone.
    let is_updated =
        |owned: &OwnedPod| owned.current && (workload.update != Update::Recreate || workload.status.updated > 0);
    let has_old_pods = !workload.status.revision.is_empty() && !resolved.pods.iter().all(is_updated);
    // `Recreate`, a single replica and a DaemonSet go through a moment without any pod.
    let is_between_pods = workload.status.updated < workload.replicas
        && ctx.store.is_known(Kind::Pod, workload.namespace())
        && resolved.live_pods().next().is_none();
    let is_rolling = can_advance && (has_old_pods || is_between_pods);
    // Once a pod of the new template is stale too, the rollout cannot deliver the change to all pods.
    let may_suffice = resolved
        .live_pods()
        .all(|owned| !is_updated(owned) || freshness(owned.pod, &pending.change) != Freshness::Stale);
    timers.stop_unless(Timer::Wait(Wait::Rollout), is_rolling && may_suffice);
    let by_provider = (!is_rolling && is_restarted_by_provider(restart, pending)).then(|| {
        // A Rollout is restarted through `restartAt`, which replaces the pods without a new revision.
        let has_begun = workload.restart_at.is_some_and(|at| at + PROVIDER_RESTART_LAG >= pending.first_seen);
        WaitLimit(Wait::ProviderRestart, if has_begun { limit } else { PROVIDER_RESTART_LAG.min(limit) })
    });
    timers.stop_unless(Timer::Wait(Wait::ProviderRestart), by_provider.is_some());
    (is_rolling && may_suffice).then_some(WaitLimit(Wait::Rollout, limit)).or(by_provider)
}

/// Whether a changed Secret is from a provider whose own controller restarts the workload.
fn is_restarted_by_provider(restart: &RestartContext, pending: &PendingRestart) -> bool {
    let workload = restart.resolved.workload.id();
    let sources = pending.inputs.iter().filter_map(|input| input.source());
    let mut providers = sources.flat_map(|source| providers_of(restart.ctx, &source.within(&workload.namespace)));
    providers.any(|provider| provider.restarts.contains(&workload.local()))
}
