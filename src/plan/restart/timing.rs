//! The short, silent waits that merge changes into one restart.

use std::collections::BTreeSet;

use jiff::SignedDuration;

use super::Case;
use super::track::Current;
use crate::api::{Pending, WorkloadMemory};
use crate::checks::Verdict;
use crate::inputs::{Freshness, Input, classes_behind, freshness, mounted_versions, vault_writers};
use crate::model::{Coverage, Kind, Update};

/// How long a controller gets to notice a spec that someone has just changed.
const CONTROLLER_LAG: SignedDuration = SignedDuration::from_secs(5);
/// How long the CSI driver gets to write a Secret after it has reported the rotation.
const SECRET_SYNC_LAG: SignedDuration = SignedDuration::from_secs(15);

pub fn is_due(case: &Case, current: &Current, pending: &Pending, verdict: &mut Verdict) -> bool {
    let quiet = case.policy.quiet_period;
    let at_the_latest = pending.first_seen + case.scene.settings.restarts.max_wait.max(quiet);
    let delay = case.policy.delay.unwrap_or_default().max(vault_poll(case, current, pending));
    // Reloader's pause is ended by time, and pods cannot be judged before it has.
    let paused_by_reloader =
        case.consumer.workload.paused && super::resume::deadline(case.scene, case.consumer.workload).is_some();
    verdict.reached((pending.change.seen + quiet).min(at_the_latest).max(pending.first_seen + delay))
        && driver_has_settled(case, current, pending, verdict)
        && !paused_by_reloader
}

fn pending_inputs<'a>(current: &'a Current, pending: &'a Pending) -> impl Iterator<Item = &'a Input> {
    current.inputs.iter().filter(|input| pending.inputs.contains(&input.id))
}

/// akv2k8s polls its objects one by one, so a user name and its password can arrive a whole poll apart.
fn vault_poll(case: &Case, current: &Current, pending: &Pending) -> SignedDuration {
    let feeders = |input: &Input| match input.source.kind {
        Kind::AzureKeyVaultSecret => vec![input.source.name.clone()],
        _ => {
            let writers = vault_writers(case.scene, &input.source.within(case.consumer.workload.namespace()));
            let key = input.id.splitn(3, '/').nth(2).filter(|key| !key.contains(' '));
            let writes_it = |keys: &crate::model::KeySet| match (keys, key) {
                (crate::model::KeySet::Named(keys), Some(key)) => keys.iter().any(|written| written == key),
                _ => true,
            };
            writers
                .iter()
                .filter(|(_, output)| writes_it(&output.keys))
                .map(|(writer, _)| writer.id().name.clone())
                .collect()
        }
    };
    let from_vault = pending_inputs(current, pending).any(|input| !feeders(input).is_empty());
    let several =
        || current.inputs.iter().filter(|input| input.armed).flat_map(feeders).collect::<BTreeSet<_>>().len() > 1;
    if from_vault && several() { case.scene.settings.judging.vault_poll_period } else { SignedDuration::ZERO }
}

/// A CSI rotation reaches each pod by itself and the Secret last, and the Secret can go back and forth until all
/// pods agree.
fn driver_has_settled(case: &Case, current: &Current, pending: &Pending, verdict: &mut Verdict) -> bool {
    let namespace = case.consumer.workload.namespace();
    let classes_of = |input: &Input| -> Vec<_> {
        classes_behind(case.scene, &input.source.within(namespace)).iter().map(|class| class.name()).collect()
    };
    let synced: BTreeSet<&str> = pending_inputs(current, pending).flat_map(classes_of).collect();
    let rotated = pending_inputs(current, pending).filter(|input| input.source.kind == Kind::SecretProviderClass);
    let rotated: BTreeSet<&str> = rotated.map(|input| input.source.name.as_str()).collect();
    if synced.is_empty() && rotated.is_empty() {
        return true;
    }
    let consumed: BTreeSet<&str> = current.inputs.iter().filter(|input| input.armed).flat_map(classes_of).collect();
    let disagree =
        |class: &&str| mounted_versions(case.scene, case.consumer, class).windows(2).any(|pair| pair[0].1 != pair[1].1);
    let settle_time = case.scene.settings.restarts.csi_settle_time;
    // With files alone there is nothing to wait for: a new pod mounts the newest versions.
    if synced.union(&rotated).filter(|class| consumed.contains(*class)).any(disagree) {
        return verdict.reached(pending.first_seen + settle_time);
    }
    let differing = current.inputs.iter().filter(|input| current.changed.contains(&input.id));
    let written: BTreeSet<&str> = differing.flat_map(classes_of).collect();
    let secret_to_come = synced.union(&rotated).any(|class| consumed.contains(class) && !written.contains(class));
    !secret_to_come || verdict.lasted("secret sync", SECRET_SYNC_LAG.min(settle_time), case.scene.now)
}

/// Whether to wait for a rollout that may make the restart needless, or for the caches that would show one.
pub fn awaits_rollout(case: &Case, pending: &Pending, memory: &WorkloadMemory, verdict: &mut Verdict) -> bool {
    let (scene, consumer, workload) = (case.scene, case.consumer, case.consumer.workload);
    let patience = scene.settings.restarts.rollout_wait;
    let failing = |kind| scene.model.coverage.get(kind, workload.namespace()) == Coverage::Unavailable;
    if [Kind::Pod, Kind::ReplicaSet, Kind::Application, Kind::Namespace].into_iter().any(failing) {
        return !verdict.lasted("caches", patience, scene.now);
    }
    if workload.kind().is_batch() || workload.progress.observed_generation == 0 {
        return false;
    }
    let generation = consumer.holder.meta.generation;
    if !consumer.is_observed() {
        let ours = memory.rollout.as_ref().is_some_and(|rollout| rollout.generation == generation);
        let waits = !ours && !verdict.lasted("unobserved", CONTROLLER_LAG.min(patience), scene.now);
        // Or an autoscaler would make each longer wait start over.
        verdict.keep_timers(&["rollout", "sync"]);
        return waits;
    }
    let advances = !workload.paused
        && !workload.progress.deadline_exceeded
        && matches!(workload.update, Update::Rolling { .. } | Update::Recreate);
    let rolling =
        advances && !workload.progress.revision.is_empty() && consumer.pods.iter().any(|member| !member.current);
    // Once a pod of the new template is stale too, no waiting can help.
    let may_suffice = consumer
        .live_pods()
        .all(|member| !member.current || freshness(member.pod, &pending.change) != Freshness::Stale);
    rolling && may_suffice && !verdict.lasted("rollout", patience, scene.now)
}
