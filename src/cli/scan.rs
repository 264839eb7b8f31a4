//! `syncproof scan`.

use std::sync::Arc;

use super::render::{self, Format};
use super::{Failure, Globals, Outcome, live, output};
use crate::api::Severity;
use crate::settings::{Judging, Settings};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  syncproof scan -A                       The whole cluster
  syncproof scan -n shop -o json          One namespace, as a List of DriftReports
  syncproof scan -A --fail-on critical    Exit 1 only for what is broken now")]
pub struct Args {
    /// The form of the result
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,

    /// Exit 1 if a finding is at least this severe
    #[arg(long, value_name = "SEVERITY", default_value = "warning")]
    fail_on: Severity,

    #[command(flatten)]
    judging: Judging,
}

pub async fn run(args: Args, globals: &Globals) -> Result<Outcome, Failure> {
    let settings = Arc::new(Settings::for_single_look(args.judging)?);
    let client = globals.connection.connect().await?;
    let namespace = globals.scope(&client);
    let look = live::read(&client, &settings, namespace).await?.judge(&settings, jiff::Timestamp::now());
    look.gaps.iter().for_each(|gap| output::note(&format!("warning: {gap}")));

    let (model, mut reports) = (look.model, look.reports);
    reports.retain(|subject, _| namespace.is_none_or(|namespace| subject.namespace == namespace));
    output::result(&render::reports(&model, &reports, args.output)?)?;
    let failed = reports.values().any(|status| status.severity >= Some(args.fail_on));
    Ok(if failed { Outcome::NotFine } else { Outcome::Fine })
}
