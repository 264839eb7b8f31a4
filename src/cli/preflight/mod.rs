//! `syncproof preflight`: reports what a Helm chart regenerates on each render, and which values stop that.

pub mod cure;
mod findings;
mod json;

use super::exit::{Exit, Failure};
use super::globals::Globals;
use super::output;
use super::spinner::Spinner;
use crate::helm::preflight::analyse::ChartAnalysis;
use crate::helm::preflight::cure::Cure;
use crate::helm::preflight::renders::ChartRenderer;
use crate::helm::preflight::search::search_cure;
use crate::observe::key::HmacKey;
use crate::render::chart::Chart;
use crate::render::flags::HelmFlags;
use crate::render::helm::ChartRequest;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  syncproof preflight ./chart -f values-prod.yaml       A chart in a pull request
  syncproof preflight harbor/harbor --version 1.18.0    A chart from a repository added to Helm
  syncproof preflight ./chart --set tls.existingSecret=tls -o json
  sops -d secrets.yaml | syncproof preflight ./chart -f -

Needs Helm, but no cluster. -n sets the release's namespace.
Exit status: 0 safe to sync; 1 renders differ, or each full sync deletes a hook in use; 2 could not run.")]
pub struct Args {
    /// A folder, an archive, REPO/NAME, or an oci:// or https:// reference
    chart: String,

    /// The release name. Argo CD uses the Application's name [default: the chart's name]
    #[arg(long, value_name = "NAME")]
    release: Option<String>,

    /// Only report the findings, and do not search for the values that stop them
    #[arg(long)]
    no_search: bool,

    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,

    #[command(flatten)]
    helm: HelmFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Table,
    Json,
}

pub async fn run(args: Args, globals: &Globals) -> Result<Exit, Failure> {
    let namespace = globals.namespace.clone().unwrap_or_else(|| "default".into());
    let request = ChartRequest { chart: args.chart, release: args.release, namespace, ..ChartRequest::default() };
    let chart = Chart::open(args.helm.added_to(request)).await?;
    let (chart, key, renders) = (&chart, &HmacKey::ephemeral()?, args.helm.renders);
    let analysis = ChartAnalysis::of(ChartRenderer { chart, key, renders, progress: &Spinner::start() }).await?;
    let is_searched = !args.no_search && !analysis.issues.is_empty();
    if args.output == Format::Table {
        let mut out = findings::text_output(chart, &analysis);
        if is_searched {
            out.gap();
        }
        out.show()?;
    }

    let cure = match is_searched {
        true => search_cure(ChartRenderer { chart, key, renders, progress: &Spinner::start() }, &analysis).await?,
        false => Cure::none(&analysis),
    };
    match args.output {
        Format::Table if is_searched => cure::text_output(chart, &analysis, &cure).show()?,
        Format::Table => {}
        Format::Json => output::json(&json::result(chart, &analysis, &cure, is_searched))?,
    }
    Ok(if analysis.issues.is_empty() { Exit::Fine } else { Exit::NotFine })
}
