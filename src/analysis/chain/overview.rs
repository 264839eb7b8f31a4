//! The chains of many apps, each with its worst finding, for the HTML page.

use std::collections::BTreeSet;

use serde::Serialize;

use super::view::{ChainNode, chain_around};
use crate::analysis::snapshot::EvaluatedSnapshot;
use crate::analysis::unchecked::unknown_sources;
use crate::api::Severity;
use crate::model::{Id, Kind, Name};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ChainSummary {
    pub root: ChainNode,
    /// The severity of the worst finding on the chain.
    pub severity: Option<Severity>,
    /// Something on the chain could not be checked.
    pub has_gap: bool,
    pub namespaces: BTreeSet<Name>,
    /// Empty unless the page covers several clusters.
    pub cluster: Name,
}

impl ChainSummary {
    pub fn of(snapshot: &EvaluatedSnapshot, root: ChainNode) -> Self {
        let nodes = root.flatten();
        let ids = Vec::from_iter(nodes.iter().filter_map(|node| node.object.id()));
        let is_unknown = |id: &Id| snapshot.reports.get(id).is_some_and(|status| status.unchecked().next().is_some());
        let objects =
            ids.iter().filter(|id| !snapshot.manifests.contains(id)).filter_map(|id| snapshot.store.object(id));
        Self {
            severity: nodes.iter().flat_map(|node| &node.findings).map(|finding| finding.severity).max(),
            has_gap: ids.iter().any(is_unknown) || !unknown_sources(&snapshot.store, objects).is_empty(),
            namespaces: nodes.iter().map(|node| node.object.namespace.clone()).filter(|it| !it.is_empty()).collect(),
            cluster: Name::default(),
            root,
        }
    }
}

/// The chain of each app that `covers` selects, and of each other object that has a finding.
pub fn overview(snapshot: &EvaluatedSnapshot, covers: impl Fn(&Id) -> bool) -> Vec<ChainSummary> {
    let apps = snapshot.store.all(Kind::Application).map(|app| &app.meta.id);
    let with_findings = snapshot.reports.iter().filter(|(_, status)| status.own_findings().next().is_some());
    let others = Vec::from_iter(with_findings.filter(|(id, _)| id.kind != Kind::Application && covers(id)));
    // One chain from a failing store shows all that depends on it.
    let about = others.iter().flat_map(|(_, status)| status.own_findings()).filter_map(|finding| finding.object.id());
    let stores = BTreeSet::from_iter(about.filter(|id| id.kind.is_store()));
    let (mut chains, mut shown) = (Vec::new(), BTreeSet::new());
    for focus in apps.filter(|id| covers(id)).chain(&stores).chain(others.iter().map(|(id, _)| *id)) {
        // A child app gets its own chain, because that of its parent shows it only by name.
        if focus.kind == Kind::Application || !shown.contains(&focus.key()) {
            for root in chain_around(snapshot, focus) {
                shown.extend(root.flatten().into_iter().map(|node| node.object.clone()));
                chains.push(ChainSummary::of(snapshot, root));
            }
        }
    }
    chains
}
