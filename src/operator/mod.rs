//! Wires the rest together on kube-runtime.
//!
//! ```text
//! watches ─▶ feed ─▶ model ─▶ engine ─▶ actions ─▶ workloads
//!                               ▼ ▲
//!                              ledger ─▶ reporter ─▶ reports, Events
//! ```
//!
//! The engine judges against the ledger, which is in memory and always current. The reporter writes it out behind,
//! so that no restart waits for a report. A crash in between loses nothing: see `plan::restart`.

mod engine;
mod feed;
mod http;
mod leader;
mod ledger;
pub mod metrics;
mod outbox;
mod reporter;
mod shared;
mod sweep;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;
use kube::Client;
use tokio::task::JoinSet;

use self::leader::Elector;
use self::shared::Shared;
use crate::act::{self, Notifier};
use crate::observe::{ApiError, Parser, Target};
use crate::settings::{Settings, parse_duration, parse_switch};

/// How long shutdown waits for running actions and unwritten reports.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Operator")]
pub struct Options {
    /// Where to serve /metrics, /livez and /readyz. `[::]` is every address, IPv4 too
    #[arg(long, value_name = "ADDRESS", default_value = "[::]:9090")]
    pub listen: SocketAddr,

    /// Act only while holding the Lease, so that several replicas can run
    #[arg(long, value_name = "BOOL", default_value = "true", action = clap::ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true", value_parser = parse_switch)]
    pub leader_elect: bool,

    /// How long others wait for a silent leader. It stops acting after two thirds of this
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = at_least_a_second)]
    pub lease_duration: SignedDuration,

    /// The namespace of the key Secret and the Lease [default: the pod's, or the context's]
    #[arg(long, value_name = "NAME")]
    pub operator_namespace: Option<String>,

    /// How often to look for CRDs that were absent
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_duration)]
    pub discovery_interval: SignedDuration,

    /// The most reports to write in a second
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    pub reports_per_second: u32,
}

fn at_least_a_second(text: &str) -> Result<SignedDuration, String> {
    parse_duration(text)
        .and_then(|duration| if duration.as_secs() >= 1 { Ok(duration) } else { Err("expected 1s or more".into()) })
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the DriftReport CRD is not installed")]
    NoCrd,
    #[error("cannot find out whether the DriftReport CRD is installed: {0}")]
    Discovery(ApiError),
    #[error(transparent)]
    Key(#[from] act::KeyError),
    #[error("cannot listen on {0}: {1}. Choose another address with --listen")]
    Listen(SocketAddr, std::io::Error),
    #[error("{0}")]
    Notifications(String),
    #[error("cannot set up the metrics: {0}")]
    Metrics(#[from] prometheus::Error),
    #[error("cannot listen for signals: {0}")]
    Signals(std::io::Error),
    #[error("a part of the operator stopped unexpectedly")]
    TaskEnded,
}

/// Runs until SIGTERM or SIGINT.
pub async fn run(client: Client, options: Options, settings: Settings) -> Result<(), Error> {
    #[cfg(unix)]
    let signals = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::terminate()), signal(SignalKind::interrupt()))
    };
    #[cfg(windows)]
    let signals = (tokio::signal::windows::ctrl_close(), tokio::signal::windows::ctrl_c());
    let (mut terminate, mut interrupt) = (signals.0.map_err(Error::Signals)?, signals.1.map_err(Error::Signals)?);
    let notifier = Notifier::new(settings.restarts.webhook_url.as_ref(), |name| std::env::var(name).ok())
        .map_err(Error::Notifications)?;
    Target::reports("").served_version(&client).await.map_err(Error::Discovery)?.ok_or(Error::NoCrd)?;
    let namespace = options.operator_namespace.clone().unwrap_or_else(|| client.default_namespace().to_owned());
    let key = act::load_or_create_key(&client, &namespace).await?;
    let listener = http::listen(options.listen).await.map_err(|error| Error::Listen(options.listen, error))?;
    tracing::info!(address = %listener.local_addr().unwrap_or(options.listen), version = env!("CARGO_PKG_VERSION"), "listening");

    let settings = Arc::new(settings);
    let (shared, queues) = Shared::new(client.clone(), Parser::new(key, settings.clone()), settings, notifier)?;
    let mut tasks = JoinSet::new();
    feed::start(
        &shared,
        &client,
        options.discovery_interval.unsigned_abs().max(Duration::from_millis(100)),
        &mut tasks,
    );
    tasks.spawn(http::serve(listener, shared.clone()));
    tasks.spawn(engine::run(shared.clone(), queues.subjects));
    tasks.spawn(reporter::run(shared.clone(), queues.reports, options.reports_per_second));
    tasks.spawn(outbox::publish_events(shared.clone(), queues.events));
    tasks.spawn(outbox::send_notices(shared.clone(), queues.notices));

    let mut elector =
        options.leader_elect.then(|| Elector::new(client, &namespace, options.lease_duration.unsigned_abs()));
    let lead = async {
        match &mut elector {
            Some(elector) => elector.run(&shared).await,
            None => {
                shared.fence.open();
                shared.judge_everything();
                std::future::pending().await
            }
        }
    };
    let outcome = tokio::select! {
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
        _ = tasks.join_next() => Err(Error::TaskEnded),
        () = lead => Err(Error::TaskEnded),
    };

    tracing::info!("shutting down");
    shared.stop_judging();
    let _ = tokio::time::timeout(SHUTDOWN_GRACE, reporter::drain(&shared)).await;
    shared.fence.close();
    tasks.shutdown().await;
    if let Some(elector) = elector {
        elector.release().await;
    }
    outcome
}
