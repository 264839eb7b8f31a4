//! Decides what becomes of a pending change: nothing, not yet, or a restart now.

use jiff::SignedDuration;

use super::track::Current;
use super::{Case, describe, holds, start, timing};
use crate::api::annotations::RESTART_STRATEGY;
use crate::api::{Code, Finding, Method, Pending, Severity, WorkloadMemory, text};
use crate::checks::{obstacle, restart_by_hand};
use crate::inputs::{Freshness, Reading, created_after, freshness};
use crate::model::Kind;
use crate::plan::judge::Plan;

/// A container that started this soon after a change was undone may still have read the passing value.
const UNDO_MARGIN: SignedDuration = SignedDuration::from_secs(2);

pub fn decide(case: &Case, current: &Current, memory: &mut WorkloadMemory, plan: &mut Plan) {
    let Some(pending) = memory.pending.clone() else { return };
    let (workload, what) = (case.consumer.workload, describe(&pending.inputs));

    let due = timing::is_due(case, current, &pending, &mut plan.verdict);
    if pods_are_fresh(case, &pending) || (due && was_undone(case, current, &pending)) {
        memory.baseline = current.fingerprints.clone();
        memory.pending = None;
        return;
    }
    // Its pods are about to go, unless it is scaled up again first.
    let is_emptying = workload.replicas == 0 && !workload.kind().is_batch();
    if !due || is_emptying || timing::awaits_rollout(case, &pending, memory, &mut plan.verdict) {
        return case.in_progress(plan, format!("A restart is pending for {what}."));
    }
    if case.policy.report_only {
        return plan.verdict.add(old_config(case, &pending, "It is only reported, not restarted."));
    }
    let method = match method(case) {
        Ok(method) => method,
        Err(not_restartable) => {
            plan.verdict.findings.extend(not_restartable.map(|finding| *finding));
            return plan.verdict.add(old_config(case, &pending, "It cannot be restarted."));
        }
    };
    if let Some(hold) = holds::hold(case, current, &pending, memory, &mut plan.verdict) {
        case.in_progress(plan, format!("A restart is pending for {what}."));
        return plan.verdict.add(hold.finding(case, &what));
    }
    if case.scene.settings.dry_run || case.scene.settings.restarts.webhook_url.is_some() {
        let mode = if case.scene.settings.dry_run { "--dry-run" } else { "--webhook-url" };
        return plan.verdict.add(old_config(case, &pending, &format!("It would be restarted now, but for {mode}.")));
    }
    if !workload.kind().is_batch() && !(plan.slot_is_free)() {
        plan.wants_slot = true;
        case.in_progress(plan, format!("A restart is pending for {what}."));
        return plan.verdict.add(holds::no_slot(case).finding(case, &what));
    }
    case.in_progress(plan, format!("Restarting for {what}."));
    start::start(case, current, memory, method, plan);
}

/// Whether every pod has the new values already, by whatever means. With no pod in sight we are unsure.
fn pods_are_fresh(case: &Case, pending: &Pending) -> bool {
    let (consumer, workload) = (case.consumer, case.consumer.workload);
    let mut live = consumer.live_pods().peekable();
    let known = |kind| case.scene.model.coverage.get(kind, workload.namespace()).is_known();
    match workload.kind() {
        Kind::Job => false,
        Kind::CronJob => consumer.latest_run.is_some_and(|run| created_after(run, &pending.change)),
        _ if workload.replicas == 0 => live.peek().is_none(),
        _ => {
            known(Kind::Pod)
                && live.peek().is_some()
                && live.all(|member| freshness(member.pod, &pending.change) == Freshness::Fresh)
        }
    }
}

fn was_undone(case: &Case, current: &Current, pending: &Pending) -> bool {
    // An input that cannot be read shows its baseline, which does not mean that it has gone back to it.
    let unreadable = current.inputs.iter().any(|input| {
        !matches!(input.reading, Reading::Value(_))
            && pending.inputs.contains(&input.id)
            && current.fingerprints.get(&input.id).is_some_and(|value| value != crate::inputs::ABSENT)
    });
    // Our clock may be behind, so whatever had started when we saw the undoing counts, by any clock.
    let undone = (pending.change.seen + UNDO_MARGIN).max(pending.change.newest_pod).max(pending.change.newest_start);
    current.changed.is_empty()
        && !pending.tainted
        && !unreadable
        && case.consumer.census(Some(undone)) <= pending.before
}

/// How to restart. The error holds a finding, unless the checks have made one already.
fn method(case: &Case) -> Result<Method, Option<Box<Finding>>> {
    let (scene, consumer) = (case.scene, case.consumer);
    if case.policy.method != Method::Template {
        return Ok(case.policy.method);
    }
    if obstacle(scene, consumer).is_some() {
        return Err(None);
    }
    let Some(cause) = sync_wipes_marker(case).filter(|_| !case.policy.method_chosen) else {
        return Ok(Method::Template);
    };
    if consumer.workload.kind() == Kind::Rollout {
        return Ok(Method::RestartAt);
    }
    let permitted = scene.settings.restarts.evict_fallback;
    if permitted && consumer.live_pods().filter(|member| member.pod.ready).count() >= 2 {
        return Ok(Method::Evict);
    }
    let id = consumer.workload.id();
    let why_not = if permitted {
        "evicting with fewer than two ready replicas would take it down"
    } else {
        "--evict-fallback is off"
    };
    let message =
        format!("{id} cannot be restarted safely: the next sync would wipe the marker ({cause}), and {why_not}.");
    let fix = format!(
        "Set {RESTART_STRATEGY} in Git: \"template\" accepts a second rollout at the next sync, and \"evict\" a moment \
         without that pod."
    );
    Err(Some(case.finding(Code::NotRestartable, Severity::Warning, message).fix(fix).into()))
}

fn sync_wipes_marker(case: &Case) -> Option<&'static str> {
    const REPLACE: &str = "Replace=true";
    let holder = case.consumer.holder;
    case.scene.app_name(holder.meta)?;
    let app_replaces =
        case.scene.apps_of(holder.meta).iter().any(|app| app.sync_options.iter().any(|option| option == REPLACE));
    if holder.meta.has_sync_option(REPLACE) || (app_replaces && !holder.meta.has_sync_option("Replace=false")) {
        return Some(REPLACE);
    }
    let annotates = case.scene.settings.restarts.reload_strategy != crate::settings::MarkerStyle::EnvVars;
    (annotates && holder.apply_wipes_annotations).then_some("its manifest has empty pod-template annotations")
}

fn old_config(case: &Case, pending: &Pending, outlook: &str) -> Finding {
    let stale = case.consumer.live_pods().filter(|member| freshness(member.pod, &pending.change) != Freshness::Fresh);
    let stale: Vec<&str> = stale.map(|member| member.pod.name()).collect();
    let message = format!(
        "{} has not picked up the change to {}. {outlook}",
        case.consumer.workload.id(),
        describe(&pending.inputs)
    );
    let fix = format!("To deliver the change, {}.", restart_by_hand(case.scene, case.consumer));
    case.finding(Code::PodsRunOldConfig, Severity::Warning, message)
        .evidence([format!("The change was first seen at {}.", text::time(pending.first_seen))])
        .evidence((!stale.is_empty()).then(|| format!("Started before it: {}.", text::list(stale))))
        .fix(fix)
}
