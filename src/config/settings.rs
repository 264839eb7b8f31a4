//! All the settings that affect findings and actions.

use super::argocd_api::ArgoCdApi;
use super::checks::CheckSettings;
use super::hub::HubSettings;
use super::restarts::Restarts;
use super::selection::Selection;

#[derive(Clone, Debug, clap::Args)]
pub struct Settings {
    #[command(flatten)]
    pub checks: CheckSettings,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub restarts: Restarts,
    #[command(flatten)]
    pub argocd_api: ArgoCdApi,
    #[command(flatten)]
    pub hub: HubSettings,

    /// Repairs to allow; all are off by default
    #[arg(long = "repair", value_name = "LIST", value_delimiter = ',', help_heading = "Actions")]
    pub repairs: Vec<Repair>,

    /// Keep reports and baselines, but change no workload and repair nothing
    #[arg(long, help_heading = "Actions")]
    pub dry_run: bool,

    /// True in a one-shot command, which reads one snapshot of the cluster and cannot observe how long a state lasts.
    #[arg(skip)]
    pub one_shot: bool,

    /// True while manifests from Git are checked. They have no status, and nothing is known of the cluster.
    #[arg(skip)]
    pub without_cluster: bool,

    /// Names nothing in the operator, because the people who read its reports use their own kubeconfigs.
    #[arg(skip)]
    pub clusters: ClusterFlags,
}

/// The flags with which the user chose the clusters. A suggested command must repeat them to reach the same clusters.
#[derive(Clone, Debug, Default)]
pub struct ClusterFlags {
    pub kubeconfig: Option<String>,
    pub context: Option<String>,
    pub destination_context: Option<String>,
    /// The names by which the user has said that Argo CD knows `destination_context`.
    pub destination_names: Vec<String>,
    /// The commands are for the reports in a spoke, whose readers need another context to reach Argo CD.
    pub is_spoke: bool,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display, strum::EnumString, strum::IntoStaticStr,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Repair {
    /// Remove resourceVersion and other server-set fields from a last-applied annotation
    LastApplied,
    /// Sync once more if auto-sync has given up on a revision
    RetrySync,
    /// Request a hard refresh once for each revision that no full sync deployed, or whose render is stale
    HardRefresh,
    /// Start a full sync once for each revision that no full sync deployed. With --argocd-server, only if a hook
    /// changed
    RunHooks,
}

impl Settings {
    /// Whether the Applications, the AppProjects and `argocd-cm` come from a hub.
    pub fn has_hub(&self) -> bool {
        self.hub.argocd_kubeconfig.is_some()
    }

    /// Parses flags of `syncproof run` into settings.
    pub fn from_flags<'a>(flags: impl IntoIterator<Item = &'a str>) -> Result<Self, clap::Error> {
        use clap::{Args, FromArgMatches};
        let command = Self::augment_args(clap::Command::new("syncproof")).no_binary_name(true);
        Self::from_arg_matches(&command.try_get_matches_from(flags)?)
    }

    /// The settings of a one-shot command, which evaluates one snapshot and restarts nothing.
    pub fn for_one_shot(checks: CheckSettings, clusters: ClusterFlags) -> Result<Self, clap::Error> {
        // Evaluate Reloader's annotations on Rollouts and CSI mounts as if the operator had both features turned on.
        let defaults = Self::from_flags(["--dry-run", "--is-Argo-Rollouts", "--enable-csi-integration"])?;
        Ok(Self { checks, clusters, one_shot: true, ..defaults })
    }
}
