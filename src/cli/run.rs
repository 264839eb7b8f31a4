//! `syncproof run`: starts the operator.

use super::exit::{Exit, Failure};
use super::globals::Globals;
use super::logging::Logging;
use crate::config::Settings;
use crate::decide::command::{Cluster, Command};
use crate::operator;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  syncproof run --dry-run                  See what the operator would do
  syncproof run --repair=last-applied      Also clean poisoned annotations
  syncproof run --namespaces=shop,argocd   Watch two namespaces, which needs only Roles")]
pub struct Args {
    #[command(flatten)]
    options: operator::Options,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    logging: Logging,
    #[command(flatten)]
    ignored: IgnoredFlags,
}

/// Reloader flags that have no effect in syncproof. They are accepted so that users can keep Reloader's arguments.
#[derive(clap::Args)]
struct IgnoredFlags {
    #[arg(long, hide = true, num_args = 0..=1, default_missing_value = "true")]
    sync_after_restart: Option<String>,
    #[arg(long, hide = true, num_args = 0..=1, default_missing_value = "true")]
    enable_ha: Option<String>,
    #[arg(long, hide = true, num_args = 0..=1, default_missing_value = "true")]
    enable_pprof: Option<String>,
    #[arg(long, hide = true)]
    pprof_addr: Option<String>,
}

impl IgnoredFlags {
    fn log(&self) {
        let variable = |name: &str| std::env::var(name).ok();
        for (setting, value, why) in [
            (
                "--sync-after-restart",
                &self.sync_after_restart,
                "changes made while the operator is down are always delivered",
            ),
            ("--enable-ha", &self.enable_ha, "leader election is on unless --leader-elect=false"),
            ("--enable-pprof", &self.enable_pprof, "there is no Go profiler"),
            ("--pprof-addr", &self.pprof_addr, "there is no Go profiler"),
            ("RELOADER_NAMESPACE", &variable("RELOADER_NAMESPACE"), "no reloader-meta-info ConfigMap is written"),
            (
                "RELOADER_DEPLOYMENT_NAME",
                &variable("RELOADER_DEPLOYMENT_NAME"),
                "no reloader-meta-info ConfigMap is written",
            ),
        ] {
            if value.is_some() {
                tracing::info!("{setting} has no effect: {why}");
            }
        }
    }
}

pub async fn run(
    Args { mut options, mut settings, logging, ignored }: Args,
    globals: &Globals,
) -> Result<Exit, Failure> {
    logging.start();
    ignored.log();
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    if settings.selection.watched_namespaces().is_empty() && !globals.all_namespaces {
        settings.selection.namespaces =
            globals.namespace.clone().or(variable("KUBERNETES_NAMESPACE")).into_iter().map(Into::into).collect();
    }
    options.operator_namespace = options.operator_namespace.or(variable("POD_NAMESPACE"));
    settings.clusters.is_spoke = settings.has_hub();
    settings.restarts.webhook_url.take_if(|url| url.0.is_empty());
    match operator::run(globals.connection.connect_operator().await?, options, settings).await {
        Ok(()) => Ok(Exit::Fine),
        Err(error @ operator::OperatorError::NoCrd) => {
            let apply =
                Command::new(&globals.cluster_flags(), Cluster::Destination, "kubectl apply --server-side -f -");
            Err(format!("{error}. Install it with `syncproof crd | {apply}`").into())
        }
        Err(error) => Err(error.into()),
    }
}
