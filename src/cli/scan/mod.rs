//! `syncproof scan`: evaluates a cluster or a dump once, and prints the findings.

mod list;
mod markdown;
mod summary;
mod table;

use self::summary::Summary;
use super::exit::{Exit, Failure};
use super::globals::Globals;
use super::input::{InputArgs, LoadedInput};
use super::output;
use crate::analysis::causes::Problem;
use crate::analysis::{causes, unchecked};
use crate::api::{Severity, Status, text};
use crate::model::{CacheStatus, Id, Kind};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  syncproof scan -A                       The whole cluster
  syncproof scan -n shop -o json          One namespace, as a List of DriftReports
  syncproof scan -A --fail-on critical    Exit 1 only for what is broken now
  syncproof scan -f dump.yaml             The saved output of kubectl get -o yaml; needs no cluster
  argocd app get shop -o yaml | syncproof scan -f -")]
pub struct Args {
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,

    /// Exit 1 if a finding is at least this severe
    #[arg(long, value_name = "SEVERITY", default_value = "warning")]
    fail_on: Severity,

    #[command(flatten)]
    input: InputArgs,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Format {
    /// Grouped by cause, with long groups cut short
    Table,
    /// Grouped by cause, with every finding in full
    Wide,
    /// A List of DriftReports
    Json,
    /// A List of DriftReports
    Yaml,
    /// For a pull request or an incident's notes
    #[value(alias = "md")]
    Markdown,
}

pub async fn run(args: Args, globals: &Globals) -> Result<Exit, Failure> {
    let input = args.input.read(globals).await?;
    let from_files = !args.input.files.is_empty();
    let reports: Vec<(&Id, &Status)> = input.snapshot.reports.iter().filter(|(id, _)| input.covers(id)).collect();

    let problems = causes::group(&input.snapshot, &reports);
    let unchecked = unchecked::describe(&input.snapshot.store, &reports, from_files);
    let failed = problems.iter().any(|problem| problem.severity >= args.fail_on);
    let mut conclusion = conclusion(&input, &problems, !unchecked.is_empty());
    if from_files {
        conclusion += &format!(" Evaluated as of {}.", text::time(input.snapshot.now));
    } else if input.namespace.is_some() && globals.namespace.is_none() {
        conclusion += " Add -A for the whole cluster.";
    }
    let summary = Summary { problems, unchecked, conclusion };

    match args.output {
        Format::Table | Format::Wide => table::text_output(&summary, args.output == Format::Wide).show()?,
        Format::Markdown => output::result(&markdown::document(&summary))?,
        Format::Json | Format::Yaml => {
            let list = list::of(&input.snapshot.store, &reports);
            if args.output == Format::Json {
                output::json(&list)?;
            } else {
                output::result(&serde_saphyr::to_string(&output::printable(&list)?)?)?;
            }
            summary.unchecked.iter().for_each(|gap| output::note(&format!("not checked: {gap}")));
        }
    }
    input.ensure_well_formed()?;
    if input.snapshot.store.cache_status.iter().any(|(.., cache_status)| cache_status == CacheStatus::Unavailable) {
        return Err("the scan is not complete, as the API server failed to list some kinds".into());
    }
    Ok(if failed { Exit::NotFine } else { Exit::Fine })
}

fn conclusion(input: &LoadedInput, problems: &[Problem], partial: bool) -> String {
    let store = &input.snapshot.store;
    let kinds = <Kind as strum::VariantArray>::VARIANTS.iter().filter(|kind| kind.is_subject());
    let objects = kinds.flat_map(|kind| store.all(*kind));
    let checked = text::count(objects.filter(|object| input.covers(&object.meta.id)).count(), "object");
    let place = input.namespace.as_ref().map(|namespace| format!(" for namespace {namespace}")).unwrap_or_default();

    let count = |severity| problems.iter().filter(|problem| problem.severity == severity).count();
    let counts = [Severity::Critical, Severity::Warning, Severity::Info].map(|severity| (count(severity), severity));
    let counts: Vec<_> = counts.iter().filter(|(n, _)| *n > 0).map(|(n, severity)| format!("{n} {severity}")).collect();
    let found = match problems.len() {
        0 if partial => "No findings in what could be checked".to_owned(),
        0 => "No findings".to_owned(),
        total => format!("{} ({})", text::count(total, "problem"), counts.join(", ")),
    };
    format!("{found}. Looked at {checked}{place}.")
}
