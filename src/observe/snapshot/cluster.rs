//! Reads a namespace or a whole cluster, for `scan` and `explain`.

use std::collections::BTreeSet;

use futures::future::OptionFuture;
use kube::Client;

use super::contents::Snapshot;
use super::error::SnapshotError;
use super::reader::{SnapshotReader, Spoke, destinations};
use crate::api::text;
use crate::model::{Application, Facts, Kind, Name};
use crate::observe::loops::read_all_evidence;
use crate::observe::parse::parser::Parser;
use crate::observe::progress::Progress;

/// Reads everything in `namespace` (or in all namespaces), the Applications that may manage the namespace, and the
/// namespaces that Applications in `namespace` deploy to.
pub async fn read_cluster(
    client: &Client,
    parser: &Parser,
    namespace: Option<&str>,
    progress: &dyn Progress,
) -> Result<Snapshot, SnapshotError> {
    let mut reader = SnapshotReader::new(parser, client, None, progress);
    let mut argocd = SnapshotReader::new(parser, client, None, progress);
    let beside = OptionFuture::from(namespace.map(|_| argocd.argocd_namespaces(None)));
    futures::join!(reader.requested_scope(namespace), beside).0?;
    if let Some(namespace) = namespace {
        let apps = reader.store().list::<Application>(Kind::Application, namespace);
        let mut others: BTreeSet<Name> = apps.flat_map(|app| destinations(&parser.settings, app)).collect();
        others.remove(namespace);
        reader.namespaces(&others).await;
        reader.add(argocd);
    }
    let mut snapshot = reader.finish();
    read_all_evidence(client, &mut snapshot.store, &parser.settings.checks).await;
    Ok(snapshot)
}

/// Reads everything in the spoke's `namespace` (or in all its namespaces), and the hub's Applications that deploy to
/// the spoke.
pub async fn read_spoke(
    hub: &Client,
    spoke: &Spoke,
    parser: &Parser,
    namespace: Option<&str>,
    progress: &dyn Progress,
) -> Result<Snapshot, SnapshotError> {
    let mut reader = SnapshotReader::new(parser, hub, Some(spoke), progress);
    reader.requested_scope(namespace).await?;
    if namespace.is_some() {
        reader.namespaces(&BTreeSet::new()).await;
    }
    reader.argocd_namespaces(None).await;
    let mut snapshot = reader.finish();

    let (mut elsewhere, mut matched) = (BTreeSet::new(), false);
    for mut object in snapshot.store.take_all(Kind::Application) {
        let Facts::Application(app) = &mut object.facts else { continue };
        app.destination.local = spoke.is_called(&app.destination.cluster);
        if app.destination.local {
            matched = true;
            snapshot.store.put(object);
        } else {
            elsewhere.insert(app.destination.cluster.clone());
        }
    }
    if !matched {
        let others = if elsewhere.is_empty() { String::new() } else { format!(", only to {}", text::list(elsewhere)) };
        return Err(SnapshotError::NoAppForSpoke { spoke: spoke.all_names().collect::<Vec<_>>().join(" or "), others });
    }
    read_all_evidence(&spoke.client, &mut snapshot.store, &parser.settings.checks).await;
    Ok(snapshot)
}
