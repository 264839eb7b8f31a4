//! Reads from a live cluster what the checks of some namespaces need.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::StreamExt;
use jiff::{SignedDuration, Timestamp};
use kube::Client;
use kube::api::ListParams;

use super::look::Gathered;
use super::progress::Progress;
use super::{Failure, Globals};
use crate::api::text;
use crate::model::{Application, Coverage, Facts, Id, Kind, Name, View};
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
    reader.scope(client, namespace).await?;
    if let Some(namespace) = namespace {
        let apps = reader.gathered.model.list::<Application>(Kind::Application, namespace);
        let others = apps.flat_map(|app| destinations(settings, app)).filter(|other| other != namespace).collect();
        reader.namespaces(client, &others).await;
        reader.homes(client, []).await;
    }
    Ok(reader.finish())
}

/// Everything in `namespace` (or in all) of a spoke, and those of the hub's Applications that deploy to one of `names`.
pub async fn read_spoke(
    hub: &Client,
    spoke: &Client,
    names: &[String],
    settings: &Arc<Settings>,
    namespace: Option<&str>,
) -> Result<Gathered, Failure> {
    let parser = throwaway_parser(settings)?;
    let mut reader = Reader::new(&parser, settings);
    reader.scope(spoke, namespace).await?;
    if namespace.is_some() {
        reader.namespaces(spoke, &BTreeSet::new()).await;
    }
    reader.forget(&[Kind::Application, Kind::AppProject]);
    reader.homes(hub, []).await;
    let mut gathered = reader.finish();

    let model = &mut gathered.model;
    let apps: Vec<Id> = model
        .namespaces()
        .flat_map(|home| model.objects(Kind::Application, home))
        .map(|app| app.meta.id.clone())
        .collect();
    let names = || names.iter().chain(&settings.judging.local_cluster).map(|name| name.trim_end_matches('/'));
    let (mut elsewhere, mut matched) = (BTreeSet::new(), false);
    for id in &apps {
        let Some(mut object) = model.remove(id) else { continue };
        let Facts::Application(app) = &mut object.facts else { continue };
        app.destination.local = names().any(|name| app.destination.cluster == name);
        if app.destination.local {
            matched = true;
            model.put(*object);
        } else {
            elsewhere.insert(app.destination.cluster.clone());
        }
    }
    if !matched {
        let seen = if elsewhere.is_empty() { String::new() } else { format!(", only to {}", text::list(elsewhere)) };
        return Err(format!(
            "no Application that can be read deploys to {}{seen}. Say with --local-cluster what Argo CD calls that cluster, \
             or with --argocd-namespaces where the Applications are", names().collect::<Vec<_>>().join(" or ")).into());
    }
    Ok(gathered)
}

/// The namespaces of this cluster that `app` deploys to.
pub fn destinations(settings: &Settings, app: View<Application>) -> BTreeSet<Name> {
    if !app.destination.local {
        return BTreeSet::new();
    }
    let believed = settings.judging.believes_apps_in(app.namespace());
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

    /// What was asked for, of which at least something must be readable.
    async fn scope(&mut self, client: &Client, namespace: Option<&str>) -> Result<(), Failure> {
        self.everything(client, namespace.as_slice()).await;
        let is_read = |coverage| coverage == Coverage::Complete;
        if !self.gathered.model.coverage.iter().any(|(.., coverage)| is_read(coverage)) {
            let cause = self.gaps.first().map(|gap| gap.error.to_string()).unwrap_or_default();
            return Err(format!(
                "nothing could be read: {cause}. Ask for permission to list, or name a namespace with -n"
            )
            .into());
        }
        match namespace {
            Some(name) if self.namespace_object(client, name).await.is_err_and(|error| error.code == 404) => {
                Err(format!("there is no namespace {name:?}").into())
            }
            _ => Ok(()),
        }
    }

    /// No namespaces stand for all.
    async fn everything(&mut self, client: &Client, namespaces: &[&str]) {
        let gaps = self.load(client, &observe::scopes(&self.settings.selection, namespaces)).await;
        self.gaps.extend(gaps);
        let known = self.gathered.stored.len();
        self.reports(client, if namespaces.is_empty() { &[""] } else { namespaces }).await;
        let statuses = self.gathered.stored[known..].iter_mut().filter_map(|report| report.status.as_mut());
        let tracked: Vec<_> = statuses.filter(|status| status.internal.workload.is_some()).collect();
        if !tracked.is_empty() && operator_has_stopped(client).await {
            // Its silence about a workload no longer means that nothing has changed.
            tracked.into_iter().for_each(|status| status.internal.workload = None);
            self.gathered.gaps.push("the operator is not running, so its reports may be out of date".into());
        }
    }

    /// These only add evidence, and each report says what it lacked.
    async fn evidence(&mut self, client: &Client, scopes: &[(Kind, &str)]) {
        let gaps = self.load(client, scopes).await;
        self.gaps.extend(gaps.into_iter().filter(|gap| gap.error.code != 403));
    }

    async fn load(&mut self, client: &Client, scopes: &[(Kind, &str)]) -> Vec<Gap> {
        // All kinds at once, so that the small ones do not wait for the Secrets.
        const BATCH: usize = <Kind as strum::EnumCount>::COUNT;
        let mut gaps = Vec::new();
        for batch in scopes.chunks(BATCH) {
            let kinds: BTreeSet<&str> = batch.iter().map(|(kind, _)| kind.endpoint().plural).collect();
            self.progress.say(format!("Reading {}", text::list(kinds)));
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

/// Whether its Lease has lapsed. Without one that can be read, it is taken to be running.
async fn operator_has_stopped(client: &Client) -> bool {
    const LAPSE: SignedDuration = SignedDuration::from_mins(2);
    let mut renewed = None;
    let note = |lease: &observe::Json| renewed = renewed.max(lease.at("spec.renewTime").time());
    let named = ListParams::default().fields("metadata.name=syncproof");
    let listed = observe::list_all(client, "/apis/coordination.k8s.io/v1/leases", named, note).await;
    listed.is_ok() && renewed.is_some_and(|at| at + LAPSE < Timestamp::now())
}
