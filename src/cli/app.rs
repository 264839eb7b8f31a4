//! Finds the Application that someone named, and reads what it deploys.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use kube::Client;

use super::live::{self, Reader};
use super::look::Look;
use super::suggest::did_you_mean;
use super::{Failure, Globals};
use crate::api::text;
use crate::model::{Application, Facts, Id, Kind, Object, View};
use crate::observe::{self, ApiError, Connection, Parser, Target};
use crate::settings::{Judging, Settings};

/// The arguments of a command that is about one Application.
#[derive(Clone, Debug, clap::Args)]
pub struct AppArgs {
    /// The Application, as NAME or NAMESPACE/NAME
    #[arg(value_name = "APP")]
    pub app: String,

    #[command(flatten)]
    pub destination: Destination,

    #[command(flatten)]
    pub judging: Judging,
}

#[derive(Clone, Debug, clap::Args)]
pub struct Destination {
    /// The kubeconfig context of the cluster that the Application deploys to, if that is another one
    #[arg(long, value_name = "NAME", help_heading = "Cluster")]
    pub destination_context: Option<String>,
}

/// An Application that exists, and the ways to it and to its objects.
pub struct App {
    pub id: Id,
    /// The cluster that holds the Application.
    pub hub: Client,
    /// The cluster that `--destination-context` names.
    pub spoke: Option<Client>,
    pub settings: Arc<Settings>,
    pub parser: Parser,
}

impl Destination {
    pub fn settings(&self, judging: Judging, globals: &Globals) -> Result<Arc<Settings>, Failure> {
        Ok(Arc::new(Settings::for_single_look(judging, globals.cluster_flags(self.destination_context.clone()))?))
    }

    pub async fn connect(&self, globals: &Globals) -> Result<Option<Client>, Failure> {
        let Some(connection) = self.connection(globals) else { return Ok(None) };
        Ok(Some(connection.connect().await.map_err(|error| format!("--destination-context: {error}"))?))
    }

    /// What `argocd cluster add` would call that cluster: the context's name, and its server's URL.
    pub fn names(&self, globals: &Globals) -> Vec<String> {
        self.destination_context.iter().cloned().chain(self.connection(globals).and_then(|it| it.server())).collect()
    }

    fn connection(&self, globals: &Globals) -> Option<Connection> {
        Some(Connection { context: Some(self.destination_context.clone()?), ..globals.connection.clone() })
    }
}

impl AppArgs {
    pub async fn find(self, globals: &Globals) -> Result<App, Failure> {
        let settings = self.destination.settings(self.judging, globals)?;
        App::find(&self.app, &self.destination, settings, globals).await
    }
}

impl App {
    pub async fn find(
        typed: &str,
        destination: &Destination,
        settings: Arc<Settings>,
        globals: &Globals,
    ) -> Result<App, Failure> {
        let hub = globals.connection.connect().await?;
        let id = locate(&hub, &settings, typed, globals.namespace.as_deref()).await?;
        let spoke = destination.connect(globals).await?;
        let app = App { id, hub, spoke, parser: live::throwaway_parser(&settings)?, settings };
        if app.spoke.is_some() {
            app.ensure_deploys_to(&destination.names(globals)).await?;
        }
        Ok(app)
    }

    /// Another cluster may well run an app of the same name, whose pods and Secrets would pass for this one's.
    async fn ensure_deploys_to(&self, names: &[String]) -> Result<(), Failure> {
        let object = self.fetch().await?;
        let Some(app) = object.view::<Application>() else { return Ok(()) };
        let (id, cluster) = (&self.id, &app.destination.cluster);
        if names.iter().chain(&self.settings.judging.local_cluster).any(|name| name.trim_end_matches('/') == cluster) {
            return Ok(());
        }
        let (named, flag) = (names.join(" at "), text::shell(cluster));
        Err(format!(
            "{id} deploys to {cluster}, and not to {named}. If those are one cluster, add --local-cluster {flag}"
        )
        .into())
    }

    /// The cluster that holds the app's objects, provided that its destination is local in a [`Look`].
    pub fn destination(&self) -> &Client {
        self.spoke.as_ref().unwrap_or(&self.hub)
    }

    /// The Application alone, as it is now. With a spoke its destination counts as local.
    pub async fn fetch(&self) -> Result<Object, Failure> {
        let unreadable = |cause: &dyn std::fmt::Display| format!("cannot read {}: {cause}", self.id);
        let answer = observe::get(&self.hub, &observe::path_of(&self.id)).await.map_err(|error| unreadable(&error))?;
        let mut object = self.parser.parse_any(&answer.json()).ok_or_else(|| unreadable(&"it is no Application"))?;
        match &mut object.facts {
            Facts::Application(app) => app.destination.local |= self.spoke.is_some(),
            Facts::Unreadable(fault) => return Err(unreadable(fault).into()),
            _ => {}
        }
        Ok(object)
    }

    /// Reads the app and the namespaces that it deploys to, and judges them. Digests of two looks can be compared.
    pub async fn look(&self) -> Result<Look, Failure> {
        let app = self.fetch().await?;
        let mut reader = Reader::new(&self.parser, &self.settings);
        let namespaces = app.view().map(|app| live::destinations(&self.settings, app)).unwrap_or_default();
        reader.namespaces(self.destination(), &namespaces).await;
        if self.spoke.is_some() {
            // The spoke's own Applications would be taken for those of the hub.
            reader.forget(&[Kind::Application, Kind::AppProject]);
        }
        reader.homes(&self.hub, [self.id.namespace.as_str()]).await;
        let mut gathered = reader.finish();
        if self.spoke.is_some() {
            // For the hub's other apps, "local" means the hub.
            let others = gathered.model.namespaces().flat_map(|home| gathered.model.objects(Kind::Application, home));
            for other in others.map(|other| other.meta.id.clone()).collect::<Vec<_>>() {
                gathered.model.remove(&other);
            }
        }
        gathered.model.put(app);
        Ok(gathered.judge(&self.settings, Timestamp::now()))
    }

    /// The Application within a look that [`App::look`] gave.
    pub fn within<'a>(&self, look: &'a Look) -> Result<View<'a, Application>, Failure> {
        look.model.get(&self.id).ok_or_else(|| format!("{} is gone", self.id).into())
    }
}

/// Without a namespace it tries Argo CD's own and the context's, and then all.
async fn locate(client: &Client, settings: &Settings, typed: &str, namespace: Option<&str>) -> Result<Id, Failure> {
    let (namespace, name) = typed.split_once('/').map_or((namespace, typed), |(home, name)| (Some(home), name));
    if name.is_empty() || name.contains('/') || namespace == Some("") {
        return Err(format!("{typed:?} is not an Application's NAME or NAMESPACE/NAME").into());
    }
    let Some(version) = Target::new(Kind::Application, "").served_version(client).await? else {
        return Err("this cluster has no Argo CD Applications. Choose the one that runs Argo CD with --context".into());
    };
    let mut usual: BTreeSet<&str> = settings.judging.argocd_namespaces.iter().map(String::as_str).collect();
    usual.insert(client.default_namespace());
    let homes = namespace.map_or_else(|| usual.clone(), |namespace| [namespace].into());

    // Someone who may read one Application need not be allowed to list them.
    let (mut found, mut refusal) = (Vec::new(), None);
    for id in homes.iter().map(|home| Id::new(Kind::Application, home, name)) {
        match observe::get(client, &observe::path_of(&id)).await {
            Ok(_) => found.push(id),
            Err(ApiError { code: 404, .. }) => {}
            Err(error @ ApiError { code: 403, .. }) => refusal = refusal.or(Some(error)),
            Err(error) => return Err(format!("cannot read {id}: {error}").into()),
        }
    }
    let mut all = BTreeSet::new();
    if found.is_empty() {
        for scope in [""].into_iter().chain(usual.union(&homes).copied()) {
            let note = |app: &observe::Json| {
                all.insert(Id::new(
                    Kind::Application,
                    app.at("metadata.namespace").str(),
                    app.at("metadata.name").str(),
                ));
            };
            if Target::new(Kind::Application, scope).list(client, version, note).await.is_ok() && scope.is_empty() {
                break;
            }
        }
        found.extend(all.iter().filter(|id| namespace.is_none() && id.name == name).cloned());
    }

    let qualified = |id: &Id| format!("{}/{}", id.namespace, id.name);
    match (found.as_slice(), refusal) {
        ([id], _) => Ok(id.clone()),
        ([], Some(refusal)) if all.is_empty() || namespace.is_some() => {
            Err(format!("cannot read Application {name:?}: {refusal}").into())
        }
        ([], _) => {
            let place = namespace.map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
            Err(format!("there is no Application {name:?}{place}.{}", did_you_mean(name, all.iter().map(qualified)))
                .into())
        }
        (several, _) => {
            let names = text::list(several.iter().map(qualified));
            Err(format!("{name:?} is ambiguous: there are {names}. Name one as NAMESPACE/NAME").into())
        }
    }
}
