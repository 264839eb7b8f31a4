//! The chain as data. It is printed as a tree, as JSON or as HTML.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde::Serialize;

use super::graph::ChainGraph;
use super::state;
use super::usage::UsageView;
use crate::analysis::causes::{self, Problem};
use crate::analysis::snapshot::EvaluatedSnapshot;
use crate::analysis::unchecked::unknown_sources;
use crate::api::{Code, Finding, PastRestart, Severity, Status};
use crate::model::{AppSource, Application, Id, Kind, ManagedResource, Name, ObjectKey, Pod};

#[derive(Serialize)]
pub struct ChainView<'a> {
    /// The roots of the tree: the Applications, then the other objects that have nothing upstream.
    pub chain: Vec<ChainNode>,
    /// Set only if the object being explained is a Secret or ConfigMap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<UsageView>,
    /// The latest restarts of the workloads on the chain, newest first.
    pub history: Vec<RestartView<'a>>,
    /// Worst first.
    pub findings: Vec<&'a Finding>,
    /// The findings by cause. A cause need not be on this chain.
    pub problems: Vec<Problem<'a>>,
    /// One sentence for each thing that could not be checked.
    pub unchecked: BTreeSet<String>,
}

#[derive(Serialize)]
pub struct RestartView<'a> {
    pub workload: ObjectKey,
    #[serde(flatten)]
    pub restart: &'a PastRestart,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ChainNode {
    pub object: ObjectKey,
    /// Short phrases, such as "2 of 2 ready".
    pub state: Vec<String>,
    /// The object appears earlier in the chain. Its state, findings and children are listed only there.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub repeated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub application: Option<ApplicationView>,
    /// Worst first.
    pub findings: Vec<FindingRef>,
    /// The objects that this object manages, writes, is read by, or runs. A workload's unhealthy pods come first.
    pub children: Vec<ChainNode>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ApplicationView {
    pub destination_namespace: Name,
    pub sources: Vec<SourceView>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceView {
    pub repository: Name,
    /// The path in the repository, or the chart's name.
    pub path: Name,
    pub target_revision: Name,
}

#[derive(PartialEq, Serialize)]
pub struct FindingRef {
    pub code: Code,
    pub severity: Severity,
}

impl ChainNode {
    /// This node and all below it.
    pub fn flatten(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.children.iter().flat_map(Self::flatten)).collect()
    }
}

impl<'a> ChainView<'a> {
    pub fn around(snapshot: &'a EvaluatedSnapshot, focus: &Id) -> Self {
        let graph = ChainGraph::around(snapshot, focus);
        let findings = graph.findings();
        let on_chain: BTreeSet<_> = findings.iter().map(|finding| (finding.code, &finding.object)).collect();
        let is_on_chain = |finding: &Finding| on_chain.contains(&(finding.code, &finding.object));
        let all_problems = causes::group(snapshot.reports.values());
        let mut problems = Vec::from_iter(all_problems.iter().filter_map(|problem| problem.limited_to(is_on_chain)));
        problems.sort_by_key(|problem| (Reverse(problem.severity), problem.cause.code));
        let statuses = graph.members().filter_map(|member| snapshot.reports.get(member));
        let unknown = statuses.flat_map(Status::unchecked).map(|condition| condition.message.to_string());
        let members = graph.members().filter_map(|member| snapshot.store.object(member));
        let restarts = |member: &Id| {
            let (workload, history) =
                (member.key(), snapshot.stored.get(member).map(|status| status.history.iter().rev()));
            history.into_iter().flatten().map(move |restart| RestartView { workload: workload.clone(), restart })
        };
        let mut history = Vec::from_iter(graph.members().flat_map(restarts));
        history.sort_by_key(|it| Reverse(it.restart.time));
        Self {
            history,
            chain: tree(&graph, &findings),
            usage: focus.kind.is_config_object().then(|| UsageView::of(snapshot, focus)),
            unchecked: unknown.chain(unknown_sources(&snapshot.store, members)).collect(),
            findings,
            problems,
        }
    }
}

/// Only the [`ChainView::chain`] around `focus`.
pub fn chain_around(snapshot: &EvaluatedSnapshot, focus: &Id) -> Vec<ChainNode> {
    let graph = ChainGraph::around(snapshot, focus);
    tree(&graph, &graph.findings())
}

fn tree(graph: &ChainGraph, findings: &[&Finding]) -> Vec<ChainNode> {
    let mut builder = TreeBuilder { graph, findings, visited: BTreeSet::new() };
    let mut heads = graph.heads();
    let mut chain: Vec<ChainNode> =
        graph.apps.iter().map(|app| builder.app(app, heads.remove(&Some(app)).unwrap_or_default())).collect();
    chain.extend(heads.into_values().flatten().map(|head| builder.node(head, None)));
    chain
}

struct TreeBuilder<'a> {
    graph: &'a ChainGraph<'a>,
    findings: &'a [&'a Finding],
    visited: BTreeSet<&'a Id>,
}

impl<'a> TreeBuilder<'a> {
    fn app(&mut self, id: &'a Id, heads: Vec<&'a Id>) -> ChainNode {
        let mut root = self.node(id, None);
        let Some(app) = self.graph.snapshot.store.get::<Application>(id) else { return root };
        let source = |source: &AppSource| SourceView {
            repository: source.repository.clone(),
            path: source.path.clone(),
            target_revision: if source.target_revision.is_empty() {
                "HEAD".into()
            } else {
                source.target_revision.clone()
            },
        };
        root.application = Some(ApplicationView {
            destination_namespace: app.destination.namespace.clone(),
            sources: app.sources.iter().map(source).collect(),
        });
        root.children.extend(heads.into_iter().map(|head| self.node(head, Some(id))));
        // Objects of unwatched kinds, or in another cluster, are shown only if they have findings.
        let members: BTreeSet<ObjectKey> = self.graph.members().map(Id::key).collect();
        let own = self.graph.snapshot.reports.get(id).into_iter().flat_map(Status::own_findings);
        let others = app.resources.iter().map(ManagedResource::key).chain(own.map(|finding| finding.object.clone()));
        let others: BTreeSet<ObjectKey> = others.filter(|object| !members.contains(object)).collect();
        root.children.extend(others.into_iter().map(|it| self.leaf(it)).filter(|node| !node.findings.is_empty()));
        root
    }

    fn leaf(&self, object: ObjectKey) -> ChainNode {
        let own = self.findings.iter().filter(|finding| finding.object == object);
        let mut findings: Vec<_> =
            own.map(|finding| FindingRef { code: finding.code, severity: finding.severity }).collect();
        findings.dedup();
        ChainNode { object, state: Vec::new(), repeated: false, application: None, findings, children: Vec::new() }
    }

    fn node(&mut self, id: &'a Id, parent: Option<&Id>) -> ChainNode {
        let (snapshot, mut node) = (self.graph.snapshot, self.leaf(id.key()));
        let store = &snapshot.store;
        node.state.extend(parent.and_then(|parent| state::usage(store, id, parent)));
        if !self.visited.insert(id) {
            return ChainNode { repeated: true, findings: Vec::new(), ..node };
        }
        node.state.extend(state::state(snapshot, id));
        let mut next: Vec<&Id> = self.graph.next(id).collect();
        if id.kind.is_workload() {
            let is_healthy = |id: &Id| store.get::<Pod>(id).is_some_and(|pod| pod.ready && store.is_current(pod));
            let newest_job_first = |id: &Id| {
                let job = store.object(id).filter(|object| object.meta.id.kind == Kind::Job);
                job.map(|job| Reverse(job.meta.created))
            };
            next.sort_by_cached_key(|id| (is_healthy(id), newest_job_first(id)));
        }
        node.children = next.into_iter().map(|next| self.node(next, Some(id))).collect();
        node
    }
}
