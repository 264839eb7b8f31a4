//! `syncproof refresh`.

use tokio::time::Instant;

use super::app::AppArgs;
use super::exit::{Exit, Failure};
use super::globals::Globals;
use super::output;
use super::request::{RequestFlags, poll_app, send_request};
use crate::act::app_request::AppRequest;
use crate::api::text;
use crate::decide::argocd::sync::revisions;
use crate::model::{Application, Meta, REFRESH, View};
use crate::observe::snapshot::app::App;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  syncproof refresh shop                  Render it anew, and wait for the comparison
  syncproof refresh shop --allow-unsafe   Even if a new render may invent new Secrets")]
pub struct Args {
    #[command(flatten)]
    flags: RequestFlags,

    #[command(flatten)]
    app: AppArgs,
}

pub async fn run(Args { flags, app }: Args, globals: &Globals) -> Result<Exit, Failure> {
    let app = app.find(globals).await?;
    let line = match send_request(&AppRequest::HardRefresh, &app, flags.allow_unsafe).await? {
        None => None,
        Some(_) if flags.no_wait => Some(format!("Asked for a hard refresh of {}.", app.id)),
        Some(_) => await_comparison(&app, flags.deadline())
            .await?
            .map(|now| format!("{} is {} at revision {}.", app.id, now.sync, revisions(&now.compared))),
    };
    let Some(line) = line else { return Ok(Exit::NotFine) };
    output::result(&format!("{}\n", text::printable(&line)))?;
    Ok(Exit::Fine)
}

/// Refreshes the app and waits for the comparison. Why that was refused or has failed goes to stderr.
pub async fn hard_refresh(app: &App, allow_unsafe: bool, deadline: Instant) -> Result<Exit, Failure> {
    let done = send_request(&AppRequest::HardRefresh, app, allow_unsafe).await?.is_some()
        && await_comparison(app, deadline).await?.is_some();
    Ok(if done { Exit::Fine } else { Exit::NotFine })
}

/// The app after a comparison that succeeded. Argo CD also removes the annotation after one that failed.
async fn await_comparison(app: &App, deadline: Instant) -> Result<Option<Application>, Failure> {
    let is_requested = |meta: &Meta| meta.annotations.get(REFRESH).is_some();
    let waiting_for = |now: View<Application>| is_requested(now.meta).then(|| "waiting for Argo CD to refresh".into());
    let ((meta, now), id) = (poll_app(app, deadline, waiting_for).await?, &app.id);
    if is_requested(&meta) {
        output::note(&format!(
            "Argo CD has not refreshed {id} in time. The request stands; look at the application controller."
        ));
    } else if let Some(error) = now.comparison_error() {
        output::note(&format!("Argo CD could not compare {id}: {}", error.message));
    } else {
        return Ok(Some(now));
    }
    Ok(None)
}
