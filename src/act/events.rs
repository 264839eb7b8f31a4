//! Events on the subjects.
//!
//! kube's recorder merges Events of one reason and keeps the first note, which would hide what a second restart
//! was for. Ours are rare by construction, so each is written by itself.

use jiff::Timestamp;
use serde_json::json;

use super::Writer;
use crate::api::{FIELD_MANAGER, text};
use crate::observe::{ApiError, collection_path};
use crate::plan::Target;

const MAX_NOTE: usize = 1000;

#[derive(Debug)]
pub struct Event {
    pub subject: Target,
    pub warning: bool,
    pub reason: &'static str,
    pub note: String,
    pub at: Timestamp,
}

impl Writer {
    pub async fn publish(&self, event: &Event) -> Result<(), ApiError> {
        let id = &event.subject.id;
        let stem = id.name[..id.name.floor_char_boundary(200)].trim_end_matches(['.', '-']);
        let body = json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": { "name": format!("{stem}.{:x}{:04x}", event.at.as_nanosecond(), getrandom::u32().unwrap_or(0) >> 16) },
            "involvedObject": {
                "apiVersion": event.subject.api_version(),
                "kind": id.kind.name(),
                "namespace": id.namespace,
                "name": id.name,
                "uid": event.subject.uid,
            },
            "type": if event.warning { "Warning" } else { "Normal" },
            "reason": event.reason,
            "message": text::clip(&event.note, MAX_NOTE),
            "source": { "component": FIELD_MANAGER },
            "reportingComponent": FIELD_MANAGER,
            "firstTimestamp": text::time(event.at),
            "lastTimestamp": text::time(event.at),
            "count": 1,
        });
        self.create(&collection_path("v1", "events", &id.namespace), &body).await.map(drop)
    }
}
