//! Renders findings for a terminal.

use super::summary::Summary;
use crate::analysis::causes::{Group, Occurrence};
use crate::cli::text_output::{BOLD, TextOutput};

/// The most findings that a group shows in full. A larger group is shown as a table and one example.
const MAX_IN_FULL: usize = 3;
const MAX_ROWS: usize = 10;

pub fn text_output(summary: &Summary, wide: bool) -> TextOutput {
    let mut out = TextOutput::new();
    for problem in &summary.problems {
        out.heading(problem.severity, problem.cause.title());
        group(&mut out, &problem.cause, wide);
        for effect in &problem.effects {
            out.line([(BOLD, &format!("  As a result, {}", effect.title()))]);
            group(&mut out, effect, wide);
        }
    }
    out.gap();
    if !summary.unchecked.is_empty() {
        out.line([(BOLD, &"Not checked")]);
        summary.unchecked.iter().for_each(|gap| out.paragraph("  - ", gap));
        out.gap();
    }
    out.paragraph("", &summary.conclusion);
    out
}

fn group(out: &mut TextOutput, group: &Group, wide: bool) {
    let (occurrences, common_fix) = (group.occurrences.as_slice(), group.common_fix());
    if wide || occurrences.len() <= MAX_IN_FULL {
        for occurrence in occurrences {
            out.finding(occurrence.finding);
            if common_fix.is_none() {
                out.paragraph("  Fix: ", &occurrence.finding.fix);
            }
        }
        if let Some(fix) = common_fix {
            out.paragraph("  Fix: ", fix);
        }
        return;
    }
    let row = |occurrence: &Occurrence| {
        let finding = occurrence.finding;
        let place = finding.location.as_ref().map(|location| format!(" ({location})")).unwrap_or_default();
        [finding.severity.to_string(), format!("{}{place}", finding.object), occurrence.app.to_owned()]
    };
    out.table("  ", ["SEVERITY", "OBJECT", "APP"], occurrences.iter().take(MAX_ROWS).map(row));
    if occurrences.len() > MAX_ROWS {
        out.paragraph("  ", &format!("and {} more, which -o wide shows", occurrences.len() - MAX_ROWS));
    }
    out.paragraph("  The first: ", &occurrences[0].finding.located_message());
    occurrences[0].finding.evidence.iter().for_each(|line| out.paragraph("    - ", line));
    out.paragraph(if common_fix.is_some() { "  Fix: " } else { "  Its fix: " }, &occurrences[0].finding.fix);
}
