//! Finds the Application that the user named, and reads what it deploys.

use std::collections::BTreeSet;
use std::time::Duration;

use kube::Client;
use tokio::time::{Instant, sleep};

use super::contents::Snapshot;
use super::error::SnapshotError;
use super::reader::{SnapshotReader, destinations};
use super::spoke::Spoke;
use crate::api::text;
use crate::client::collection::Collection;
use crate::client::error::ApiError;
use crate::client::json::Json;
use crate::client::list::Lister;
use crate::client::request::get;
use crate::client::urls::ObjectUrl;
use crate::config::Settings;
use crate::model::{Application, Facts, Id, Kind, Meta, Object, Store, View};
use crate::observe::loops::read_all_evidence;
use crate::observe::parse::parser::Parser;
use crate::observe::progress::Progress;

/// An existing Application, with the clients for its own cluster and for its destination cluster.
pub struct App {
    pub id: Id,
    pub hub: Client,
    spoke: Option<Client>,
    pub parser: Parser,
}

impl App {
    /// Finds the Application. `typed` is NAME or NAMESPACE/NAME, and `namespace` is the value of `-n`.
    pub async fn find(
        typed: &str,
        namespace: Option<&str>,
        hub: Client,
        spokes: &[Spoke],
        parser: Parser,
    ) -> Result<App, SnapshotError> {
        let app = App { id: locate(&hub, &parser.settings, typed, namespace).await?, hub, spoke: None, parser };
        if spokes.is_empty() {
            return Ok(app);
        }
        let Facts::Application(facts) = app.fetch().await?.facts else { return Ok(app) };
        match Spoke::of(spokes, &facts.destination.cluster) {
            Some(spoke) => Ok(App { spoke: Some(spoke.connect().await?), parser: spoke.parser(&app.parser), ..app }),
            None if facts.destination.local && spokes.len() > 1 => Ok(app),
            None if facts.destination.local => Err(SnapshotError::AppOnHub(app.id)),
            // A spoke that is not the app's destination may run an app of the same name, whose pods and Secrets would
            // be mistaken for this app's.
            None => {
                let (cluster, spokes) = (facts.destination.cluster, Spoke::describe(spokes));
                Err(SnapshotError::WrongSpoke { app: app.id, cluster, spokes })
            }
        }
    }

    /// The client for the cluster with the app's objects. Valid only if [`App::ensure_local`] succeeds.
    pub fn destination(&self) -> &Client {
        self.spoke.as_ref().unwrap_or(&self.hub)
    }

    pub fn has_spoke(&self) -> bool {
        self.spoke.is_some()
    }

    /// Polls the Application until `waiting_for` returns `None` or the deadline passes. Returns the last version read.
    pub async fn poll(
        &self,
        deadline: Instant,
        progress: &dyn Progress,
        waiting_for: impl Fn(View<Application>) -> Option<String>,
    ) -> Result<(Meta, Application), SnapshotError> {
        const MAX_FAILED_READS: u32 = 5;
        const POLL_INTERVAL: Duration = Duration::from_millis(500);
        let mut failures = 0;
        loop {
            match self.fetch().await {
                Ok(object) => {
                    failures = 0;
                    let not_an_app = || SnapshotError::unreadable(&self.id, "the response is not an Application");
                    let current = object.view::<Application>().ok_or_else(not_an_app)?;
                    match waiting_for(current) {
                        Some(awaited) if Instant::now() < deadline => progress.set_message(&awaited),
                        _ => return Ok((current.meta.clone(), current.facts.clone())),
                    }
                }
                // The caller has already sent its request, so a few failed reads in a row should not fail a pipeline.
                Err(_) if failures < MAX_FAILED_READS => failures += 1,
                Err(error) => return Err(error),
            }
            sleep(POLL_INTERVAL).await;
        }
    }

    /// Reads only the Application. If a spoke was given, the Application's destination is marked as local.
    pub async fn fetch(&self) -> Result<Object, SnapshotError> {
        let unreadable = |cause: &dyn std::fmt::Display| SnapshotError::unreadable(&self.id, cause);
        let response = get(&self.hub, ObjectUrl::of(&self.id)).await.map_err(|error| unreadable(&error))?;
        let mut object =
            self.parser.parse_any(&response.json()).ok_or_else(|| unreadable(&"the response is not an Application"))?;
        match &mut object.facts {
            Facts::Application(app) if self.spoke.is_some() => app.bind_to_spoke(),
            Facts::Unreadable(cause) => return Err(unreadable(cause)),
            _ => {}
        }
        Ok(object)
    }

    /// Fails if the app deploys to another cluster and `--destination-context` was not given.
    pub fn ensure_local(&self, app: &Application) -> Result<(), SnapshotError> {
        if app.destination.local {
            return Ok(());
        }
        Err(SnapshotError::RemoteApp { app: self.id.clone(), cluster: app.destination.cluster.clone() })
    }

    /// Reads the Application and the namespaces that it deploys to.
    pub async fn read(&self, progress: &dyn Progress) -> Result<Snapshot, SnapshotError> {
        let app = self.fetch().await?;
        let mut reader = SnapshotReader::new(&self.parser, &self.hub, self.spoke.as_ref(), progress);
        reader.namespaces(&app.view().map(|app| destinations(&self.parser.settings, app)).unwrap_or_default()).await;
        reader.argocd_namespaces(Some(&self.id.namespace)).await;
        if self.spoke.is_some() {
            reader.reports_of_hub_apps().await;
        }
        let mut snapshot = reader.finish();
        if self.spoke.is_some() {
            // Drop the hub's other apps. For them "local" means the hub, so they would wrongly claim the spoke's
            // objects.
            snapshot.store.take_all(Kind::Application);
        }
        snapshot.store.put(app);
        read_all_evidence(self.destination(), &mut snapshot.store, &self.parser.settings.checks).await;
        Ok(snapshot)
    }

    /// Looks up the Application in a store that [`App::read`] filled.
    pub fn view_in<'a>(&self, store: &'a Store) -> Result<View<'a, Application>, SnapshotError> {
        store.get(&self.id).ok_or_else(|| SnapshotError::AppGone(self.id.clone()))
    }
}

/// Resolves `typed` to one Application. Without a namespace, tries Argo CD's namespaces and the kubeconfig context's
/// namespace first, and then all namespaces.
async fn locate(
    client: &Client,
    settings: &Settings,
    typed: &str,
    namespace: Option<&str>,
) -> Result<Id, SnapshotError> {
    let (namespace, name) = typed.split_once('/').map_or((namespace, typed), |(prefix, name)| (Some(prefix), name));
    if name.is_empty() || name.contains('/') || namespace == Some("") {
        return Err(SnapshotError::InvalidAppName(typed.into()));
    }
    let Some(version) = Collection::new(Kind::Application, "").served_version(client).await? else {
        return Err(SnapshotError::NoArgoCd);
    };
    let mut default_namespaces: BTreeSet<&str> = settings.checks.argocd_namespaces.iter().map(String::as_str).collect();
    default_namespaces.insert(client.default_namespace());
    let namespaces = namespace.map_or_else(|| default_namespaces.clone(), |namespace| [namespace].into());

    // Get before listing: a user who may read one Application is not necessarily allowed to list Applications.
    let (mut found, mut forbidden) = (Vec::new(), None);
    for id in namespaces.iter().map(|namespace| Id::new(Kind::Application, namespace, name)) {
        match get(client, ObjectUrl::of(&id)).await {
            Ok(_) => found.push(id),
            Err(ApiError::Status { code: 404, .. }) => {}
            Err(error @ ApiError::Status { code: 403, .. }) => forbidden = forbidden.or(Some(error)),
            Err(error) => return Err(SnapshotError::unreadable(id, error)),
        }
    }
    let mut all = BTreeSet::new();
    if found.is_empty() {
        for scope in [""].into_iter().chain(default_namespaces.union(&namespaces).copied()) {
            let record = |app: &Json| {
                all.insert(Id::new(
                    Kind::Application,
                    app.at("metadata.namespace").str(),
                    app.at("metadata.name").str(),
                ));
            };
            if Collection::new(Kind::Application, scope).list(&Lister::new(client), version, record).await.is_ok()
                && scope.is_empty()
            {
                break;
            }
        }
        found.extend(all.iter().filter(|id| namespace.is_none() && id.name == name).cloned());
    }

    let qualified = |id: &Id| format!("{}/{}", id.namespace, id.name);
    match (found.as_slice(), forbidden) {
        ([id], _) => Ok(id.clone()),
        ([], Some(forbidden)) if all.is_empty() || namespace.is_some() => {
            Err(SnapshotError::unreadable(format!("Application {name:?}"), forbidden))
        }
        ([], _) => {
            let place = namespace.map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
            let suggestion = text::did_you_mean(name, all.iter().map(qualified));
            Err(SnapshotError::NoApp { name: name.into(), place, suggestion })
        }
        (several, _) => {
            Err(SnapshotError::AmbiguousApp { name: name.into(), found: text::list(several.iter().map(qualified)) })
        }
    }
}
