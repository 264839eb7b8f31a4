//! `syncproof preflight`.

mod examine;
mod flags;
mod report;

pub use examine::{Examination, examine};
pub use flags::HelmFlags;
pub use report::values_yaml;

use super::{Failure, Globals, Outcome, output};
use crate::observe::chart::{Chart, ChartRequest};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  syncproof preflight ./chart -f values-prod.yaml       A chart in a pull request
  syncproof preflight harbor/harbor --version 1.18.0    One from a repository that Helm knows
  syncproof preflight ./chart --set tls.existingSecret=tls -o json
  sops -d secrets.yaml | syncproof preflight ./chart -f -

It needs Helm and no cluster. -n sets the release's namespace.
Exit status: 0 safe to sync; 1 something differs between renders or is a hook; 2 could not run.")]
pub struct Args {
    /// A folder, an archive, REPO/NAME, or an oci:// or https:// reference
    chart: String,

    /// The release name, which under Argo CD is the Application's [default: the chart's name]
    #[arg(long, value_name = "NAME")]
    release: Option<String>,

    /// The form of the result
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

pub async fn run(args: Args, globals: &Globals) -> Result<Outcome, Failure> {
    let namespace = globals.namespace.clone().unwrap_or_else(|| "default".into());
    let request = ChartRequest { chart: args.chart, release: args.release, namespace, ..ChartRequest::default() };
    let chart = Chart::open(args.helm.added_to(request)).await?;
    let found = examine(&chart, args.helm.renders).await?;
    match args.output {
        Format::Table => report::page(&chart, &found).show()?,
        Format::Json => output::result(&(serde_json::to_string_pretty(&report::json(&chart, &found))? + "\n"))?,
    }
    Ok(if found.hazards.is_empty() { Outcome::Fine } else { Outcome::NotFine })
}
