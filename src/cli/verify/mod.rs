//! `syncproof verify`: polls until the pods prove that an Application is rolled out, or until the timeout.

mod repo;
mod report;

use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use tokio::time::{Instant, timeout_at};

use self::repo::Repo;
use super::app::AppArgs;
use super::exit::{Exit, Failure, until_interrupted};
use super::globals::Globals;
use super::polling::{Polling, READ_GRACE_PERIOD, REPORT_DELAY};
use super::spinner::Spinner;
use super::{output, refresh};
use crate::act::app_request::Consent;
use crate::analysis::verify::claim::ClaimName;
use crate::analysis::verify::evidence::Evidence;
use crate::analysis::verify::expected::Expected;
use crate::analysis::verify::proof::Proof;
use crate::api::text;
use crate::client::error::ApiError;
use crate::config::parse_duration;
use crate::model::{Application, SyncTarget};
use crate::observe::snapshot::app::App;
use crate::observe::snapshot::contents::Snapshot;
use crate::render::programs::{Programs, RenderFlags};

#[derive(clap::Args)]
#[command(
    after_help = "Each claim holds, fails or is unchecked. Argo CD can report Synced while it serves an old render, or \
while a changed hook has not run, so full proof takes --repo.

Examples:
  syncproof verify shop --repo . --revision \"$(git rev-parse HEAD)\" --strict
  syncproof verify shop --image ghcr.io/acme/shop:1.4.2 --stable-for 1m --timeout 10m
  syncproof verify shop --context hub --destination-context prod"
)]
pub struct Args {
    #[command(flatten)]
    expected: Expected,

    /// A checkout of the app's repository, from which to render the synced commit and compare it with the cluster
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,

    /// Fail if a claim is unchecked
    #[arg(long)]
    strict: bool,

    /// How long the claims must keep holding, with no container restarting
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = parse_duration)]
    stable_for: SignedDuration,

    /// How long to wait until the claims hold; 0s checks once. --stable-for may run on after this
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = parse_duration)]
    timeout: SignedDuration,

    /// Hard-refresh the app first, which rules out a stale render
    #[arg(long)]
    hard_refresh: bool,

    /// Refresh even if that could regenerate the app's Secrets
    #[arg(long, requires = "hard_refresh")]
    allow_unsafe: bool,

    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: report::Format,

    #[command(flatten)]
    app: AppArgs,

    #[command(flatten)]
    rendering: RenderFlags,
}

pub async fn run(args: Args, globals: &Globals) -> Result<Exit, Failure> {
    let deadline = Instant::now() + args.timeout.unsigned_abs();
    let app = args.app.clone().find(globals).await?;
    let programs = args.repo.as_ref().map(|_| Programs::new(args.rendering.clone())).transpose()?;
    let verify = async {
        let repo = match args.repo.as_ref().zip(programs.as_ref()) {
            Some((path, programs)) => Some(Repo::open(programs, path, &app).await?),
            None => None,
        };
        let target = compared_target(&app).await?;
        Verifier { args: &args, app: &app, deadline, repo, evidence: Evidence::default(), target, is_expected: false }
            .poll()
            .await
    };
    let proof = if programs.is_some() { until_interrupted(verify).await? } else { verify.await? };
    report::show(&proof, &app.id, args.output, args.strict, args.timeout)
}

struct Verifier<'a> {
    args: &'a Args,
    app: &'a App,
    deadline: Instant,
    repo: Option<Repo<'a>>,
    evidence: Evidence,
    /// What Argo CD had compared at the last read, and whether that was the expected revision.
    target: SyncTarget,
    is_expected: bool,
}

impl Verifier<'_> {
    async fn poll(mut self) -> Result<Proof, Failure> {
        let (strict, stable_for) = (self.args.strict, self.args.stable_for.unsigned_abs());
        let (mut polling, started) = (Polling::new(), Instant::now());
        let (mut latest, mut passing_since): (Option<Proof>, Option<Instant>) = (None, None);
        loop {
            if !self.refresh_if_due().await? {
                return Ok(Proof::failing(
                    ClaimName::Render.fails("The hard refresh was refused, or did not complete.").final_if(true),
                ));
            }
            let began = Instant::now();
            let read = timeout_at(self.deadline.max(began) + READ_GRACE_PERIOD, self.app.read(&Spinner::start())).await;
            let mut until = self.deadline;
            match read.unwrap_or(Err(ApiError::Timeout.into())) {
                Ok(snapshot) => {
                    let mut proof = self.prove(snapshot).await?;
                    let restarted =
                        latest.as_ref().filter(|_| passing_since.is_some()).and_then(|it| proof.restarted_since(it));
                    let restarted = restarted.map(|pod| format!("{} has restarted a container.", pod.local()));
                    proof.claims.extend(restarted.map(|fault| ClaimName::Stable.fails(fault)));
                    passing_since = proof.blocking(strict).next().is_none().then(|| passing_since.unwrap_or(began));
                    if proof.awaits_operator {
                        until = until.max(started + REPORT_DELAY);
                    }
                    match passing_since {
                        Some(since) if began >= since + stable_for => return Ok(self.stable(proof)),
                        Some(since) => until = since + stable_for,
                        None if proof.cannot_get_better(strict) && !self.is_refresh_due() => return Ok(proof),
                        None if Instant::now() >= until => return Ok(proof),
                        None => {}
                    }
                    latest = Some(proof);
                }
                Err(failure) if latest.is_none() || began >= self.deadline => return Err(failure.into()),
                Err(failure) => output::note(&format!("warning: {failure}")),
            }
            let mut missing: BTreeSet<String> =
                latest.iter().flat_map(|proof| proof.blocking(strict)).map(|claim| claim.detail.clone()).collect();
            missing.extend(
                passing_since.map(|_| format!("The claims must last for {}.", text::duration(self.args.stable_for))),
            );
            polling.show(missing);
            polling.pause(began, until).await;
        }
    }

    fn stable(&self, mut proof: Proof) -> Proof {
        let fact = format!("That lasted for {}, and no container restarted.", text::duration(self.args.stable_for));
        proof.claims.extend((!self.args.stable_for.is_zero()).then(|| ClaimName::Stable.holds(fact)));
        proof
    }

    /// A refresh is due again if the app has since moved to the expected commit, which may reach Argo CD only after the
    /// first refresh.
    fn is_refresh_due(&self) -> bool {
        self.args.hard_refresh
            && self.evidence.refreshed.as_ref().is_none_or(|done| *done != self.target && self.is_expected)
    }

    /// Returns false if the refresh was refused or failed.
    async fn refresh_if_due(&mut self) -> Result<bool, Failure> {
        if self.is_refresh_due() {
            let proof = match &self.repo {
                Some(repo) => repo.stability().await,
                None => None,
            };
            let consent = Consent { allow_unsafe: self.args.allow_unsafe, proof };
            if refresh::hard_refresh(self.app, &consent, self.deadline).await? == Exit::NotFine {
                return Ok(false);
            }
            self.target = compared_target(self.app).await?;
            self.evidence.refreshed = Some(self.target.clone());
        }
        Ok(true)
    }

    async fn prove(&mut self, snapshot: Snapshot) -> Result<Proof, Failure> {
        let (snapshot, expected) = (snapshot.evaluate(Timestamp::now()), &self.args.expected);
        let app = self.app.view_in(&snapshot.store)?;
        if let Some(repo) = &mut self.repo {
            self.evidence.checkout = Some(repo.evidence(&snapshot.ctx(), app, expected).await?);
        }
        self.target = app.compared.clone();
        self.is_expected = expected.is_reached(&app, self.evidence.checkout.as_ref());
        Ok(Proof::of(&snapshot, app, expected, &self.evidence)?)
    }
}

async fn compared_target(app: &App) -> Result<SyncTarget, Failure> {
    let object = app.fetch().await?;
    let view = object.view::<Application>().ok_or_else(|| format!("cannot read {}", app.id))?;
    app.ensure_local(&view)?;
    Ok(view.compared.clone())
}
