//! Finds the holds on a restart.

use jiff::SignedDuration;

use super::context::RestartContext;
use super::current::CurrentInputs;
use super::hold::{Hold, HoldEnd, HoldReason, WaitLimit};
use super::method::choose_method;
use super::{backoff, generated_holds, transitions};
use crate::api::annotations::{HOLDS, PAUSE, RESTART_STRATEGY, RESTART_WINDOW};
use crate::api::{InputId, PendingRestart, RestartMethod, RestartState, Timer, Wait, text};
use crate::decide::command::Command;
use crate::decide::key_vault::{Agreement, agreement, vault_writers};
use crate::decide::timers::Timers;
use crate::decide::workload::surge::is_surge_unschedulable;
use crate::model::{Application, ConfigObject, Kind, LocalId, Object, View};

/// How often a `FailedElsewhere` hold is checked. Nothing requeues a workload when another workload's failed restart
/// recovers.
const RECOVERY_POLL: SignedDuration = SignedDuration::from_secs(10);

/// Every hold whose cause is present, in order of precedence. This also stops the timers of holds whose cause is gone.
pub fn update_holds(
    restart: &RestartContext,
    current: &CurrentInputs,
    pending: &PendingRestart,
    state: &RestartState,
    timers: &mut Timers,
) -> Vec<Hold> {
    let sources = transitions::sources_of(&pending.inputs);
    let mut holds = Vec::new();
    if restart.policy.honours_holds {
        holds.extend([
            source_missing(restart),
            generated_holds::value_replaced(restart, current),
            generated_holds::history_lost(restart, current, state),
            vault_disagrees(restart, &sources, pending, state),
            failed_elsewhere(restart, current, &sources),
            surge_unschedulable(restart),
            app_is_syncing(restart),
            generated_holds::app_status_behind(restart, current),
            generated_holds::hub_is_behind(restart, current),
        ]);
    }
    holds.extend([paused(restart), backing_off(restart, state), outside_window(restart)]);
    let holds: Vec<Hold> = holds.into_iter().flatten().collect();
    for wait in [Wait::VaultAgreement, Wait::AppSync, Wait::AppStatus] {
        let lasts = holds.iter().any(|hold| matches!(&hold.end, HoldEnd::After(limit) if limit.0 == wait));
        timers.stop_unless(Timer::Wait(wait), lasts);
    }
    holds
}

/// The hold, if any, that also interrupts an active restart: a missing Secret, ConfigMap or key, or the pause
/// annotation.
pub fn interruption(restart: &RestartContext) -> Option<Hold> {
    let missing = if restart.policy.honours_holds { source_missing(restart) } else { None };
    missing.or_else(|| paused(restart))
}

pub fn is_interrupted(restart: &RestartContext) -> bool {
    restart.policy.report_only || interruption(restart).is_some()
}

fn source_missing(restart: &RestartContext) -> Option<Hold> {
    let missing = restart.resolved.missing(restart.ctx);
    if missing.is_empty() {
        return None;
    }
    let why = format!("new pods could not start without {}", text::list(&missing));
    Some(Hold::new(
        HoldReason::SourceMissing,
        why,
        format!("once nothing is missing, or if you set {HOLDS}: \"false\""),
    ))
}

/// Holds the restart while a changed object differs from what akv2k8s last wrote. akv2k8s reverts an edit at its next
/// poll, so restarting at once would mean restarting twice.
fn vault_disagrees(
    restart: &RestartContext,
    sources: &[&LocalId],
    pending: &PendingRestart,
    state: &RestartState,
) -> Option<Hold> {
    let (ctx, namespace) = (restart.ctx, restart.resolved.workload.namespace());
    let two_polls = ctx.settings.checks.vault_poll_period * 2;
    let why = sources.iter().find_map(|id| {
        let source = ctx.store.get::<ConfigObject>(&id.within(namespace))?;
        let (provider, _) = vault_writers(ctx, source.id()).into_iter().find(|(provider, output)| {
            let is_polling = provider.last_success.is_some_and(|polled| polled + two_polls >= pending.first_seen);
            let agreed_before =
                output.hash.is_some() && state.agreed_hashes.get(provider.name()) == output.hash.as_ref();
            is_polling
                && match agreement(output, &source) {
                    Agreement::Agrees => false,
                    Agreement::Disagrees => true,
                    Agreement::Unknown => agreed_before,
                }
        })?;
        Some(format!("{id} does not hold what {} last wrote", provider.id().local()))
    })?;
    let hold = Hold::new(HoldReason::VaultDisagrees, why, "when the two agree, or after two vault polls");
    Some(hold.ending(HoldEnd::After(WaitLimit(Wait::VaultAgreement, two_polls))))
}

/// Holds the restart if the same change has made the new pods of `--max-failed-rollouts` workloads fail.
fn failed_elsewhere(restart: &RestartContext, current: &CurrentInputs, sources: &[&LocalId]) -> Option<Hold> {
    let limit = restart.ctx.settings.restarts.max_failed_rollouts;
    let failed = restart.ctx.reports.failed_restarts(restart.resolved.workload.namespace());
    if limit == 0 || failed.len() < limit {
        return None;
    }
    sources.iter().find_map(|&source| {
        let (input, content) = (InputId::Whole(source.clone()), current.content_of(restart, source));
        let by_this_change = failed.iter().filter(|(_, active)| active.causes.get(&input) == Some(&content));
        let workloads: Vec<_> = by_this_change.map(|(id, _)| id.local()).collect();
        if workloads.len() < limit {
            return None;
        }
        let why = format!("the same change has already failed in {}", text::list(workloads));
        let until = format!("when {source} changes again, or those workloads recover");
        Some(Hold::new(HoldReason::FailedElsewhere, why, until).ending(HoldEnd::Polled(RECOVERY_POLL)))
    })
}

/// Holds a restart whose rollout would get stuck, unless the pods are evicted instead.
fn surge_unschedulable(restart: &RestartContext) -> Option<Hold> {
    let would_roll_out = || matches!(choose_method(restart), Ok(RestartMethod::Template));
    (is_surge_unschedulable(restart.ctx, restart.resolved.workload) && would_roll_out()).then(|| {
        let why = "no node is free for a surge pod, so its rollout would get stuck";
        let until = format!(
            "once a node is free or the strategy allows an unavailable pod, or if you set {RESTART_STRATEGY}: evict"
        );
        Hold::new(HoldReason::SurgeUnschedulable, why, until)
    })
}

/// Holds the restart while the workload's app is syncing, because the sync may roll out the workload anyway.
fn app_is_syncing(restart: &RestartContext) -> Option<Hold> {
    let is_syncing =
        |app: &View<Application>| app.operation.as_ref().is_some_and(|it| it.running && !it.waits_for_window);
    let (ctx, workload) = (restart.ctx, restart.resolved.workload);
    let apps = match workload.kind() {
        // The store does not index an app's resources of kinds that are not watched.
        Kind::PodOwner => {
            let all = ctx.store.all(Kind::Application).filter_map(Object::view::<Application>);
            all.filter(|app| app.destination.local && ctx.trusts(app.id()) && app.resource(workload.id()).is_some())
                .collect()
        }
        _ => ctx.apps_of(workload.meta),
    };
    let app = apps.into_iter().find(is_syncing)?;
    let limit = ctx.settings.restarts.rollout_wait;
    let until = format!("when the sync ends, or after {}", text::duration(limit));
    let hold = Hold::new(HoldReason::AppSyncing, format!("{} is syncing", app.id()), until);
    Some(hold.ending(HoldEnd::After(WaitLimit(Wait::AppSync, limit))))
}

fn paused(restart: &RestartContext) -> Option<Hold> {
    let workload = restart.resolved.workload;
    let namespace = restart.ctx.store.namespace(workload.namespace()).map(|namespace| ("its Namespace", namespace));
    let own = match workload.kind() {
        Kind::PodOwner => restart.resolved.pods.iter().map(|owned| ("one of its pods", owned.pod.meta)).collect(),
        _ => vec![("it", workload.meta)],
    };
    let mut places = own.into_iter().chain(namespace);
    let (place, object) = places.find(|(_, object)| object.annotations.is_true(PAUSE))?;
    let command = Command::kubectl(&restart.ctx.settings.clusters, "annotate", object).removing(PAUSE);
    Some(Hold::new(HoldReason::Paused, format!("{place} has {PAUSE}"), format!("after `{command}`")))
}

fn backing_off(restart: &RestartContext, state: &RestartState) -> Option<Hold> {
    let at = backoff::not_before(state, restart.ctx.settings.restarts.restart_backoff)?;
    let why = "it has been restarted often and is backing off";
    Some(Hold::new(HoldReason::Backoff, why, format!("at {}", text::time(at))).ending(HoldEnd::At(at)))
}

fn outside_window(restart: &RestartContext) -> Option<Hold> {
    Some(match restart.policy.window()?.ok().and_then(|window| window.next_open(restart.ctx.now)) {
        Some(opens) => {
            let until = format!("at {}", text::time(opens));
            Hold::new(HoldReason::WindowClosed, "its restart window is closed", until).ending(HoldEnd::At(opens))
        }
        // An invalid window holds the restart too: whoever wrote it did not want a restart at just any time.
        None => Hold::new(
            HoldReason::WindowInvalid,
            format!("{RESTART_WINDOW} is not valid"),
            "once the annotation is corrected or removed",
        ),
    })
}

pub fn no_slot(restart: &RestartContext) -> Hold {
    let limit = restart.ctx.settings.restarts.max_concurrent_rollouts;
    Hold::new(
        HoldReason::NoSlot,
        format!("its namespace can get none of the {limit} slots of --max-concurrent-rollouts"),
        "when its turn comes. The reports in the phases Rolling and Stuck show which restarts hold the slots",
    )
}
