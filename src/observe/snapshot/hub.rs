//! Reads a hub's Applications once, and each spoke beside them.

use std::collections::BTreeSet;

use kube::Client;

use super::contents::Snapshot;
use super::error::SnapshotError;
use super::reader::{SnapshotReader, destinations};
use super::spoke::Spoke;
use crate::model::{Application, Facts, Kind, Name, Object};
use crate::observe::loops::read_all_evidence;
use crate::observe::parse::parser::Parser;
use crate::observe::progress::Progress;

pub struct Hub<'a> {
    client: &'a Client,
    parser: &'a Parser,
    spokes: &'a [Spoke],
    /// Only the Applications, the AppProjects, `argocd-cm` and the reports beside them.
    pub snapshot: Snapshot,
}

impl<'a> Hub<'a> {
    pub async fn read(client: &'a Client, parser: &'a Parser, spokes: &'a [Spoke], progress: &dyn Progress) -> Self {
        let mut reader = SnapshotReader::new(parser, client, None, progress);
        reader.all_applications().await;
        reader.argocd_namespaces(None).await;
        Self { client, parser, spokes, snapshot: reader.finish() }
    }

    /// Each Application, and the spoke that it deploys to, if that was given.
    pub fn apps(&self) -> impl Iterator<Item = (&Object, Option<&'a Spoke>)> {
        self.snapshot.store.all(Kind::Application).map(|app| (app, self.spoke_of(app)))
    }

    fn spoke_of(&self, app: &Object) -> Option<&'a Spoke> {
        Spoke::of(self.spokes, &app.view::<Application>()?.destination.cluster)
    }

    /// Reads everything in the spoke's `namespace` (or in all its namespaces), and adds the apps that deploy to it. As in
    /// one cluster, it also reads the namespaces that the Applications in `namespace` deploy to.
    pub async fn read_spoke(
        &self,
        spoke: &Spoke,
        client: &Client,
        namespace: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<Snapshot, SnapshotError> {
        let parser = spoke.parser(self.parser);
        let select = |object: &Object| {
            let is_ours = self.spoke_of(object).is_some_and(|other| other.context == spoke.context);
            let mut object = (is_ours || object.meta.id.kind == Kind::AppProject).then(|| object.clone())?;
            if let Facts::Application(app) = &mut object.facts {
                app.bind_to_spoke();
            }
            Some(object)
        };
        let apps = self.snapshot.store.all(Kind::Application).filter(|app| namespace == Some(&app.meta.id.namespace));
        let deployed_to = |app: Object| app.view().map(|app| destinations(&parser.settings, app));
        let mut others: BTreeSet<Name> = apps.filter_map(select).filter_map(deployed_to).flatten().collect();
        others.retain(|other| namespace != Some(other));

        let mut reader = SnapshotReader::new(&parser, self.client, Some(client), progress);
        match reader.requested_scope(namespace).await {
            Err(SnapshotError::NoNamespace(_)) if !others.is_empty() => {}
            outcome => outcome?,
        }
        if namespace.is_some() {
            reader.namespaces(&others).await;
            reader.reports_of_hub_apps().await;
        }
        let mut snapshot = reader.finish();
        snapshot.add_argocd(&self.snapshot, select);
        read_all_evidence(client, &mut snapshot.store, &parser.settings.checks).await;
        Ok(snapshot)
    }
}
