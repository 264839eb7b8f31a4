//! The flags that control how Helm pulls and renders a chart.

use std::path::PathBuf;

use super::helm::{ChartRequest, ValuesSource};

#[derive(clap::Args)]
#[command(next_help_heading = "Helm")]
#[group(id = "helm_flags")]
pub struct HelmFlags {
    /// A values file, a URL, or - for standard input; later ones win
    #[arg(short = 'f', long = "values", value_name = "FILE", value_delimiter = ',')]
    values: Vec<String>,

    /// Set values, as Helm's flag of this name does
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,

    /// Set values as strings
    #[arg(long, value_name = "KEY=VALUE")]
    set_string: Vec<String>,

    /// Set values from files
    #[arg(long, value_name = "KEY=FILE")]
    set_file: Vec<String>,

    /// Set values as JSON
    #[arg(long, value_name = "KEY=JSON")]
    set_json: Vec<String>,

    /// The URL of the chart's repository
    #[arg(long, value_name = "URL")]
    repo: Option<String>,

    /// The version of a chart that is pulled [default: the latest]
    #[arg(long = "version", value_name = "VERSION")]
    chart_version: Option<String>,

    /// The Kubernetes version that the chart sees
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<String>,

    /// More API versions for the chart to see
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    api_versions: Vec<String>,

    /// How many renders to compare. Raise it for a chart that picks at random from only a few values
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u8).range(2..=50))]
    pub renders: u8,

    /// The Helm program, version 3 or 4
    #[arg(long, value_name = "PROGRAM", default_value = "helm")]
    helm: PathBuf,
}

impl HelmFlags {
    pub fn values_files(&self) -> usize {
        self.values.len()
    }

    /// Adds these flags to `request`. They override its existing settings.
    pub fn added_to(&self, mut request: ChartRequest) -> ChartRequest {
        let flag = |name: &'static str| move |value: &String| format!("{name}={value}");
        request.helm.clone_from(&self.helm);
        request.pull_flags.extend(self.repo.iter().map(flag("--repo")));
        request.pull_flags.extend(self.chart_version.iter().map(flag("--version")));
        request.template_flags.extend(self.kube_version.iter().map(flag("--kube-version")));
        request.template_flags.extend(self.api_versions.iter().map(flag("--api-versions")));
        request.values.extend(self.values.iter().cloned().map(ValuesSource::Named));
        for (name, assignments) in [
            ("--set-json", &self.set_json),
            ("--set", &self.set),
            ("--set-string", &self.set_string),
            ("--set-file", &self.set_file),
        ] {
            request.sets.extend(assignments.iter().map(|assignment| (name, assignment.clone())));
        }
        request
    }
}
