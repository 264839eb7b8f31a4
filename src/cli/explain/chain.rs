//! Renders an object's chain as a tree, followed by its problems.

use super::tree;
use crate::analysis::chain::view::{ChainView, RestartView};
use crate::api::text;
use crate::cli::findings::table;
use crate::cli::text_output::{DIM, TextOutput};

const MAX_RESTARTS: usize = 10;

pub fn text_output(view: &ChainView, wide: bool) -> TextOutput {
    let mut out = TextOutput::new();
    let has_fault = view.findings.iter().any(|finding| finding.alerts());
    tree::print(&mut out, &view.chain, has_fault && !wide);
    if let Some(usage) = &view.usage {
        section(&mut out, "Written by", &usage.written_by, "No writer is recorded.");
        section(&mut out, "Read by", &usage.read_by, "No pod or pod template refers to it.");
        if !usage.on_rotation.is_empty() {
            section(&mut out, "On a rotation, with the operator running", &usage.on_rotation, "");
        }
    }
    history(&mut out, &view.history, wide);
    table::problems(&mut out, &view.problems, wide);
    if !view.unchecked.is_empty() {
        section(&mut out, "Not checked", &Vec::from_iter(view.unchecked.iter().cloned()), "");
    } else if view.findings.is_empty() {
        out.prose("No findings in this chain.");
    }
    out
}

fn history(out: &mut TextOutput, restarts: &[RestartView], wide: bool) {
    if restarts.is_empty() {
        return;
    }
    let shown = if wide { restarts.len() } else { restarts.len().min(MAX_RESTARTS) };
    let row = |it: &RestartView| {
        [text::time(it.restart.time), it.workload.local(), it.restart.outcome.to_string(), it.restart.cause.to_string()]
    };
    out.section("Restarts");
    out.table("  ", ["TIME", "WORKLOAD", "OUTCOME", "CAUSE"], restarts[..shown].iter().map(row));
    if shown < restarts.len() {
        out.line([(DIM, &format!("  and {} more, which -o wide shows", restarts.len() - shown))]);
    }
}

fn section(out: &mut TextOutput, title: &str, lines: &[String], if_empty: &str) {
    out.section(title);
    if lines.is_empty() {
        out.paragraph("  ", if_empty);
    }
    lines.iter().for_each(|line| out.paragraph("  - ", line));
}
