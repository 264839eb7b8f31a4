//! `syncproof refresh`.

use tokio::time::Instant;

use super::app::{App, AppArgs};
use super::request::{Flags, Request, follow};
use super::{Failure, Globals, Outcome, output};
use crate::api::text;
use crate::inputs::{refresh_obstacle, revisions};
use crate::model::{Application, REFRESH};
use crate::plan::Write;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  syncproof refresh shop                  Render it anew, and wait for the comparison
  syncproof refresh shop --allow-unsafe   Even if a new render may invent new Secrets")]
pub struct Args {
    #[command(flatten)]
    flags: Flags,

    #[command(flatten)]
    app: AppArgs,
}

pub async fn run(Args { flags, app }: Args, globals: &Globals) -> Result<Outcome, Failure> {
    let app = app.find(globals).await?;
    let line = match request(flags.allow_unsafe).send(&app).await? {
        None => None,
        Some(_) if flags.no_wait => Some(format!("Asked for a hard refresh of {}.", app.id)),
        Some(_) => answer(&app, flags.deadline())
            .await?
            .map(|now| format!("{} is {} at revision {}.", app.id, now.sync, revisions(&now.compared))),
    };
    let Some(line) = line else { return Ok(Outcome::NotFine) };
    output::result(&format!("{}\n", text::printable(&line)))?;
    Ok(Outcome::Fine)
}

/// Refreshes the app and waits for the comparison. Why that was refused or has failed goes to stderr.
pub async fn hard_refresh(app: &App, allow_unsafe: bool, deadline: Instant) -> Result<Outcome, Failure> {
    let done = request(allow_unsafe).send(app).await?.is_some() && answer(app, deadline).await?.is_some();
    Ok(if done { Outcome::Fine } else { Outcome::NotFine })
}

fn request(allow_unsafe: bool) -> Request {
    Request {
        verb: "refresh",
        reason: "RefreshRequested",
        write: Write::HardRefresh,
        allow_unsafe,
        obstacle: |_, app| refresh_obstacle(app.meta).map(str::to_owned),
    }
}

/// The app after a comparison that succeeded. Argo CD also removes the annotation after one that failed.
async fn answer(app: &App, deadline: Instant) -> Result<Option<Application>, Failure> {
    let answered = follow(app, deadline, |now| match now.meta.annotations.get(REFRESH) {
        Some(_) => Err("waiting for Argo CD to refresh".into()),
        None => Ok(now.facts.clone()),
    });
    let problem = match answered.await? {
        Ok(now) => match now.comparison_error() {
            Some(error) => format!("Argo CD could not compare {}: {}", app.id, error.message),
            None => return Ok(Some(now)),
        },
        Err(_) => format!(
            "Argo CD has not refreshed {} in time. The request stands; look at the application controller.",
            app.id
        ),
    };
    output::note(&problem);
    Ok(None)
}
