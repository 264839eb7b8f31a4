//! Prints the answer of `rotation`, and what it is still waiting for.

use std::collections::BTreeSet;
use std::fmt::Display;

use crate::analysis::rotation::verdict::{State, Verdict};
use crate::analysis::rotation::view::{Reader, Rotation};
use crate::api::text;
use crate::cli::text_output::{BAD, GOOD, TextOutput};
use crate::model::Name;

/// The most owners that a progress report names.
const MAX_AWAITED: usize = 10;

pub fn text_output(rotation: &Rotation) -> TextOutput {
    let mut out = TextOutput::new();
    if !rotation.sources.is_empty() {
        out.section("Sources");
    }
    for source in &rotation.sources {
        let keys = if source.keys.is_empty() { String::new() } else { format!(" ({})", text::list(&source.keys)) };
        entry(&mut out, &named(format!("{}{keys}", source.object), &source.cluster), &source.verdict);
        source.verdict.next.iter().for_each(|next| out.paragraph("            Next: ", next));
    }
    for readers in by_owner(rotation) {
        out.section(&named(&readers[0].owner, &readers[0].cluster));
        let reads: BTreeSet<&String> = readers.iter().flat_map(|reader| &reader.reads).collect();
        reads.into_iter().for_each(|reads| out.paragraph("  Reads ", reads));
        for reader in readers {
            entry(&mut out, &format!("{}, container {}", reader.pod, reader.container), &reader.verdict);
        }
        next_steps(readers).into_iter().for_each(|next| out.paragraph("  Next: ", next));
    }
    for (title, lines) in [("Not checked", &rotation.unchecked), ("How far this goes", &rotation.limits)] {
        if !lines.is_empty() {
            out.section(title);
        }
        lines.iter().for_each(|line| out.paragraph("  - ", line));
    }
    out.gap();
    match rotation.safe_to_revoke {
        true => out.line([(GOOD, &format!("Safe to revoke, within those limits: {}.", tally(rotation)))]),
        false => out.line([(BAD, &format!("Not safe to revoke: {}.", tally(rotation)))]),
    }
    out
}

/// One line for each source and owner that is not current, and the totals.
pub fn awaited(rotation: &Rotation) -> BTreeSet<String> {
    let sources = rotation.sources.iter().filter(|it| !it.verdict.is_current());
    let sources = sources.map(|it| {
        format!(
            "{}: {} {}",
            named(&it.object, &it.cluster),
            it.verdict.reason,
            it.verdict.next.as_deref().unwrap_or_default()
        )
    });
    let owners = by_owner(rotation).flat_map(|all| {
        next_steps(all).into_iter().map(|next| format!("{}: {next}", named(&all[0].owner, &all[0].cluster)))
    });
    let lines = rotation.unchecked.iter().cloned().chain(sources).chain(owners).take(MAX_AWAITED);
    lines.chain([format!("{}.", tally(rotation))]).collect()
}

fn by_owner(rotation: &Rotation) -> impl Iterator<Item = &[Reader]> {
    rotation.readers.chunk_by(|a, b| (&a.cluster, &a.owner) == (&b.cluster, &b.owner))
}

fn named(object: impl Display, cluster: &Option<Name>) -> String {
    cluster.as_ref().map_or_else(|| object.to_string(), |cluster| format!("{object}, in cluster {cluster}"))
}

fn next_steps(readers: &[Reader]) -> BTreeSet<&str> {
    readers.iter().filter_map(|reader| reader.verdict.next.as_deref()).collect()
}

fn entry(out: &mut TextOutput, name: &str, verdict: &Verdict) {
    let mark = match verdict.state {
        State::Current => '✓',
        State::Unknown => '?',
        State::Old => '✗',
    };
    out.paragraph(&format!("  {mark} {:<8}", verdict.state), &format!("{name}. {}", verdict.reason));
}

fn tally(rotation: &Rotation) -> String {
    let sources = rotation.sources.iter().filter(|source| !source.verdict.is_current()).count();
    let counts = [State::Old, State::Unknown, State::Current].map(|state| (rotation.count(state), state));
    let counts =
        text::list(counts.iter().filter(|(count, _)| *count > 0).map(|(count, state)| format!("{count} {state}")));
    let readers = match rotation.readers.len() {
        0 if rotation.unchecked.is_empty() => "no container reads it".into(),
        0 => "no reader was found".into(),
        all => format!("of {}, {counts}", text::count(all, "container")),
    };
    let sources = (sources > 0).then(|| format!("{} not current", text::count(sources, "source")));
    let unchecked = (!rotation.unchecked.is_empty()).then(|| "not everything could be checked".into());
    Vec::from_iter([readers].into_iter().chain(sources).chain(unchecked)).join("; ")
}
