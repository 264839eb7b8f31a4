//! Renders an object's chain as a tree, followed by its findings.

use anstyle::Style;

use super::runbook;
use crate::analysis::chain::view::{ChainNode, ChainView, FindingRef, SourceView};
use crate::api::{Severity, text};
use crate::cli::text_output::{BOLD, DIM, TextOutput, style_of};
use crate::model::Kind;

/// The most pods or Jobs shown for one workload.
const MAX_REPLICAS: usize = 5;

pub fn text_output(view: &ChainView) -> TextOutput {
    let mut out = TextOutput::new();
    view.chain.iter().for_each(|root| TreeLine::of(root, None).print(&mut out, "", ""));
    if let Some(usage) = &view.usage {
        section(&mut out, "Written by", &usage.written_by, "No writer is recorded.");
        section(&mut out, "Read by", &usage.read_by, "No workload's pod template refers to it.");
        if !usage.on_rotation.is_empty() {
            section(&mut out, "On a rotation, with the operator running", &usage.on_rotation, "");
        }
    }
    for same_code in view.findings.chunk_by(|a, b| (a.code, a.severity) == (b.code, b.severity)) {
        let first = &same_code[0];
        out.heading(first.severity, first.code);
        for same_fix in same_code.chunk_by(|a, b| a.fix == b.fix) {
            same_fix.iter().for_each(|finding| out.finding(finding));
            out.paragraph("  Fix: ", &same_fix[0].fix);
        }
        let is_not_in_evidence = |shortcut: &&str| !first.evidence.iter().any(|line| line == shortcut);
        runbook::shortcuts(
            &mut out,
            "  ",
            &Vec::from_iter(first.code.entry().shortcuts.iter().copied().filter(is_not_in_evidence)),
        );
    }
    if !view.unchecked.is_empty() {
        section(&mut out, "Not checked", &Vec::from_iter(view.unchecked.iter().cloned()), "");
    } else if view.findings.is_empty() {
        out.prose("No findings in this chain.");
    }
    out
}

fn section(out: &mut TextOutput, title: &str, lines: &[String], if_empty: &str) {
    out.section(title);
    if lines.is_empty() {
        out.paragraph("  ", if_empty);
    }
    lines.iter().for_each(|line| out.paragraph("  - ", line));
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
        let shown = if kind.is_some_and(Kind::is_workload) { MAX_REPLICAS } else { usize::MAX };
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
