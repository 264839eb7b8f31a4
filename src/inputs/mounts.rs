//! Rotations of files that the Secrets Store CSI driver mounts.
//!
//! Each replica reports a rotation by itself, and a restart brings new pods with new reports. So only a change
//! within one pod counts, and a second pod that arrives at the same versions changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use compact_str::ToCompactString;

use super::{Consumer, Policy, Scene, named_sources};
use crate::api::{Mount, WorkloadMemory};
use crate::model::{Delivery, Digest, Id, Kind, Meta, MountStatus, Name, Object, Relation};

/// Every pod sees each rotation, so a few are enough, and the report stays small.
const WITNESSES: usize = 4;

/// The live pods that mount `class`, oldest first, each with the versions it holds.
///
/// A workload that names a class without mounting it follows whichever pods do.
pub fn mounted_versions<'a>(scene: &Scene<'a>, consumer: &Consumer<'a>, class: &str) -> Vec<(&'a Meta, Digest)> {
    let class = Id::new(Kind::SecretProviderClass, consumer.workload.namespace(), class);
    let mounts_itself = consumer.template().references.iter().any(|to| to.source == class.local());
    let own: BTreeSet<_> = consumer.pods.iter().map(|member| &member.pod.meta.uid).collect();
    let statuses = scene.model.related(Relation::Describes, &class).filter_map(Object::view::<MountStatus>);
    let reports = statuses.filter_map(|status| Some((&scene.model.parent(status.meta)?.meta, status.versions?)));
    let mut reports: Vec<_> =
        reports.filter(|(pod, _)| !pod.deleting && (!mounts_itself || own.contains(&pod.uid))).collect();
    reports.sort_by_key(|(pod, _)| (pod.created, &pod.uid));
    reports
}

/// Brings `memory.mounts` up to date, and its baseline where versions moved without a rotation.
pub fn follow_mounts(scene: &Scene, consumer: &Consumer, policy: &Policy, memory: &mut WorkloadMemory) {
    const KIND: Kind = Kind::SecretProviderClass;
    let namespace = consumer.workload.namespace();
    if !policy.rule(KIND).selects_anything() {
        return memory.mounts.clear();
    }
    if !scene.model.coverage.get(Kind::SecretProviderClassPodStatus, namespace).is_known() {
        return;
    }
    let mounted =
        consumer.template().references.iter().filter(|to| to.source.kind == KIND && to.delivery != Delivery::Setup);
    let mut classes = named_sources(scene, namespace, KIND, policy, memory);
    classes.extend(mounted.map(|to| to.source.name.clone()));

    let mut mounts = BTreeMap::new();
    for class in classes {
        let mounted = mounted_versions(scene, consumer, &class);
        let report = |(pod, versions): &(&Meta, Digest)| -> (Name, Name) {
            (Digest::of_public([pod.uid.to_string()]).short().into(), versions.to_compact_string())
        };
        let reports: Vec<_> = mounted.iter().map(report).collect();
        let is_current = |pod: &Meta| consumer.pods.iter().any(|it| it.current && it.pod.meta.uid == pod.uid);
        let first_current = mounted.iter().find(|(pod, _)| is_current(pod)).map(report);
        let known = memory.mounts.remove(&class);
        let Some((_, oldest)) = reports.first() else {
            mounts.extend(known.map(|known| (class, known)));
            continue;
        };
        let known = known.unwrap_or_default();
        let has_rotated = |(pod, versions): &(Name, Name)| known.witnesses.get(pod).is_some_and(|it| it != versions);
        let rotated = reports.iter().find(|report| has_rotated(report)).map(|(_, versions)| versions);
        let started_with = first_current.as_ref().filter(|it| !has_rotated(it)).map(|(_, versions)| versions);
        let input = format!("{KIND}/{class}");
        let delivered = memory.baseline.get(&input).is_none_or(|baseline| *baseline == known.versions);
        let (versions, is_news) = match rotated {
            // An old pod that is about to go has caught up with those that replace it.
            Some(versions) => (versions.clone(), !delivered || started_with != Some(versions)),
            // The pods that held the old versions were replaced before they could rotate.
            None if delivered && reports.iter().all(|(_, versions)| *versions != known.versions) => {
                (oldest.clone(), false)
            }
            None => (known.versions.clone(), true),
        };
        if !is_news {
            let rest = memory.baseline.iter().map(|(id, fingerprint)| (id.clone(), fingerprint.clone()));
            memory.baseline = rest.chain([(input.into(), versions.clone())]).collect();
        }
        let witnesses = reports.into_iter().take(WITNESSES).chain(first_current).collect();
        mounts.insert(class, Mount { versions, witnesses });
    }
    memory.mounts = mounts;
}
