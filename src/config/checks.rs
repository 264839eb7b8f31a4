//! Thresholds of the checks, shared by the operator and the command line.

use jiff::SignedDuration;

use super::values::parse_duration;
use crate::api::{Code, Severity};
use crate::model::REWRITES_KEPT;
use crate::model::{ARGOCD_CONFIG, Id, Kind, cluster_name};

const DEFAULT_ARGOCD_NAMESPACES: &str = "argocd,argo-cd,openshift-gitops";

/// The default of `--utility-images`: base systems, runtimes, and servers whose images are also used as clients.
const UTILITY_IMAGES: &str = "alpine,bash,busybox,curl,debian,kubectl,mariadb,mongo,mongodb,mysql,nginx,node,postgres,\
                              postgresql,python,redis,ubuntu,valkey";

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Checks")]
pub struct CheckSettings {
    /// Namespaces whose Applications are trusted when they list the objects that they manage
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = DEFAULT_ARGOCD_NAMESPACES)]
    pub argocd_namespaces: Vec<String>,

    /// The names or server URLs by which Argo CD knows this cluster, other than in-cluster
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub local_cluster: Vec<String>,

    /// Override the severity of a finding code everywhere
    #[arg(long = "severity", value_name = "CODE=LEVEL", value_delimiter = ',', value_parser = parse_severity)]
    pub severities: Vec<(Code, Severity)>,

    /// How long a required Secret, ConfigMap or key may be missing before it is reported
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = parse_duration)]
    pub missing_grace: SignedDuration,

    /// How long a rollout may make no progress before it is reported as stuck
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = parse_duration)]
    pub stuck_after: SignedDuration,

    /// How long a sync may run before it is reported as stuck
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = parse_duration)]
    pub sync_stuck_after: SignedDuration,

    /// How many syncs of one revision count as a loop, if an object is OutOfSync again after the last
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(2..))]
    pub sync_loop_count: u32,

    /// How long Argo CD may go without comparing an app; 0s if its polling is off
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = parse_duration)]
    pub refresh_overdue_after: SignedDuration,

    /// How long Argo CD may ignore a refresh request, or fail to compare an app, before that is reported
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = parse_duration)]
    pub refresh_grace: SignedDuration,

    /// How long to wait for the watches of a Secret and of its Application to agree before reporting
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = parse_duration)]
    pub sync_settle: SignedDuration,

    /// How often akv2k8s polls the vault (its --azure-resync-period)
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_duration)]
    pub vault_poll_period: SignedDuration,

    /// How long a secret source may be overdue or failing before it is reported
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = parse_duration)]
    pub vault_grace: SignedDuration,

    /// Images that one app may use at several versions, named by the last part of their path
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = UTILITY_IMAGES)]
    pub utility_images: Vec<String>,

    /// How many changes of one Secret or ConfigMap within --flap-window count as flapping
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u8).range(2..=REWRITES_KEPT as i64))]
    pub flap_count: u8,

    /// The period in which --flap-count changes count as flapping
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = parse_duration)]
    pub flap_window: SignedDuration,
}

impl CheckSettings {
    /// The entries of `--local-cluster`, in the form in which they are compared with a destination.
    pub fn local_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.local_cluster.iter().map(|name| cluster_name(name)).filter(|name| !name.is_empty())
    }

    pub fn has_default_argocd_namespaces(&self) -> bool {
        self.argocd_namespaces.iter().eq(DEFAULT_ARGOCD_NAMESPACES.split(','))
    }

    pub fn trusts_apps_in(&self, namespace: &str) -> bool {
        self.argocd_namespaces.iter().any(|trusted| trusted == namespace)
    }

    pub fn is_argocd_config(&self, id: &Id) -> bool {
        id.kind == Kind::ConfigMap && id.name == ARGOCD_CONFIG && self.trusts_apps_in(&id.namespace)
    }
}

fn parse_severity(text: &str) -> Result<(Code, Severity), String> {
    let (code, level) = text.split_once('=').ok_or("expected CODE=LEVEL, such as ImageSkew=info")?;
    Ok((
        code.parse().map_err(|_| format!("{code:?} is not a finding code"))?,
        level.parse().map_err(|_| format!("{level:?} is not one of info, warning and critical"))?,
    ))
}
