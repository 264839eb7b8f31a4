//! Builds the actions that a restart takes.

use compact_str::format_compact;

use super::context::{RestartContext, describe};
use super::progress::Step;
use super::{marker, transitions};
use crate::api::{ActiveRestart, InternalState, Outcome, RestartMethod, RestartState};
use crate::decide::action::{Action, EventKind, EventSpec, Write};
use crate::model::{Digest, Kind, LocalId, Name, View, Workload};

/// The action that writes the marker of the active restart in `next`. If the write succeeds, `next` is stored as the
/// restart state, and the other fields of the internal state come from `internal`.
pub fn mark(restart: &RestartContext, next: RestartState, internal: &InternalState) -> Option<Action> {
    let active = next.active.as_deref()?;
    Some(Action {
        target: restart.resolved.template_owner.meta.into(),
        write: marker::write(restart, next.sequence, active.token, first_cause(active)),
        // The marker itself records the restart.
        persist_before_write: false,
        event: Some(restart_event(restart, active)),
        state_on_success: InternalState { workload: Some(next.into()), ..internal.clone() },
    })
}

pub fn for_step(
    restart: &RestartContext,
    step: &Step,
    state: &RestartState,
    internal: &InternalState,
) -> Option<Action> {
    let (workload, mut next) = (restart.resolved.workload, state.clone());
    let active = next.active.as_deref_mut()?;
    let mut event = restart_event(restart, active);
    let (target, write) = match step {
        Step::Wait => return None,
        Step::RewriteMarker => {
            active.retries += 1;
            active.generation = Some(transitions::generation_after_marking(restart));
            next.sequence = next.sequence.saturating_add(1);
            return mark(restart, next, internal);
        }
        Step::SetRestartAt => {
            active.generation = Some(workload.meta.generation);
            (workload.meta.into(), Write::RestartAt(active.started))
        }
        Step::Evict(pod) => {
            // Only the write that starts a restart is recorded as a restart. Other evictions get an eviction Event.
            if active.evicted.replace(pod.uid.clone()).is_some() || active.method == RestartMethod::Template {
                let note = format!("Evicted pod {} after a change to {}.", pod.id.name, describe(&active.inputs));
                event = EventSpec { kind: EventKind::Eviction, note };
            }
            if workload.kind() == Kind::PodOwner {
                active.expected_pods = restart.resolved.live_pods().count().try_into().unwrap_or(u32::MAX);
            }
            (pod.clone(), Write::Evict)
        }
        Step::StartJob => {
            let name = job_name(workload, active);
            next.active = None;
            next.history.set_outcome(Outcome::Completed);
            let write =
                if workload.kind() == Kind::CronJob { Write::RunJob(name) } else { Write::BackUpAndDeleteJob(name) };
            (workload.meta.into(), write)
        }
    };
    let state_on_success = InternalState { workload: Some(next.into()), ..internal.clone() };
    Some(Action { target, write, persist_before_write: true, state_on_success, event: Some(event) })
}

/// The name of the new Job or backup Job. One restart always gives the same name, so repeating the write after a crash
/// creates no second Job.
fn job_name(workload: View<Workload>, active: &ActiveRestart) -> Name {
    let suffix = Digest::of_public([workload.meta.uid.to_string(), active.started.to_string()]).short();
    let stem = workload.name()[..workload.name().floor_char_boundary(52)].trim_end_matches(['.', '-']);
    format_compact!("{stem}-{suffix}")
}

fn first_cause(active: &ActiveRestart) -> Option<LocalId> {
    active.causes.iter().find_map(|(input, _)| input.source()).cloned()
}

fn restart_event(restart: &RestartContext, active: &ActiveRestart) -> EventSpec {
    let verb = match active.method {
        RestartMethod::Template if active.retries > 0 => "Wrote the removed restart marker again on",
        RestartMethod::Template | RestartMethod::RestartAt => "Restarted",
        RestartMethod::Evict => "Began to evict the pods of",
        RestartMethod::RunJob => "Created a Job from",
        RestartMethod::RecreateJob => "Re-created",
    };
    EventSpec {
        kind: EventKind::Restart { reloader: !restart.policy.has_own_annotation, source: first_cause(active) },
        note: format!("{verb} {} after a change to {}.", restart.resolved.workload.id(), describe(&active.inputs)),
    }
}
