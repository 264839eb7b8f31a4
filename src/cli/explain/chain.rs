//! Renders an object's chain as a tree, followed by its problems.

use super::tree;
use crate::analysis::chain::view::ChainView;
use crate::cli::findings::table;
use crate::cli::text_output::TextOutput;

pub fn text_output(view: &ChainView, wide: bool) -> TextOutput {
    let mut out = TextOutput::new();
    let has_fault = view.findings.iter().any(|finding| finding.alerts());
    tree::print(&mut out, &view.chain, has_fault && !wide);
    if let Some(usage) = &view.usage {
        section(&mut out, "Written by", &usage.written_by, "No writer is recorded.");
        section(&mut out, "Read by", &usage.read_by, "No workload's pod template refers to it.");
        if !usage.on_rotation.is_empty() {
            section(&mut out, "On a rotation, with the operator running", &usage.on_rotation, "");
        }
    }
    table::problems(&mut out, &view.problems, wide);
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
