//! Draws a chain as a tree, and shortens one that would push the problems off the screen.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anstyle::Style;

use crate::analysis::chain::view::{ChainNode, FindingRef, SourceView};
use crate::api::{Severity, text};
use crate::cli::text_output::{BOLD, DIM, TextOutput, style_of};
use crate::model::Kind;

/// The most pods or Jobs shown for one workload.
const MAX_REPLICAS: usize = 5;
/// The most lines of a shortened tree.
const MAX_LINES: usize = 14;

pub fn print(out: &mut TextOutput, chain: &[ChainNode], may_shorten: bool) {
    let mut all =
        TreeLine { children: chain.iter().map(|root| TreeLine::of(root, None)).collect(), ..TreeLine::default() };
    let lines = all.size() - 1;
    if may_shorten && lines > MAX_LINES + 1 {
        all.shorten(MAX_LINES);
    }
    all.children.iter().for_each(|root| root.print(out, "", ""));
    let left_out = lines - (all.size() - 1);
    if left_out > 0 {
        out.line([(DIM, &format!("and {}, which -o wide shows", text::count(left_out, "more line")))]);
    }
}

#[derive(Default)]
struct TreeLine<'a> {
    name: String,
    detail: String,
    findings: &'a [FindingRef],
    children: Vec<TreeLine<'a>>,
}

impl<'a> TreeLine<'a> {
    /// The node's namespace is left out if it is `parent_namespace`.
    fn of(node: &'a ChainNode, parent_namespace: Option<&str>) -> Self {
        let object = &node.object;
        let is_implied = object.namespace.is_empty() || parent_namespace == Some(&object.namespace);
        let words = node.state.iter().map(String::as_str).chain(node.repeated.then_some("see above"));

        let source = |source: &SourceView| TreeLine {
            name: "Source".into(),
            detail: format!("{} {} at {}", source.repository, source.path, source.target_revision),
            ..TreeLine::default()
        };
        let mut children: Vec<_> = node.application.iter().flat_map(|app| &app.sources).map(source).collect();
        let namespace = node.application.as_ref().map_or(&object.namespace, |app| &app.destination_namespace);
        let kind = object.id().map(|id| id.kind);
        let shown = if kind.is_none_or(Kind::is_workload) { MAX_REPLICAS } else { usize::MAX };
        children.extend(node.children.iter().take(shown).map(|child| TreeLine::of(child, Some(namespace))));
        if node.children.len() > shown {
            let noun = if kind == Some(Kind::CronJob) { "more Job" } else { "more pod" };
            let name = format!("and {}", text::count(node.children.len() - shown, noun));
            children.push(TreeLine { name, ..TreeLine::default() });
        }
        Self {
            name: if is_implied { object.local() } else { object.to_string() },
            detail: words.collect::<Vec<_>>().join(", "),
            findings: &node.findings,
            children,
        }
    }

    fn size(&self) -> usize {
        1 + self.children.iter().map(Self::size).sum::<usize>()
    }

    /// Keeps at most `room` lines below this one: the paths to the worst findings.
    fn shorten(&mut self, room: usize) {
        let mut paths = Vec::new();
        self.collect_paths(&mut Vec::new(), &mut paths);
        paths.sort_by_key(|(worst, path)| (Reverse(*worst), path.len()));
        let mut kept = BTreeSet::new();
        // A line without findings is kept only if it is a root, or leads to a finding.
        for (_, path) in paths.iter().filter(|(worst, path)| worst.is_some() || path.len() == 1) {
            let needed = Vec::from_iter((1..=path.len()).map(|depth| &path[..depth]).filter(|it| !kept.contains(it)));
            if kept.len() + needed.len() <= room {
                kept.extend(needed);
            }
        }
        self.retain(&mut Vec::new(), &kept);
    }

    /// The worst severity and the child indexes of each line below this one.
    fn collect_paths(&self, path: &mut Vec<usize>, paths: &mut Vec<(Option<Severity>, Vec<usize>)>) {
        for (index, child) in self.children.iter().enumerate() {
            path.push(index);
            paths.push((child.findings.first().map(|worst| worst.severity), path.clone()));
            child.collect_paths(path, paths);
            path.pop();
        }
    }

    fn retain(&mut self, path: &mut Vec<usize>, kept: &BTreeSet<&[usize]>) {
        let mut indexes = 0..;
        self.children.retain_mut(|child| {
            path.extend(indexes.next());
            let is_kept = kept.contains(&path[..]);
            child.retain(path, kept);
            path.pop();
            is_kept
        });
    }

    fn print(&self, out: &mut TextOutput, branch: &str, indent: &str) {
        let detail = if self.detail.is_empty() { String::new() } else { format!("  {}", self.detail) };
        let style = self.findings.first().map_or(BOLD, |worst| style_of(worst.severity));
        let mark = |it: &FindingRef| format!("  {} {}", if it.severity > Severity::Info { '✗' } else { 'i' }, it.code);
        let marks: String = self.findings.iter().map(mark).collect();
        out.line([(DIM, &branch), (style, &self.name), (Style::new(), &detail), (style, &marks)]);
        for (index, child) in self.children.iter().enumerate() {
            let (branch, below) =
                if index + 1 == self.children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            child.print(out, &format!("{indent}{branch}"), &format!("{indent}{below}"));
        }
    }
}
