//! Turns a pending change into a rollout, and into its first write.

use compact_str::ToCompactString;
use jiff::Timestamp;

use super::track::Current;
use super::{Case, backoff, describe, follow, marker};
use crate::api::{Method, Rollout, WorkloadMemory};
use crate::inputs::source_of;
use crate::model::{Digest, LocalId, Name, Source};
use crate::plan::judge::Plan;
use crate::plan::{Action, News, Topic};

const MAX_CAUSES: usize = 8;

pub fn start(case: &Case, current: &Current, memory: &mut WorkloadMemory, method: Method, plan: &mut Plan) {
    let mut next = memory.clone();
    backoff::record(&mut next, case.scene.now);
    next.sequence = next.sequence.saturating_add(1);
    if method == Method::Template {
        // The marker is the record: until it is written, the change stays pending.
        begin(case, current, &mut next, method, case.consumer.holder.meta.generation.saturating_add(1));
        plan.action = Some(mark(case, next, plan));
    } else {
        begin(case, current, &mut next, method, 0);
        *memory = next;
        follow::follow(case, memory, plan);
    }
}

/// Moves the pending change into a rollout.
pub fn begin(case: &Case, current: &Current, memory: &mut WorkloadMemory, method: Method, generation: i64) {
    let now = case.scene.now;
    let pending = memory.pending.take();
    let inputs = pending.iter().flat_map(|pending| &pending.inputs);
    let mut sources: Vec<LocalId> =
        inputs.filter_map(|input| source_of(input)).map(|(kind, name)| LocalId::new(kind, name)).collect();
    sources.dedup();
    memory.baseline = current.fingerprints.clone();
    // The pods that an unfinished rollout has not reached lack its change too.
    let env_only = memory.rollout.as_ref().is_none_or(|unfinished| unfinished.change.env_only);
    let mut change = pending.as_ref().map_or_else(|| case.consumer.change(now, None, false), |it| it.change.clone());
    change.env_only &= env_only;
    memory.rollout = Some(Box::new(Rollout {
        method,
        // Argo Rollouts replaces the pods from before this second, so it must lie after all of them.
        started: if method == Method::RestartAt { second_after(now.max(case.consumer.newest_pod())) } else { now },
        token: current.token.clone(),
        inputs: pending.iter().flat_map(|pending| &pending.inputs).take(MAX_CAUSES).cloned().collect(),
        causes: sources.iter().take(MAX_CAUSES).map(|source| cause(case, current, source)).collect(),
        change,
        newest_pod: case.consumer.newest_pod(),
        generation,
        remaining: case.consumer.pods.len().try_into().unwrap_or(u32::MAX),
        advanced: now,
        ..Rollout::default()
    }));
}

pub fn second_after(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second() + 1).unwrap_or(time)
}

/// A source and its content, the same for every workload that uses it.
pub fn cause(case: &Case, current: &Current, source: &LocalId) -> (Name, Name) {
    let content = match case.scene.model.get::<Source>(&source.within(case.consumer.workload.namespace())) {
        Some(found) => found.content(),
        None => {
            let own = current.inputs.iter().filter(|input| input.source == *source);
            Digest::of_public(own.filter_map(|input| current.fingerprints.get(&input.id)))
        }
    };
    (source.to_compact_string(), content.to_compact_string())
}

/// The write of a marker for the rollout in `next`.
pub fn mark(case: &Case, next: WorkloadMemory, plan: &Plan) -> Action {
    let news = next.rollout.as_deref().map(|rollout| news(case, rollout));
    let token = next.rollout.as_ref().map(|rollout| rollout.token.clone()).unwrap_or_default();
    let source = next.rollout.as_deref().and_then(first_cause);
    Action {
        target: case.consumer.holder.meta.into(),
        write: marker::write(case, next.sequence, token, source),
        intent_first: false,
        then: case.remembering(plan, next),
        news,
    }
}

fn first_cause(rollout: &Rollout) -> Option<LocalId> {
    rollout.causes.iter().find_map(|(source, _)| source_of(source)).map(|(kind, name)| LocalId::new(kind, name))
}

pub fn news(case: &Case, rollout: &Rollout) -> News {
    let verb = match rollout.method {
        Method::Template if rollout.retries > 0 => "Wrote the removed restart marker again on",
        Method::Template | Method::RestartAt => "Restarted",
        Method::Evict => "Began to evict the pods of",
        Method::RunJob => "Created a Job from",
        Method::RecreateJob => "Re-created",
    };
    let causes = describe(&rollout.inputs);
    News {
        topic: Topic::Restart { reloader: !case.policy.own, source: first_cause(rollout) },
        note: format!("{verb} {} after a change to {causes}.", case.consumer.workload.id()),
    }
}
