//! The flags that control when and how workloads are restarted.

use jiff::SignedDuration;

use super::values::{PrivateUrl, parse_duration, parse_switch};

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Restarts")]
pub struct Restarts {
    /// How long a workload's Secrets and ConfigMaps must be unchanged before it restarts
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = parse_duration)]
    pub quiet_period: SignedDuration,

    /// The longest time that further changes can delay a restart
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_duration)]
    pub max_wait: SignedDuration,

    /// The delay after three restarts in ten minutes; it doubles with each further restart, up to 10m. 0 for none
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_duration)]
    pub restart_backoff: SignedDuration,

    /// How many restarts may be in progress at once. 0 for no limit
    #[arg(long, value_name = "N", default_value_t = 20)]
    pub max_concurrent_rollouts: usize,

    /// How long one restart may count against --max-concurrent-rollouts
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = parse_duration)]
    pub rollout_slot_timeout: SignedDuration,

    /// How long a restart waits for a running rollout or sync that may make it unnecessary
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = parse_duration)]
    pub rollout_wait: SignedDuration,

    /// How long a restart waits for all pods to report a CSI rotation
    #[arg(long, value_name = "DURATION", default_value = "3m", value_parser = parse_duration)]
    pub csi_settle_time: SignedDuration,

    /// How long a restart waits for the workload's other secret providers to poll after one has delivered a change
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = parse_duration)]
    pub provider_wait: SignedDuration,

    /// Hold a change back from further workloads once it has made this many rollouts fail. 0 for no limit
    #[arg(long, value_name = "N", default_value_t = 3)]
    pub max_failed_rollouts: usize,

    /// Evict pods if a sync would remove the restart marker, or if a rollout would get stuck or is stuck on an old pod
    #[arg(long, value_name = "BOOL", default_value = "true", action = clap::ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true", value_parser = parse_switch)]
    pub evict_fallback: bool,

    /// Write one of Reloader's markers in place of syncproof.dev/inputs
    #[arg(long, value_name = "STRATEGY", default_value = "default")]
    pub reload_strategy: MarkerStyle,

    /// Restart nothing, and post to this URL whenever a Secret or ConfigMap changes
    #[arg(long, value_name = "URL", env = "SYNCPROOF_WEBHOOK_URL", hide_env_values = true)]
    pub webhook_url: Option<PrivateUrl>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum MarkerStyle {
    /// The pod-template annotation syncproof.dev/inputs
    Default,
    /// The pod-template annotation reloader.stakater.com/last-reloaded-from
    Annotations,
    /// A STAKATER_* environment variable
    EnvVars,
}
