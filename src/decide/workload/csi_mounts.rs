//! Rotations of files that the Secrets Store CSI driver mounts.
//!
//! Each replica reports a rotation by itself, and a restart brings new pods with new reports. So only a change
//! within one pod counts, and a second pod that arrives at the same versions changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::inputs::named_sources;
use super::opt_in::RestartPolicy;
use super::resolve::ResolvedWorkload;
use crate::api::{CsiMount, Fingerprint, InputId, RestartState};
use crate::decide::context::Context;
use crate::model::{Delivery, Digest, Id, Kind, LocalId, Meta, MountStatus, Name, Object, Relation};

/// Every pod sees each rotation, so a few are enough, and the report stays small.
const SAMPLED_PODS: usize = 4;

/// The live pods that mount `class`, oldest first, each with the versions it holds.
///
/// A workload that names a class without mounting it follows whichever pods do.
pub fn mounted_versions<'a>(
    ctx: &Context<'a>,
    resolved: &ResolvedWorkload<'a>,
    class: &str,
) -> Vec<(&'a Meta, Digest)> {
    let class = Id::new(Kind::SecretProviderClass, resolved.workload.namespace(), class);
    let mounts_itself = resolved.template().references.iter().any(|to| to.source == class.local());
    let own: BTreeSet<_> = resolved.pods.iter().map(|owned| &owned.pod.meta.uid).collect();
    let statuses = ctx.store.related(Relation::Describes, &class).filter_map(Object::view::<MountStatus>);
    let reports = statuses.filter_map(|status| Some((&ctx.store.parent(status.meta)?.meta, status.versions?)));
    let mut reports: Vec<_> =
        reports.filter(|(pod, _)| !pod.deleting && (!mounts_itself || own.contains(&pod.uid))).collect();
    reports.sort_by_key(|(pod, _)| (pod.created, &pod.uid));
    reports
}

/// Brings `memory.mounts` up to date, and its baseline where versions moved without a rotation.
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
        let report = |(pod, versions): &(&Meta, Digest)| -> (Name, Digest) {
            (Digest::of_public([pod.uid.to_string()]).short().into(), *versions)
        };
        let reports: Vec<_> = mounted.iter().map(report).collect();
        let is_current = |pod: &Meta| resolved.pods.iter().any(|it| it.current && it.pod.meta.uid == pod.uid);
        let first_current = mounted.iter().find(|(pod, _)| is_current(pod)).map(report);
        let known = state.mounts.remove(&class);
        let Some((_, oldest)) = reports.first() else {
            mounts.extend(known.map(|known| (class, known)));
            continue;
        };
        let known = known.unwrap_or(CsiMount { versions: *oldest, ..CsiMount::default() });
        let has_rotated =
            |(pod, versions): &(Name, Digest)| known.sampled_pods.get(pod).is_some_and(|it| it != versions);
        let rotated = reports.iter().find(|report| has_rotated(report)).map(|(_, versions)| versions);
        let started_with = first_current.as_ref().filter(|it| !has_rotated(it)).map(|(_, versions)| versions);
        let input = InputId::Whole(LocalId::new(KIND, &class));
        let delivered =
            state.baseline.get(&input).is_none_or(|entry| *entry == Fingerprint::Value(known.versions).into());
        let (versions, needs_restart) = match rotated {
            // No restart is needed if an old pod has only caught up with the versions that the new pods started with.
            Some(versions) => (*versions, !delivered || started_with != Some(versions)),
            // The pods with the old versions were replaced before they could rotate.
            None if delivered && reports.iter().all(|(_, versions)| *versions != known.versions) => (*oldest, false),
            None => (known.versions, true),
        };
        if !needs_restart {
            state.baseline.insert(input, Fingerprint::Value(versions).into());
        }
        let sampled_pods = reports.into_iter().take(SAMPLED_PODS).chain(first_current).collect();
        mounts.insert(class, CsiMount { versions, sampled_pods });
    }
    state.mounts = mounts;
}
