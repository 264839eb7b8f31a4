//! `syncproof verify`.

mod images;
mod proof;

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::SignedDuration;
use tokio::time::{Instant, sleep, timeout_at};

use super::app::{App, AppArgs};
use super::page::{BAD, GOOD, Page};
use super::{Failure, Globals, Outcome, output, refresh};
use crate::api::text;
use crate::model::{Application, Image, Render};
use crate::settings::parse_duration;
use proof::{Claim, Proof};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// The operator writes a changed report within a second.
const REPORT_DELAY: Duration = Duration::from_secs(2);
/// How long a look that began in time may go on after the timeout.
const LAST_LOOK: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
#[command(
    after_help = "Argo CD can say Synced at a new revision while it serves an old render. So proof takes --image, a full sync \
at the revision, or --hard-refresh.

Examples:
  syncproof verify shop --image ghcr.io/acme/shop:1.4.2
  syncproof verify shop --revision \"$(git rev-parse HEAD)\" --hard-refresh --timeout 10m
  syncproof verify shop --context hub --destination-context prod"
)]
pub struct Args {
    #[command(flatten)]
    expected: Expected,

    /// How long to wait for proof; 0s looks once
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = parse_duration)]
    timeout: SignedDuration,

    /// Have Argo CD render the app anew first, which rules out a stale render
    #[arg(long)]
    hard_refresh: bool,

    /// Refresh even if that could regenerate the app's Secrets
    #[arg(long, requires = "hard_refresh")]
    allow_unsafe: bool,

    #[command(flatten)]
    app: AppArgs,
}

#[derive(clap::Args)]
struct Expected {
    /// An image that must be in ready pods, with no other version of it in the app. Can be repeated
    #[arg(long = "image", value_name = "IMAGE", value_parser = parse_image)]
    images: Vec<String>,

    /// The commit or chart version that must be deployed. Repeat it for several sources [default: the app's]
    #[arg(long = "revision", value_name = "REVISION", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    revisions: Vec<String>,

    /// Do not ask whether pods started before their Secrets and ConfigMaps changed
    #[arg(long)]
    ignore_config: bool,
}

pub async fn run(
    Args { expected, timeout, hard_refresh, allow_unsafe, app }: Args,
    globals: &Globals,
) -> Result<Outcome, Failure> {
    let deadline = Instant::now() + timeout.unsigned_abs();
    let app = app.find(globals).await?;
    let mut render = current_render(&app).await?;
    let (mut refreshed, mut told, mut pause) = (None, BTreeSet::new(), FIRST_PAUSE);
    let (mut latest, mut held_before): (Option<Proof>, bool) = (None, false);
    loop {
        // The expected commit may reach Argo CD only after the first refresh.
        let is_due = refreshed.as_ref().is_none_or(|done| *done != render && expected.is_in(&render));
        if hard_refresh && is_due {
            if matches!(refresh::hard_refresh(&app, allow_unsafe, deadline).await?, Outcome::NotFine) {
                return Ok(Outcome::NotFine);
            }
            render = current_render(&app).await?;
            refreshed = Some(render.clone());
        }

        let began = Instant::now();
        let look = timeout_at(deadline + LAST_LOOK, app.look()).await;
        match look.unwrap_or_else(|_| Err("the API server did not answer in time".into())) {
            Ok(look) => {
                let view = app.within(&look)?;
                render = view.compared.clone();
                let proof = Proof::of(&look, view, &expected, refreshed.as_ref())?;
                let holds = proof.holds();
                let rests_on_reports = proof.rests_on_reports;
                latest = Some(proof);
                if holds && (!rests_on_reports || held_before) {
                    break;
                }
                held_before = holds;
                if holds {
                    sleep(REPORT_DELAY).await;
                    continue;
                }
            }
            Err(failure) if latest.is_none() || Instant::now() >= deadline => return Err(failure),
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
        missing.difference(&told).for_each(|text| output::note(&format!("waiting: {text}")));
        told = missing;
        // A slow API server is asked less often.
        tokio::time::sleep_until(deadline.min(Instant::now() + pause.max(began.elapsed() * 2))).await;
        pause = LONGEST_PAUSE.min(pause * 3 / 2);
    }

    let proof = latest.ok_or("the cluster stopped answering")?;
    let mut page = Page::new();
    for Claim { holds, text } in &proof.claims {
        page.paragraph(if *holds { "✓ " } else { "✗ " }, text);
    }
    page.gap();
    match proof.holds() {
        true => page.line([(GOOD, &format!("{} is proven.", app.id))]),
        false => page.line([(BAD, &format!("{} is not proven after {}.", app.id, text::duration(timeout)))]),
    }
    page.show()?;
    Ok(if proof.holds() { Outcome::Fine } else { Outcome::NotFine })
}

async fn current_render(app: &App) -> Result<Render, Failure> {
    let object = app.fetch().await?;
    let view = object.view::<Application>().ok_or_else(|| format!("cannot read {}", app.id))?;
    if !view.destination.local {
        let (id, cluster) = (&app.id, &view.destination.cluster);
        return Err(format!(
            "{id} deploys to another cluster ({cluster}). Name its context with --destination-context"
        )
        .into());
    }
    Ok(view.compared.clone())
}

impl Expected {
    fn is_in(&self, render: &Render) -> bool {
        let is_hash = |text: &str| text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let names = |wanted: &str, actual: &str| {
            wanted == actual || (is_hash(wanted) && is_hash(actual) && actual.starts_with(&wanted.to_lowercase()))
        };
        self.revisions.iter().all(|wanted| render.revisions.iter().any(|actual| names(wanted, actual)))
    }
}

fn parse_image(text: &str) -> Result<String, &'static str> {
    Image::parse(text).map(|_| text.to_owned()).ok_or("expected REPOSITORY:TAG or REPOSITORY@DIGEST")
}
