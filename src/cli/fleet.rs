//! Reads the clusters that `--destination-context` names, side by side. One that fails stops no other.

use std::collections::BTreeMap;

use futures::StreamExt;
use kube::Client;
use tokio::sync::OnceCell;

use super::globals::Globals;
use super::spinner::Spinner;
use crate::model::{Application, Name, Object};
use crate::observe::parse::parser::Parser;
use crate::observe::progress::Progress;
use crate::observe::snapshot::contents::Snapshot;
use crate::observe::snapshot::error::SnapshotError;
use crate::observe::snapshot::hub::Hub;
use crate::observe::snapshot::spoke::Spoke;

/// Each cluster that is being read takes up to thirty connections.
const PARALLEL_CLUSTERS: usize = 8;

pub struct Fleet<'a> {
    globals: &'a Globals,
    parser: &'a Parser,
    hub: &'a Client,
    spokes: Vec<Spoke>,
    /// One for each spoke. A connection that failed is tried again at the next read.
    clients: Vec<OnceCell<Client>>,
}

pub struct SpokeRead {
    pub context: Name,
    /// The namespace that was read, or `None` for all.
    pub namespace: Option<String>,
    pub snapshot: Result<Snapshot, SnapshotError>,
}

impl<'a> Fleet<'a> {
    pub fn new(globals: &'a Globals, parser: &'a Parser, hub: &'a Client, spokes: Vec<Spoke>) -> Self {
        Self { globals, parser, hub, clients: spokes.iter().map(|_| OnceCell::new()).collect(), spokes }
    }

    pub async fn read_hub(&self) -> Hub<'_> {
        Hub::read(self.hub, self.parser, &self.spokes, &Spinner::start()).await
    }

    /// Reads the namespace that the flags name, or else that of each context.
    pub async fn read_spokes(&self, hub: &Hub<'_>) -> Vec<SpokeRead> {
        let spinner = Spinner::start();
        let reads =
            futures::stream::iter(0..self.spokes.len()).map(|index| self.read_spoke(hub, index, false, &spinner));
        reads.buffered(PARALLEL_CLUSTERS).collect().await
    }

    pub async fn read_spoke(&self, hub: &Hub<'_>, index: usize, is_whole: bool, progress: &dyn Progress) -> SpokeRead {
        let (spoke, mut namespace) = (&self.spokes[index], self.globals.namespace.as_deref());
        let snapshot = match self.clients[index].get_or_try_init(|| spoke.connect()).await {
            Ok(client) => {
                namespace = self.globals.scope(client).filter(|_| !is_whole);
                hub.read_spoke(spoke, client, namespace, progress).await
            }
            Err(error) => Err(error),
        };
        SpokeRead { context: spoke.context.as_str().into(), namespace: namespace.map(Into::into), snapshot }
    }
}

/// The apps that deploy to none of the given clusters, by their destination. That of a malformed app is empty.
pub fn apps_elsewhere<'h>(hub: &'h Hub) -> BTreeMap<&'h str, Vec<&'h Object>> {
    let mut by_destination: BTreeMap<&str, Vec<&Object>> = BTreeMap::new();
    for (app, _) in hub.apps().filter(|(_, spoke)| spoke.is_none()) {
        let destination = app.view::<Application>().map_or("", |app| &app.facts.destination.cluster);
        by_destination.entry(destination).or_default().push(app);
    }
    by_destination
}

/// The error's first sentence, without the advice that follows it for a single cluster.
pub fn cause(error: &SnapshotError) -> String {
    match error {
        SnapshotError::SpokeUnreachable(error) => error.cause().to_string(),
        other => other.to_string(),
    }
}
