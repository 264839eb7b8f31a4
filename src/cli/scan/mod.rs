//! `syncproof scan`.

mod list;
mod markdown;
mod problems;
mod table;
mod unchecked;

use super::source::{Reading, Source};
use super::{Failure, Globals, Outcome, output};
use crate::api::{Severity, Status, text};
use crate::model::{Application, Coverage, Id, Kind};
use problems::Problem;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  syncproof scan -A                       The whole cluster
  syncproof scan -n shop -o json          One namespace, as a List of DriftReports
  syncproof scan -A --fail-on critical    Exit 1 only for what is broken now
  syncproof scan -f dump.yaml             What kubectl get -o yaml saved, with no cluster
  argocd app get shop -o yaml | syncproof scan -f -")]
pub struct Args {
    /// The form of the result
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,

    /// Exit 1 if a finding is at least this severe
    #[arg(long, value_name = "SEVERITY", default_value = "warning")]
    fail_on: Severity,

    #[command(flatten)]
    source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Format {
    /// Grouped by cause, with long groups cut short
    Table,
    /// The same with every finding in full
    Wide,
    /// A List of DriftReports
    Json,
    /// A List of DriftReports
    Yaml,
    /// For a pull request or an incident's notes
    #[value(alias = "md")]
    Markdown,
}

/// What the formats for people show.
struct Summary<'a> {
    problems: Vec<Problem<'a>>,
    /// What could not be checked, a sentence each.
    unchecked: Vec<String>,
    conclusion: String,
}

pub async fn run(args: Args, globals: &Globals) -> Result<Outcome, Failure> {
    let reading = args.source.read(globals).await?;
    let from_files = !args.source.files.is_empty();
    let reports: Vec<(&Id, &Status)> = reading.look.reports.iter().filter(|(id, _)| concerns(&reading, id)).collect();

    let problems = problems::group(&reading.look, &reports);
    let unchecked = unchecked::describe(&reading, &reports, from_files);
    let failed = problems.iter().any(|problem| problem.severity >= args.fail_on);
    let mut conclusion = conclusion(&reading, &problems, !unchecked.is_empty());
    if from_files {
        conclusion += &format!(" Judged as of {}.", text::time(reading.look.now));
    } else if reading.namespace.is_some() && globals.namespace.is_none() {
        conclusion += " Add -A for the whole cluster.";
    }
    let summary = Summary { problems, unchecked, conclusion };

    match args.output {
        Format::Table | Format::Wide => table::page(&summary, args.output == Format::Wide).show()?,
        Format::Markdown => output::result(&markdown::document(&summary))?,
        Format::Json | Format::Yaml => {
            let list = list::of(&reading.look.model, &reports);
            let text = match args.output {
                Format::Json => serde_json::to_string_pretty(&list)? + "\n",
                _ => serde_saphyr::to_string(&list)?,
            };
            output::result(&text)?;
            summary.unchecked.iter().for_each(|gap| output::note(&format!("not checked: {gap}")));
        }
    }
    reading.ensure_whole()?;
    if reading.look.model.coverage.iter().any(|(.., coverage)| coverage == Coverage::Unavailable) {
        return Err("the scan is not complete, as the API server failed to list some kinds".into());
    }
    Ok(if failed { Outcome::NotFine } else { Outcome::Fine })
}

/// A namespace comes with the Applications that deploy to it, and with what its own Applications manage.
fn concerns(reading: &Reading, subject: &Id) -> bool {
    let Some(namespace) = &reading.namespace else { return true };
    let look = &reading.look;
    let deploys_here = || {
        let app = look.model.get::<Application>(subject);
        app.is_some_and(|app| app.destination.local && app.destination.namespace == namespace)
    };
    let managed_from_here = || {
        let apps = look.model.object(subject).map(|object| look.scene().apps_of(&object.meta));
        apps.is_some_and(|apps| apps.iter().any(|app| app.namespace() == namespace))
    };
    subject.namespace == namespace || deploys_here() || managed_from_here()
}

fn conclusion(reading: &Reading, problems: &[Problem], partial: bool) -> String {
    let model = &reading.look.model;
    let kinds = <Kind as strum::VariantArray>::VARIANTS.iter().filter(|kind| kind.is_subject());
    let objects = kinds.flat_map(|kind| model.namespaces().flat_map(|namespace| model.objects(*kind, namespace)));
    let checked = text::count(objects.filter(|object| concerns(reading, &object.meta.id)).count(), "object");
    let place = reading.namespace.as_ref().map(|namespace| format!(" for namespace {namespace}")).unwrap_or_default();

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
