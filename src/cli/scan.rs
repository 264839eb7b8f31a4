//! `syncproof scan`: evaluates a cluster or a dump once, and prints the findings.

use super::exit::{Exit, Failure};
use super::findings::summary::Summary;
use super::findings::{self, Format};
use super::globals::Globals;
use super::input::{InputArgs, LoadedInput};
use crate::analysis::chain::overview::overview;
use crate::analysis::unchecked;
use crate::api::{Severity, Status, text};
use crate::model::{CacheStatus, Id, Kind};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  syncproof scan -A                       The whole cluster
  syncproof scan -n shop -o json          One namespace, as a List of DriftReports
  syncproof scan -A -o html > scan.html   A page to look at, or to attach to an incident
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

pub async fn run(args: Args, globals: &Globals) -> Result<Exit, Failure> {
    let input = args.input.read(globals).await?;
    let (snapshot, from_files) = (&input.snapshot, !args.input.files.is_empty());
    let reports: Vec<(&Id, &Status)> = snapshot.reports.iter().filter(|(id, _)| input.covers(id)).collect();

    let unchecked = unchecked::describe(snapshot, &reports, |id| input.covers(id), from_files);
    let mut scope = scope(&input);
    if from_files || args.output == Format::Html {
        scope += &format!(" Evaluated as of {}.", text::time(snapshot.now));
    } else if input.namespace.is_some() && globals.namespace.is_none() {
        scope += " Add -A for the whole cluster.";
    }
    let reports = reports.into_iter().filter_map(|(id, status)| Some((&snapshot.store.object(id)?.meta, status)));
    let is_incomplete = snapshot.store.cache_status.iter().any(|(.., status)| status == CacheStatus::Unavailable);
    let summary = Summary { is_incomplete, ..Summary::new("scan", reports.collect(), unchecked, &scope) };
    findings::show(&summary, args.output, || overview(snapshot, |id| input.covers(id)))?;

    input.ensure_well_formed()?;
    if is_incomplete {
        return Err("the scan is not complete, as the API server failed to list some kinds".into());
    }
    Ok(if summary.has_problem_of(args.fail_on) { Exit::NotFine } else { Exit::Fine })
}

fn scope(input: &LoadedInput) -> String {
    let kinds = Kind::watched().filter(|kind| kind.is_subject());
    let objects = kinds.flat_map(|kind| input.snapshot.store.all(kind));
    let checked = text::count(objects.filter(|object| input.covers(&object.meta.id)).count(), "object");
    let place = input.namespace.as_ref().map(|namespace| format!(" for namespace {namespace}")).unwrap_or_default();
    format!("Looked at {checked}{place}.")
}
