//! The link from a spoke to the hub that runs its Argo CD. It fills the store with the Applications that deploy to this
//! cluster, the AppProjects and `argocd-cm`.

mod health;
mod publisher;
mod watch;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use kube::Client;
use tokio::time::sleep;

use self::health::Health;
use self::publisher::Publisher;
use self::watch::HubWatch;
use super::cluster::ClusterRuntime;
use crate::client::collection::Collection;
use crate::client::error::ApiError;
use crate::client::list::Lister;
use crate::config::{CheckSettings, Repair};
use crate::model::{CacheStatus, ConfigLookup, Kind};
use crate::observe::scopes::read_argocd_config;
use crate::observe::watch::list_watch::{SharedByKind, list_and_watch};

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(15);

/// The namespaces to watch on the hub. An empty name is all namespaces.
struct Scopes {
    apps: BTreeSet<String>,
    projects: BTreeSet<String>,
}

/// Marks the Applications as syncing at once, so that the first reconciles wait for the hub's first answer.
pub fn start(cluster: Arc<ClusterRuntime>, client: Client, poll: Duration) -> impl Future<Output = ()> {
    let state = &mut *cluster.state.lock();
    state.store.cache_status.set(Kind::Application, "", CacheStatus::Syncing);
    for namespace in &cluster.settings.checks.argocd_namespaces {
        state.store.fetched_argocd_configs.insert(namespace.into(), ConfigLookup::Unreadable);
    }
    for repair in cluster.settings.repairs.iter().filter(|repair| **repair != Repair::LastApplied) {
        tracing::warn!("--repair={repair} has no effect: the operator never writes to an Application on a hub");
    }
    run(cluster.clone(), client, poll)
}

async fn run(cluster: Arc<ClusterRuntime>, client: Client, poll: Duration) {
    let health = Arc::new(Health::new(cluster.metrics.clone()));
    let Scopes { apps, projects } = connect(&cluster, &client, &health).await;
    read_configs(&cluster, &client, &projects).await;

    let (lister, shared) = (Lister::for_hub(&client), || SharedByKind::new(poll));
    let watch = |kind: Kind, scope: &String| {
        let selector = cluster.settings.hub.argocd_selector.clone().filter(|_| kind == Kind::Application);
        let collection = Collection::new(kind, scope).required().labelled(selector);
        let handler = HubWatch::new(&cluster, &health, kind, scope);
        list_and_watch(lister.clone(), shared(), collection, handler)
    };
    let watches = apps.iter().map(|scope| watch(Kind::Application, scope));
    let watches = join_all(watches.chain(projects.iter().map(|scope| watch(Kind::AppProject, scope))));
    if !apps.contains("") {
        // No app of another namespace is this operator's, so a report that is left over from one is removed.
        cluster.state.lock().store.cache_status.set(Kind::Application, "", CacheStatus::Synced);
    }
    let poll_configs = async {
        loop {
            sleep(poll).await;
            read_configs(&cluster, &client, &projects).await;
        }
    };
    let publish = async {
        if cluster.settings.hub.publish_reports {
            Publisher::new(&cluster, &client, &health).run(&lister, shared(), &apps).await;
        }
    };
    tokio::join!(watches, poll_configs, publish);
}

/// Asks until the hub answers. The operator goes on without it after the first failure.
async fn connect(cluster: &ClusterRuntime, client: &Client, health: &Health) -> Scopes {
    let mut delay = FIRST_RETRY;
    loop {
        let scopes = readable_scopes(client, &cluster.settings.checks).await;
        health.set("connect", scopes.as_ref().err());
        if let Ok(scopes) = scopes {
            return scopes;
        }
        {
            let state = &mut *cluster.state.lock();
            state.store.cache_status.set(Kind::Application, "", CacheStatus::Unavailable);
            cluster.cache_settled(state, false);
        }
        sleep(delay).await;
        delay = (delay * 2).min(LONGEST_RETRY);
    }
}

/// Applications are watched in all namespaces if the hub allows that, and otherwise in `--argocd-namespaces`. The
/// default of that flag lists several usual names, of which a Role covers only one.
async fn readable_scopes(client: &Client, checks: &CheckSettings) -> Result<Scopes, ApiError> {
    let try_list = async |kind: Kind, scope: &str| {
        Collection::new(kind, scope).current_resource_version(client, kind.endpoint().versions[0]).await.map(drop)
    };
    let allowed_namespaces = async |kind: Kind| {
        let (mut allowed, mut refusal) = (BTreeSet::new(), None);
        for namespace in &checks.argocd_namespaces {
            match try_list(kind, namespace).await {
                Err(error) if error.has_code(403) => refusal = refusal.or(Some(error)),
                outcome => allowed.extend(outcome.map(|()| [namespace.clone()])?),
            }
        }
        refusal.filter(|_| allowed.is_empty()).map_or(Ok(allowed), Err)
    };
    let named = || checks.argocd_namespaces.iter().cloned().collect();
    let apps = match try_list(Kind::Application, "").await {
        Err(error) if error.has_code(403) && checks.has_default_argocd_namespaces() => {
            allowed_namespaces(Kind::Application).await?
        }
        Err(error) if error.has_code(403) => named(),
        outcome => outcome.map(|()| [String::new()].into())?,
    };
    // The Applications are of use without their projects. The watch then reports the missing permission.
    let projects = match allowed_namespaces(Kind::AppProject).await {
        Err(error) if error.has_code(403) => named(),
        outcome => outcome?,
    };
    Ok(Scopes { apps, projects })
}

/// `argocd-cm` is polled, so that a Role needs to allow only `get` on that one name. A failure keeps the last content.
async fn read_configs(cluster: &ClusterRuntime, client: &Client, namespaces: &BTreeSet<String>) {
    for namespace in namespaces {
        let config = read_argocd_config(client, namespace).await;
        let state = &mut *cluster.state.lock();
        let known = state.store.fetched_argocd_configs.entry(namespace.into()).or_insert(ConfigLookup::Unreadable);
        if config != ConfigLookup::Unreadable && config != *known {
            *known = config;
            cluster.start_resync(state);
        }
    }
}
