//! Finds which value of a Secret or ConfigMap a container has read, and keeps the evidence for that in a report.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use jiff::{SignedDuration, Timestamp};

use crate::api::{InternalState, RestartState};
use crate::decide::context::Context;
use crate::model::{ConfigObject, Delivery, Kind, Pod, Reference, ValueHistory, View, Workload};

/// Times have whole seconds, and the kubelet reads the environment a moment before the container starts.
const START_MARGIN: SignedDuration = SignedDuration::from_secs(1);

/// What this process has watched, after what an earlier one stored. Empty where only `managedFields` is known.
pub fn value_history<'a>(ctx: &Context<'a>, object: View<ConfigObject>) -> Cow<'a, ValueHistory> {
    let watched = ctx.store.values(object.id()).map_or_else(Cow::default, Cow::Borrowed);
    match ctx.internal_state(object.meta).filter(|state| !state.values.is_empty() && !ctx.settings.one_shot) {
        Some(state) => Cow::Owned(watched.after(&state.values, object)),
        None => watched,
    }
}

/// The seconds, by the API server's clock, in one of which a container that `started` got its value.
pub fn read_times(pod: View<Pod>, started: Timestamp, delivery: Delivery) -> RangeInclusive<Timestamp> {
    let earliest = started - START_MARGIN - SignedDuration::from_secs(pod.clock_lead.into());
    // Files are written when the pod is set up, and a container that restarts may find them as they were.
    (if delivery == Delivery::Env { earliest.max(pod.meta.created) } else { pod.meta.created })..=started
}

/// The restart state in `state`, if its baseline shows whether the workload's pods have the current `reference`.
pub fn baseline_of<'a>(
    state: &'a InternalState,
    workload: View<Workload>,
    reference: &Reference,
) -> Option<&'a RestartState> {
    // The pods of a Job or of another operator need not all be restarted.
    let restarts_all = !workload.kind().is_batch() && workload.kind() != Kind::PodOwner;
    state.workload.as_deref().filter(|restart| restarts_all && restart.tracks(&reference.source))
}

/// Stores the object's history while it says more about some reader than `managedFields` and the baselines do. Commands
/// and the next leader read it there. That takes one report however many readers there are, and usually none.
pub fn store_history(ctx: &Context, object: View<ConfigObject>, state: &mut InternalState) {
    let history = value_history(ctx, object);
    let is_needed = !ctx.settings.one_shot && !history.is_empty() && says_more(ctx, object, &history);
    state.values = if is_needed { history.into_owned() } else { ValueHistory::default() };
    state.key_id = if is_needed { ctx.store.key_id.clone() } else { Default::default() };
}

fn says_more(ctx: &Context, object: View<ConfigObject>, history: &ValueHistory) -> bool {
    let (source, guess) = (object.id().local(), ValueHistory::default());
    let reads = |it: &&Reference| it.source == source && it.delivery != Delivery::Setup;
    let is_misdated = |it: &Reference| {
        let keys =
            object.keys.iter().map(|key| key.name.as_str()).filter(|key| it.key.as_ref().is_none_or(|it| it == key));
        keys.map(Some).any(|key| history.changed(object, key) != guess.changed(object, key))
    };
    let read = |history: &ValueHistory, pod: View<Pod>, it: &Reference| {
        let start = pod.containers.iter().filter_map(|container| container.started).min().unwrap_or(pod.meta.created);
        history.read(object, it.key.as_deref(), &read_times(pod, start, it.delivery))
    };
    let differs = |pod: View<Pod>, it: &Reference| read(history, pod, it) != read(&guess, pod, it);
    let has_changed = history.changed_since(Timestamp::MIN).next().is_some();

    let of_workload = |workload: View<Workload>| {
        let references = ctx.store.template_owner(workload).into_iter().flat_map(|it| &it.facts.template.references);
        let pods = || ctx.store.pods(workload).into_iter().map(|owned| owned.pod);
        references.filter(reads).any(|it| {
            match ctx.internal_state(workload.meta).and_then(|state| baseline_of(state, workload, it)) {
                // A baseline says nothing about a change that was made before it was first taken. Once it has been taken
                // again, it no longer shows which keys are unchanged.
                Some(restart) => {
                    let changed = history.changed(object, it.key.as_deref()).filter(|at| *at < restart.since);
                    let is_retaken = has_changed || restart.baseline_taken() > restart.since;
                    is_misdated(it) && (is_retaken || changed.is_some_and(|at| pods().any(|pod| is_older(pod, at))))
                }
                None => (is_misdated(it) && !workload.kind().is_batch()) || pods().any(|pod| differs(pod, it)),
            }
        })
    };
    let of_pod = |pod: View<Pod>| pod.references().iter().filter(reads).any(|it| is_misdated(it) || differs(pod, it));
    ctx.store.readers(object.id()).into_iter().any(of_workload) || ctx.store.standalone_readers(object.id()).any(of_pod)
}

fn is_older(pod: View<Pod>, time: Timestamp) -> bool {
    pod.containers.iter().any(|container| container.started.is_some_and(|started| is_well_before(started, time)))
}

/// Allows for clock skew on the node, and for a Secret that is applied just after its workload.
pub fn is_well_before(started: Timestamp, written: Timestamp) -> bool {
    started + START_MARGIN < written
}
