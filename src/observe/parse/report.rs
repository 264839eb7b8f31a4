//! Our own reports, read back.

use serde::Deserialize;

use crate::api::{InternalState, STATE_VERSION, Status, report_name};
use crate::client::json::Json;
use crate::model::{Id, Kind, Uid};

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
    let id = Id::new(kind, metadata["namespace"].str(), subject["name"].str());
    (metadata["name"].str() == report_name(&id)).then(|| StoredReport {
        subject: id,
        subject_uid: subject["uid"].str().into(),
        uid: metadata["uid"].str().into(),
        resource_version: metadata["resourceVersion"].str().parse().unwrap_or(0),
        status: json["status"].exists().then(|| status(&json["status"])),
    })
}

/// Each part is read by itself, so that a finding from a later release does not cost the baseline.
fn status(json: &Json) -> Status {
    fn typed<T: for<'de> Deserialize<'de>>(json: &Json) -> Option<T> {
        T::deserialize(json.to_value()).ok()
    }
    let sane = |json: &&Json| has_sane_times(json);
    let state: Option<InternalState> = Some(&json["internal"]).filter(sane).and_then(typed);
    Status {
        application: json["application"].name(),
        severity: typed(&json["severity"]),
        conditions: json["conditions"].items().iter().filter_map(typed).collect(),
        findings: json["findings"].items().iter().filter(sane).filter_map(typed).collect(),
        omitted_findings: typed(&json["omittedFindings"]).unwrap_or(0),
        restart: typed(&json["restart"]),
        internal: state.filter(|state| state.version == STATE_VERSION).unwrap_or_default(),
    }
}

/// Anyone who can edit a report can put a time in it that would overflow when a delay is added.
fn has_sane_times(json: &Json) -> bool {
    match json {
        Json::Text(text) => text.parse::<jiff::Timestamp>().is_err() || json.time().is_some(),
        _ => json.items().iter().chain(json.entries().map(|(_, value)| value)).all(has_sane_times),
    }
}
