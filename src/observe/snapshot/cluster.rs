//! Reads a namespace or a whole cluster, for `scan` and `explain`.

use std::collections::BTreeSet;

use futures::future::OptionFuture;
use kube::Client;

use super::contents::Snapshot;
use super::error::SnapshotError;
use super::reader::{SnapshotReader, destinations};
use crate::model::{Application, Kind, Name};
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
    }
    let (mut snapshot, argocd) = (reader.finish(), argocd.finish());
    snapshot.add_argocd(&argocd, |object| Some(object.clone()));
    snapshot.gaps.extend(Vec::from_iter(argocd.gaps.into_iter().filter(|gap| !snapshot.gaps.contains(gap))));
    read_all_evidence(client, &mut snapshot.store, &parser.settings.checks).await;
    Ok(snapshot)
}
