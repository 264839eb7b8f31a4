//! Shared by `refresh` and `sync`: their flags, sending the request, and waiting for Argo CD.

use std::time::Duration;

use jiff::SignedDuration;
use tokio::time::{Instant, sleep};

use super::exit::Failure;
use super::output;
use super::spinner::Spinner;
use crate::act::app_request::{AppRequest, RequestOutcome};
use crate::config::parse_duration;
use crate::model::{Application, Meta, View};
use crate::observe::progress::Progress;
use crate::observe::snapshot::app::App;

const MAX_FAILED_READS: u32 = 5;
const POLL_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, clap::Args)]
pub struct RequestFlags {
    /// Proceed even if that may replace Secrets or volumes
    #[arg(long)]
    pub allow_unsafe: bool,

    /// Make the request, and do not wait for Argo CD
    #[arg(long)]
    pub no_wait: bool,

    /// How long to wait for Argo CD
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = parse_duration)]
    timeout: SignedDuration,
}

impl RequestFlags {
    pub fn deadline(self) -> Instant {
        Instant::now() + self.timeout.unsigned_abs()
    }
}

/// Sends the request and returns the Application as it was just before. If syncproof refuses to send the request,
/// prints the reason and returns `None`.
pub async fn send_request(request: &AppRequest, app: &App, allow_unsafe: bool) -> Result<Option<Application>, Failure> {
    let outcome = request.send(app, allow_unsafe, &Spinner::start()).await?;
    let refuse = |why: &str| output::note(&format!("Refusing to {} {}, because {why}.", request.verb(), app.id));
    match outcome {
        RequestOutcome::Sent { before, ignored } => {
            if let Some(interlock) = ignored {
                output::note(&format!("warning: going ahead, although {}", interlock.why));
            }
            return Ok(Some(*before));
        }
        RequestOutcome::Unsafe { interlock, gaps } => {
            gaps.iter().for_each(|gap| output::note(gap));
            refuse(&interlock.why);
            output::note(&format!("{} To go ahead regardless, pass --allow-unsafe.", interlock.way_out));
        }
        RequestOutcome::Blocked(why) => refuse(&why),
    }
    Ok(None)
}

/// Polls the Application until `waiting_for` returns `None` or the deadline passes. Returns the last version read.
pub async fn poll_app(
    app: &App,
    deadline: Instant,
    waiting_for: impl Fn(View<Application>) -> Option<String>,
) -> Result<(Meta, Application), Failure> {
    let spinner = Spinner::start();
    let mut failures = 0;
    loop {
        match app.fetch().await {
            Ok(object) => {
                failures = 0;
                let current = object.view::<Application>().ok_or("the object is not an Application")?;
                match waiting_for(current) {
                    Some(awaited) if Instant::now() < deadline => spinner.say(&awaited),
                    _ => return Ok((current.meta.clone(), current.facts.clone())),
                }
            }
            // Tolerate a few failed reads in a row: the request is already sent, so they should not fail a pipeline.
            Err(_) if failures < MAX_FAILED_READS => failures += 1,
            Err(error) => return Err(error.into()),
        }
        sleep(POLL_INTERVAL).await;
    }
}
