//! Detects rotations of the files that the Secrets Store CSI driver mounts.
//!
//! The driver reports the mounted versions for each pod separately, and a restart brings new pods with new statuses. So
//! only a change of versions within one pod counts as a rotation. A second pod that reaches the same versions is not
//! another rotation.

use std::collections::{BTreeMap, BTreeSet};

use super::inputs::named_sources;
use super::opt_in::RestartPolicy;
use super::resolve::ResolvedWorkload;
use crate::api::{CsiMount, Fingerprint, InputId, RestartState};
use crate::decide::context::Context;
use crate::model::{Delivery, Digest, Id, Kind, LocalId, Meta, MountStatus, Name, Object, Relation};

/// How many pods' versions are stored. Every pod sees each rotation, so a few are enough, and the report stays small.
const SAMPLED_PODS: usize = 4;

/// The live pods that mount `class`, oldest first, each with the versions it holds.
///
/// If the workload mounts the class, only its own pods count. If it only names the class in a Reloader annotation, the
/// pods of any workload count.
pub fn mounted_versions<'a>(
    ctx: &Context<'a>,
    resolved: &ResolvedWorkload<'a>,
    class: &str,
) -> Vec<(&'a Meta, Digest)> {
    let class = Id::new(Kind::SecretProviderClass, resolved.workload.namespace(), class);
    let mounts_itself = resolved.template().references.iter().any(|to| to.source == class.local());
    let own: BTreeSet<_> = resolved.pods.iter().map(|owned| &owned.pod.meta.uid).collect();
    let statuses = ctx.store.related(Relation::Describes, &class).filter_map(Object::view::<MountStatus>);
    let pod_versions = statuses.filter_map(|status| Some((&ctx.store.parent(status.meta)?.meta, status.versions?)));
    let mut pod_versions: Vec<_> =
        pod_versions.filter(|(pod, _)| !pod.deleting && (!mounts_itself || own.contains(&pod.uid))).collect();
    pod_versions.sort_by_key(|(pod, _)| (pod.created, &pod.uid));
    pod_versions
}

/// Updates `state.mounts`. If the versions changed in a way that needs no restart, this also updates the baseline.
pub fn track_mounts(ctx: &Context, resolved: &ResolvedWorkload, policy: &RestartPolicy, state: &mut RestartState) {
    const KIND: Kind = Kind::SecretProviderClass;
    let namespace = resolved.workload.namespace();
    if !policy.rule(KIND).selects_anything() {
        return state.mounts.clear();
    }
    if !ctx.store.is_known(Kind::SecretProviderClassPodStatus, namespace) {
        return;
    }
    let mounted =
        resolved.template().references.iter().filter(|to| to.source.kind == KIND && to.delivery != Delivery::Setup);
    let mut classes = named_sources(ctx, namespace, KIND, policy, state);
    classes.extend(mounted.map(|to| to.source.name.clone()));

    let mut mounts = BTreeMap::new();
    for class in classes {
        let mounted = mounted_versions(ctx, resolved, &class);
        let sample = |(pod, versions): &(&Meta, Digest)| -> (Name, Digest) {
            (Digest::of_public([pod.uid.to_string()]).short().into(), *versions)
        };
        let pod_versions: Vec<_> = mounted.iter().map(sample).collect();
        let is_current = |pod: &Meta| resolved.pods.iter().any(|it| it.current && it.pod.meta.uid == pod.uid);
        let first_current = mounted.iter().find(|(pod, _)| is_current(pod)).map(sample);
        let stored = state.mounts.remove(&class);
        let Some((_, oldest)) = pod_versions.first() else {
            mounts.extend(stored.map(|stored| (class, stored)));
            continue;
        };
        let stored = stored.unwrap_or(CsiMount { versions: *oldest, ..CsiMount::default() });
        let has_rotated =
            |(pod, versions): &(Name, Digest)| stored.sampled_pods.get(pod).is_some_and(|it| it != versions);
        let rotated = pod_versions.iter().find(|sample| has_rotated(sample)).map(|(_, versions)| versions);
        let started_with = first_current.as_ref().filter(|it| !has_rotated(it)).map(|(_, versions)| versions);
        let input = InputId::Whole(LocalId::new(KIND, &class));
        // True unless an earlier rotation still awaits its restart.
        let delivered =
            state.baseline.get(&input).is_none_or(|entry| *entry == Fingerprint::Value(stored.versions).into());
        let (versions, keep_baseline) = match rotated {
            // No restart is needed if an old pod has only caught up with the versions that the new pods started with.
            Some(versions) => (*versions, !delivered || started_with != Some(versions)),
            // The pods with the old versions were replaced before they could rotate.
            None if delivered && pod_versions.iter().all(|(_, versions)| *versions != stored.versions) => {
                (*oldest, false)
            }
            None => (stored.versions, true),
        };
        if !keep_baseline {
            state.baseline.insert(input, Fingerprint::Value(versions).into());
        }
        let sampled_pods = pod_versions.into_iter().take(SAMPLED_PODS).chain(first_current).collect();
        mounts.insert(class, CsiMount { versions, sampled_pods });
    }
    state.mounts = mounts;
}
