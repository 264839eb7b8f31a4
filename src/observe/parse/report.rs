//! Our own reports, read back.

use serde::Deserialize;

use crate::api::{MEMORY_VERSION, Memory, Status};
use crate::model::{Id, Kind, Uid};
use crate::observe::Json;

pub struct StoredReport {
    pub subject: Id,
    pub subject_uid: Uid,
    pub uid: Uid,
    pub resource_version: u64,
    /// `None` between creating the report and writing its status.
    pub status: Option<Status>,
}

/// `None` unless it is the report that we would write for a watched kind.
pub fn parse_report(json: &Json) -> Option<StoredReport> {
    let (metadata, subject) = (&json["metadata"], &json["spec"]["subject"]);
    let kind = Kind::from_api_version(subject["apiVersion"].str(), subject["kind"].str())?;
    let name = subject["name"].str();
    (metadata["name"].str() == crate::api::report_name(kind.name(), name, None)).then(|| StoredReport {
        subject: Id::new(kind, metadata["namespace"].str(), name),
        subject_uid: subject["uid"].str().into(),
        uid: metadata["uid"].str().into(),
        resource_version: metadata["resourceVersion"].str().parse().unwrap_or(0),
        status: json["status"].exists().then(|| status(&json["status"])),
    })
}

/// Each part is read by itself, so that a finding from a later release does not cost the baseline.
fn status(json: &Json) -> Status {
    fn read<T: for<'de> Deserialize<'de>>(json: &Json) -> Option<T> {
        T::deserialize(json.to_value()).ok()
    }
    let sane = |json: &&Json| has_sane_times(json);
    let memory: Option<Memory> = Some(&json["internal"]).filter(sane).and_then(read);
    Status {
        application: json["application"].name(),
        severity: read(&json["severity"]),
        conditions: json["conditions"].items().iter().filter_map(read).collect(),
        findings: json["findings"].items().iter().filter(sane).filter_map(read).collect(),
        omitted_findings: read(&json["omittedFindings"]).unwrap_or(0),
        internal: memory.filter(|memory| memory.version == MEMORY_VERSION).unwrap_or_default(),
    }
}

/// Anyone who can edit a report can put a time in it that would overflow when a delay is added.
fn has_sane_times(json: &Json) -> bool {
    match json {
        Json::Text(text) => text.parse::<jiff::Timestamp>().is_err() || json.time().is_some(),
        _ => json.items().iter().chain(json.entries().map(|(_, value)| value)).all(has_sane_times),
    }
}
