//! Shared by `refresh` and `sync`: their flags, and printing the outcome of the request.

use std::path::PathBuf;

use jiff::SignedDuration;
use tokio::time::Instant;

use super::exit::{Failure, until_interrupted};
use super::output;
use super::spinner::Spinner;
use crate::act::app_request::{AppRequest, Consent, RequestOutcome, SentRequest};
use crate::api::annotations::RENDER_STABLE;
use crate::config::parse_duration;
use crate::observe::progress::Progress;
use crate::observe::snapshot::app::App;
use crate::render::checkout::Checkout;
use crate::render::programs::{Programs, RenderFlags};
use crate::render::stability::{Revisions, check_stability};

#[derive(Clone, clap::Args)]
pub struct RequestFlags {
    /// Proceed even if that may replace Secrets or volumes
    #[arg(long)]
    pub allow_unsafe: bool,

    /// A checkout of the app's repository. The app is rendered from it twice, as proof that it generates no Secret
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,

    /// Make the request, and do not wait for Argo CD
    #[arg(long)]
    pub no_wait: bool,

    /// How long to wait for Argo CD
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = parse_duration)]
    timeout: SignedDuration,

    #[command(flatten)]
    rendering: RenderFlags,
}

impl RequestFlags {
    pub fn deadline(&self) -> Instant {
        Instant::now() + self.timeout.unsigned_abs()
    }

    /// Renders the app if `--repo` was given, and then sends the request. See [`send_request`].
    pub async fn send(&self, request: &AppRequest, app: &App) -> Result<Option<SentRequest>, Failure> {
        let mut consent = Consent { allow_unsafe: self.allow_unsafe, proof: None };
        if let Some(repo) = &self.repo {
            let programs = Programs::new(self.rendering.clone())?;
            let revisions = match request {
                AppRequest::HardRefresh => Revisions::ComparedAndLatest,
                AppRequest::Sync(_) => Revisions::Compared,
            };
            let spinner = Spinner::start();
            spinner.set_message("Rendering the app twice");
            let render = async {
                let checkout = Checkout::open(&programs, repo).await?;
                Ok(check_stability(&programs, &checkout, app, revisions).await?)
            };
            consent.proof = Some(until_interrupted(render).await?);
        }
        send_request(request, app, &consent).await
    }
}

/// Sends the request. If syncproof refuses to, prints the reason and returns `None`.
pub async fn send_request(request: &AppRequest, app: &App, consent: &Consent) -> Result<Option<SentRequest>, Failure> {
    let outcome = request.send(app, consent, &Spinner::start()).await?;
    let refuse = |why: &str| output::note(&format!("Refusing to {} {}, because {why}.", request.verb(), app.id));
    match outcome {
        RequestOutcome::Sent(sent) => {
            if let Some(interlock) = &sent.ignored {
                output::note(&format!("warning: going ahead, although {}", interlock.why));
            }
            return Ok(Some(*sent));
        }
        RequestOutcome::Unsafe { interlock, gaps } => {
            gaps.iter().for_each(|gap| output::note(gap));
            refuse(&interlock.why);
            let with_repo = match interlock.fix.contains(RENDER_STABLE) && consent.proof.is_none() {
                true => " Or pass --repo DIR, with a checkout of the app's repository, to test the render now.",
                false => "",
            };
            output::note(&format!("{}{with_repo} To go ahead regardless, pass --allow-unsafe.", interlock.fix));
        }
        RequestOutcome::Blocked(why) => refuse(&why),
    }
    Ok(None)
}
