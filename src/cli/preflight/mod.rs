//! `syncproof preflight`: reports what a Helm chart regenerates on each render, and which values stop that.

mod report;

use super::exit::{Exit, Failure};
use super::globals::Globals;
use super::output;
use super::spinner::Spinner;
use crate::helm::preflight::analyse::analyse_chart;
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

    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,

    #[command(flatten)]
    helm: HelmFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
}

pub async fn run(args: Args, globals: &Globals) -> Result<Exit, Failure> {
    let namespace = globals.namespace.clone().unwrap_or_else(|| "default".into());
    let request = ChartRequest { chart: args.chart, release: args.release, namespace, ..ChartRequest::default() };
    let chart = Chart::open(args.helm.added_to(request)).await?;
    let analysis = analyse_chart(&chart, args.helm.renders, &HmacKey::ephemeral()?, &Spinner::start()).await?;
    match args.output {
        Format::Table => report::text_output(&chart, &analysis).show()?,
        Format::Json => output::json(&report::json(&chart, &analysis))?,
    }
    Ok(if analysis.issues.is_empty() { Exit::Fine } else { Exit::NotFine })
}
