//! `syncproof rotation`: says who still has the old value, and polls until nobody has, or until the timeout.

mod check;
mod report;
mod target;

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use tokio::time::{Instant, timeout_at};

use self::check::{Answer, Check};
use self::target::Target;
use super::app::{DestinationArgs, one_shot_parser};
use super::exit::{Exit, Failure};
use super::fleet::Fleet;
use super::globals::Globals;
use super::output;
use super::polling::{Polling, READ_GRACE_PERIOD, REPORT_DELAY};
use crate::analysis::rotation::verdict::Assumptions;
use crate::api::{CLOCK_TOLERANCE, text, whole_second};
use crate::client::error::ApiError;
use crate::client::json::Json;
use crate::config::{CheckSettings, parse_duration};
use crate::model::{Kind, Name};
use crate::observe::snapshot::spoke::Spoke;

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
    let parser = one_shot_parser(args.checks, &globals)?;
    let mut spokes = args.destination.spokes(&parser, &globals)?;
    if !spokes.is_empty() && !globals.all_namespaces && globals.namespace.is_none() {
        // Looking in another namespace would find no reader, which counts as safe.
        let mut namespaces: BTreeSet<String> = spokes.iter().filter_map(Spoke::namespace).collect();
        if namespaces.len() > 1 {
            let list = text::list(namespaces);
            return Err(format!("the contexts have different namespaces ({list}). Name one with -n, or pass -A").into());
        }
        globals.namespace = namespaces.pop_first();
    }
    // The hub's own pods can hold the value too.
    let hub = globals
        .connection
        .context_name()
        .filter(|hub| !spokes.is_empty() && spokes.iter().all(|it| it.context != *hub));
    spokes.extend(hub.iter().map(|context| Spoke::new(context, &globals.connection)));
    let client = globals.connection.connect().await?;
    let Args { since, reloads_files, kubelet_delay, .. } = args;
    let check = Check {
        fleet: (!spokes.is_empty()).then(|| Fleet::new(&globals, &parser, &client, spokes)),
        added_hub: hub,
        globals: &globals,
        parser: &parser,
        client: &client,
        target,
        keys: args.keys.into_iter().collect(),
        assumptions: Assumptions { since, reloads_files, kubelet_delay },
    };
    let (rotation, gaps) = poll(&check, args.timeout).await?;
    gaps.iter().for_each(|gap| output::note(&format!("warning: {gap}")));
    match args.output {
        Format::Json => output::json(&rotation)?,
        Format::Text => report::text_output(&rotation).show()?,
    }
    Ok(if rotation.safe_to_revoke { Exit::Fine } else { Exit::NotFine })
}

/// Returns the last answer.
async fn poll(check: &Check<'_>, timeout: SignedDuration) -> Result<Answer, Failure> {
    let (started, mut polling, mut has_read) = (Instant::now(), Polling::new(), false);
    let deadline = started + timeout.unsigned_abs();
    loop {
        let (began, mut until) = (Instant::now(), deadline);
        // The first read of a large cluster may take any time.
        let read = match has_read {
            true => timeout_at(deadline.max(began) + READ_GRACE_PERIOD, check.once()).await,
            false => Ok(check.once().await),
        };
        match read.unwrap_or_else(|_| Err(ApiError::Timeout.into())) {
            Ok((rotation, gaps)) => {
                if rotation.awaits_operator {
                    until = until.max(started + REPORT_DELAY);
                }
                if rotation.safe_to_revoke || Instant::now() >= until {
                    return Ok((rotation, gaps));
                }
                if !timeout.is_zero() {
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
