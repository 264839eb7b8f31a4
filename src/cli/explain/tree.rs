//! Draws a chain.

use std::collections::BTreeSet;

use anstyle::Style;

use super::chain::Chain;
use super::label;
use crate::api::{Finding, text};
use crate::cli::page::{BOLD, DIM, Page, style_of};
use crate::inputs::object_ref;
use crate::model::{Application, Id, Kind, Pod};

/// How many pods or Jobs of one owner are shown.
const REPLICAS: usize = 5;

struct Node {
    name: String,
    detail: String,
    /// The worst first.
    marks: Vec<(Style, String)>,
    children: Vec<Node>,
}

struct Builder<'a> {
    chain: &'a Chain<'a>,
    findings: &'a [&'a Finding],
    drawn: BTreeSet<&'a Id>,
}

pub fn draw<'a>(page: &mut Page, chain: &'a Chain<'a>, findings: &'a [&'a Finding]) {
    let mut builder = Builder { chain, findings, drawn: BTreeSet::new() };
    let mut heads = chain.heads();
    let mut roots: Vec<Node> = chain.apps.iter().map(|app| builder.app(app, heads.remove(&Some(app)))).collect();
    roots.extend(heads.into_values().flatten().map(|head| builder.node(head, None)));
    roots.iter().for_each(|root| root.print(page, "", ""));
}

impl<'a> Builder<'a> {
    fn app(&mut self, id: &'a Id, heads: Option<Vec<&'a Id>>) -> Node {
        let mut root = self.node(id, None);
        let Some(app) = self.chain.look.model.get::<Application>(id) else { return root };
        root.children.extend(app.sources.iter().map(|source| Node::new("Source", label::source(source))));
        root.children.extend(heads.into_iter().flatten().map(|head| self.node(head, Some(id))));
        // Kinds that are on no chain, and objects in another cluster, are shown where something is wrong with them.
        let drawn: BTreeSet<_> = self.chain.members().map(object_ref).collect();
        for entry in &app.resources {
            let key = (&entry.kind, &entry.namespace, &entry.name);
            let is_it = |object: &crate::api::ObjectRef| (&object.kind, &object.namespace, &object.name) == key;
            let marks = self.marks(|finding| is_it(&finding.object));
            if !marks.is_empty() && !drawn.iter().any(is_it) {
                root.children.push(Node { marks, ..Node::new(format!("{}/{}", entry.kind, entry.name), "") });
            }
        }
        root
    }

    fn node(&mut self, id: &'a Id, parent: Option<&Id>) -> Node {
        let look = self.chain.look;
        let home = parent.map(|parent| {
            look.model.get::<Application>(parent).map_or(&parent.namespace, |app| &app.facts.destination.namespace)
        });
        let name = if home == Some(&id.namespace) { id.local().to_string() } else { id.to_string() };
        let usage = parent.and_then(|parent| label::usage(&look.model, id, parent));
        let is_new = self.drawn.insert(id);
        let state = if is_new { label::state(look, id) } else { vec!["see above".to_owned()] };
        let mut node = Node::new(name, usage.into_iter().chain(state).collect::<Vec<_>>().join(", "));
        if !is_new {
            return node;
        }
        let object = object_ref(id);
        node.marks = self.marks(|finding| finding.object == object);

        let mut next: Vec<&Id> = self.chain.next(id).collect();
        let mut hidden = 0;
        if id.kind.is_workload() {
            let created = |id: &Id| look.model.object(id).map(|object| std::cmp::Reverse(object.meta.created));
            let is_fine =
                |id: &Id| look.model.get::<Pod>(id).is_some_and(|pod| pod.ready && label::is_current(&look.model, pod));
            next.sort_by_cached_key(|id| (is_fine(id), created(id).filter(|_| id.kind == Kind::Job)));
            hidden = next.len().saturating_sub(REPLICAS);
            next.truncate(REPLICAS);
        }
        node.children.extend(next.into_iter().map(|next| self.node(next, Some(id))));
        if hidden > 0 {
            let noun = if id.kind == Kind::CronJob { "more Job" } else { "more pod" };
            node.children.push(Node::new(format!("and {}", text::count(hidden, noun)), ""));
        }
        node
    }

    fn marks(&self, is_about: impl Fn(&Finding) -> bool) -> Vec<(Style, String)> {
        let mark = |finding: &&Finding| {
            (style_of(finding.severity), format!("  {} {}", if finding.alerts() { '✗' } else { 'i' }, finding.code))
        };
        let mut marks: Vec<_> = self.findings.iter().filter(|finding| is_about(finding)).map(mark).collect();
        marks.dedup();
        marks
    }
}

impl Node {
    fn new(name: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { name: name.into(), detail: detail.into(), marks: Vec::new(), children: Vec::new() }
    }

    fn print(&self, page: &mut Page, branch: &str, indent: &str) {
        let detail = if self.detail.is_empty() { String::new() } else { format!("  {}", self.detail) };
        let style = self.marks.first().map_or(BOLD, |(style, _)| *style);
        let marks: String = self.marks.iter().map(|(_, mark)| mark.as_str()).collect();
        page.line([(DIM, &branch), (style, &self.name), (Style::new(), &detail), (style, &marks)]);
        for (index, child) in self.children.iter().enumerate() {
            let (branch, below) =
                if index + 1 == self.children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            child.print(page, &format!("{indent}{branch}"), &format!("{indent}{below}"));
        }
    }
}
