//! One thing that is wrong.

use std::cmp::Reverse;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::catalogue::{Cause, Code};
use super::condition::Severity;
use super::text;
use crate::model::{Id, ObjectKey};

const MAX_TEXT: usize = 2048;
const MAX_EVIDENCE: usize = 12;
const MAX_EVIDENCE_TEXT: usize = 512;

/// One thing that is wrong, with its evidence and its fix.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// A stable name for the fault.
    #[schemars(with = "String")]
    pub code: Code,
    /// Critical is broken now or about to lose data, warning will bite, info never alerts.
    pub severity: Severity,
    /// The object that a finding is about.
    pub object: ObjectKey,
    pub message: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<String>,
    #[serde(default)]
    pub fix: String,
    /// When it was first seen.
    #[schemars(with = "Time")]
    pub since: Timestamp,
    /// It belongs to the report of a managed object, and an Application's report only repeats it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inherited: bool,
}

impl Finding {
    /// Messages must not hold the time or an age: a report is rewritten whenever its text changes.
    pub fn new(code: Code, severity: Severity, object: ObjectKey, message: impl AsRef<str>) -> Self {
        Self {
            code,
            severity,
            object,
            message: text::clip(message.as_ref(), MAX_TEXT),
            evidence: Vec::new(),
            fix: code.entry().fix.to_owned(),
            since: Timestamp::UNIX_EPOCH,
            inherited: false,
        }
    }

    pub fn about(object: &Id, code: Code, severity: Severity, message: impl AsRef<str>) -> Self {
        Self::new(code, severity, object.key(), message)
    }

    /// Adds lines of evidence, up to a cap.
    pub fn evidence<T: AsRef<str>>(mut self, lines: impl IntoIterator<Item = T>) -> Self {
        let room = MAX_EVIDENCE.saturating_sub(self.evidence.len());
        let mut lines = lines.into_iter();
        self.evidence.extend(lines.by_ref().take(room).map(|line| text::clip(line.as_ref(), MAX_EVIDENCE_TEXT)));
        let rest = lines.count();
        if rest > 0 && self.evidence.len() == MAX_EVIDENCE {
            self.evidence.push(format!("and {rest} more"));
        }
        self
    }

    /// Replaces the code's general remedy.
    pub fn fix(mut self, fix: impl AsRef<str>) -> Self {
        self.fix = text::clip(fix.as_ref(), MAX_TEXT);
        self
    }

    pub fn alerts(&self) -> bool {
        self.severity > Severity::Info
    }

    /// Sorts the worst first.
    pub fn rank(&self) -> impl Ord + '_ {
        (Reverse(self.severity), self.code, &self.object, &self.message)
    }

    /// Whether both are the same fault, perhaps in other words.
    pub fn is_same_fault(&self, other: &Finding) -> bool {
        self.code == other.code && self.object == other.object
    }
}

impl Code {
    /// The code among one report's `findings` that explains this code, according to the catalogue.
    pub fn cause_among(self, findings: &[Finding]) -> Option<Code> {
        let is_present = |cause: &&Cause| {
            findings.iter().any(|found| {
                found.code == cause.code
                    && found.severity >= cause.min_severity
                    && (cause.may_be_inherited || !found.inherited)
            })
        };
        self.entry().caused_by.iter().find(is_present).map(|cause| cause.code)
    }
}
