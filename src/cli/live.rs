//! Reads from a live cluster what the checks of some namespaces need.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::StreamExt;
use kube::Client;

use super::look::Gathered;
use super::progress::Progress;
use super::{Failure, Globals};
use crate::model::{Application, Coverage, Kind, Name, View};
use crate::observe::{self, ApiError, Gap, HmacKey, Parser, Target};
use crate::settings::Settings;

/// A tenant's app could list any number of namespaces.
const MAX_CLAIMED_NAMESPACES: usize = 20;

impl Globals {
    /// `None` for all namespaces.
    pub fn scope<'a>(&'a self, client: &'a Client) -> Option<&'a str> {
        (!self.all_namespaces).then(|| self.namespace.as_deref().unwrap_or(client.default_namespace()))
    }
}

/// A parser whose digests die with this process.
pub fn throwaway_parser(settings: &Arc<Settings>) -> Result<Parser, Failure> {
    let key = HmacKey::generate().map_err(|error| format!("the system gives no random bytes: {error}"))?;
    Ok(Parser::new(HmacKey::new(&key), settings.clone()))
}

/// Everything in `namespace` (or in all), the Applications that may manage it, and what its own Applications manage.
pub async fn read(client: &Client, settings: &Arc<Settings>, namespace: Option<&str>) -> Result<Gathered, Failure> {
    let parser = throwaway_parser(settings)?;
    let mut reader = Reader::new(&parser, settings);
    reader.everything(client, namespace.as_slice()).await;
    if !reader.gathered.model.coverage.iter().any(|(.., coverage)| coverage == Coverage::Complete) {
        let cause = reader.gaps.first().map(|gap| gap.error.to_string()).unwrap_or_default();
        return Err(
            format!("nothing could be read: {cause}. Ask for permission to list, or name a namespace with -n").into()
        );
    }
    if let Some(namespace) = namespace {
        if reader.namespace_object(client, namespace).await.is_err_and(|error| error.code == 404) {
            return Err(format!("there is no namespace {namespace:?}").into());
        }
        let apps = reader.gathered.model.list::<Application>(Kind::Application, namespace);
        let others = apps.flat_map(|app| destinations(settings, app)).filter(|other| other != namespace).collect();
        reader.namespaces(client, &others).await;
        reader.homes(client, []).await;
    }
    Ok(reader.finish())
}

/// The namespaces of this cluster that `app` deploys to.
pub fn destinations(settings: &Settings, app: View<Application>) -> BTreeSet<Name> {
    if !app.destination.local {
        return BTreeSet::new();
    }
    let believed = settings.judging.argocd_namespaces.iter().any(|home| home == app.namespace());
    let listed: BTreeSet<&Name> = app.facts.resources.iter().map(|resource| &resource.namespace).collect();
    let listed = listed.into_iter().take(if believed { usize::MAX } else { MAX_CLAIMED_NAMESPACES });
    listed.chain([&app.facts.destination.namespace]).filter(|namespace| !namespace.is_empty()).cloned().collect()
}

/// Fills one model in several steps. What fails is noted, and stops nothing else.
pub struct Reader<'a> {
    parser: &'a Parser,
    settings: &'a Settings,
    gathered: Gathered,
    gaps: Vec<Gap>,
    progress: Progress,
}

impl<'a> Reader<'a> {
    pub fn new(parser: &'a Parser, settings: &'a Settings) -> Self {
        let gathered = Gathered::new(parser.empty_model());
        Self { parser, settings, gathered, gaps: Vec::new(), progress: Progress::start() }
    }

    /// All kinds in those namespaces, with the Namespaces themselves and the Nodes.
    pub async fn namespaces(&mut self, client: &Client, namespaces: &BTreeSet<Name>) {
        let namespaces: Vec<&str> = namespaces.iter().map(Name::as_str).collect();
        if !namespaces.is_empty() {
            self.everything(client, &namespaces).await;
        }
        for namespace in namespaces {
            // Without it only its annotations are missed, and an app's namespace need not exist yet.
            let _ = self.namespace_object(client, namespace).await;
        }
        self.evidence(client, &[(Kind::Node, "")]).await;
    }

    /// The Applications and AppProjects of Argo CD's own namespaces, and of `more`.
    pub async fn homes(&mut self, client: &Client, more: impl IntoIterator<Item = &'a str>) {
        let usual = self.settings.judging.argocd_namespaces.iter().map(String::as_str);
        let coverage = &self.gathered.model.coverage;
        let unread = |home: &&str| coverage.get(Kind::Application, home) == Coverage::NotWatched;
        let homes: Vec<&str> = usual.chain(more).filter(unread).collect::<BTreeSet<_>>().into_iter().collect();
        let scopes: Vec<_> =
            homes.iter().flat_map(|home| [(Kind::Application, *home), (Kind::AppProject, home)]).collect();
        self.evidence(client, &scopes).await;
        self.reports(client, &homes).await;
    }

    /// Takes back all that was read of those kinds.
    pub fn forget(&mut self, kinds: &[Kind]) {
        let model = &mut self.gathered.model;
        let scopes: Vec<Name> = model.coverage.iter().map(|(_, scope, _)| scope.into()).collect();
        for (kind, scope) in kinds.iter().flat_map(|kind| scopes.iter().map(move |scope| (*kind, scope))) {
            model.coverage.set(kind, scope, Coverage::NotWatched);
            for id in model.objects(kind, scope).map(|object| object.meta.id.clone()).collect::<Vec<_>>() {
                model.remove(&id);
            }
        }
        self.gaps.retain(|gap| !kinds.contains(&gap.kind));
    }

    pub fn finish(self) -> Gathered {
        let describe = |gap: &Gap| {
            let place = if gap.scope.is_empty() { String::new() } else { format!(" in {}", gap.scope) };
            format!("could not check {}{place}: {}", gap.kind.endpoint().resource(), gap.error)
        };
        let mut gathered = self.gathered;
        gathered.gaps.splice(..0, self.gaps.iter().map(describe));
        gathered
    }

    /// No namespaces stand for all.
    async fn everything(&mut self, client: &Client, namespaces: &[&str]) {
        let gaps = self.load(client, &observe::scopes(&self.settings.selection, namespaces)).await;
        self.gaps.extend(gaps);
        self.reports(client, if namespaces.is_empty() { &[""] } else { namespaces }).await;
    }

    /// These only add evidence, and each report says what it lacked.
    async fn evidence(&mut self, client: &Client, scopes: &[(Kind, &str)]) {
        let gaps = self.load(client, scopes).await;
        self.gaps.extend(gaps.into_iter().filter(|gap| gap.error.code != 403));
    }

    async fn load(&mut self, client: &Client, scopes: &[(Kind, &str)]) -> Vec<Gap> {
        const BATCH: usize = 6;
        let mut gaps = Vec::new();
        for batch in scopes.chunks(BATCH) {
            let kinds: BTreeSet<&str> = batch.iter().map(|(kind, _)| kind.endpoint().plural).collect();
            self.progress.say(format!("Reading {}", crate::api::text::list(kinds)));
            gaps.extend(observe::load(client, self.parser, batch, &mut self.gathered.model).await);
        }
        gaps
    }

    async fn namespace_object(&mut self, client: &Client, name: &str) -> Result<(), ApiError> {
        if let Some(object) = observe::namespace(client, self.parser, name).await? {
            self.gathered.model.put(object);
        }
        Ok(())
    }

    async fn reports(&mut self, client: &Client, scopes: &[&str]) {
        let Ok(Some(version)) = Target::reports("").served_version(client).await else { return };
        let list = async |scope: &&str| {
            let mut reports = Vec::new();
            let keep = |report: &observe::Json| reports.extend(observe::parse_report(report));
            Target::reports(scope).list(client, version, keep).await.map(|()| reports)
        };
        let lists: Vec<_> = futures::stream::iter(scopes).map(list).buffered(6).collect().await;
        for (scope, list) in scopes.iter().zip(lists) {
            // Where nothing else could be read either, there is nothing to remember about.
            let has_subjects = scope.is_empty() || self.gathered.model.namespaces().any(|known| known == *scope);
            match list {
                Ok(reports) => self.gathered.stored.extend(reports),
                Err(error) if has_subjects => {
                    self.gathered.gaps.push(format!("could not use the operator's reports: {error}"))
                }
                Err(_) => {}
            }
        }
    }
}
