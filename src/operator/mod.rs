//! The operator: watches fill a store, a controller reconciles, and a status writer stores the reports.
//!
//! ```text
//! watches ─▶ store ─▶ queue ─▶ controller ─▶ actions ─▶ workloads
//!                                 ▼ ▲
//!                             report cache ─▶ status writer ─▶ DriftReports, Events
//! ```
//!
//! The controller reads and updates the report cache, which is in memory. The status writer stores it afterwards, so
//! that a rollout does not wait for a report. `docs/architecture.md` explains what happens after a crash in between.

mod backlog;
mod cluster;
mod controller;
mod coverage;
mod event_recorder;
mod fair_queue;
mod http;
mod hub;
mod leader;
mod lease;
mod loop_reader;
pub mod metrics;
mod other_release;
mod queue;
mod render_checker;
mod report_cache;
mod report_watch;
mod resync;
mod status_writer;
mod store_writer;
#[cfg(test)]
mod tests;
mod watch_errors;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use jiff::SignedDuration;
use tokio::task::JoinSet;

use self::cluster::{ClusterRuntime, Receivers};
use self::leader::Elector;
use self::lease::LeaseApi;
use self::metrics::Metrics;
use self::report_watch::ReportWatch;
use self::store_writer::StoreWriter;
use crate::act::key::{KeyError, load_or_create_key};
use crate::act::notify::{Notifier, NotifierError};
use crate::api::{HUB_NAMESPACE_LABEL, Release};
use crate::client::argocd::{ArgoCdClient, ArgoCdError};
use crate::client::collection::Collection;
use crate::client::connect::Clients;
use crate::client::connect::hub::hub_client;
use crate::client::error::ApiError;
use crate::client::list::Lister;
use crate::config::{Settings, at_least_a_second, parse_duration, parse_switch};
use crate::model::{IN_CLUSTER, Kind};
use crate::observe::parse::parser::Parser;
use crate::observe::scopes::scopes_to_read;
use crate::observe::watch::list_watch::{SharedByKind, list_and_watch};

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

    /// How long other replicas wait for a leader that has stopped renewing. The leader stops acting after two thirds of
    /// this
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

#[derive(Debug, thiserror::Error)]
pub enum OperatorError {
    #[error("the DriftReport CRD is not installed")]
    NoCrd,
    #[error("cannot find out whether the DriftReport CRD is installed: {0}")]
    Discovery(ApiError),
    #[error(transparent)]
    Key(#[from] KeyError),
    #[error("cannot listen on {0}: {1}. Choose another address with --listen")]
    Listen(SocketAddr, std::io::Error),
    #[error(transparent)]
    Notifications(#[from] NotifierError),
    #[error(transparent)]
    ArgoCd(#[from] ArgoCdError),
    #[error("--argocd-kubeconfig: {0}")]
    HubKubeconfig(String),
    #[error(
        "--local-cluster: to the hub's Applications, {0} means the hub. Give the hub's name or URL for this cluster"
    )]
    HubAsLocalCluster(String),
    #[error("cannot set up the metrics: {0}")]
    Metrics(#[from] prometheus::Error),
    #[error("cannot listen for signals: {0}")]
    Signals(std::io::Error),
    #[error("the operator's {0} stopped unexpectedly")]
    TaskEnded(&'static str),
    #[error("a task of the operator panicked")]
    TaskPanicked,
}

/// Runs until SIGTERM or SIGINT.
pub async fn run(clients: Clients, options: Options, settings: Settings) -> Result<(), OperatorError> {
    #[cfg(unix)]
    let signals = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::terminate()), signal(SignalKind::interrupt()))
    };
    #[cfg(windows)]
    let signals = (tokio::signal::windows::ctrl_close(), tokio::signal::windows::ctrl_c());
    let (mut terminate, mut interrupt) =
        (signals.0.map_err(OperatorError::Signals)?, signals.1.map_err(OperatorError::Signals)?);
    #[cfg(unix)]
    raise_open_file_limit();
    let client = clients.client.clone();
    let notifier = Notifier::new(settings.restarts.webhook_url.as_ref(), |name| std::env::var(name).ok())?;
    let argocd = ArgoCdClient::new(&settings.argocd_api)?;
    let hub =
        settings.hub.argocd_kubeconfig.as_deref().map(hub_client).transpose().map_err(OperatorError::HubKubeconfig)?;
    if let Some(name) = settings.checks.local_names().find(|name| hub.is_some() && IN_CLUSTER.contains(name)) {
        return Err(OperatorError::HubAsLocalCluster(name.into()));
    }
    Collection::reports("")
        .served_version(&client)
        .await
        .map_err(OperatorError::Discovery)?
        .ok_or(OperatorError::NoCrd)?;
    let namespace = options.operator_namespace.clone().unwrap_or_else(|| client.default_namespace().to_owned());
    let (key, installed) = load_or_create_key(&client, &namespace).await?;
    let release = Release { dry_run: settings.dry_run, installed, namespace: namespace.as_str().into() };
    let listener = http::listen(options.listen).await.map_err(|error| OperatorError::Listen(options.listen, error))?;
    tracing::info!(address = %listener.local_addr().unwrap_or(options.listen), version = env!("CARGO_PKG_VERSION"), "listening");

    let metrics = Metrics::new(std::env::var("METRICS_COUNT_BY_NAMESPACE").is_ok_and(|value| value == "enabled"))?;
    let notifier = if settings.dry_run { None } else { notifier };
    let parser = Parser::new(key, settings.into());
    let (cluster, receivers) = ClusterRuntime::new(client.clone(), parser, release, notifier, metrics.into());
    let mut tasks = JoinSet::new();
    spawn(&mut tasks, "HTTP server", http::serve(listener, cluster.clone()));
    let discovery_interval = options.discovery_interval.unsigned_abs().max(Duration::from_millis(100));
    spawn_watches(&mut tasks, &cluster, &clients, discovery_interval);
    if let Some(hub) = hub {
        spawn(&mut tasks, "link to the hub", hub::start(cluster.clone(), hub, discovery_interval));
    }
    spawn_workers(&mut tasks, &cluster, receivers, &options);
    if let Some(argocd) = argocd {
        spawn(&mut tasks, "render checker", render_checker::run(cluster.clone(), argocd));
    }

    let (lease, mut elector) = (LeaseApi::new(client, &namespace), None);
    if options.leader_elect {
        elector = Some(Elector::new(lease, options.lease_duration.unsigned_abs()));
    } else {
        spawn(&mut tasks, "Lease writer", coverage::publish(cluster.clone(), lease));
    }
    let lead = async {
        match &mut elector {
            Some(elector) => elector.run(&cluster).await,
            None => {
                cluster.fence.open();
                cluster.start_resync(&mut cluster.state.lock());
                std::future::pending().await
            }
        }
    };
    let outcome = tokio::select! {
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
        Some(ended) = tasks.join_next() => Err(ended.map_or(OperatorError::TaskPanicked, OperatorError::TaskEnded)),
        () = lead => Err(OperatorError::TaskEnded("leader election")),
    };

    tracing::info!("shutting down");
    cluster.stop_reconciling();
    let _ = tokio::time::timeout(SHUTDOWN_GRACE, status_writer::drain(&cluster)).await;
    cluster.fence.close();
    tasks.shutdown().await;
    if let Some(elector) = elector {
        elector.release().await;
    }
    outcome
}

/// Tasks run until shutdown. A task that ends earlier returns its name, for the error message.
fn spawn(tasks: &mut JoinSet<&'static str>, name: &'static str, task: impl Future<Output = ()> + Send + 'static) {
    tasks.spawn(task.map(move |()| name));
}

/// Raises the soft limit to the hard one, as Go programs do. Without HTTP/2, each watch takes a file.
#[cfg(unix)]
fn raise_open_file_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let maximum = getrlimit(Resource::Nofile).maximum;
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::debug!(%error, "cannot raise the limit on open files");
    }
}

fn spawn_watches(
    tasks: &mut JoinSet<&'static str>,
    cluster: &Arc<ClusterRuntime>,
    clients: &Clients,
    discovery_interval: Duration,
) {
    let (selection, lister) = (&cluster.settings.selection, Lister::for_watches(&clients.client));
    let mut by_kind = HashMap::new();
    let mut shared = |collection: &Collection| {
        by_kind.entry(collection.endpoint.plural).or_insert_with(|| SharedByKind::new(discovery_interval)).clone()
    };
    let namespaces = selection.watched_namespaces();
    let is_watched = |namespace: &&str| namespaces.is_empty() || namespaces.contains(namespace);
    if let Some(namespace) = cluster.writer.hub_apps_in.as_deref().filter(|namespace| !is_watched(namespace)) {
        let collection = Collection::reports(namespace).labelled(Some(HUB_NAMESPACE_LABEL.into()));
        let (lister, handler) = (lister.through(clients.for_watches()), ReportWatch::new(cluster, namespace));
        spawn(tasks, "watch", list_and_watch(lister, shared(&collection), collection, handler));
    }
    for namespace in if namespaces.is_empty() { vec![None] } else { namespaces.into_iter().map(Some).collect() } {
        let lister = lister.through(clients.for_watches());
        let scopes = scopes_to_read(selection, namespace.as_slice()).into_iter();
        for (kind, scope) in scopes.filter(|(kind, _)| !(kind.is_argocd() && cluster.settings.has_hub())) {
            let (collection, handler) = (Collection::new(kind, scope), StoreWriter::new(cluster, kind, scope));
            spawn(tasks, "watch", list_and_watch(lister.clone(), shared(&collection), collection, handler));
        }
        let collection = Collection::reports(namespace.unwrap_or_default());
        let handler = ReportWatch::new(cluster, &collection.scope);
        spawn(tasks, "watch", list_and_watch(lister.clone(), shared(&collection), collection, handler));
        if let Some(namespace) = namespace {
            spawn(tasks, "watch", StoreWriter::new(cluster, Kind::Namespace, namespace).poll_namespace(lister.client));
        }
    }
}

fn spawn_workers(
    tasks: &mut JoinSet<&'static str>,
    cluster: &Arc<ClusterRuntime>,
    receivers: Receivers,
    options: &Options,
) {
    spawn(tasks, "controller", controller::run(cluster.clone(), receivers.subjects));
    spawn(tasks, "status writer", status_writer::run(cluster.clone(), receivers.reports, options.reports_per_second));
    spawn(tasks, "loop reader", loop_reader::run(cluster.clone()));
    let cluster = cluster.clone();
    spawn(tasks, "event recorder", async move {
        let events = cluster.recorder.send_events(&cluster.writer, receivers.events);
        tokio::join!(events, cluster.recorder.send_notifications(receivers.notifications));
    });
}
