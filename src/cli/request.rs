//! Shared by `refresh` and `sync`: their flags, and printing the outcome of the request.

use jiff::SignedDuration;
use tokio::time::Instant;

use super::exit::Failure;
use super::output;
use super::spinner::Spinner;
use crate::act::app_request::{AppRequest, RequestOutcome};
use crate::config::parse_duration;
use crate::model::Application;
use crate::observe::snapshot::app::App;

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
            output::note(&format!("{} To go ahead regardless, pass --allow-unsafe.", interlock.fix));
        }
        RequestOutcome::Blocked(why) => refuse(&why),
    }
    Ok(None)
}
