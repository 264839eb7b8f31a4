//! Follows a rollout until the old pods are gone and the new ones ready, and makes its further writes.

use compact_str::format_compact;
use jiff::SignedDuration;

use super::{Case, describe, holds, start};
use crate::api::{Code, Finding, Method, Rollout, Severity, WorkloadMemory, text};
use crate::checks::switch_to_evictions;
use crate::inputs::{Freshness, freshness};
use crate::model::{Digest, Kind, Member, Name};
use crate::plan::judge::Plan;
use crate::plan::{Action, News, Target, Topic, Write};

/// How often a removed marker is written again before the other writer is named.
const MAX_RETRIES: u32 = 2;
/// Gives whatever removed the marker the time to finish.
const RETRY_DELAY: SignedDuration = SignedDuration::from_secs(2);
/// If our write has not shown by then, an admission webhook has taken the marker out of it.
const ECHO: SignedDuration = SignedDuration::from_secs(30);

pub fn follow(case: &Case, memory: &mut WorkloadMemory, plan: &mut Plan) {
    let Some(rollout) = memory.rollout.as_deref() else { return };
    let (consumer, workload) = (case.consumer, case.consumer.workload);
    let what = describe(&rollout.inputs);
    if workload.kind().is_batch() {
        return run_job(case, memory, plan);
    }
    let progress = format!("Restarting for {what}.");
    // The cache has not caught up with our own write.
    let is_unseen = rollout.method == Method::Template && consumer.holder.meta.generation < rollout.generation;
    if is_unseen && !plan.verdict.lasted(format_compact!("echo {}", memory.sequence), ECHO, case.scene.now) {
        return case.in_progress(plan, progress);
    }

    let old: Vec<&Member> = consumer.pods.iter().filter(|member| is_old(member, rollout, memory.sequence)).collect();
    let marked = consumer.template().marker.as_ref().is_some_and(|marker| marker.sequence >= memory.sequence);
    let unmade =
        rollout.method == Method::RestartAt && rollout.generation == 0 && workload.restart_at < Some(rollout.started);
    if old.is_empty() && !unmade && is_settled(case) {
        memory.rollout = None;
        return;
    }
    case.in_progress(plan, progress);
    // Within its time a rollout holds a slot, which must be given back.
    plan.verdict.reached(rollout.started + case.scene.settings.restarts.rollout_slot_timeout);

    let restored = consumer.is_observed() && old.iter().any(|member| member.current && !member.pod.meta.deleting);
    let mut waits = false;
    match rollout.method {
        Method::Template if !marked && restored => return reverted(case, memory, plan),
        Method::RestartAt if unmade => {
            let write = Write::RestartAt(rollout.started);
            let news = start::news(case, rollout);
            step(case, memory, plan, workload.meta.into(), write, news, |rollout| {
                rollout.generation = workload.meta.generation
            });
        }
        Method::Evict => waits = evict(case, memory, &old, &what, plan),
        _ => {}
    }
    if let Some(rollout) = &mut memory.rollout {
        let remaining = old.len().try_into().unwrap_or(u32::MAX);
        if remaining < rollout.remaining {
            (rollout.remaining, rollout.advanced) = (remaining, case.scene.now);
        }
        rollout.failed = !waits && report_stall(case, rollout, &old, &what, plan);
    }
}

fn is_old(member: &Member, rollout: &Rollout, sequence: u32) -> bool {
    let replaced = match rollout.method {
        Method::Template => member.pod.marker.is_some_and(|marker| marker >= sequence),
        _ => member.pod.meta.created > rollout.newest_pod,
    };
    !replaced && freshness(member.pod, &rollout.change) != Freshness::Fresh
}

fn is_settled(case: &Case) -> bool {
    let (consumer, workload) = (case.consumer, case.consumer.workload);
    let progress = &workload.progress;
    let by_status = progress.ready >= workload.replicas && progress.updated >= progress.total;
    let by_pods = consumer.live_pods().filter(|member| member.pod.ready).count() >= workload.replicas as usize;
    // The status can lag behind the pods, and under `OnDelete` it never counts them as updated.
    consumer.is_observed() && if consumer.pods.is_empty() { by_status } else { by_pods }
}

/// Adds a finding if the rollout has stalled, and returns whether its new pods have failed.
fn report_stall(case: &Case, rollout: &Rollout, old: &[&Member], what: &str, plan: &mut Plan) -> bool {
    let (consumer, workload) = (case.consumer, case.consumer.workload);
    let overdue = plan.verdict.reached(rollout.advanced + case.scene.settings.judging.stuck_after);
    let left = format!(
        "{} left from before the change: {}.",
        text::count(old.len(), "pod"),
        text::list(old.iter().map(|member| member.pod.name()))
    );
    let left = (!old.is_empty()).then_some(left);
    if workload.progress.awaiting_promotion || workload.paused {
        let message = format!("{} is paused, and its stable pods do not have the change to {what}.", workload.id());
        let finding =
            case.finding(Code::PodsRunOldConfig, if overdue { Severity::Warning } else { Severity::Info }, message);
        plan.verdict.add(finding.evidence(left).fix("Promote or resume it."));
        return false;
    }
    if !(overdue
        || (workload.progress.deadline_exceeded && consumer.is_observed() && rollout.method == Method::Template))
    {
        return false;
    }
    let unready: Vec<&Member> = consumer.live_pods().filter(|member| !member.pod.ready).collect();
    let trouble = unready.iter().take(3).map(|member| {
        let waiting =
            member.pod.containers.iter().map(|process| process.waiting.as_str()).find(|reason| !reason.is_empty());
        // A crash loop alternates between states, and the report should not follow each.
        let crashing =
            member.pod.containers.iter().any(|process| process.restarts > 0).then_some("its containers keep exiting");
        format!(
            "Pod {} is not ready: {}",
            member.pod.name(),
            member.pod.unschedulable.as_deref().or(crashing).or(waiting).unwrap_or("no reason given")
        )
    });
    let severity =
        if workload.progress.ready == 0 && !unready.is_empty() { Severity::Critical } else { Severity::Warning };
    let message = format!("The restart of {} for {what} is not completing.", workload.id());
    plan.verdict.add(case.finding(Code::RestartStuck, severity, message).evidence(trouble).evidence(left.clone()));
    if left.is_some() {
        let message = format!("{} still has pods without the change to {what}.", workload.id());
        plan.verdict.add(
            case.finding(Code::PodsRunOldConfig, Severity::Warning, message)
                .evidence(left)
                .fix("They are replaced once the restart can go on; see RestartStuck."),
        );
    }
    !unready.is_empty()
}

/// The marker is gone, and the controller has gone back to the old pods.
fn reverted(case: &Case, memory: &mut WorkloadMemory, plan: &mut Plan) {
    let mut next = memory.clone();
    let Some(rollout) = &mut next.rollout else { return };
    // The user has taken the advice below.
    if case.policy.method == Method::Evict {
        (rollout.method, rollout.newest_pod, rollout.advanced) =
            (Method::Evict, case.consumer.newest_pod(), case.scene.now);
        *memory = next;
        return follow(case, memory, plan);
    }
    if rollout.retries >= MAX_RETRIES {
        return plan.verdict.add(reverted_finding(case));
    }
    // A newer change restarts it anyway, and what holds that back holds this back too.
    if memory.pending.is_some() || is_interrupted(case) || !plan.verdict.lasted("reverted", RETRY_DELAY, case.scene.now)
    {
        return;
    }
    rollout.retries += 1;
    rollout.generation = case.consumer.holder.meta.generation.saturating_add(1);
    next.sequence = next.sequence.saturating_add(1);
    plan.action = Some(start::mark(case, next, plan));
}

fn reverted_finding(case: &Case) -> Finding {
    let holder = case.consumer.holder;
    let others = holder.meta.writers.iter().filter(|writer| *writer.manager != *crate::api::FIELD_MANAGER);
    // Removing a field does not move a manager's time, so the latest of the others is the best evidence.
    let writer = others.max_by_key(|writer| writer.at).map_or("another writer", |writer| &writer.manager);
    let owner = holder.meta.controller().map(|owner| format!("It is controlled by {}.", owner.name));
    let message = format!(
        "The restart of {} was undone {} times, most likely by {writer}, and its old pods remain.",
        case.consumer.workload.id(),
        MAX_RETRIES + 1
    );
    let fix = format!(
        "Have its pods evicted instead, which leaves the spec alone: `{}`. Set that wherever the workload is defined.",
        switch_to_evictions(case.scene, case.consumer)
    );
    case.finding(Code::RestartReverted, Severity::Warning, message).evidence(owner).fix(fix)
}

fn interruption(case: &Case) -> Option<holds::Hold> {
    holds::source_missing(case).filter(|_| case.policy.honours_holds).or_else(|| holds::paused(case))
}

pub fn is_interrupted(case: &Case) -> bool {
    case.policy.report_only || interruption(case).is_some()
}

/// Evicts the next pod, if the last one has been replaced. Returns true while something else holds it back.
fn evict(case: &Case, memory: &WorkloadMemory, old: &[&Member], what: &str, plan: &mut Plan) -> bool {
    let (consumer, Some(rollout)) = (case.consumer, memory.rollout.as_deref()) else { return false };
    if memory.pending.is_some() || is_interrupted(case) {
        plan.verdict
            .findings
            .extend(interruption(case).filter(|_| memory.pending.is_none()).map(|hold| hold.finding(case, what)));
        return true;
    }
    let is_old = |member: &Member| old.iter().any(|old| old.pod.meta.uid == member.pod.meta.uid);
    let evicted = rollout.evicted.as_str().into();
    let leaving = consumer.pods.iter().any(|member| member.pod.meta.deleting || member.pod.meta.uid == evicted);
    let replaced = consumer.live_pods().count() >= consumer.workload.replicas as usize
        && consumer.live_pods().all(|member| member.pod.ready || is_old(member));
    // A replacement from the same second as the newest old pod could not be told from it.
    if leaving || !replaced || !plan.verdict.reached(start::second_after(rollout.newest_pod.min(rollout.started))) {
        return false;
    }
    // A pod that is not ready costs nothing to lose. The choice is stable, so a repeat after a crash hits the same pod.
    let Some(next) = old.iter().min_by_key(|member| (member.pod.ready, std::cmp::Reverse(member.pod.name()))) else {
        return false;
    };
    let news = match rollout.evicted.is_empty() {
        true => start::news(case, rollout),
        false => {
            News { topic: Topic::Eviction, note: format!("Evicted pod {} after a change to {what}.", next.pod.name()) }
        }
    };
    step(case, memory, plan, next.pod.meta.into(), Write::Evict, news, |rollout| {
        rollout.evicted = next.pod.meta.uid.to_string().into()
    });
    false
}

/// A write that leaves no marker.
fn step(
    case: &Case,
    memory: &WorkloadMemory,
    plan: &mut Plan,
    target: Target,
    write: Write,
    news: News,
    done: impl FnOnce(&mut Rollout),
) {
    let mut next = memory.clone();
    next.rollout.as_deref_mut().map(done);
    plan.action =
        Some(Action { target, write, intent_first: true, then: case.remembering(plan, next), news: Some(news) });
}

fn run_job(case: &Case, memory: &WorkloadMemory, plan: &mut Plan) {
    let (workload, Some(rollout)) = (case.consumer.workload, memory.rollout.as_deref()) else { return };
    // The same intent gives the same name, so repeating it creates nothing twice.
    let suffix = Digest::of_public([workload.meta.uid.to_string(), rollout.started.to_string()]).short();
    let stem = workload.name()[..workload.name().floor_char_boundary(52)].trim_end_matches(['.', '-']);
    let name: Name = format_compact!("{stem}-{suffix}");
    plan.action = Some(Action {
        target: workload.meta.into(),
        write: if workload.kind() == Kind::CronJob { Write::RunJob(name) } else { Write::RetireJob(name) },
        intent_first: true,
        then: case.remembering(plan, WorkloadMemory { rollout: None, ..memory.clone() }),
        news: Some(start::news(case, rollout)),
    });
}
