//! Renders problems for a terminal.

use super::summary::Summary;
use crate::analysis::causes::{Group, Occurrence, Problem};
use crate::api::{Finding, text};
use crate::cli::text_output::{BOLD, TextOutput};

/// The most findings of one code that are shown one by one. More are shown as a table and one example.
const MAX_IN_FULL: usize = 3;
const MAX_ROWS: usize = 10;
const MAX_EVIDENCE: usize = 4;

pub fn text_output(summary: &Summary, wide: bool) -> TextOutput {
    let mut out = TextOutput::new();
    problems(&mut out, &summary.problems, wide);
    out.gap();
    if !summary.unchecked.is_empty() {
        out.line([(BOLD, &"Not checked")]);
        summary.unchecked.iter().for_each(|gap| out.paragraph("  - ", gap));
        out.gap();
    }
    out.paragraph("", &summary.conclusion);
    out
}

pub fn problems(out: &mut TextOutput, problems: &[Problem], wide: bool) {
    if wide {
        return problems.iter().for_each(|problem| in_full(out, problem));
    }
    for alike in problems.chunk_by(|a, b| (a.severity, a.cause.code) == (b.severity, b.cause.code)) {
        let (plain, with_effects): (Vec<_>, Vec<_>) = alike.iter().partition(|problem| problem.effects.is_empty());
        with_effects.into_iter().for_each(|problem| in_short(out, problem));
        if plain.len() <= MAX_IN_FULL {
            plain.into_iter().for_each(|problem| in_short(out, problem));
            continue;
        }
        let all = Group::new(plain.iter().flat_map(|problem| &problem.cause.occurrences).copied().collect());
        out.heading(alike[0].severity, format!("{}, as {} separate problems", all.title, plain.len()));
        table(out, &all);
        first_fix(out, &all);
    }
}

fn in_full(out: &mut TextOutput, problem: &Problem) {
    let group = |out: &mut TextOutput, group: &Group| {
        for same_fix in group.occurrences.chunk_by(|a, b| a.finding.fix == b.finding.fix) {
            same_fix.iter().for_each(|occurrence| finding(out, "  ", occurrence.finding, usize::MAX));
            out.paragraph("  Fix: ", &same_fix[0].finding.fix);
        }
    };
    out.heading(problem.severity, &problem.cause.title);
    group(out, &problem.cause);
    for effect in &problem.effects {
        out.line([(BOLD, &format!("  As a result, {}", effect.title))]);
        group(out, effect);
    }
}

/// The cause, a line for each kind of effect, and the one fix.
fn in_short(out: &mut TextOutput, problem: &Problem) {
    let (cause, first) = (&problem.cause, problem.cause.occurrences[0].finding);
    out.heading(problem.severity, &cause.title);
    if cause.common_fix().is_some() && first.location.is_none() {
        finding(out, "  ", first, MAX_EVIDENCE);
        let others = text::list(cause.objects().into_iter().filter(|object| **object != first.object));
        // Findings about the same object differ in their messages, as those about two annotations do.
        let same_object = cause.occurrences[1..].iter().filter(|it| it.finding.object == first.object);
        same_object.for_each(|it| finding(out, "  ", it.finding, MAX_EVIDENCE));
        if !others.is_empty() {
            out.paragraph("  ", &format!("The same goes for {others}."));
        }
    } else if let [others @ .., last] = &cause.occurrences[..]
        && others.len() < MAX_IN_FULL
    {
        for occurrence in others {
            finding(out, "  ", occurrence.finding, MAX_EVIDENCE);
            out.paragraph("  Fix: ", &occurrence.finding.fix);
        }
        finding(out, "  ", last.finding, MAX_EVIDENCE);
        effects(out, problem);
        return out.paragraph("  Fix: ", &last.finding.fix);
    } else {
        table(out, cause);
    }
    effects(out, problem);
    first_fix(out, cause);
}

fn effects(out: &mut TextOutput, problem: &Problem) {
    if !problem.effects.is_empty() {
        out.line([(BOLD, &"  As a result:")]);
    }
    for effect in &problem.effects {
        let message = &effect.occurrences[0].finding.message;
        let what = match effect.objects() {
            objects if objects.len() > 1 => text::list(objects),
            _ => message.split_inclusive(". ").next().unwrap_or(message).to_owned(),
        };
        out.paragraph("    - ", &format!("{}: {what}", effect.code));
    }
}

fn table(out: &mut TextOutput, group: &Group) {
    let row = |occurrence: &Occurrence| {
        let finding = occurrence.finding;
        [finding.severity.to_string(), format!("{}{}", finding.object, finding.place()), occurrence.app.to_owned()]
    };
    out.table("  ", ["SEVERITY", "OBJECT", "APP"], group.occurrences.iter().take(MAX_ROWS).map(row));
    if group.occurrences.len() > MAX_ROWS {
        out.paragraph("  ", &format!("and {} more, which -o wide shows", group.occurrences.len() - MAX_ROWS));
    }
    finding(out, "  The first: ", group.occurrences[0].finding, MAX_EVIDENCE);
}

fn first_fix(out: &mut TextOutput, group: &Group) {
    let label = if group.common_fix().is_some() { "  Fix: " } else { "  Its fix: " };
    out.paragraph(label, &group.occurrences[0].finding.fix);
}

fn finding(out: &mut TextOutput, label: &str, finding: &Finding, max_evidence: usize) {
    out.paragraph(label, &finding.located_message());
    // One more line would take no more room than saying that it is left out.
    let shown = if finding.evidence.len() > max_evidence.saturating_add(1) { max_evidence } else { usize::MAX };
    finding.evidence.iter().take(shown).for_each(|line| out.paragraph("    - ", line));
    if finding.evidence.len() > shown {
        out.paragraph("    - ", &format!("and {} more, which -o wide shows", finding.evidence.len() - shown));
    }
}
