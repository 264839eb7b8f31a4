//! Groups findings by their cause.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::api::{Code, Finding, Severity, Status, text};
use crate::cli::look::Look;
use crate::model::Id;

#[derive(Clone, Copy)]
enum Within {
    App,
    Object,
}

/// An effect, and a cause that explains it when both are found together and the cause is at least that severe.
const EFFECTS: [(Code, Code, Severity, Within); 8] = [
    (Code::SyncNotRetried, Code::LastAppliedPoisoned, Severity::Critical, Within::App),
    (Code::SelfHealRotatesSecrets, Code::SecretRegenerated, Severity::Warning, Within::App),
    (Code::SecretFlapping, Code::SecretContested, Severity::Warning, Within::Object),
    (Code::RestartHeld, Code::SourceMissing, Severity::Warning, Within::Object),
    (Code::RestartStuck, Code::SourceMissing, Severity::Warning, Within::Object),
    (Code::RestartStuck, Code::SurgeUnschedulable, Severity::Warning, Within::Object),
    (Code::RolloutIncomplete, Code::SourceMissing, Severity::Warning, Within::Object),
    (Code::RolloutIncomplete, Code::SurgeUnschedulable, Severity::Warning, Within::Object),
];

pub struct Problem<'a> {
    /// That of the worst finding, effects included.
    pub severity: Severity,
    pub cause: Group<'a>,
    pub effects: Vec<Group<'a>>,
}

/// Findings of one code, worst first. Never empty.
pub struct Group<'a> {
    pub code: Code,
    pub cases: Vec<Case<'a>>,
}

#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub finding: &'a Finding,
    pub subject: &'a Id,
    /// Empty if none manages it.
    pub app: &'a str,
}

/// Worst first, and then in the order of the chain.
pub fn group<'a>(look: &Look, reports: &[(&'a Id, &'a Status)]) -> Vec<Problem<'a>> {
    let mut cases: Vec<Case> = reports
        .iter()
        .flat_map(|(subject, status)| {
            status.own_findings().map(|finding| Case { finding, subject, app: &status.application })
        })
        .collect();
    cases.sort_by(|a, b| a.finding.rank().cmp(&b.finding.rank()));
    cases.dedup_by(|a, b| a.finding.rank() == b.finding.rank());

    let mut by_cause: BTreeMap<Code, BTreeMap<Code, Vec<Case>>> = BTreeMap::new();
    let present: BTreeSet<Code> = cases.iter().map(|case| case.finding.code).collect();
    for case in cases {
        let cause = cause_of(look, &case).filter(|cause| present.contains(cause)).unwrap_or(case.finding.code);
        by_cause.entry(cause).or_default().entry(case.finding.code).or_default().push(case);
    }
    let problem = |(code, mut groups): (Code, BTreeMap<Code, Vec<Case<'a>>>)| {
        let severity = groups.values().flatten().map(|case| case.finding.severity).max()?;
        let cause = Group { code, cases: groups.remove(&code)? };
        Some(Problem {
            severity,
            cause,
            effects: groups.into_iter().map(|(code, cases)| Group { code, cases }).collect(),
        })
    };
    let mut problems: Vec<Problem> = by_cause.into_iter().filter_map(problem).collect();
    problems.sort_by_key(|problem| Reverse(problem.severity));
    problems
}

fn cause_of(look: &Look, effect: &Case) -> Option<Code> {
    // An app's report repeats the findings of its objects.
    let beside = &look.reports.get(effect.subject)?.findings;
    let explains = |&&(code, cause, least, within): &&(Code, Code, Severity, Within)| {
        let is_near = |other: &Finding| matches!(within, Within::App) || !other.inherited;
        code == effect.finding.code
            && beside.iter().any(|other| other.code == cause && other.severity >= least && is_near(other))
    };
    EFFECTS.iter().find(explains).map(|(_, cause, ..)| *cause)
}

impl<'a> Group<'a> {
    /// Such as "LastAppliedPoisoned: 40 objects in 40 apps".
    pub fn title(&self) -> String {
        let objects: BTreeSet<_> = self.cases.iter().map(|case| &case.finding.object).collect();
        let apps: BTreeSet<&str> = self.cases.iter().map(|case| case.app).filter(|app| !app.is_empty()).collect();
        let are_apps = objects.iter().all(|object| object.kind == "Application");
        let what = match objects.first() {
            Some(only) if objects.len() == 1 => only.to_string(),
            _ => text::count(objects.len(), if are_apps { "app" } else { "object" }),
        };
        let all_managed = self.cases.iter().all(|case| !case.app.is_empty());
        match apps.first() {
            Some(only) if apps.len() == 1 && all_managed && !are_apps => format!("{}: {what} in app {only}", self.code),
            Some(_) if !are_apps => {
                let some = if all_managed { "" } else { ", some" };
                format!("{}: {what}{some} in {}", self.code, text::count(apps.len(), "app"))
            }
            _ => format!("{}: {what}", self.code),
        }
    }

    /// The fix of all its findings, if they have the same.
    pub fn common_fix(&self) -> Option<&'a str> {
        let first = self.cases.first()?.finding;
        self.cases.iter().all(|case| case.finding.fix == first.fix).then_some(&first.fix)
    }
}
