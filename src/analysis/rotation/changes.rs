//! Finds when the carried keys changed, from `managedFields` and from what the operator has recorded.

use jiff::Timestamp;

use super::carriers::Keys;
use crate::analysis::snapshot::EvaluatedSnapshot;
use crate::api::{Code, RestartState, whole_second};
use crate::decide::mounts::{fetched, is_rotated};
use crate::decide::workload::values::{baseline_of, value_history};
use crate::model::{ConfigObject, Delivery, MountStatus, Name, Pod, Reference, View, Workload};

/// `keys` in the form that [`crate::model::ValueHistory`] takes.
pub fn each_key(keys: &Keys) -> Vec<Option<&str>> {
    if keys.is_empty() { vec![None] } else { keys.iter().map(|key| Some(key.as_str())).collect() }
}

/// The latest second in which one of `keys` can have changed. `None` if nothing dates them.
pub fn last_change(snapshot: &EvaluatedSnapshot, object: View<ConfigObject>, keys: &Keys) -> Option<Timestamp> {
    let history = value_history(&snapshot.ctx(), object);
    let changed = each_key(keys).into_iter().filter_map(|key| history.changed(object, key)).max();
    changed.filter(|_| each_key(keys).into_iter().all(|key| object.is_dated(key)))
}

/// Whether the baselines of the readers show that `keys` have not changed since `since`, whatever `managedFields` says.
pub fn is_unchanged_since(
    snapshot: &EvaluatedSnapshot,
    object: View<ConfigObject>,
    keys: &Keys,
    since: Timestamp,
) -> bool {
    let (store, source) = (&snapshot.store, object.id().local());
    let is_unchanged = |key: &Name| {
        let reads = |it: &&Reference| {
            it.source == source && it.delivery != Delivery::Setup && it.key.as_ref().is_none_or(|read| read == key)
        };
        let states = store.readers(object.id()).into_iter().filter_map(|workload| {
            baseline(
                snapshot,
                workload,
                object,
                store.template_owner(workload)?.template.references.iter().find(reads)?,
            )
        });
        states
            .map(|state| if state.pending.is_some() { since } else { state.baseline_taken() })
            .max()
            .is_some_and(|at| at < since)
    };
    let mut carried = object.keys.iter().map(|key| &key.name).filter(|key| keys.is_empty() || keys.contains(*key));
    object.meta.created < since && !object.keys.is_empty() && carried.all(is_unchanged)
}

/// Whether the operator has compared `reference` with the baseline since its last write, and found that `pod` has it.
pub fn is_in_baseline(
    snapshot: &EvaluatedSnapshot,
    pod: View<Pod>,
    object: View<ConfigObject>,
    reference: &Reference,
) -> bool {
    let Some(workload) = snapshot.store.workload_of(pod.meta).filter(|_| !pod.meta.deleting) else { return false };
    let Some(state) = baseline(snapshot, workload, object, reference) else { return false };
    let is_read = |it: &Reference| (&it.source, &it.key) == (&reference.source, &reference.key);
    let is_of_template = snapshot.store.is_current(pod)
        && snapshot.store.template_owner(workload).is_some_and(|it| it.template.references.iter().any(is_read));
    let was_watched = object.written(reference.key.as_deref()).is_some_and(|written| {
        written >= state.since || state.rebased.is_some_and(|rebased| whole_second(rebased) >= written)
    });
    let is_pending = state.pending.as_ref().is_some_and(|pending| pending.may_include(reference));
    // This finding is about changes from before the baseline.
    let findings = snapshot.stored.get(workload.id()).into_iter().flat_map(|status| status.own_findings());
    let is_reported =
        findings.filter(|it| it.code == Code::PodsRunOldConfig).any(|it| it.may_concern(&object.id().key()));
    is_of_template && was_watched && !is_pending && state.active.is_none() && !is_reported
}

/// The workload's restart state, if that tracks `reference` and reflects the latest write to `object`.
fn baseline<'a>(
    snapshot: &'a EvaluatedSnapshot,
    workload: View<Workload>,
    object: View<ConfigObject>,
    reference: &Reference,
) -> Option<&'a RestartState> {
    baseline_of(&snapshot.stored.get(workload.id())?.internal, workload, reference)
        .filter(|_| snapshot.has_operator_seen(object))
}

/// A first mount in the very second of the vault's write may have come before it. A rotation shows the write itself.
pub fn is_fetched_since(mount: View<MountStatus>, since: Timestamp) -> bool {
    fetched(mount) > since || (fetched(mount) == since && is_rotated(mount))
}
