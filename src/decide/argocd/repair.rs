//! The repairs that are made for an Application: `retry-sync`, `hard-refresh` and `run-hooks`, and `last-applied` on
//! those of its objects that are not watched.

use compact_str::format_compact;
use jiff::SignedDuration;

use super::interlock::interlock;
use super::sync::{abandoned_sync, refresh_obstacle, revisions, sync_obstacle, unconfirmed_revision};
use super::sync_windows::{Initiator, WindowStatus, sync_windows};
use crate::api::annotations::REPAIR;
use crate::api::{Code, InternalState, RepairAttempt, Timer, text};
use crate::config::Repair;
use crate::decide::action::{Action, EventKind, EventSpec, SyncRequest, Write};
use crate::decide::context::Context;
use crate::decide::decision::Decision;
use crate::model::{Application, Digest, ManagedResource, Name, REFRESH, SyncFailure, View};

/// Lets Argo CD compare again, and auto-sync act first.
const SETTLE: SignedDuration = SignedDuration::from_secs(5);
/// Nothing tells us when a window opens.
const WINDOW_POLL: SignedDuration = SignedDuration::from_secs(30);
const ATTEMPTS_KEPT: usize = 16;

pub fn decide<'a>(ctx: &Context<'a>, app: View<'a, Application>, decision: &mut Decision) {
    if decision.action.is_some() || ctx.settings.dry_run {
        return;
    }
    forget_unsent(app, &mut decision.state);
    clean_unseen(ctx, app, decision);
    let mut delayed = Vec::new();
    for (repair, code) in due(ctx, app, decision) {
        let word: &'static str = repair.into();
        // A hard refresh goes first, so that hooks are run from the new render.
        if decision.action.is_some() {
            break;
        }
        let note = if was_made(app, repair, &decision.state) {
            // An info finding stays as it is from commit to commit.
            (code != Code::RevisionUnconfirmed)
                .then(|| format!("{word} was tried at this revision, and is not repeated."))
        } else if let Some(why) = obstacle(ctx, app, repair, decision) {
            Some(format!("{word} is withheld, because {why}."))
        } else {
            let is_refreshing = app.meta.annotations.get(REFRESH).is_some();
            let marker = marker(app, repair);
            if !is_refreshing {
                delayed.push(marker.clone());
                if decision.results.timers.has_run_for(Timer::RepairDue(marker.clone()), SETTLE) {
                    let (write, note) = write(app, repair, marker.clone());
                    act(app, marker, write, EventSpec { kind: EventKind::Repair(word), note }, decision);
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
    let unconfirmed = unconfirmed_revision(&app).is_some();
    let overdue = decision.results.findings.iter().any(|finding| finding.code == Code::RefreshOverdue);
    // A full sync of this revision has started its hooks, however it ended.
    let hooks_ran =
        app.operation.as_ref().is_some_and(|last| last.is_full_sync() && last.render.matches(&app.compared));
    let causes = [
        (Repair::RetrySync, Code::SyncNotRetried, abandoned_sync(&app).is_some()),
        (Repair::HardRefresh, Code::RefreshOverdue, overdue),
        (Repair::HardRefresh, Code::RevisionUnconfirmed, unconfirmed),
        (Repair::RunHooks, Code::RevisionUnconfirmed, unconfirmed && !hooks_ran),
    ];
    let is_allowed = |repair: &Repair| {
        let asked_for = app.meta.annotations.list(REPAIR).any(|word| word.parse() == Ok(*repair));
        asked_for && app.auto_sync.is_some() && ctx.settings.repairs.contains(repair)
    };
    causes.into_iter().filter(|(repair, _, cause)| *cause && is_allowed(repair)).map(|it| (it.0, it.1)).collect()
}

/// Completes "… because".
fn obstacle<'a>(
    ctx: &Context<'a>,
    app: View<'a, Application>,
    repair: Repair,
    decision: &mut Decision,
) -> Option<String> {
    if let Some(lock) = interlock(ctx, app) {
        return Some(lock.why);
    }
    let blocked = match repair {
        Repair::HardRefresh => refresh_obstacle(app.meta).map(str::to_owned),
        _ => sync_obstacle(app).or_else(|| poisoned(ctx, app, &decision.state)),
    };
    let was_stopped = repair == Repair::RetrySync
        && app.operation.as_ref().is_some_and(|last| last.message.starts_with("Operation terminat"));
    blocked.or_else(|| was_stopped.then(|| "the sync was terminated on purpose".to_owned())).or_else(|| {
        let (WindowStatus::Closed(why) | WindowStatus::Unknown(why)) = sync_windows(ctx, app, Initiator::Operator)
        else {
            return None;
        };
        decision.results.timers.requeue_after(WINDOW_POLL);
        Some(why)
    })
}

/// The one attempt must not be spent on a sync that fails as the last one did.
fn poisoned<'a>(ctx: &Context<'a>, app: View<'a, Application>, state: &InternalState) -> Option<String> {
    let seen = ctx
        .managed(app)
        .into_iter()
        .filter(|(entry, object)| object.meta.poison.is_some() && entry.failure == Some(SyncFailure::ResourceVersion));
    let unseen = ctx.refused_unseen(app).into_iter().filter(|entry| !remembers(state, &cleaning(app, entry)));
    let entry = seen.map(|(entry, _)| entry).chain(unseen).next()?;
    Some(format!("the last-applied annotation of {entry} has not been cleaned"))
}

fn write(app: View<Application>, repair: Repair, marker: Name) -> (Write, String) {
    let revision = revisions(&app.compared);
    // Auto-sync too refuses to prune everything.
    let prune = app.auto_sync.is_some_and(|auto| auto.prune)
        && app.resources.iter().any(|entry| !entry.requires_pruning && !entry.hook);
    let sync = Write::Sync(SyncRequest { prune, automated: true, marker });
    match repair {
        Repair::HardRefresh => {
            (Write::HardRefresh, format!("hard-refresh: asked for a new render of revision {revision}."))
        }
        Repair::RunHooks => (sync, format!("run-hooks: started a full sync of revision {revision}, to run its hooks.")),
        _ => (sync, format!("{repair}: started a sync of revision {revision}, which auto-sync had given up on.")),
    }
}

/// Cleans one object for each judgement. Only an app that is believed can point us at an object.
fn clean_unseen<'a>(ctx: &Context<'a>, app: View<'a, Application>, decision: &mut Decision) {
    if !(ctx.settings.repairs.contains(&Repair::LastApplied) && app.destination.local && ctx.trusts(app.id())) {
        return;
    }
    let refused = ctx.refused_unseen(app);
    let current: Vec<Name> = refused.iter().map(|entry| cleaning(app, entry)).collect();
    decision.state.repairs.retain(|attempt| !is_cleaning(attempt) || current.contains(&attempt.marker));
    let mut todo = refused.into_iter().zip(current);
    if let Some((entry, marker)) =
        todo.find(|(entry, marker)| ctx.in_scope(&entry.namespace) && !remembers(&decision.state, marker))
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

/// Stands for the cleaning of one object after one failed sync.
fn cleaning(app: View<Application>, entry: &ManagedResource) -> Name {
    let sync = app.operation.as_ref().and_then(|operation| operation.started).unwrap_or_default().to_string();
    let object = Digest::of_public([sync.as_str(), &entry.group, &entry.kind, &entry.namespace, &entry.name]);
    format_compact!("{}-{}", Repair::LastApplied, object.short())
}

fn is_cleaning(attempt: &RepairAttempt) -> bool {
    attempt.marker.starts_with(<&str>::from(Repair::LastApplied))
}

/// Stands for one repair at one revision.
fn marker(app: View<Application>, repair: Repair) -> Name {
    format_compact!("{repair}-{}", Digest::of_public(&app.compared.revisions).short())
}

fn remembers(state: &InternalState, marker: &Name) -> bool {
    state.repairs.iter().any(|attempt| attempt.marker == *marker)
}

/// The marker in the operation outlives a lost report.
fn was_made(app: View<Application>, repair: Repair, state: &InternalState) -> bool {
    let marker = marker(app, repair);
    remembers(state, &marker) || app.operation.as_ref().is_some_and(|operation| operation.marker == marker)
}

/// The attempt is stored before it is sent, so that no crash can make it happen twice.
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

/// An attempt with no known outcome counts as made, unless it was refused or the app has not changed since.
fn forget_unsent(app: View<Application>, state: &mut InternalState) {
    let refused = state.write_failure.as_ref().is_some_and(|refusal| (400..500).contains(&refusal.code));
    state.repairs.retain_mut(|attempt| {
        attempt.unsent_at.take().is_none_or(|generation| !refused && generation != app.meta.generation)
    });
}
