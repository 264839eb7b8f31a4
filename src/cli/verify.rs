//! `syncproof verify`: polls until the pods prove that an Application is rolled out, or until the timeout.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::time::{Instant, sleep, timeout_at};

use super::app::AppArgs;
use super::exit::{Exit, Failure};
use super::globals::Globals;
use super::spinner::Spinner;
use super::text_output::{BAD, GOOD, TextOutput};
use super::{output, refresh};
use crate::analysis::verify::claim::Claim;
use crate::analysis::verify::expected::Expected;
use crate::analysis::verify::proof::Proof;
use crate::api::text;
use crate::client::error::ApiError;
use crate::config::parse_duration;
use crate::model::{Application, SyncTarget};
use crate::observe::snapshot::app::App;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// How long to wait before confirming a proof that relies on DriftReports. The operator writes a changed report within
/// a second.
const REPORT_DELAY: Duration = Duration::from_secs(2);
/// How long a read of the cluster may continue after the timeout.
const READ_GRACE_PERIOD: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
#[command(
    after_help = "Argo CD can report Synced at a new revision while it serves an old render. Proof therefore needs \
--image, a full sync at the revision, or --hard-refresh.

Examples:
  syncproof verify shop --image ghcr.io/acme/shop:1.4.2
  syncproof verify shop --revision \"$(git rev-parse HEAD)\" --hard-refresh --timeout 10m
  syncproof verify shop --context hub --destination-context prod"
)]
pub struct Args {
    #[command(flatten)]
    expected: Expected,

    /// How long to wait for proof; 0s checks once
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = parse_duration)]
    timeout: SignedDuration,

    /// Hard-refresh the app first, which rules out a stale render
    #[arg(long)]
    hard_refresh: bool,

    /// Refresh even if that could regenerate the app's Secrets
    #[arg(long, requires = "hard_refresh")]
    allow_unsafe: bool,

    #[command(flatten)]
    app: AppArgs,
}

pub async fn run(
    Args { expected, timeout, hard_refresh, allow_unsafe, app }: Args,
    globals: &Globals,
) -> Result<Exit, Failure> {
    let deadline = Instant::now() + timeout.unsigned_abs();
    let app = app.find(globals).await?;
    let mut target = compared_target(&app).await?;
    let mut refreshed = None;
    let mut printed = BTreeSet::new();
    let mut pause = FIRST_PAUSE;
    let mut latest: Option<Proof> = None;
    let mut held_before = false;
    loop {
        // Refresh again if the app has since moved to the expected commit, which may reach Argo CD only after the first
        // refresh.
        let needs_refresh = refreshed.as_ref().is_none_or(|done| *done != target && expected.is_in(&target));
        if hard_refresh && needs_refresh {
            if matches!(refresh::hard_refresh(&app, allow_unsafe, deadline).await?, Exit::NotFine) {
                return Ok(Exit::NotFine);
            }
            target = compared_target(&app).await?;
            refreshed = Some(target.clone());
        }

        let began = Instant::now();
        let snapshot = timeout_at(deadline + READ_GRACE_PERIOD, app.read(&Spinner::start())).await;
        match snapshot.unwrap_or(Err(ApiError::Timeout.into())) {
            Ok(snapshot) => {
                let snapshot = snapshot.evaluate(Timestamp::now());
                let view = app.view_in(&snapshot.store)?;
                target = view.compared.clone();
                let proof = Proof::of(&snapshot, view, &expected, refreshed.as_ref())?;
                let holds = proof.holds();
                let relies_on_reports = proof.relies_on_reports;
                latest = Some(proof);
                if holds && (!relies_on_reports || held_before) {
                    break;
                }
                held_before = holds;
                if holds {
                    sleep(REPORT_DELAY).await;
                    continue;
                }
            }
            Err(failure) if latest.is_none() || Instant::now() >= deadline => return Err(failure.into()),
            Err(failure) => {
                output::note(&format!("warning: {failure}"));
                latest.take_if(|proof| proof.holds());
            }
        }
        if Instant::now() >= deadline {
            break;
        }
        let missing: BTreeSet<String> =
            latest.iter().flat_map(Proof::missing).map(|claim| claim.text.clone()).collect();
        missing.difference(&printed).for_each(|text| output::note(&format!("waiting: {text}")));
        printed = missing;
        // Pause for at least twice as long as the read took, so that a slow API server is polled less often.
        tokio::time::sleep_until(deadline.min(Instant::now() + pause.max(began.elapsed() * 2))).await;
        pause = LONGEST_PAUSE.min(pause * 3 / 2);
    }

    let proof = latest.ok_or("the cluster stopped answering")?;
    let mut out = TextOutput::new();
    for Claim { holds, text } in &proof.claims {
        out.paragraph(if *holds { "✓ " } else { "✗ " }, text);
    }
    out.gap();
    if proof.holds() {
        out.line([(GOOD, &format!("{} is proven.", app.id))]);
    } else {
        out.line([(BAD, &format!("{} is not proven after {}.", app.id, text::duration(timeout)))]);
    }
    out.show()?;
    Ok(if proof.holds() { Exit::Fine } else { Exit::NotFine })
}

async fn compared_target(app: &App) -> Result<SyncTarget, Failure> {
    let object = app.fetch().await?;
    let view = object.view::<Application>().ok_or_else(|| format!("cannot read {}", app.id))?;
    app.ensure_local(&view)?;
    Ok(view.compared.clone())
}
