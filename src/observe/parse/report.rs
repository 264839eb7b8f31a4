//! Parses the DriftReports that the operator has stored.

use serde::Deserialize;

use super::meta::pod_owner_name;
use crate::api::{
    HUB_NAMESPACE_LABEL, InternalState, Release, STATE_VERSION, SYNC_UNSAFE_LABEL, Stamp, Status, hub_report_name,
    report_name,
};
use crate::client::json::Json;
use crate::model::{Id, Kind, Name, Uid};

#[derive(Clone)]
pub struct StoredReport {
    pub subject: Id,
    /// If the subject is an Application of this cluster's hub: the namespace that the report is in.
    pub spoke_namespace: Option<Name>,
    pub subject_uid: Uid,
    pub uid: Uid,
    pub resource_version: u64,
    pub is_labelled_unsafe: bool,
    /// `None` between creating the report and writing its status.
    pub status: Option<Status>,
    /// The release that wrote `status.internal`. `None` if someone has edited that, or it has no stamp.
    pub written_by: Option<Release>,
    pub is_edited: bool,
}

/// Returns `None` unless the report has the name that the operator gives it.
pub fn parse_report(json: &Json) -> Option<StoredReport> {
    let (metadata, subject) = (&json["metadata"], &json["spec"]["subject"]);
    let (api_version, kind, name) = (subject["apiVersion"].str(), subject["kind"].str(), subject["name"].str());
    let namespace = metadata["namespace"].str();
    let watched = Kind::from_api_version(api_version, kind).map(|kind| Id::new(kind, namespace, name));
    let pod_owner = || Id::new(Kind::PodOwner, namespace, &pod_owner_name(api_version, kind, name));
    let is_named = |id: &Id| metadata["name"].str() == report_name(id);
    let on_hub = metadata["labels"][HUB_NAMESPACE_LABEL].non_empty().map(|it| Id::new(Kind::Application, it, name));
    let on_hub = on_hub.filter(|app| metadata["name"].str() == hub_report_name(app));
    let spoke_namespace = on_hub.is_some().then(|| namespace.into());
    let id = on_hub.or(watched.filter(is_named)).or_else(|| Some(pod_owner()).filter(is_named))?;
    let mut internal = json["status"]["internal"].to_value();
    let stamp = Stamp::take(&mut internal);
    Some(StoredReport {
        subject: id,
        spoke_namespace,
        subject_uid: subject["uid"].str().into(),
        uid: metadata["uid"].str().into(),
        resource_version: metadata["resourceVersion"].str().parse().unwrap_or(0),
        is_labelled_unsafe: is_labelled_unsafe(metadata),
        status: json["status"].exists().then(|| status(&json["status"], internal)),
        is_edited: matches!(stamp, Some((_, false))),
        written_by: stamp.and_then(|(release, is_intact)| is_intact.then_some(release)),
    })
}

pub fn is_labelled_unsafe(metadata: &Json) -> bool {
    metadata["labels"][SYNC_UNSAFE_LABEL].str() == "true"
}

/// Parses each field separately, so that an unknown finding from a later release does not discard the baseline.
fn status(json: &Json, internal: serde_json::Value) -> Status {
    fn typed<T: for<'de> Deserialize<'de>>(json: &Json) -> Option<T> {
        T::deserialize(json.to_value()).ok()
    }
    let state: Option<InternalState> =
        InternalState::deserialize(internal).ok().filter(|_| has_valid_times(&json["internal"]));
    Status {
        application: json["application"].name(),
        severity: typed(&json["severity"]),
        conditions: json["conditions"].items().iter().filter_map(typed).collect(),
        findings: json["findings"].items().iter().filter(|json| has_valid_times(json)).filter_map(typed).collect(),
        omitted_findings: typed(&json["omittedFindings"]).unwrap_or(0),
        restart: typed(&json["restart"]),
        history: json["history"].items().iter().filter(|json| has_valid_times(json)).filter_map(typed).collect(),
        unsafe_sync: typed(&json["unsafeSync"]),
        publisher: typed(&json["publisher"]),
        internal: state.filter(|state| state.version == STATE_VERSION).unwrap_or_default(),
    }
}

/// Whether every timestamp in `json` is in range. Anyone who can edit a report could store a time that overflows when a
/// delay is added.
fn has_valid_times(json: &Json) -> bool {
    match json {
        Json::Text(text) => text.parse::<jiff::Timestamp>().is_err() || json.time().is_some(),
        _ => json.items().iter().chain(json.entries().map(|(_, value)| value)).all(has_valid_times),
    }
}
