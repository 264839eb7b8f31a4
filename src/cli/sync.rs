//! `syncproof sync`: starts a full sync of an Application and waits for the result.

use compact_str::format_compact;

use super::app::AppArgs;
use super::exit::{Exit, Failure};
use super::globals::Globals;
use super::output;
use super::request::{RequestFlags, send_request};
use super::spinner::Spinner;
use crate::act::app_request::AppRequest;
use crate::analysis::sync_result::SyncResult;
use crate::api::text;
use crate::decide::action::SyncRequest;
use crate::decide::argocd::sync::revisions;
use crate::model::{Application, View};
use crate::observe::key::NoRandomness;

#[derive(clap::Args)]
#[command(after_help = "Syncs the revision that Argo CD last compared, with the app's sync options.

Examples:
  syncproof sync shop                             Sync with hooks, and wait for the result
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
    let request = AppRequest::Sync(SyncRequest { prune, automated: false, marker: marker.clone() });
    let Some(before) = send_request(&request, &app, flags.allow_unsafe).await? else { return Ok(Exit::NotFine) };

    let sync = format!("The sync of {} to revision {}", app.id, revisions(&before.compared));
    let print_success = |how: &str| output::result(&format!("{}\n", text::printable(&format!("{sync} {how}."))));
    if flags.no_wait {
        print_success("has been requested")?;
        return Ok(Exit::Fine);
    }
    let waiting_for = |current: View<Application>| match SyncResult::of(&marker, &before, &current) {
        SyncResult::Running(awaited) => Some(awaited.to_owned()),
        _ => None,
    };
    let (_, current) = app.poll(flags.deadline(), &Spinner::start(), waiting_for).await?;
    let problem = match SyncResult::of(&marker, &before, &current) {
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
