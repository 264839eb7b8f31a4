//! The repairs that are made for an Application: `retry-sync`, `hard-refresh` and `run-hooks`, and `last-applied` on
//! those of its objects that are not watched.

use compact_str::format_compact;
use jiff::SignedDuration;

use crate::api::annotations::REPAIR;
use crate::api::{Attempt, Code, Memory, text};
use crate::checks::interlock;
use crate::inputs::{
    Initiator, Scene, Windows, abandoned_sync, refresh_obstacle, revisions, sync_obstacle, sync_windows,
    unconfirmed_revision,
};
use crate::model::{Application, Digest, Managed, Name, REFRESH, SyncFailure, View};
use crate::plan::judge::Plan;
use crate::plan::{Action, News, SyncRequest, Topic, Write};
use crate::settings::Repair;

/// Lets Argo CD compare again, and auto-sync act first.
const SETTLE: SignedDuration = SignedDuration::from_secs(5);
/// Nothing tells us when a window opens.
const WINDOW_POLL: SignedDuration = SignedDuration::from_secs(30);
const ATTEMPTS_KEPT: usize = 16;

pub(super) fn plan<'a>(scene: &Scene<'a>, app: View<'a, Application>, plan: &mut Plan) {
    forget_unsent(app, &mut plan.memory);
    clean_unseen(scene, app, plan);
    for (repair, code) in due(scene, app, plan) {
        let word: &'static str = repair.into();
        // A hard refresh goes first, so that hooks are run from the new render.
        if plan.action.is_some() {
            return;
        }
        let note = if was_made(app, repair, &plan.memory) {
            // An info finding stays as it is from commit to commit.
            (code != Code::RevisionUnconfirmed)
                .then(|| format!("{word} was tried at this revision, and is not repeated."))
        } else if let Some(why) = obstacle(scene, app, repair, plan) {
            Some(format!("{word} is withheld, because {why}."))
        } else {
            let is_refreshing = app.meta.annotations.get(REFRESH).is_some();
            let marker = marker(app, repair);
            if !is_refreshing && plan.verdict.lasted(marker.clone(), SETTLE, scene.now) {
                let (write, note) = write(app, repair, marker.clone());
                act(app, marker, write, News { topic: Topic::Repair(word), note }, plan);
            }
            None
        };
        if let Some(finding) = plan.verdict.findings.iter_mut().find(|finding| finding.code == code) {
            finding.evidence.extend(note.map(|note| text::clip(&note, 512)));
        }
    }
}

/// The repairs that are allowed and have a cause, each with the finding that it answers.
fn due(scene: &Scene, app: View<Application>, plan: &Plan) -> Vec<(Repair, Code)> {
    let unconfirmed = unconfirmed_revision(&app).is_some();
    let overdue = plan.verdict.findings.iter().any(|finding| finding.code == Code::RefreshOverdue);
    // A full sync of this revision has started its hooks, however it ended.
    let hooks_ran = app
        .operation
        .as_ref()
        .is_some_and(|last| !last.skips_hooks && !last.dry_run && last.render.matches(&app.compared));
    let causes = [
        (Repair::RetrySync, Code::SyncNotRetried, abandoned_sync(&app).is_some()),
        (Repair::HardRefresh, Code::RefreshOverdue, overdue),
        (Repair::HardRefresh, Code::RevisionUnconfirmed, unconfirmed),
        (Repair::RunHooks, Code::RevisionUnconfirmed, unconfirmed && !hooks_ran),
    ];
    let is_allowed = |repair: &Repair| {
        let asked_for = app.meta.annotations.list(REPAIR).any(|word| word.parse() == Ok(*repair));
        asked_for && app.auto_sync.is_some() && scene.settings.repairs.contains(repair)
    };
    causes.into_iter().filter(|(repair, _, cause)| *cause && is_allowed(repair)).map(|it| (it.0, it.1)).collect()
}

/// Completes "… because".
fn obstacle<'a>(scene: &Scene<'a>, app: View<'a, Application>, repair: Repair, plan: &mut Plan) -> Option<String> {
    if let Some(lock) = interlock(scene, app) {
        return Some(lock.why);
    }
    let blocked = match repair {
        Repair::HardRefresh => refresh_obstacle(app.meta).map(str::to_owned),
        _ => sync_obstacle(app).or_else(|| poisoned(scene, app, &plan.memory)),
    };
    let was_stopped = repair == Repair::RetrySync
        && app.operation.as_ref().is_some_and(|last| last.message.starts_with("Operation terminat"));
    blocked.or_else(|| was_stopped.then(|| "the sync was terminated on purpose".to_owned())).or_else(|| {
        let (Windows::Closed(why) | Windows::Unknown(why)) = sync_windows(scene, app, Initiator::Operator) else {
            return None;
        };
        plan.verdict.reached(scene.now + WINDOW_POLL);
        Some(why)
    })
}

/// The one attempt must not be spent on a sync that fails as the last one did.
fn poisoned<'a>(scene: &Scene<'a>, app: View<'a, Application>, memory: &Memory) -> Option<String> {
    let seen = scene
        .managed(app)
        .into_iter()
        .filter(|(entry, object)| object.meta.poison.is_some() && entry.failure == Some(SyncFailure::ResourceVersion));
    let unseen = scene.refused_unseen(app).into_iter().filter(|entry| !remembers(memory, &cleaning(app, entry)));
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
fn clean_unseen<'a>(scene: &Scene<'a>, app: View<'a, Application>, plan: &mut Plan) {
    if !(scene.settings.repairs.contains(&Repair::LastApplied) && app.destination.local && scene.believes(app.id())) {
        return;
    }
    let refused = scene.refused_unseen(app);
    let current: Vec<Name> = refused.iter().map(|entry| cleaning(app, entry)).collect();
    plan.memory.repairs.retain(|attempt| !is_cleaning(attempt) || current.contains(&attempt.marker));
    let mut todo = refused.into_iter().zip(current);
    if let Some((entry, marker)) =
        todo.find(|(entry, marker)| scene.in_scope(&entry.namespace) && !remembers(&plan.memory, marker))
    {
        let note = format!("Made sure that the last-applied annotation of {entry} holds none of the server's fields.");
        let mut then = plan.memory.clone();
        then.repairs.push(Attempt { marker, unsent_at: None });
        plan.action = Some(Action {
            target: app.meta.into(),
            write: Write::CleanLastAppliedOf(Box::new(entry.clone())),
            intent_first: false,
            then,
            news: Some(News { topic: Topic::Repair(Repair::LastApplied.into()), note }),
        });
    }
}

/// Stands for the cleaning of one object after one failed sync.
fn cleaning(app: View<Application>, entry: &Managed) -> Name {
    let sync = app.operation.as_ref().and_then(|operation| operation.started).unwrap_or_default().to_string();
    let object = Digest::of_public([sync.as_str(), &entry.group, &entry.kind, &entry.namespace, &entry.name]);
    format_compact!("{}-{}", Repair::LastApplied, object.short())
}

fn is_cleaning(attempt: &Attempt) -> bool {
    attempt.marker.starts_with(<&str>::from(Repair::LastApplied))
}

/// Stands for one repair at one revision.
fn marker(app: View<Application>, repair: Repair) -> Name {
    format_compact!("{repair}-{}", Digest::of_public(&app.compared.revisions).short())
}

fn remembers(memory: &Memory, marker: &Name) -> bool {
    memory.repairs.iter().any(|attempt| attempt.marker == *marker)
}

/// The marker in the operation outlives a lost report.
fn was_made(app: View<Application>, repair: Repair, memory: &Memory) -> bool {
    let marker = marker(app, repair);
    remembers(memory, &marker) || app.operation.as_ref().is_some_and(|operation| operation.marker == marker)
}

/// The attempt is stored before it is sent, so that no crash can make it happen twice.
fn act(app: View<Application>, marker: Name, write: Write, news: News, plan: &mut Plan) {
    let attempts = &mut plan.memory.repairs;
    if attempts.iter().filter(|attempt| !is_cleaning(attempt)).count() >= ATTEMPTS_KEPT {
        attempts.iter().position(|attempt| !is_cleaning(attempt)).map(|oldest| attempts.remove(oldest));
    }
    let mut then = plan.memory.clone();
    then.repairs.push(Attempt { marker: marker.clone(), unsent_at: None });
    plan.memory.repairs.push(Attempt { marker, unsent_at: Some(app.meta.generation) });
    plan.action = Some(Action { target: app.meta.into(), write, intent_first: true, then, news: Some(news) });
}

/// An attempt with no known outcome counts as made, unless it was refused or the app has not changed since.
fn forget_unsent(app: View<Application>, memory: &mut Memory) {
    let refused = memory.refusal.as_ref().is_some_and(|refusal| (400..500).contains(&refusal.code));
    memory.repairs.retain_mut(|attempt| {
        attempt.unsent_at.take().is_none_or(|generation| !refused && generation != app.meta.generation)
    });
}
