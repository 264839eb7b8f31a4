//! Evaluates one subject: computes its status and its next write, without side effects. The operator, the commands and
//! the tests all use it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use jiff::{SignedDuration, Timestamp};

use super::action::Action;
use super::argocd::generated::tracking::track_secrets;
use super::argocd::guard::proved_harm;
use super::argocd::render_check::stored_check;
use super::argocd::{hub, repair};
use super::checks::generated::regenerated;
use super::context::Context;
use super::decision::Decision;
use super::restart::job_backup;
use super::results::Results;
use super::workload::resolve::ResolvedWorkload;
use super::workload::values::store_history;
use super::{checks, last_applied_repair, pod_owner, restart, stored_state, write_failure};
use crate::api::annotations::MUTE;
use crate::api::{ConditionType, Finding, Reason, Severity, Status, Timer, Unchecked};
use crate::model::{Application, Kind, ManifestFacts, Meta, Object, Workload};

const RETRY_AFTER_PANIC: SignedDuration = SignedDuration::from_mins(1);

pub struct Evaluation {
    pub status: Status,
    /// Whether the subject should have a report.
    pub needs_report: bool,
    pub action: Option<Action>,
    /// When to evaluate the subject again even if nothing changes.
    pub requeue_at: Option<Timestamp>,
    /// A restart is due, and waits only for a free rollout slot.
    pub wants_slot: bool,
    pub panicked: bool,
    /// The subject was derived from pods, and is to be removed from the store.
    pub has_ended: bool,
}

/// Evaluates `subject`. If a check panics, every condition becomes Unknown, the stored state is kept and no action is
/// returned.
pub fn evaluate(ctx: &Context, subject: &Object, slot_is_free: &dyn Fn() -> bool) -> Evaluation {
    guarded(ctx, subject, || evaluate_unguarded(ctx, subject, slot_is_free))
}

/// Evaluates a manifest from Git, with the checks that need no cluster. `facts` are those of a rendered Application.
pub fn evaluate_manifest<'a>(ctx: &Context<'a>, subject: &'a Object, facts: Option<&ManifestFacts>) -> Evaluation {
    guarded(ctx, subject, || {
        let mut results = Results::new(ctx, &subject.meta);
        checks::manifests::run(ctx, subject, facts, &mut results);
        let status = compose(ctx, subject, results.findings, &results.unchecked);
        let needs_report = subject.meta.id.kind == Kind::Application || !results.unchecked.is_empty();
        Evaluation {
            status,
            needs_report,
            action: None,
            requeue_at: None,
            wants_slot: false,
            panicked: false,
            has_ended: false,
        }
    })
}

fn guarded(ctx: &Context, subject: &Object, evaluate: impl FnOnce() -> Evaluation) -> Evaluation {
    catch_unwind(AssertUnwindSafe(evaluate)).unwrap_or_else(|_| {
        let message = format!("Checking {} failed, which is a bug in syncproof. Please report it.", subject.meta.id);
        let unknown = |condition: &ConditionType| Unchecked {
            condition: *condition,
            reason: Reason::CheckFailed,
            message: message.clone(),
        };
        let previous = ctx.reports.status(&subject.meta);
        let mut status =
            Status::compose(previous, Vec::new(), &Vec::from_iter(ConditionType::DRIFT.iter().map(unknown)), ctx.now);
        if let Some(previous) = previous {
            status.application = previous.application.clone();
            status.internal = previous.internal.clone();
            status.history = previous.history.clone();
        }
        let requeue_at = Some(ctx.now + RETRY_AFTER_PANIC);
        Evaluation {
            status,
            needs_report: true,
            action: None,
            requeue_at,
            wants_slot: false,
            panicked: true,
            has_ended: false,
        }
    })
}

fn evaluate_unguarded(ctx: &Context, subject: &Object, slot_is_free: &dyn Fn() -> bool) -> Evaluation {
    let meta = &subject.meta;
    let mut decision = Decision {
        results: Results::new(ctx, meta),
        state: stored_state::load(ctx, meta),
        action: None,
        restart: None,
        wants_slot: false,
    };
    let mut resolved = None;
    match subject.view::<Workload>() {
        Some(backup) if backup.backup_of.is_some() => job_backup::decide(ctx, backup, &mut decision),
        workload => {
            resolved = workload.and_then(|workload| ResolvedWorkload::of(ctx, workload));
            checks::run(ctx, subject, resolved.as_ref(), &mut decision.results);
        }
    }
    if meta.id.kind.is_workload() && resolved.is_none() {
        // Without a pod template, none of the code that would stop a workload's timers runs.
        decision.results.timers.stop_if(|_| true);
    }
    let has_ended = pod_owner::has_ended(ctx, subject, &mut decision.results.timers);
    if let Some(object) = subject.view() {
        store_history(ctx, object, &mut decision.state);
    }
    if let Some(app) = subject.view::<Application>() {
        decision.state.render = stored_check(ctx, app).cloned().map(Box::new);
        track_secrets(ctx, app, &mut decision.state, &mut decision.results);
        regenerated::check(ctx, app, &decision.state.secrets, &mut decision.results);
    }

    // Act only on a subject whose cache is synced. If its watch has failed, the cached object may be stale.
    if ctx.store.is_known(meta.id.kind, &meta.id.namespace) && !meta.deleting {
        if let Some(resolved) = &resolved {
            restart::decide(ctx, resolved, slot_is_free, &mut decision);
        }
        last_applied_repair::decide(ctx, subject, &mut decision);
        if let Some(app) = subject.view::<Application>() {
            repair::decide(ctx, app, &mut decision);
        }
    } else {
        decision.results.timers.stop_if(|timer| matches!(timer, Timer::Wait(_) | Timer::RepairDue(_)));
    }
    if ctx.settings.dry_run {
        decision.action = None;
    }
    write_failure::report(&meta.id, &mut decision);

    let Decision { results: Results { findings, unchecked, timers }, mut state, mut action, restart, wants_slot } =
        decision;
    let (running_timers, requeue_at) = timers.finish();
    state.timers = running_timers;
    if let Some(action) = &mut action {
        action.state_on_success.timers = state.timers.clone();
    }
    let mut status = compose(ctx, subject, findings, &unchecked);
    let is_always_reported = matches!(meta.id.kind, Kind::Application | Kind::AzureKeyVaultSecret)
        || state.workload.is_some()
        || !state.values.is_empty();
    let needs_report = is_always_reported || !status.findings.is_empty();
    status.restart = restart;
    status.unsafe_sync = subject.view().and_then(|app| proved_harm(ctx, app, &state.secrets)).map(Into::into);
    if let Some(publisher) = subject.view().and_then(|app| hub::publisher(ctx, app)) {
        // The guard stays, because a spoke's silence does not undo the harm that it has proved.
        status.unsafe_sync = ctx.reports.status(meta).and_then(|last| last.unsafe_sync.clone());
        status.publisher = Some(publisher.clone().into());
    }
    status.set_internal(state);
    Evaluation { status, needs_report, action, requeue_at, wants_slot, panicked: false, has_ended }
}

fn compose(ctx: &Context, subject: &Object, mut findings: Vec<Finding>, unchecked: &[Unchecked]) -> Status {
    findings.iter_mut().for_each(|finding| adjust_severity(ctx, &subject.meta, finding));
    findings.extend(inherited_findings(ctx, subject));
    let status = Status::compose(ctx.reports.status(&subject.meta), findings, unchecked, ctx.now);
    Status { application: ctx.app_name(&subject.meta).unwrap_or_default(), ..status }
}

/// The findings of the objects that an Application manages.
fn inherited_findings(ctx: &Context, subject: &Object) -> Vec<Finding> {
    let managed = subject.view::<Application>().map(|app| ctx.managed(app)).unwrap_or_default();
    let statuses = managed
        .iter()
        .filter(|(_, object)| object.meta.id != subject.meta.id)
        .filter_map(|(_, object)| ctx.reports.status(&object.meta));
    let inherit = |finding: &Finding| {
        let severity = if mutes(&subject.meta, finding) { Severity::Info } else { finding.severity };
        Finding { inherited: true, severity, ..finding.clone() }
    };
    statuses.flat_map(Status::own_findings).map(inherit).collect()
}

fn mutes(object: &Meta, finding: &Finding) -> bool {
    object.annotations.list(MUTE).any(|code| code.parse() == Ok(finding.code))
}

/// Applies `--severity` and `syncproof.dev/mute`.
pub fn adjust_severity(ctx: &Context, subject: &Meta, finding: &mut Finding) {
    if let Some((_, severity)) = ctx.settings.checks.severities.iter().rfind(|(code, _)| *code == finding.code) {
        finding.severity = *severity;
    }
    // A mute on an Application also applies to the objects that it manages, because alerts come from their own findings
    // and not from the Application's inherited copies.
    let apps = ctx.apps_of(subject);
    // An Application's own finding can be about one of its objects, such as a regenerated Secret.
    let about = finding.object.id().and_then(|id| ctx.store.object(&id)).map(|object| &object.meta);
    let about = about.filter(|object| ctx.may_claim(&subject.id, object));
    let own = [subject].into_iter().chain(about).chain(ctx.store.namespace(&subject.id.namespace));
    let mut annotated = apps.iter().map(|app| app.meta).chain(own);
    if annotated.any(|object| mutes(object, finding)) {
        finding.severity = Severity::Info;
    }
}
