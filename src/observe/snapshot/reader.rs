//! Reads the objects that the checks need for a set of namespaces from a live cluster.

use std::cell::RefCell;
use std::collections::BTreeSet;

use kube::Client;

use super::contents::Snapshot;
use super::error::SnapshotError;
use super::reports::{OperatorReports, ReportLists, list_reports, list_reports_of_hub_apps};
use crate::api::text;
use crate::client::collection::Collection;
use crate::client::error::ApiError;
use crate::client::json::Json;
use crate::client::list::Lister;
use crate::config::Settings;
use crate::model::{Application, CLUSTER_EVENTS_NAMESPACE, CacheStatus, Kind, Name, SecretStore, Store, View};
use crate::observe::parse::parser::Parser;
use crate::observe::progress::Progress;
use crate::observe::scopes::{cache_status_after, read_argocd_config, read_namespace, scopes_to_read};

/// The most namespaces to read for an Application in an untrusted namespace, whose status could list any number.
const MAX_CLAIMED_NAMESPACES: usize = 20;

/// The namespaces of this cluster that `app` deploys to.
pub fn destinations(settings: &Settings, app: View<Application>) -> BTreeSet<Name> {
    if !app.destination.local {
        return BTreeSet::new();
    }
    let trusted = settings.checks.trusts_apps_in(app.namespace());
    let listed: BTreeSet<&Name> = app.facts.resources.iter().map(|resource| &resource.namespace).collect();
    let listed = listed.into_iter().take(if trusted { usize::MAX } else { MAX_CLAIMED_NAMESPACES });
    listed.chain([&app.facts.destination.namespace]).filter(|namespace| !namespace.is_empty()).cloned().collect()
}

/// A kind that could not be read.
struct Gap {
    kind: Kind,
    /// The namespace, or empty for all namespaces.
    scope: String,
    error: ApiError,
}

/// Fills one snapshot in several steps. A read that fails is recorded as a gap, and stops no other read.
pub struct SnapshotReader<'a> {
    parser: &'a Parser,
    /// The cluster with the Applications.
    hub: Lister,
    /// The cluster with all other objects, if that is not the hub.
    spoke: Option<Lister>,
    snapshot: Snapshot,
    gaps: Vec<Gap>,
    progress: &'a dyn Progress,
}

impl<'a> SnapshotReader<'a> {
    pub fn new(parser: &'a Parser, hub: &Client, spoke: Option<&Client>, progress: &'a dyn Progress) -> Self {
        let (store, settings) = (parser.empty_store(), parser.settings.clone());
        Self {
            parser,
            hub: Lister::new(hub),
            spoke: spoke.map(Lister::new),
            snapshot: Snapshot { coverage: Some(Vec::new()), ..Snapshot::new(store, settings) },
            gaps: Vec::new(),
            progress,
        }
    }

    pub fn store(&self) -> &Store {
        &self.snapshot.store
    }

    fn destination(&self) -> Lister {
        self.spoke.as_ref().unwrap_or(&self.hub).clone()
    }

    /// Reads all kinds in `namespaces`, the Namespace objects themselves, the Nodes and the ClusterSecretStores.
    pub async fn namespaces(&mut self, namespaces: &BTreeSet<Name>) {
        let namespaces: Vec<&str> = namespaces.iter().map(Name::as_str).collect();
        if !namespaces.is_empty() {
            self.all_kinds(&namespaces).await;
        }
        for namespace in namespaces {
            // Ignore a failure: only the Namespace's metadata is lost, and an app's namespace may not exist yet.
            let _ = self.namespace_object(namespace).await;
        }
        self.load_optional(&self.destination(), &[(Kind::Node, "")]).await;
        if self.store().all(Kind::ExternalSecret).next().is_some() {
            self.load_optional(&self.destination(), &[(Kind::ClusterSecretStore, "")]).await;
        }
        if self.store().list::<SecretStore>(Kind::ClusterSecretStore, "").any(|store| store.failure.is_some()) {
            self.load_optional(&self.destination(), &[(Kind::Event, CLUSTER_EVENTS_NAMESPACE)]).await;
        }
    }

    /// Reads the Applications, AppProjects, reports and `argocd-cm` in `--argocd-namespaces` and in the namespace
    /// `extra`.
    pub async fn argocd_namespaces(&mut self, extra: Option<&'a str>) {
        let configured = self.parser.settings.checks.argocd_namespaces.iter().map(String::as_str);
        let all: BTreeSet<&str> = configured.chain(extra).collect();
        let scopes = all.iter().flat_map(|name| [(Kind::Application, *name), (Kind::AppProject, name)]);
        let scopes = Vec::from_iter(
            scopes.filter(|(kind, name)| self.store().cache_status.get(*kind, name) == CacheStatus::NotWatched),
        );
        let namespaces =
            Vec::from_iter(scopes.iter().filter(|(kind, _)| *kind == Kind::AppProject).map(|(_, name)| *name));
        let hub = self.hub.clone();
        self.load_optional(&hub, &scopes).await;
        self.add_reports(&namespaces, list_reports(&hub, &namespaces).await);
        for namespace in all {
            let config = read_argocd_config(&hub.client, namespace).await;
            self.snapshot.store.fetched_argocd_configs.insert(namespace.into(), config);
        }
    }

    /// Reads the Applications of all namespaces, if that is allowed.
    pub async fn all_applications(&mut self) {
        self.load_optional(&self.hub.clone(), &[(Kind::Application, "")]).await;
        if self.store().cache_status.get(Kind::Application, "") == CacheStatus::Forbidden {
            self.snapshot.store.cache_status.set(Kind::Application, "", CacheStatus::NotWatched);
        }
    }

    /// Reads the reports that a spoke's operator keeps in its own namespace, about the Applications of its hub.
    pub async fn reports_of_hub_apps(&mut self) {
        let reports = list_reports_of_hub_apps(&self.destination(), &self.snapshot.stored).await;
        self.snapshot.stored.extend(reports);
    }

    pub fn finish(self) -> Snapshot {
        let describe = |gap: &Gap| {
            let place = if gap.scope.is_empty() { String::new() } else { format!(" in {}", gap.scope) };
            format!("could not check {}{place}: {}", gap.kind.endpoint().resource(), gap.error)
        };
        let mut snapshot = self.snapshot;
        snapshot.gaps.splice(..0, self.gaps.iter().map(describe));
        snapshot
    }

    /// Reads the namespace that the user asked for, or all namespaces. Fails if nothing there is readable.
    pub async fn requested_scope(&mut self, namespace: Option<&str>) -> Result<(), SnapshotError> {
        self.all_kinds(namespace.as_slice()).await;
        if !self.store().cache_status.iter().any(|(.., status)| status == CacheStatus::Synced)
            && let Some(gap) = self.gaps.first()
        {
            return Err(SnapshotError::NothingReadable(gap.error.clone()));
        }
        match namespace {
            Some(name) if self.namespace_object(name).await.is_err_and(|error| error.has_code(404)) => {
                Err(SnapshotError::NoNamespace(name.into()))
            }
            _ => Ok(()),
        }
    }

    /// Reads all kinds and the reports in `namespaces`, or in all namespaces if the list is empty.
    async fn all_kinds(&mut self, namespaces: &[&str]) {
        let (lister, mut scopes) = (self.destination(), scopes_to_read(&self.parser.settings.selection, namespaces));
        if self.spoke.is_some() {
            // Skip the spoke's own Argo CD objects, which would be mistaken for the hub's.
            scopes.retain(|(kind, _)| !kind.is_argocd());
        }
        let places = if namespaces.is_empty() { &[""] } else { namespaces };
        let (gaps, operator) = futures::join!(self.load(&lister, &scopes), OperatorReports::read(&lister, places));
        self.gaps.extend(gaps);
        if operator.has_stopped {
            self.snapshot.gaps.push("the operator is not running, so its reports may be out of date".into());
        }
        self.snapshot.coverage =
            self.snapshot.coverage.take().zip(operator.coverage).map(|(all, more)| [all, more].concat());
        self.add_reports(places, operator.lists);
    }

    /// Like `load`, but a 403 is not recorded as a gap: each report that needs the kind says that it was unreadable.
    async fn load_optional(&mut self, lister: &Lister, scopes: &[(Kind, &str)]) {
        let gaps = self.load(lister, scopes).await;
        self.gaps.extend(gaps.into_iter().filter(|gap| !gap.error.has_code(403)));
    }

    /// Lists each kind in its scope into the store, and returns the lists that failed.
    async fn load(&mut self, lister: &Lister, scopes: &[(Kind, &str)]) -> Vec<Gap> {
        // All kinds are listed at once, so that the small ones do not wait for the Secrets.
        const BATCH: usize = <Kind as strum::EnumCount>::COUNT;
        let (parser, store) = (self.parser, RefCell::new(&mut self.snapshot.store));
        let list = async |kind: Kind, scope: &str| {
            let collection = Collection::new(kind, scope);
            let Some(version) = collection.served_version(&lister.client).await? else {
                return Ok(CacheStatus::NotInstalled);
            };
            let put = |item: &Json| {
                if let Some(object) = parser.parse(kind, version, item) {
                    store.borrow_mut().put(object);
                }
            };
            collection.list(lister, version, put).await.map(|_| CacheStatus::Synced)
        };
        let mut gaps = Vec::new();
        for batch in scopes.chunks(BATCH) {
            let kinds: BTreeSet<&str> = batch.iter().map(|(kind, _)| kind.endpoint().plural).collect();
            self.progress.set_message(&format!("Reading {}", text::list(kinds)));
            let outcomes = futures::future::join_all(batch.iter().map(|(kind, scope)| list(*kind, scope))).await;
            for (&(kind, scope), outcome) in batch.iter().zip(outcomes) {
                let status = outcome.as_ref().map_or_else(cache_status_after, |status| *status);
                store.borrow_mut().cache_status.set(kind, scope, status);
                if let Err(error) = outcome {
                    gaps.push(Gap { kind, scope: scope.to_owned(), error });
                }
            }
        }
        gaps
    }

    async fn namespace_object(&mut self, name: &str) -> Result<(), ApiError> {
        if let Some(object) = read_namespace(&self.destination().client, self.parser, name).await? {
            self.snapshot.store.put(object);
        }
        Ok(())
    }

    fn add_reports(&mut self, scopes: &[&str], lists: ReportLists) {
        for (scope, list) in scopes.iter().zip(lists) {
            // Unreadable reports are not a gap in a namespace of which the store has no objects.
            let has_subjects = scope.is_empty() || self.snapshot.store.namespaces().any(|known| known == *scope);
            match list {
                Ok(reports) => self.snapshot.stored.extend(reports),
                Err(error) if has_subjects => {
                    self.snapshot.gaps.push(format!("could not use the operator's reports: {error}"))
                }
                Err(_) => {}
            }
        }
    }
}
