//! Everything that tunes a decision. Each field is a flag, so its default and its help stand in one place.

use super::checks::CheckSettings;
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

    /// Repairs to allow; all are off by default
    #[arg(long = "repair", value_name = "LIST", value_delimiter = ',', help_heading = "Actions")]
    pub repairs: Vec<Repair>,

    /// Keep reports and baselines, but change no workload and repair nothing
    #[arg(long, help_heading = "Actions")]
    pub dry_run: bool,

    /// There is one look at the cluster, and no watching how long a state lasts.
    #[arg(skip)]
    pub one_shot: bool,

    /// Empty in the operator, whose reports are read by people with kubeconfigs of their own.
    #[arg(skip)]
    pub clusters: ClusterFlags,
}

/// The flags by which the user chose the clusters. A printed command must repeat them to reach the same ones.
#[derive(Clone, Debug, Default)]
pub struct ClusterFlags {
    pub kubeconfig: Option<String>,
    pub context: Option<String>,
    pub destination_context: Option<String>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display, strum::EnumString, strum::IntoStaticStr,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Repair {
    /// Remove the server's fields from a poisoned last-applied annotation
    LastApplied,
    /// Sync once more where auto-sync has given up on a revision
    RetrySync,
    /// Render anew once for each revision that no full sync deployed
    HardRefresh,
    /// Start a full sync once for each revision that no full sync deployed
    RunHooks,
}

impl Settings {
    /// The settings that these flags of `run` give.
    pub fn from_flags<'a>(flags: impl IntoIterator<Item = &'a str>) -> Result<Self, clap::Error> {
        use clap::{Args, FromArgMatches};
        let command = Self::augment_args(clap::Command::new("syncproof")).no_binary_name(true);
        Self::from_arg_matches(&command.try_get_matches_from(flags)?)
    }

    /// For commands that look once and act on nothing.
    pub fn for_one_shot(checks: CheckSettings, clusters: ClusterFlags) -> Result<Self, clap::Error> {
        // Reloader's annotations on Rollouts are judged as if the operator had been told to honour them.
        let defaults = Self::from_flags(["--dry-run", "--is-Argo-Rollouts", "--enable-csi-integration"])?;
        Ok(Self { checks, clusters, one_shot: true, ..defaults })
    }
}
