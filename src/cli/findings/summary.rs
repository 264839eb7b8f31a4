//! The result of `scan` or `check`, ready to be printed.

use crate::analysis::causes::{self, Problem};
use crate::api::{Severity, Status, text};
use crate::model::Meta;

pub struct ClusterReport<'a> {
    /// The kubeconfig context, if several clusters were read.
    pub cluster: Option<&'a str>,
    pub subject: &'a Meta,
    pub status: &'a Status,
}

pub struct Summary<'a> {
    pub command: &'static str,
    pub reports: Vec<ClusterReport<'a>>,
    pub problems: Vec<Problem<'a>>,
    /// One sentence for each thing that could not be checked.
    pub unchecked: Vec<String>,
    pub conclusion: String,
    /// The command could not do all that it should have.
    pub is_incomplete: bool,
}

impl<'a> Summary<'a> {
    /// `scope` is the sentence that says what was looked at.
    pub fn new(command: &'static str, reports: Vec<ClusterReport<'a>>, unchecked: Vec<String>, scope: &str) -> Self {
        let problems = causes::group(reports.iter().map(|report| report.status));
        let conclusion = format!("{}. {scope}", count_problems(&problems, unchecked.is_empty()));
        Self { command, reports, problems, unchecked, conclusion, is_incomplete: false }
    }

    pub fn has_problem_of(&self, severity: Severity) -> bool {
        self.problems.iter().any(|problem| problem.severity >= severity)
    }
}

/// Such as "3 problems (1 critical, 2 info)".
pub fn count_problems(problems: &[Problem], all_was_checked: bool) -> String {
    let count = |severity| problems.iter().filter(|problem| problem.severity == severity).count();
    let counts = [Severity::Critical, Severity::Warning, Severity::Info].map(|severity| (count(severity), severity));
    let counts: Vec<_> = counts.iter().filter(|(n, _)| *n > 0).map(|(n, severity)| format!("{n} {severity}")).collect();
    match problems.len() {
        0 if all_was_checked => "No findings".to_owned(),
        0 => "No findings in what could be checked".to_owned(),
        total => format!("{} ({})", text::count(total, "problem"), counts.join(", ")),
    }
}
