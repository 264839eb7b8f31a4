//! Why a due restart is withheld. The first reason wins.

mod generated;

use jiff::SignedDuration;

use super::track::Current;
use super::{Case, backoff};
use crate::api::annotations::{HOLDS, PAUSE, RESTART_WINDOW};
use crate::api::{Code, Finding, Pending, Severity, WorkloadMemory, text};
use crate::checks::{Verdict, restart_by_hand};
use crate::inputs::{Agreement, Command, agreement, vault_writers};
use crate::model::{Id, Source};

/// Nothing tells one workload that the rollout of another has recovered.
const RECOVERY_POLL: SignedDuration = SignedDuration::from_secs(10);

pub struct Hold {
    pub severity: Severity,
    /// Completes "is held because …".
    pub why: String,
    /// Completes "It goes ahead …".
    pub until: String,
}

impl Hold {
    pub fn new(severity: Severity, why: impl Into<String>, until: impl Into<String>) -> Self {
        Self { severity, why: why.into(), until: until.into() }
    }

    pub fn finding(&self, case: &Case, what: &str) -> Finding {
        let message =
            format!("The restart of {} for {what} is held because {}.", case.consumer.workload.id(), self.why);
        let by_hand = format!(" To restart now regardless, {}.", restart_by_hand(case.scene, case.consumer));
        let by_hand = if case.consumer.workload.kind().is_batch() { "" } else { &by_hand };
        case.finding(Code::RestartHeld, self.severity, message).fix(format!("It goes ahead {}.{by_hand}", self.until))
    }
}

pub fn hold(
    case: &Case,
    current: &Current,
    pending: &Pending,
    memory: &WorkloadMemory,
    verdict: &mut Verdict,
) -> Option<Hold> {
    let mut sources: Vec<Id> = pending
        .inputs
        .iter()
        .filter_map(|input| crate::inputs::source_of(input))
        .map(|(kind, name)| Id::new(kind, case.consumer.workload.namespace(), name))
        .collect();
    sources.dedup();
    let unsafe_now = || {
        source_missing(case)
            .or_else(|| generated::value_replaced(case, current))
            .or_else(|| vault_disagrees(case, &sources, pending, verdict))
            .or_else(|| change_has_failed(case, current, &sources, verdict))
            .or_else(|| app_is_syncing(case, verdict))
            .or_else(|| generated::sync_unknown(case, current, verdict))
    };
    case.policy
        .honours_holds
        .then(unsafe_now)
        .flatten()
        .or_else(|| paused(case))
        .or_else(|| backing_off(case, memory, verdict))
        .or_else(|| outside_window(case, verdict))
}

pub fn source_missing(case: &Case) -> Option<Hold> {
    let missing = case.consumer.missing(case.scene);
    let why = format!("new pods could not start without {}", text::list(&missing));
    (!missing.is_empty())
        .then(|| Hold::new(Severity::Warning, why, format!("once that exists, or with {HOLDS}: \"false\"")))
}

/// akv2k8s puts an edited value back at its next poll, so restarting now would mean restarting twice.
fn vault_disagrees(case: &Case, sources: &[Id], pending: &Pending, verdict: &mut Verdict) -> Option<Hold> {
    let two_polls = case.scene.settings.judging.vault_poll_period * 2;
    let (source, writer) = sources.iter().filter_map(|id| case.scene.model.get::<Source>(id)).find_map(|source| {
        let mut writers = vault_writers(case.scene, source.id()).into_iter();
        let polling = |beat: jiff::Timestamp| beat + two_polls >= pending.first_seen;
        let (writer, _) = writers.find(|(writer, output)| {
            writer.heartbeat.is_some_and(polling) && agreement(output, &source) == Agreement::Disagrees
        })?;
        Some((source, writer))
    })?;
    let why = format!("{} does not hold what {} last wrote", source.id().local(), writer.id().local());
    (!verdict.lasted("vault disagrees", two_polls, case.scene.now))
        .then(|| Hold::new(Severity::Info, why, "when they agree, or after two polls"))
}

fn change_has_failed(case: &Case, current: &Current, sources: &[Id], verdict: &mut Verdict) -> Option<Hold> {
    let limit = case.scene.settings.restarts.max_failed_rollouts;
    let failed = case.scene.reports.failed_rollouts(case.consumer.workload.namespace());
    if limit == 0 || failed.len() < limit {
        return None;
    }
    sources.iter().find_map(|source| {
        let (name, content) = super::start::cause(case, current, &source.local());
        let victims: Vec<_> = failed
            .iter()
            .filter(|(_, rollout)| rollout.causes.get(&name) == Some(&content))
            .map(|(id, _)| id.local())
            .collect();
        (victims.len() >= limit && !verdict.reached(case.scene.now + RECOVERY_POLL)).then(|| {
            let why = format!("the same change has already failed in {}", text::list(victims));
            Hold::new(Severity::Warning, why, format!("when {name} changes again, or they recover"))
        })
    })
}

/// The sync may be about to roll the workload itself.
fn app_is_syncing(case: &Case, verdict: &mut Verdict) -> Option<Hold> {
    let apps = case.scene.apps_of(case.consumer.workload.meta);
    let app = apps
        .iter()
        .find(|app| app.operation.as_ref().is_some_and(|operation| operation.running && !operation.waits_for_window))?;
    let patience = case.scene.settings.restarts.rollout_wait;
    let until = format!("when the sync ends, or after {}", text::duration(patience));
    (!verdict.lasted("sync", patience, case.scene.now))
        .then(|| Hold::new(Severity::Info, format!("{} is syncing", app.id()), until))
}

pub fn paused(case: &Case) -> Option<Hold> {
    let workload = case.consumer.workload;
    let namespace = case.scene.model.namespace(workload.namespace()).map(|namespace| ("its Namespace", namespace));
    let mut places = [("it", workload.meta)].into_iter().chain(namespace);
    let (place, object) = places.find(|(_, object)| object.annotations.is_true(PAUSE))?;
    let command = Command::kubectl(&case.scene.settings.clusters, "annotate", object).removing(PAUSE);
    Some(Hold::new(Severity::Warning, format!("{place} has {PAUSE}"), format!("after `{command}`")))
}

fn outside_window(case: &Case, verdict: &mut Verdict) -> Option<Hold> {
    match case.policy.window()?.ok().and_then(|window| window.next_open(case.scene.now)) {
        Some(opens) if verdict.reached(opens) => None,
        Some(opens) => {
            Some(Hold::new(Severity::Info, "its restart window is closed", format!("at {}", text::time(opens))))
        }
        // Whoever wrote it did not want a restart at just any time.
        None => Some(Hold::new(
            Severity::Warning,
            format!("{RESTART_WINDOW} is not valid"),
            "once that is corrected or removed",
        )),
    }
}

fn backing_off(case: &Case, memory: &WorkloadMemory, verdict: &mut Verdict) -> Option<Hold> {
    let at = backoff::not_before(memory, case.scene.settings.restarts.restart_backoff)?;
    (!verdict.reached(at)).then(|| {
        Hold::new(Severity::Info, "it has been restarted often and is backing off", format!("at {}", text::time(at)))
    })
}

pub fn no_slot(case: &Case) -> Hold {
    let limit = case.scene.settings.restarts.max_concurrent_rollouts;
    Hold::new(
        Severity::Info,
        format!("all {limit} slots of --max-concurrent-rollouts are taken"),
        "when its turn comes",
    )
}
