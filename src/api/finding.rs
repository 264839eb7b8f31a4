//! A finding: one problem that a check has detected.

use std::cmp::Reverse;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::catalogue::Code;
use super::condition::Severity;
use super::text;
use crate::model::{Id, Name, ObjectKey};

const MAX_TEXT: usize = 2048;
const MAX_EVIDENCE: usize = 12;
const MAX_RELATED: usize = 8;
const MAX_EVIDENCE_TEXT: usize = 512;

/// A problem that syncproof has detected, with its evidence and its fix.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// The finding code, a stable name for this kind of problem.
    #[schemars(with = "String")]
    pub code: Code,
    /// Critical means broken now or about to lose data. Warning means that the problem will cause trouble later. Info
    /// is a hint, and never alerts.
    pub severity: Severity,
    /// The object that the finding is about.
    pub object: ObjectKey,
    /// Other objects that are involved, such as the Secret that a workload lacks. They link a finding to its cause.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub related: Vec<ObjectKey>,
    pub message: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<String>,
    #[serde(default)]
    pub fix: String,
    /// When the problem was first seen.
    #[schemars(with = "Time")]
    pub since: Timestamp,
    /// True if an Application's report repeats this finding from the report of an object that the Application manages.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inherited: bool,
    /// Only `check` sets this, so it is not part of the CRD.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub location: Option<Box<Location>>,
    /// The kubeconfig context, in a scan of several clusters. Not part of the CRD either.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    #[schemars(skip)]
    pub cluster: Name,
}

/// A place in a repository.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Location {
    /// From the top of the work tree.
    pub file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.file)?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))
    }
}

impl Finding {
    /// `message` must not contain the current time or an age, because a report is rewritten whenever its text changes.
    pub fn new(code: Code, severity: Severity, object: ObjectKey, message: impl AsRef<str>) -> Self {
        Self {
            code,
            severity,
            object,
            related: Vec::new(),
            message: text::clip(message.as_ref(), MAX_TEXT),
            evidence: Vec::new(),
            fix: code.entry().fix.to_owned(),
            since: Timestamp::UNIX_EPOCH,
            inherited: false,
            location: None,
            cluster: Name::default(),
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

    /// Adds related objects, up to a cap. Findings of one code whose first related object is the same have one cause.
    pub fn related(mut self, objects: impl IntoIterator<Item = ObjectKey>) -> Self {
        for object in objects {
            if self.related.len() < MAX_RELATED && object != self.object && !self.related.contains(&object) {
                self.related.push(object);
            }
        }
        self
    }

    /// Whether `object` is among the related objects, or may have been left out of them.
    pub fn may_concern(&self, object: &ObjectKey) -> bool {
        self.related.is_empty() || self.related.len() == MAX_RELATED || self.related.contains(object)
    }

    /// Replaces the general fix from the catalogue.
    pub fn fix(mut self, fix: impl AsRef<str>) -> Self {
        self.fix = text::clip(fix.as_ref(), MAX_TEXT);
        self
    }

    /// The message, after the file and line if they are known.
    pub fn located_message(&self) -> String {
        self.location.iter().map(|location| format!("{location}: ")).chain([self.message.clone()]).collect()
    }

    /// The file and line, or the cluster, as a suffix for the name of the object.
    pub fn place(&self) -> String {
        match &self.location {
            Some(location) => format!(" ({location})"),
            None if self.cluster.is_empty() => String::new(),
            None => format!(" in cluster {}", self.cluster),
        }
    }

    pub fn alerts(&self) -> bool {
        self.severity > Severity::Info
    }

    /// False for a finding that is only a hint, or that only predicts a failure.
    pub fn may_have_effects(&self) -> bool {
        match self.code {
            Code::LastAppliedPoisoned | Code::SurgeUnschedulable | Code::PodsRunOldConfig => {
                self.severity == Severity::Critical
            }
            // A loop over a field of a workload does not explain why a Secret is missing or has changed.
            Code::SyncLoop => ["Secret", "ConfigMap"].contains(&&*self.object.kind),
            _ => self.alerts(),
        }
    }

    /// A sort key that puts the most severe finding first.
    pub fn rank(&self) -> impl Ord + '_ {
        (Reverse(self.severity), self.code, &self.object, &self.message, &self.location)
    }

    /// Whether both findings have the same code and object. Their messages may differ.
    pub fn is_same_fault(&self, other: &Finding) -> bool {
        self.code == other.code && self.object == other.object
    }
}

impl Code {
    /// Returns the code among one object's `findings` that the catalogue lists as a cause of this code.
    pub fn cause_among(self, findings: &[Finding]) -> Option<Code> {
        let is_present = |cause: &Code| findings.iter().any(|found| found.code == *cause && found.may_have_effects());
        self.entry().caused_by.iter().copied().filter(|cause| *cause != self).find(is_present)
    }
}
