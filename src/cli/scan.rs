//! `syncproof scan`: evaluates a cluster or a dump once, and prints the findings.

use std::collections::BTreeSet;

use super::exit::{Exit, Failure};
use super::findings::summary::{ClusterReport, Summary};
use super::findings::{self, Format};
use super::globals::Globals;
use super::input::{InputArgs, Inputs, LoadedInput};
use crate::analysis::chain::overview::{ChainSummary, overview};
use crate::analysis::unchecked;
use crate::api::{Severity, Status, text};
use crate::model::{CacheStatus, Id, Kind};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  syncproof scan -A                       The whole cluster
  syncproof scan -n shop -o json          One namespace, as a List of DriftReports
  syncproof scan -A -o html > scan.html   A page to look at, or to attach to an incident
  syncproof scan -A --fail-on critical    Exit 1 only for what is broken now
  syncproof scan -A --context hub --destination-context prod --destination-context staging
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
    let Inputs { clusters, unreached, failed } = args.input.read(globals).await?;
    let (mut reports, mut unchecked, from_files) = (Vec::new(), unreached, !args.input.files.is_empty());
    for input in &clusters {
        let (snapshot, cluster) = (&input.snapshot, input.cluster.as_deref());
        let covered: Vec<(&Id, &Status)> = snapshot.reports.iter().filter(|(id, _)| input.covers(id)).collect();
        let gaps = unchecked::describe(snapshot, &covered, |id| input.covers(id), from_files);
        unchecked.extend(gaps.iter().map(|gap| input.labelled(gap)));
        reports.extend(covered.into_iter().filter_map(|(id, status)| {
            Some(ClusterReport { cluster, subject: &snapshot.store.object(id)?.meta, status })
        }));
    }

    let mut scope = scope(&clusters);
    if let Some(first) = clusters.first().filter(|_| from_files || args.output == Format::Html) {
        scope += &format!(" Evaluated as of {}.", text::time(first.snapshot.now));
    } else if !globals.all_namespaces && globals.namespace.is_none() {
        scope += " Add -A for the whole cluster.";
    }
    let mut statuses = clusters.iter().flat_map(|input| input.snapshot.store.cache_status.iter());
    let has_failed_list = statuses.any(|(.., status)| status == CacheStatus::Unavailable);
    let is_incomplete = has_failed_list || !failed.is_empty();
    let summary = Summary { is_incomplete, ..Summary::new("scan", reports, unchecked, &scope) };
    findings::show(&summary, args.output, || clusters.iter().flat_map(chains).collect())?;

    clusters.iter().try_for_each(LoadedInput::ensure_well_formed)?;
    if !failed.is_empty() {
        return Err(format!("the scan is not complete, as {} could not be read", text::list(failed)).into());
    }
    if has_failed_list {
        return Err("the scan is not complete, as the API server failed to list some kinds".into());
    }
    Ok(if summary.has_problem_of(args.fail_on) { Exit::NotFine } else { Exit::Fine })
}

fn chains(input: &LoadedInput) -> impl Iterator<Item = ChainSummary> {
    let chains = overview(&input.snapshot, |id| input.covers(id)).into_iter();
    chains.map(|chain| ChainSummary { cluster: input.cluster.clone().unwrap_or_default(), ..chain })
}

fn scope(inputs: &[LoadedInput]) -> String {
    let count = |input: &LoadedInput| {
        let objects = Kind::watched().filter(|kind| kind.is_subject()).flat_map(|kind| input.snapshot.store.all(kind));
        objects.filter(|object| input.covers(&object.meta.id)).count()
    };
    let checked = text::count(inputs.iter().map(count).sum(), "object");
    let namespaces: BTreeSet<&String> = inputs.iter().flat_map(|input| &input.namespace).collect();
    let clusters = inputs.iter().flat_map(|input| &input.cluster);
    let places = [(" for namespace ", text::list(namespaces)), (" in ", text::list(clusters))];
    let places =
        places.into_iter().filter(|(_, names)| !names.is_empty()).map(|(lead, names)| lead.to_owned() + &names);
    format!("Looked at {checked}{}.", String::from_iter(places))
}
