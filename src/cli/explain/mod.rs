//! `syncproof explain`: shows the chain around an object, or describes a finding code.

mod chain;
mod query;
mod runbook;
mod tree;

use jiff::Timestamp;
use strum::VariantArray;

use self::query::Query;
use super::exit::{Exit, Failure};
use super::findings::summary::count_problems;
use super::globals::Globals;
use super::input::{InputArgs, Inputs, LoadedInput};
use super::output;
use super::page::Page;
use super::spinner::Spinner;
use crate::analysis::chain::overview::ChainSummary;
use crate::analysis::chain::view::ChainView;
use crate::analysis::locate::{LocateError, locate};
use crate::api::{Code, text};
use crate::model::{Id, Kind};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  syncproof explain app/shop                    From Git to the pods, with the broken link marked
  syncproof explain secret/db -n shop           Who writes it, who reads it, and what a rotation restarts
  syncproof explain deploy/web -f dump.yaml     The same from a dump
  syncproof explain app/shop -o wide            With all evidence, and the fix of each effect
  syncproof explain app/shop -o json            The chain as data
  syncproof explain LastAppliedPoisoned         What a finding means, and what to do
  syncproof explain                             All finding codes")]
pub struct Args {
    /// An object, with its kind named as in kubectl, or a finding code
    #[arg(value_name = "KIND/NAME|CODE", num_args = 0..=2)]
    target: Vec<String>,

    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    input: InputArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// The chain, each cause with its fix, and its effects a line each
    Text,
    /// The chain with its healthy branches, and every finding in full
    Wide,
    /// The chain as data
    Json,
    /// One self-contained page, to attach to an incident
    Html,
}

pub async fn run(args: Args, globals: &Globals) -> Result<Exit, Failure> {
    let is_json = args.output == Format::Json;
    let (kind, namespace, name) = match Query::parse(&args.target.join("/"))? {
        Query::Codes if is_json => {
            return output::json(&Vec::from_iter(Code::VARIANTS.iter().copied().map(runbook::json)))
                .map(|()| Exit::Fine);
        }
        Query::Code(code) if is_json => return output::json(&runbook::json(code)).map(|()| Exit::Fine),
        Query::Codes | Query::Code(_) if args.output == Format::Html => {
            return Err("-o html is for an object. Name one as KIND/NAME".into());
        }
        Query::Codes => return runbook::index().show().map(|()| Exit::Fine),
        Query::Code(code) => return runbook::entry(code).show().map(|()| Exit::Fine),
        Query::Object { kind, namespace, name } => (kind, namespace, name),
    };
    let mut globals = globals.clone();
    if namespace.is_some() {
        globals.namespace = namespace;
        globals.all_namespaces = false;
    }
    if !kind.is_namespaced() {
        (globals.namespace, globals.all_namespaces) = (None, true);
    }
    let (input, id) = if kind == Kind::Application && args.input.files.is_empty() {
        let app = args.input.for_app(name).find(&globals).await?;
        let snapshot = app.read(&Spinner::start()).await?.evaluate(Timestamp::now());
        (LoadedInput::new(snapshot, None), app.id)
    } else {
        locate_in(args.input.read(&globals).await?, kind, &name)?
    };

    let view = ChainView::around(&input.snapshot, &id);
    let exit = if view.findings.iter().any(|finding| finding.alerts()) { Exit::NotFine } else { Exit::Fine };
    match args.output {
        Format::Json => output::json(&view)?,
        Format::Html => show_page(view, &input, &id)?,
        format => chain::text_output(&view, format == Format::Wide).show()?,
    }
    input.ensure_well_formed()?;
    Ok(exit)
}

/// Finds the object, and the one cluster that has it.
fn locate_in(inputs: Inputs, kind: Kind, name: &str) -> Result<(LoadedInput, Id), Failure> {
    inputs.failed.iter().for_each(|context| output::note(&format!("warning: cluster {context} could not be read")));
    let (mut found, mut error) = (Vec::new(), None);
    for input in inputs.clusters {
        match locate(&input.snapshot.store, kind, input.namespace.as_deref(), name) {
            Ok(id) => found.push((input, id)),
            Err(absent @ LocateError::Absent { .. }) => error = error.or(Some(absent)),
            Err(other) => return Err(input.labelled(&other.to_string()).into()),
        }
    }
    if found.len() > 1 {
        let clusters = text::list(found.iter().flat_map(|(input, _)| &input.cluster));
        return Err(format!("there is a {kind} {name:?} in {clusters}. Pass only one --destination-context").into());
    }
    found.pop().ok_or_else(|| error.map(|error| error.to_string()).unwrap_or_default().into())
}

fn show_page(view: ChainView, input: &LoadedInput, focus: &Id) -> Result<(), Failure> {
    let (snapshot, cluster) = (&input.snapshot, input.cluster.clone().unwrap_or_default());
    let ChainView { chain, usage, history, problems, unchecked, .. } = view;
    let found = count_problems(&problems, unchecked.is_empty());
    let conclusion = format!("{found}. Evaluated as of {}.", text::time(snapshot.now));
    let chains = chain
        .into_iter()
        .map(|root| ChainSummary { cluster: cluster.clone(), ..ChainSummary::of(snapshot, root) })
        .collect();
    let (title, unchecked) = (format!("syncproof explain {focus}"), Vec::from_iter(unchecked));
    Page { usage, history, ..Page::new(title, &conclusion, &problems, &unchecked, chains) }.show()
}
