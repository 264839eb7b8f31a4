//! `syncproof explain`: shows the chain around an object, or describes a finding code.

mod chain;
mod query;
mod runbook;

use jiff::Timestamp;

use self::query::Query;
use super::exit::{Exit, Failure};
use super::globals::Globals;
use super::input::{InputArgs, LoadedInput};
use super::output;
use super::spinner::Spinner;
use crate::analysis::chain::view::ChainView;
use crate::api::{Code, Finding, text};
use crate::model::{CacheStatus, Id, Kind};

use strum::VariantArray;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  syncproof explain app/shop                    From Git to the pods, with the broken link marked
  syncproof explain secret/db -n shop           Who writes it, who reads it, and what a rotation restarts
  syncproof explain deploy/web -f dump.yaml     The same from a dump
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
    Text,
    Json,
}

pub async fn run(args: Args, globals: &Globals) -> Result<Exit, Failure> {
    let is_json = args.output == Format::Json;
    let (kind, namespace, name) = match Query::parse(&args.target.join("/"))? {
        Query::Codes if is_json => {
            return output::json(&Vec::from_iter(Code::VARIANTS.iter().copied().map(runbook::json)))
                .map(|()| Exit::Fine);
        }
        Query::Code(code) if is_json => return output::json(&runbook::json(code)).map(|()| Exit::Fine),
        Query::Codes => return runbook::index().show().map(|()| Exit::Fine),
        Query::Code(code) => return runbook::entry(code).show().map(|()| Exit::Fine),
        Query::Object { kind, namespace, name } => (kind, namespace, name),
    };
    let mut globals = globals.clone();
    if namespace.is_some() {
        globals.namespace = namespace;
        globals.all_namespaces = false;
    }
    let (input, id) = if kind == Kind::Application && args.input.files.is_empty() {
        let app = args.input.for_app(name).find(&globals).await?;
        let snapshot = app.read(&Spinner::start()).await?.evaluate(Timestamp::now());
        (LoadedInput::new(snapshot, None), app.id)
    } else {
        let input = args.input.read(&globals).await?;
        let id = locate(&input, kind, &name)?;
        (input, id)
    };

    let view = ChainView::around(&input.snapshot, &id);
    if is_json {
        output::json(&view)?;
    } else {
        chain::text_output(&view).show()?;
    }
    input.ensure_well_formed()?;
    Ok(if view.findings.iter().any(Finding::alerts) { Exit::NotFine } else { Exit::Fine })
}

fn locate(input: &LoadedInput, kind: Kind, name: &str) -> Result<Id, Failure> {
    let (store, requested) = (&input.snapshot.store, input.namespace.as_deref());
    let namespaces = store.namespaces().filter(|namespace| requested.is_none_or(|requested| requested == *namespace));
    let all: Vec<&Id> = namespaces.flat_map(|namespace| store.objects(kind, namespace)).map(|it| &it.meta.id).collect();
    let found: Vec<&Id> = all.iter().copied().filter(|id| id.name == name).collect();
    let place = requested.map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
    let plural = kind.endpoint().plural;
    // Accept a missing object that a workload refers to: its absence may be what needs explaining.
    let referenced =
        requested.map(|namespace| Id::new(kind, namespace, name)).filter(|id| !store.readers(id).is_empty());
    match (found.as_slice(), referenced, store.cache_status.get(kind, requested.unwrap_or_default())) {
        ([only], ..) => Ok((*only).clone()),
        ([], _, CacheStatus::Forbidden) => Err(format!("listing {plural}{place} is forbidden").into()),
        ([], _, CacheStatus::Unavailable) => Err(format!("the API server failed to list {plural}{place}").into()),
        ([], Some(referenced), _) => Ok(referenced),
        ([], ..) => Err(format!(
            "there is no {kind} {name:?}{place}.{}",
            text::did_you_mean(name, all.iter().map(|id| &id.name))
        )
        .into()),
        (several, ..) => {
            let namespaces = text::list(several.iter().map(|id| &id.namespace));
            Err(format!("there is a {kind} {name:?} in {namespaces}. Choose one with -n").into())
        }
    }
}
