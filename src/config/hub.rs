//! The flags for an operator whose Argo CD runs in another cluster, the hub.

use std::path::PathBuf;

use clap::ArgAction::Set;
use jiff::SignedDuration;

use super::values::{LabelSelector, at_least_a_second, parse_switch};

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Argo CD in another cluster")]
pub struct HubSettings {
    /// A kubeconfig for the hub, whose Applications are read in place of this cluster's. Changes to it are picked up
    #[arg(long, value_name = "FILE", requires = "local_cluster")]
    pub argocd_kubeconfig: Option<PathBuf>,

    /// Read only those of the hub's Applications whose labels match
    #[arg(long, value_name = "SELECTOR", requires = "argocd_kubeconfig", value_parser = parse_selector)]
    pub argocd_selector: Option<String>,

    /// Also write each Application's report on the hub
    #[arg(long, value_name = "BOOL", default_value = "false", action = Set, requires_if("true", "argocd_kubeconfig"))]
    #[arg(num_args = 0..=1, default_missing_value = "true", value_parser = parse_switch)]
    pub publish_reports: bool,

    /// How often to renew one published report. After four intervals without that, the hub turns them all Unknown
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = at_least_a_second)]
    pub publish_interval: SignedDuration,
}

fn parse_selector(text: &str) -> Result<String, String> {
    // The API server evaluates this selector, and does not know Reloader's spellings.
    if text.contains([':', '*', '"']) {
        return Err("expected a label selector such as cluster=prod".into());
    }
    text.parse::<LabelSelector>().map(|_| text.into())
}
