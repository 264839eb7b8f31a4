//! `syncproof refresh`: hard-refreshes an Application and waits for Argo CD's comparison.

use tokio::time::Instant;

use super::app::AppArgs;
use super::exit::{Exit, Failure};
use super::globals::Globals;
use super::output;
use super::request::{RequestFlags, send_request};
use super::spinner::Spinner;
use crate::act::app_request::{AppRequest, Consent};
use crate::api::text;
use crate::decide::argocd::sync::revisions;
use crate::model::{Application, Meta, REFRESH, View};
use crate::observe::snapshot::app::App;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  syncproof refresh shop                  Render the app again, and wait for the comparison
  syncproof refresh shop --repo .         First prove from a checkout that the render generates no Secret
  syncproof refresh shop --allow-unsafe   Refresh even if that could regenerate Secrets")]
pub struct Args {
    #[command(flatten)]
    flags: RequestFlags,

    #[command(flatten)]
    app: AppArgs,
}

pub async fn run(Args { flags, app }: Args, globals: &Globals) -> Result<Exit, Failure> {
    let app = app.find(globals).await?;
    let line = match flags.send(&AppRequest::HardRefresh, &app).await? {
        None => None,
        Some(_) if flags.no_wait => Some(format!("Asked for a hard refresh of {}.", app.id)),
        Some(_) => await_comparison(&app, flags.deadline())
            .await?
            .map(|current| format!("{} is {} at revision {}.", app.id, current.sync, revisions(&current.compared))),
    };
    let Some(line) = line else { return Ok(Exit::NotFine) };
    output::result(&format!("{}\n", text::printable(&line)))?;
    Ok(Exit::Fine)
}

/// Hard-refreshes the app and waits for the comparison. If the refresh is refused or fails, prints the reason to
/// stderr.
pub async fn hard_refresh(app: &App, consent: &Consent, deadline: Instant) -> Result<Exit, Failure> {
    let done = send_request(&AppRequest::HardRefresh, app, consent).await?.is_some()
        && await_comparison(app, deadline).await?.is_some();
    Ok(if done { Exit::Fine } else { Exit::NotFine })
}

/// Waits for Argo CD to remove the refresh annotation, and returns the app if the comparison succeeded. Argo CD also
/// removes the annotation after a failed comparison.
async fn await_comparison(app: &App, deadline: Instant) -> Result<Option<Application>, Failure> {
    let is_requested = |meta: &Meta| meta.annotations.get(REFRESH).is_some();
    let waiting_for =
        |current: View<Application>| is_requested(current.meta).then(|| "waiting for Argo CD to refresh".into());
    let (meta, current) = app.poll(deadline, &Spinner::start(), waiting_for).await?;
    let id = &app.id;
    if is_requested(&meta) {
        output::note(&format!(
            "Argo CD has not refreshed {id} in time. The request is still pending; check the application controller."
        ));
    } else if let Some(error) = current.comparison_error() {
        output::note(&format!("Argo CD could not compare {id}: {}", error.message));
    } else {
        return Ok(Some(current));
    }
    Ok(None)
}
