//! Decides the repairs for an Application: `retry-sync`, `hard-refresh` and `run-hooks`, and `last-applied` for its
//! objects that are not watched.

use compact_str::format_compact;
use jiff::SignedDuration;

use super::interlock::interlock;
use super::render_check::render_result;
use super::sync::{abandoned_sync, refresh_obstacle, revisions, sync_obstacle, unconfirmed_revision};
use super::sync_windows::{Initiator, WindowStatus, sync_windows};
use crate::api::annotations::REPAIR;
use crate::api::{Code, InternalState, RepairAttempt, Timer, text};
use crate::config::Repair;
use crate::decide::action::{Action, EventKind, EventSpec, SyncRequest, Write};
use crate::decide::context::Context;
use crate::decide::decision::Decision;
use crate::model::{Application, Digest, ManagedResource, Name, REFRESH, SyncFailure, View};

/// The delay before a repair. It gives Argo CD time to compare again, and auto-sync time to act first.
const SETTLE: SignedDuration = SignedDuration::from_secs(5);
/// How often a closed sync window is checked, because no watch event shows that it has opened.
const WINDOW_POLL: SignedDuration = SignedDuration::from_secs(30);
const ATTEMPTS_KEPT: usize = 16;

pub fn decide<'a>(ctx: &Context<'a>, app: View<'a, Application>, decision: &mut Decision) {
    if decision.action.is_some() || ctx.settings.dry_run {
        return;
    }
    drop_unsent_attempts(app, &mut decision.state);
    clean_unwatched(ctx, app, decision);
    let mut delayed = Vec::new();
    for (repair, code) in due(ctx, app, decision) {
        let name: &'static str = repair.into();
        // A reconcile takes at most one action. `due` lists `hard-refresh` before `run-hooks`, so that hooks run from
        // the new render.
        if decision.action.is_some() {
            break;
        }
        let note = if was_made(app, repair, &decision.state) {
            // `RevisionUnconfirmed` gets no note, so that this info finding does not change with each commit.
            (code != Code::RevisionUnconfirmed)
                .then(|| format!("{name} was tried at this revision, and is not repeated."))
        } else if let Some(why) = obstacle(ctx, app, repair, decision) {
            Some(format!("{name} is withheld, because {why}."))
        } else {
            let is_refreshing = app.meta.annotations.get(REFRESH).is_some();
            let marker = marker(app, repair);
            if !is_refreshing {
                delayed.push(marker.clone());
                if decision.results.timers.has_run_for(Timer::RepairDue(marker.clone()), SETTLE) {
                    let (write, note) = write(app, repair, marker.clone());
                    act(app, marker, write, EventSpec { kind: EventKind::Repair(name), note }, decision);
                }
            }
            None
        };
        if let Some(finding) = decision.results.findings.iter_mut().find(|finding| finding.code == code) {
            finding.evidence.extend(note.map(|note| text::clip(&note, 512)));
        }
    }
    decision.results.timers.stop_if(|timer| matches!(timer, Timer::RepairDue(marker) if !delayed.contains(marker)));
}

/// The repairs that are allowed and have a cause, each with the finding that it answers.
fn due(ctx: &Context, app: View<Application>, decision: &Decision) -> Vec<(Repair, Code)> {
    let result = render_result(ctx, app);
    let unconfirmed = unconfirmed_revision(&app).is_some() && !result.as_ref().is_some_and(|it| it.is_confirmed);
    let is_stale = result.as_ref().is_some_and(|result| !result.stale.is_empty());
    let is_pending = result.is_some_and(|result| !result.pending.is_empty()) && !is_stale;
    let needs_proof = ctx.settings.argocd_api.argocd_server.is_some();
    let overdue = decision.results.findings.iter().any(|finding| finding.code == Code::RefreshOverdue);
    // A full sync of this revision has started its hooks, however it ended.
    let hooks_ran =
        app.operation.as_ref().is_some_and(|last| last.is_full_sync() && last.target.matches(&app.compared));
    let causes = [
        (Repair::RetrySync, Code::SyncNotRetried, abandoned_sync(&app).is_some()),
        (Repair::HardRefresh, Code::RefreshOverdue, overdue),
        (Repair::HardRefresh, Code::RenderStale, is_stale),
        (Repair::HardRefresh, Code::RevisionUnconfirmed, unconfirmed && !is_stale),
        (Repair::RunHooks, Code::HookPending, is_pending && !hooks_ran),
        (Repair::RunHooks, Code::RevisionUnconfirmed, unconfirmed && !hooks_ran && !needs_proof),
    ];
    let is_allowed = |repair: &Repair| asks_for(app, *repair) && ctx.settings.repairs.contains(repair);
    causes
        .into_iter()
        .filter(|(repair, _, cause)| *cause && is_allowed(repair))
        .map(|(repair, code, _)| (repair, code))
        .collect()
}

/// Whether the app has opted in to `repair`.
pub fn asks_for(app: View<Application>, repair: Repair) -> bool {
    app.auto_sync.is_some() && app.meta.annotations.list(REPAIR).any(|word| word.parse() == Ok(repair))
}

/// Why `repair` must not be made at the moment, completing "… because".
fn obstacle<'a>(
    ctx: &Context<'a>,
    app: View<'a, Application>,
    repair: Repair,
    decision: &mut Decision,
) -> Option<String> {
    if ctx.settings.has_hub() {
        return Some("the operator never writes to an Application on a hub".to_owned());
    }
    if let Some(lock) = interlock(ctx, app) {
        return Some(lock.why);
    }
    let blocked = match repair {
        Repair::HardRefresh => refresh_obstacle(app.meta).map(str::to_owned),
        _ => sync_obstacle(app).or_else(|| poisoned(ctx, app, &decision.state)),
    };
    if blocked.is_some() {
        return blocked;
    }
    let was_terminated = app.operation.as_ref().is_some_and(|last| {
        last.message.starts_with("Operation terminat") && !last.message.contains("triggered by controller sync timeout")
    });
    if repair == Repair::RetrySync && was_terminated {
        return Some("the sync was terminated on purpose".to_owned());
    }
    match sync_windows(ctx, app, Initiator::Operator) {
        WindowStatus::Open => None,
        WindowStatus::Closed(why) | WindowStatus::Unknown(why) => {
            decision.results.timers.requeue_after(WINDOW_POLL);
            Some(why)
        }
    }
}

/// Blocks a sync while the last-applied annotation that failed the previous sync has not been cleaned. A repair is
/// tried only once per revision, and this sync would fail in the same way.
fn poisoned<'a>(ctx: &Context<'a>, app: View<'a, Application>, state: &InternalState) -> Option<String> {
    let watched = ctx
        .managed(app)
        .into_iter()
        .filter(|(entry, object)| object.meta.poison.is_some() && entry.failure == Some(SyncFailure::ResourceVersion));
    let unwatched = ctx
        .unwatched_poisoned_resources(app)
        .into_iter()
        .filter(|entry| !is_recorded(state, &cleaning_marker(app, entry)));
    let entry = watched.map(|(entry, _)| entry).chain(unwatched).next()?;
    Some(format!("the last-applied annotation of {entry} has not been cleaned"))
}

fn write(app: View<Application>, repair: Repair, marker: Name) -> (Write, String) {
    let revision = revisions(&app.compared);
    // Like auto-sync, do not prune if that would delete every resource.
    let prune = app.auto_sync.is_some_and(|auto| auto.prune)
        && app.resources.iter().any(|entry| !entry.requires_pruning && !entry.hook);
    let sync = Write::Sync(SyncRequest { prune, automated: true, marker, passes_guard: false });
    match repair {
        Repair::HardRefresh => {
            (Write::HardRefresh, format!("hard-refresh: asked for a new render of revision {revision}."))
        }
        Repair::RunHooks => (sync, format!("run-hooks: started a full sync of revision {revision}, to run its hooks.")),
        _ => (sync, format!("{repair}: started a sync of revision {revision}, which auto-sync had given up on.")),
    }
}

/// Cleans the last-applied annotation of one unwatched object per reconcile. The app must be trusted, because its
/// status selects the object to write to.
fn clean_unwatched<'a>(ctx: &Context<'a>, app: View<'a, Application>, decision: &mut Decision) {
    if !(ctx.settings.repairs.contains(&Repair::LastApplied) && app.destination.local && ctx.trusts(app.id())) {
        return;
    }
    let failed = ctx.unwatched_poisoned_resources(app);
    let current: Vec<Name> = failed.iter().map(|entry| cleaning_marker(app, entry)).collect();
    // An attempt is kept even if the object's kind is watched by now, because the watch can fail again.
    let refused =
        app.resources.iter().filter(|entry| entry.out_of_sync && entry.failure == Some(SyncFailure::ResourceVersion));
    let relevant: Vec<Name> = refused.map(|entry| cleaning_marker(app, entry)).collect();
    decision.state.repairs.retain(|attempt| !is_cleaning(attempt) || relevant.contains(&attempt.marker));
    let mut todo = failed.into_iter().zip(current);
    if let Some((entry, marker)) =
        todo.find(|(entry, marker)| ctx.in_scope(&entry.namespace) && !is_recorded(&decision.state, marker))
    {
        let note = format!("Made sure that the last-applied annotation of {entry} holds none of the server's fields.");
        let mut state_on_success = decision.state.clone();
        state_on_success.repairs.push(RepairAttempt { marker, unsent_at: None });
        decision.action = Some(Action {
            target: app.meta.into(),
            write: Write::CleanLastAppliedOf(Box::new(entry.clone())),
            persist_before_write: false,
            state_on_success,
            event: Some(EventSpec { kind: EventKind::Repair(Repair::LastApplied.into()), note }),
        });
    }
}

/// Identifies the cleaning of one object after one failed sync.
fn cleaning_marker(app: View<Application>, entry: &ManagedResource) -> Name {
    let sync = app.operation.as_ref().and_then(|operation| operation.started).unwrap_or_default().to_string();
    let object = Digest::of_public([sync.as_str(), &entry.group, &entry.kind, &entry.namespace, &entry.name]);
    format_compact!("{}-{}", Repair::LastApplied, object.short())
}

fn is_cleaning(attempt: &RepairAttempt) -> bool {
    attempt.marker.starts_with(<&str>::from(Repair::LastApplied))
}

/// Identifies one repair at one revision.
fn marker(app: View<Application>, repair: Repair) -> Name {
    format_compact!("{repair}-{}", Digest::of_public(&app.compared.revisions).short())
}

fn is_recorded(state: &InternalState, marker: &Name) -> bool {
    state.repairs.iter().any(|attempt| attempt.marker == *marker)
}

/// Whether `repair` was already made at this revision. The marker in the app's operation shows that even if the report
/// was lost.
fn was_made(app: View<Application>, repair: Repair, state: &InternalState) -> bool {
    let marker = marker(app, repair);
    is_recorded(state, &marker) || app.operation.as_ref().is_some_and(|operation| operation.marker == marker)
}

/// Sets the action for a repair. The attempt is stored before it is sent, so that a crash cannot make it happen twice.
fn act(app: View<Application>, marker: Name, write: Write, event: EventSpec, decision: &mut Decision) {
    let attempts = &mut decision.state.repairs;
    let repairs = attempts.iter().filter(|attempt| !is_cleaning(attempt)).count();
    if repairs >= ATTEMPTS_KEPT
        && let Some(oldest) = attempts.iter().position(|attempt| !is_cleaning(attempt))
    {
        attempts.remove(oldest);
    }
    let mut state_on_success = decision.state.clone();
    state_on_success.repairs.push(RepairAttempt { marker: marker.clone(), unsent_at: None });
    decision.state.repairs.push(RepairAttempt { marker, unsent_at: Some(app.meta.generation) });
    decision.action = Some(Action {
        target: app.meta.into(),
        write,
        persist_before_write: true,
        state_on_success,
        event: Some(event),
    });
}

/// Resolves the attempts whose outcome is not known. An attempt is dropped, and so can be retried, if the API server
/// rejected it or the app's generation has not changed. Otherwise it counts as made.
fn drop_unsent_attempts(app: View<Application>, state: &mut InternalState) {
    let was_rejected = state.write_failure.as_ref().is_some_and(|failure| (400..500).contains(&failure.code));
    state.repairs.retain_mut(|attempt| match attempt.unsent_at.take() {
        Some(generation) => !was_rejected && generation != app.meta.generation,
        None => true,
    });
}
