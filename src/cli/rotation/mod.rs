//! `syncproof rotation`: says who still has the old value, and polls until nobody has, or until the timeout.

mod report;
mod target;

use jiff::{SignedDuration, Timestamp};
use tokio::time::{Instant, timeout_at};

use self::target::Target;
use super::app::DestinationArgs;
use super::exit::{Exit, Failure};
use super::globals::Globals;
use super::input::Clusters;
use super::output;
use super::polling::{Polling, READ_GRACE_PERIOD, REPORT_DELAY};
use crate::analysis::rotation::carriers::Keys;
use crate::analysis::rotation::readers::subjects_to_evaluate;
use crate::analysis::rotation::verdict::Assumptions;
use crate::analysis::rotation::view::Rotation;
use crate::api::{CLOCK_TOLERANCE, text, whole_second};
use crate::client::error::ApiError;
use crate::client::json::Json;
use crate::config::{CheckSettings, parse_duration};
use crate::model::{Kind, Name};
use crate::observe::snapshot::contents::Snapshot;

#[derive(clap::Args)]
#[command(
    after_help = "Each container that reads the value is current, old or unknown. The exit status is 0 only if all \
are current. Nothing is written, and no value is shown.

Examples:
  syncproof rotation secret/db -n shop
  syncproof rotation secret/db -n shop --key password --since 2026-01-31T09:00:00Z --timeout 15m
  syncproof rotation vault/shop-prod/db-password -A --since 10m -o json"
)]
pub struct Args {
    /// A Secret, a ConfigMap or a secret source such as an ExternalSecret, or a vault entry as vault/VAULT/OBJECT
    #[arg(value_name = "KIND/NAME", required = true, num_args = 1..=2)]
    target: Vec<String>,

    /// Follow only these keys of the Secret or ConfigMap
    #[arg(long = "key", value_name = "LIST", value_delimiter = ',')]
    keys: Vec<Name>,

    /// When the vault was written, or a moment before: a time with its zone, or a duration before now. Each source must
    /// have synced, and each Secret changed, since then
    #[arg(long, value_name = "TIME", value_parser = parse_since)]
    since: Option<Timestamp>,

    /// How long to wait until it is safe to revoke; 0s checks once
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = parse_duration)]
    timeout: SignedDuration,

    /// Vouch that every process reads its mounted files again when they change
    #[arg(long)]
    reloads_files: bool,

    /// The longest time that a kubelet takes to refresh a mounted file
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = parse_duration)]
    kubelet_delay: SignedDuration,

    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    destination: DestinationArgs,

    #[command(flatten)]
    checks: CheckSettings,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub async fn run(args: Args, globals: &Globals) -> Result<Exit, Failure> {
    let target = Target::parse(&args.target.join("/"))?;
    if !args.keys.is_empty() && !matches!(target, Target::Object { kind: Kind::Secret | Kind::ConfigMap, .. }) {
        return Err("--key is only for a Secret or ConfigMap".into());
    }
    let mut globals = globals.clone();
    if let Target::Object { namespace: Some(namespace), .. } = &target {
        globals.namespace = Some(namespace.clone());
    }
    let parser = args.destination.parser(args.checks.clone(), &globals)?;
    let clusters = Clusters::connect(&args.destination, parser, &globals).await?;
    let scope = clusters.scope(&globals);
    // With -A, -n still says where the object is.
    let home = if matches!(target, Target::Object { .. }) { globals.namespace.as_deref().or(scope) } else { scope };
    let (rotation, gaps) = Check { args: &args, target, clusters: &clusters, home, scope }.poll().await?;
    gaps.iter().for_each(|gap| output::note(&format!("warning: {gap}")));
    match args.output {
        Format::Json => output::json(&rotation)?,
        Format::Text => report::text_output(&rotation).show()?,
    }
    Ok(if rotation.safe_to_revoke { Exit::Fine } else { Exit::NotFine })
}

struct Check<'a> {
    args: &'a Args,
    target: Target,
    clusters: &'a Clusters,
    /// The namespace of the target, and the one to read. `None` is all namespaces.
    home: Option<&'a str>,
    scope: Option<&'a str>,
}

impl Check<'_> {
    /// Returns the last answer, and what could not be read for it.
    async fn poll(mut self) -> Result<(Rotation, Vec<String>), Failure> {
        let (started, mut polling, mut has_read) = (Instant::now(), Polling::new(), false);
        let deadline = started + self.args.timeout.unsigned_abs();
        loop {
            let (began, mut until) = (Instant::now(), deadline);
            // The first read of a large cluster may take any time.
            let read = match has_read {
                true => timeout_at(deadline.max(began) + READ_GRACE_PERIOD, self.once()).await,
                false => Ok(self.once().await),
            };
            match read.unwrap_or_else(|_| Err(ApiError::Timeout.into())) {
                Ok((rotation, gaps)) => {
                    if rotation.awaits_operator {
                        until = until.max(started + REPORT_DELAY);
                    }
                    if rotation.safe_to_revoke || Instant::now() >= until {
                        return Ok((rotation, gaps));
                    }
                    if !self.args.timeout.is_zero() {
                        polling.show(report::awaited(&rotation));
                    }
                }
                Err(failure) if !has_read || began >= deadline => return Err(failure),
                Err(failure) => output::note(&format!("warning: {failure}")),
            }
            has_read = true;
            polling.pause(began, until).await;
        }
    }

    async fn once(&mut self) -> Result<(Rotation, Vec<String>), Failure> {
        let keys: Keys = self.args.keys.iter().cloned().collect();
        // The time is taken first, because a wait counts as over only if it was over before the cluster was read.
        let now = Timestamp::now();
        let mut snapshot = self.clusters.read(self.scope).await?;
        let mut carriers = self.target.carriers(&snapshot.store, self.home, &keys)?;
        let has_all_namespaces =
            |wider: &Snapshot| [Kind::Secret, Kind::Pod].iter().all(|it| wider.store.is_known(*it, ""));
        if self.scope.is_some()
            && carriers.may_be_copied(&snapshot.store)
            && let Some(wider) = self.clusters.read(None).await.ok().filter(has_all_namespaces)
        {
            (self.scope, snapshot) = (None, wider);
            carriers = self.target.carriers(&snapshot.store, self.home, &keys)?;
        }
        let Args { since, reloads_files, kubelet_delay, .. } = *self.args;
        let snapshot = snapshot.evaluate_in_order(now, |store| subjects_to_evaluate(store, &carriers));
        let rotation =
            Rotation::of(&snapshot, &carriers, self.scope, Assumptions { since, reloads_files, kubelet_delay });
        Ok((rotation, snapshot.gaps))
    }
}

fn parse_since(typed: &str) -> Result<Timestamp, String> {
    let now = Timestamp::now();
    let ago = || now.checked_sub(parse_duration(typed).ok()?).ok();
    match Json::parse_time(typed).or_else(ago) {
        Some(since) if since > now + CLOCK_TOLERANCE => {
            Err(format!("that is in the future: it is {} now", text::time(now)))
        }
        Some(since) => Ok(whole_second(since)),
        None => Err("expected a time with its zone, such as 2026-01-31T09:00:00Z, or a duration, such as 10m".into()),
    }
}
