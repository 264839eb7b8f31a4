//! `syncproof explain`.

mod chain;
mod label;
mod rotation;
mod runbook;
mod target;
mod tree;

use std::collections::BTreeSet;

use super::app::App;
use super::page::{BOLD, Page};
use super::source::{Reading, Source};
use super::suggest::did_you_mean;
use super::{Failure, Globals, Outcome};
use crate::api::{Finding, Reason, Truth, text};
use crate::model::{Coverage, Id, Kind};
use chain::Chain;
use target::Target;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  syncproof explain app/shop                    From Git to the pods, with the broken link marked
  syncproof explain secret/db -n shop           Who writes it, who reads it, and what a rotation restarts
  syncproof explain deploy/web -f dump.yaml     The same from a dump
  syncproof explain LastAppliedPoisoned         What a finding means, and what to do
  syncproof explain                             All finding codes")]
pub struct Args {
    /// An object, with kubectl's names for its kind, or a finding's code
    #[arg(value_name = "KIND/NAME|CODE", num_args = 0..=2)]
    target: Vec<String>,

    #[command(flatten)]
    source: Source,
}

pub async fn run(args: Args, globals: &Globals) -> Result<Outcome, Failure> {
    let (kind, namespace, name) = match Target::parse(&args.target.join("/"))? {
        Target::Codes => return runbook::index().show().map(|()| Outcome::Fine),
        Target::Code(code) => return runbook::entry(code).show().map(|()| Outcome::Fine),
        Target::Object { kind, namespace, name } => (kind, namespace, name),
    };
    let mut globals = globals.clone();
    if namespace.is_some() {
        (globals.namespace, globals.all_namespaces) = (namespace, false);
    }
    let (reading, id) = if kind == Kind::Application && args.source.files.is_empty() {
        let app = App::find(&name, &args.source.destination, args.source.settings(&globals)?, &globals).await?;
        (Reading::new(app.look().await?, None), app.id)
    } else {
        let reading = args.source.read(&globals).await?;
        let id = locate(&reading, kind, &name)?;
        (reading, id)
    };

    let look = &reading.look;
    let chain = Chain::around(look, &id);
    let findings = chain.findings();
    let mut page = Page::new();
    tree::draw(&mut page, &chain, &findings);
    rotation::describe(&mut page, &look.scene(), &id);
    for same in findings.chunk_by(|a, b| (a.code, a.severity) == (b.code, b.severity)) {
        describe(&mut page, same);
    }

    let statuses = chain.members().filter_map(|member| look.reports.get(member));
    let unknown =
        statuses.flat_map(|status| status.conditions.iter()).filter(|condition| condition.status == Truth::Unknown);
    let unchecked: BTreeSet<&str> =
        unknown.filter(|gap| gap.reason != Reason::Restarting.name()).map(|gap| &*gap.message).collect();
    page.gap();
    if !unchecked.is_empty() {
        page.line([(BOLD, &"Not checked")]);
        unchecked.iter().for_each(|gap| page.paragraph("  - ", gap));
    } else if findings.is_empty() {
        page.paragraph("", "No findings in this chain.");
    }
    page.show()?;
    reading.ensure_whole()?;
    Ok(if findings.iter().any(|finding| finding.alerts()) { Outcome::NotFine } else { Outcome::Fine })
}

/// Findings of one code, with each fix once.
fn describe(page: &mut Page, findings: &[&Finding]) {
    let Some(first) = findings.first() else { return };
    page.heading(first.severity, first.code);
    for same in findings.chunk_by(|a, b| a.fix == b.fix) {
        same.iter().for_each(|finding| page.finding(finding));
        page.paragraph("  Fix: ", &same[0].fix);
    }
    runbook::shortcuts(page, "  ", first.code);
}

fn locate(reading: &Reading, kind: Kind, name: &str) -> Result<Id, Failure> {
    let (model, asked) = (&reading.look.model, reading.namespace.as_deref());
    let namespaces = model.namespaces().filter(|namespace| asked.is_none_or(|asked| asked == *namespace));
    let all: Vec<&Id> = namespaces.flat_map(|namespace| model.objects(kind, namespace)).map(|it| &it.meta.id).collect();
    let found: Vec<&Id> = all.iter().copied().filter(|id| id.name == name).collect();
    let (place, plural) = (asked.map(|it| format!(" in namespace {it}")).unwrap_or_default(), kind.endpoint().plural);
    // The absence of a source may be the very thing to explain.
    let wanted = asked.map(|namespace| Id::new(kind, namespace, name)).filter(|id| !model.readers(id).is_empty());
    match (found.as_slice(), wanted, model.coverage.get(kind, asked.unwrap_or_default())) {
        ([only], ..) => Ok((*only).clone()),
        ([], _, Coverage::Forbidden) => Err(format!("listing {plural}{place} is forbidden").into()),
        ([], _, Coverage::Unavailable) => Err(format!("the API server failed to list {plural}{place}").into()),
        ([], Some(wanted), _) => Ok(wanted),
        ([], ..) => {
            Err(format!("there is no {kind} {name:?}{place}.{}", did_you_mean(name, all.iter().map(|id| &id.name)))
                .into())
        }
        (several, ..) => {
            let namespaces = text::list(several.iter().map(|id| &id.namespace));
            Err(format!("there is a {kind} {name:?} in {namespaces}. Choose one with -n").into())
        }
    }
}
