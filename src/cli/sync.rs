//! `syncproof sync`.

use compact_str::format_compact;

use super::app::AppArgs;
use super::request::{Flags, Request, follow};
use super::{Failure, Globals, Outcome, output};
use crate::api::text;
use crate::inputs::{Initiator, Scene, Windows, revisions, sync_obstacle, sync_windows};
use crate::model::{Application, Name, Outcome as Applied, SyncPhase, View};
use crate::plan::{SyncRequest, Write};

#[derive(clap::Args)]
#[command(after_help = "It syncs the revision that Argo CD last compared, with the app's sync options.

Examples:
  syncproof sync shop                             Run its hooks, and wait for the end
  syncproof refresh shop && syncproof sync shop   The same, for a commit that was just pushed")]
pub struct Args {
    /// Delete the objects that are no longer rendered
    #[arg(long)]
    prune: bool,

    #[command(flatten)]
    flags: Flags,

    #[command(flatten)]
    app: AppArgs,
}

pub async fn run(Args { prune, flags, app }: Args, globals: &Globals) -> Result<Outcome, Failure> {
    let app = app.find(globals).await?;
    let token = getrandom::u32().map_err(|error| format!("the system gives no random bytes: {error}"))?;
    let marker = format_compact!("sync-{token:08x}");
    let write = Write::Sync(SyncRequest { prune, automated: false, marker: marker.clone() });
    let request = Request { verb: "sync", reason: "SyncRequested", write, allow_unsafe: flags.allow_unsafe, obstacle };
    let Some(before) = request.send(&app).await? else { return Ok(Outcome::NotFine) };

    let sync = format!("The sync of {} to revision {}", app.id, revisions(&before.compared));
    let ending = match flags.no_wait {
        true => Ok("has been requested.".to_owned()),
        false => follow(&app, flags.deadline(), |now| ending(&before, &now, &marker))
            .await?
            .unwrap_or_else(|awaited| Err(format!("has not ended in time, and goes on: {awaited}"))),
    };
    match ending {
        Ok(success) => output::result(&format!("{}\n", text::printable(&format!("{sync} {success}"))))?,
        Err(problem) => {
            output::note(&format!("{sync} {problem}"));
            return Ok(Outcome::NotFine);
        }
    }
    Ok(Outcome::Fine)
}

/// Windows that cannot be read do not stop a person: since 2.11 Argo CD enforces them itself.
fn obstacle(scene: &Scene, app: View<Application>) -> Option<String> {
    sync_obstacle(app).or_else(|| match sync_windows(scene, app, Initiator::Person) {
        Windows::Closed(why) => Some(why),
        Windows::Open | Windows::Unknown(_) => None,
    })
}

/// How the sync has ended, well or badly, or else what it waits for.
fn ending(before: &Application, now: &Application, marker: &Name) -> Result<Result<String, String>, String> {
    match &now.operation {
        Some(ours) if ours.marker == *marker && ours.running => Err(ours.message.to_string()),
        Some(ours) if ours.marker == *marker && ours.phase == SyncPhase::Succeeded => {
            let hooks = now.resources.iter().filter(|entry| entry.hook && entry.outcome == Some(Applied::Applied));
            Ok(Ok(match text::list(hooks).as_str() {
                "" => "has succeeded.".to_owned(),
                hooks => format!("has succeeded, with the hooks {hooks}."),
            }))
        }
        Some(ours) if ours.marker == *marker => Ok(Err(format!("ended as {}: {}", ours.phase, ours.message))),
        None if now.operation_requested => Err("waiting for Argo CD to start it".into()),
        // A self-heal can replace the state between two looks, and leaves the history alone.
        _ if now.history.last() != before.history.last() => Ok(Ok("has succeeded.".to_owned())),
        _ => Ok(Err("was replaced by another operation before it was seen to succeed.".to_owned())),
    }
}
