//! Groups findings by their cause.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::api::{Code, Finding, Severity, Status, text};

pub struct Problem<'a> {
    /// The severity of the worst finding among the cause and its effects.
    pub severity: Severity,
    pub cause: Group<'a>,
    pub effects: Vec<Group<'a>>,
}

/// Findings of one code, worst first. Never empty.
pub struct Group<'a> {
    pub code: Code,
    pub occurrences: Vec<Occurrence<'a>>,
}

#[derive(Clone, Copy)]
pub struct Occurrence<'a> {
    pub finding: &'a Finding,
    /// The finding in the same report that explains this one.
    cause: Option<Code>,
    /// The app that manages the subject. Empty if there is none.
    pub app: &'a str,
}

/// Groups the reports' findings into problems, sorted worst first and then by position in the chain from Git to pod.
pub fn group<'a>(statuses: impl IntoIterator<Item = &'a Status>) -> Vec<Problem<'a>> {
    let occurrences = |status: &'a Status| {
        let cause = |finding: &Finding| finding.code.cause_among(&status.findings);
        status.own_findings().map(move |finding| Occurrence {
            finding,
            cause: cause(finding),
            app: &status.application,
        })
    };
    let mut occurrences: Vec<Occurrence> = statuses.into_iter().flat_map(occurrences).collect();
    occurrences.sort_by(|a, b| a.finding.rank().cmp(&b.finding.rank()));
    occurrences.dedup_by(|a, b| a.finding.rank() == b.finding.rank());

    let mut by_cause: BTreeMap<Code, BTreeMap<Code, Vec<Occurrence>>> = BTreeMap::new();
    let present: BTreeSet<Code> = occurrences.iter().map(|occurrence| occurrence.finding.code).collect();
    for occurrence in occurrences {
        let cause = occurrence.cause.filter(|cause| present.contains(cause)).unwrap_or(occurrence.finding.code);
        by_cause.entry(cause).or_default().entry(occurrence.finding.code).or_default().push(occurrence);
    }
    let problem = |(code, mut groups): (Code, BTreeMap<Code, Vec<Occurrence<'a>>>)| {
        let severity = groups.values().flatten().map(|occurrence| occurrence.finding.severity).max()?;
        let cause = Group { code, occurrences: groups.remove(&code)? };
        Some(Problem {
            severity,
            cause,
            effects: groups.into_iter().map(|(code, occurrences)| Group { code, occurrences }).collect(),
        })
    };
    let mut problems: Vec<Problem> = by_cause.into_iter().filter_map(problem).collect();
    problems.sort_by_key(|problem| Reverse(problem.severity));
    problems
}

impl<'a> Group<'a> {
    /// Such as "LastAppliedPoisoned: 40 objects in 40 apps".
    pub fn title(&self) -> String {
        let objects: BTreeSet<_> = self.occurrences.iter().map(|occurrence| &occurrence.finding.object).collect();
        let apps: BTreeSet<&str> =
            self.occurrences.iter().map(|occurrence| occurrence.app).filter(|app| !app.is_empty()).collect();
        let are_apps = objects.iter().all(|object| object.kind == "Application");
        let what = match objects.first() {
            Some(only) if objects.len() == 1 => only.to_string(),
            _ => text::count(objects.len(), if are_apps { "app" } else { "object" }),
        };
        let all_managed = self.occurrences.iter().all(|occurrence| !occurrence.app.is_empty());
        match apps.first() {
            Some(only) if apps.len() == 1 && all_managed && !are_apps => format!("{}: {what} in app {only}", self.code),
            Some(_) if !are_apps => {
                let some = if all_managed { "" } else { ", some" };
                format!("{}: {what}{some} in {}", self.code, text::count(apps.len(), "app"))
            }
            _ => format!("{}: {what}", self.code),
        }
    }

    /// The fix, if all findings in the group have the same fix.
    pub fn common_fix(&self) -> Option<&'a str> {
        let first = self.occurrences.first()?.finding;
        self.occurrences.iter().all(|occurrence| occurrence.finding.fix == first.fix).then_some(&first.fix)
    }
}
