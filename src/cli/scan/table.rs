//! The result of a scan, for a terminal.

use super::Summary;
use super::problems::{Case, Group};
use crate::cli::page::{BOLD, Page};

/// A larger group is shown as one example and a table.
const IN_FULL: usize = 3;
const ROWS: usize = 10;

pub fn page(summary: &Summary, wide: bool) -> Page {
    let mut page = Page::new();
    for problem in &summary.problems {
        page.heading(problem.severity, problem.cause.title());
        group(&mut page, &problem.cause, wide);
        for effect in &problem.effects {
            page.line([(BOLD, &format!("  As a result, {}", effect.title()))]);
            group(&mut page, effect, wide);
        }
    }
    page.gap();
    if !summary.unchecked.is_empty() {
        page.line([(BOLD, &"Not checked")]);
        summary.unchecked.iter().for_each(|gap| page.paragraph("  - ", gap));
        page.gap();
    }
    page.paragraph("", &summary.conclusion);
    page
}

fn group(page: &mut Page, group: &Group, wide: bool) {
    let (cases, common_fix) = (group.cases.as_slice(), group.common_fix());
    if wide || cases.len() <= IN_FULL {
        for case in cases {
            page.finding(case.finding);
            if common_fix.is_none() {
                page.paragraph("  Fix: ", &case.finding.fix);
            }
        }
        common_fix.into_iter().for_each(|fix| page.paragraph("  Fix: ", fix));
        return;
    }
    let row = |case: &Case| [case.finding.severity.to_string(), case.finding.object.to_string(), case.app.to_owned()];
    page.table("  ", ["SEVERITY", "OBJECT", "APP"], cases.iter().take(ROWS).map(row));
    if cases.len() > ROWS {
        page.paragraph("  ", &format!("and {} more, which -o wide shows", cases.len() - ROWS));
    }
    page.paragraph("  The first: ", &cases[0].finding.message);
    cases[0].finding.evidence.iter().for_each(|line| page.paragraph("    - ", line));
    page.paragraph(if common_fix.is_some() { "  Fix: " } else { "  Its fix: " }, &cases[0].finding.fix);
}
