//! `syncproof sync`: starts a full sync of an Application and waits for the result.

use compact_str::format_compact;

use super::app::AppArgs;
use super::exit::{Exit, Failure};
use super::globals::Globals;
use super::output;
use super::request::RequestFlags;
use super::spinner::Spinner;
use crate::act::app_request::AppRequest;
use crate::analysis::sync_result::SyncResult;
use crate::api::annotations::ALLOW_SYNC;
use crate::api::text;
use crate::client::writer::Writer;
use crate::decide::action::SyncRequest;
use crate::decide::argocd::sync::revisions;
use crate::decide::command::Command;
use crate::model::{Application, Meta, Name, View};
use crate::observe::key::NoRandomness;
use crate::observe::snapshot::app::App;

#[derive(clap::Args)]
#[command(after_help = "Syncs the revision that Argo CD last compared, with the app's sync options.

Examples:
  syncproof sync shop                             Sync with hooks, and wait for the result
  syncproof sync shop --repo .                    First prove from a checkout that the render generates no Secret
  syncproof refresh shop && syncproof sync shop   The same, for a commit that was just pushed")]
pub struct Args {
    /// Delete the objects that are no longer rendered
    #[arg(long)]
    prune: bool,

    #[command(flatten)]
    flags: RequestFlags,

    #[command(flatten)]
    app: AppArgs,
}

pub async fn run(Args { prune, flags, app }: Args, globals: &Globals) -> Result<Exit, Failure> {
    let app = app.find(globals).await?;
    let token = getrandom::u32().map_err(NoRandomness)?;
    let marker = format_compact!("sync-{token:08x}");
    let request = SyncRequest { prune, automated: false, marker: marker.clone(), passes_guard: false };
    let Some(sent) = flags.send(&AppRequest::Sync(request), &app).await? else { return Ok(Exit::NotFine) };
    let (meta, before) = &sent.before;
    if sent.passed_guard {
        end_allowance(&app, meta).await;
    }
    report(&app, &flags, &marker, before).await
}

/// Puts `syncproof.dev/allow-sync` back as it was, so that the guard does not also let self-heal through. The guard
/// checks only the start of an operation.
async fn end_allowance(app: &App, before: &Meta) {
    let writer = Writer::unfenced(app.hub.clone());
    if writer.set_allow_sync(&app.id, before.annotations.get(ALLOW_SYNC)).await.is_err() {
        let remove = Command::kubectl(&app.parser.settings.clusters, "annotate", before).removing(ALLOW_SYNC);
        output::note(&format!("The guard lets every sync of this revision through until you run `{remove}`."));
    }
}

/// Waits for the sync that has `marker`, unless the flags say not to, and prints its result.
async fn report(app: &App, flags: &RequestFlags, marker: &Name, before: &Application) -> Result<Exit, Failure> {
    let sync = format!("The sync of {} to revision {}", app.id, revisions(&before.compared));
    let print_success = |how: &str| output::result(&format!("{}\n", text::printable(&format!("{sync} {how}."))));
    if flags.no_wait {
        print_success("has been requested")?;
        return Ok(Exit::Fine);
    }
    let waiting_for = |current: View<Application>| match SyncResult::of(marker, before, &current) {
        SyncResult::Running(awaited) => Some(awaited.to_owned()),
        _ => None,
    };
    let (_, current) = app.poll(flags.deadline(), &Spinner::start(), waiting_for).await?;
    let problem = match SyncResult::of(marker, before, &current) {
        SyncResult::Succeeded { hooks } => {
            let hooks =
                if hooks.is_empty() { String::new() } else { format!(", with the hooks {}", text::list(hooks)) };
            print_success(&format!("has succeeded{hooks}"))?;
            return Ok(Exit::Fine);
        }
        SyncResult::Running(awaited) => format!("did not finish in time and is still running: {awaited}"),
        SyncResult::Failed(operation) => format!("ended as {}: {}", operation.phase, operation.message),
        SyncResult::Replaced => "was replaced by another operation before it was seen to succeed.".into(),
    };
    output::note(&format!("{sync} {problem}"));
    Ok(Exit::NotFine)
}
