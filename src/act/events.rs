//! Creates Kubernetes Events for subjects.
//!
//! Each Event is created separately, which is cheap because syncproof's Events are rare. kube's recorder is not used:
//! it merges Events that have the same reason and keeps the first note, which would hide the cause of a second restart.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};

use crate::api::{FIELD_MANAGER, Subject, text};
use crate::client::error::ApiError;
use crate::client::urls::collection_url_of;
use crate::client::writer::Writer;
use crate::decide::action::WriteTarget;

const MAX_NOTE: usize = 1000;

#[derive(Debug)]
pub struct EventRecord {
    pub subject: WriteTarget,
    pub warning: bool,
    pub reason: &'static str,
    pub note: String,
    pub at: Timestamp,
}

impl Writer {
    pub async fn publish(&self, event: &EventRecord) -> Result<(), ApiError> {
        let id = &event.subject.id;
        let namespace = self.spoke_namespace(id).unwrap_or(&id.namespace);
        let Subject { api_version, kind, name, uid } =
            Subject::new(id, event.subject.api_version.to_string(), &event.subject.uid);
        let stem = name[..name.floor_char_boundary(200)].trim_end_matches(['.', '-']);
        let suffix = format!("{:x}{:04x}", event.at.as_nanosecond(), getrandom::u32().unwrap_or(0) >> 16);
        let at = k8s_openapi::jiff::Timestamp::from_second(event.at.as_second()).ok().map(Time);
        let body = Event {
            metadata: ObjectMeta { name: Some(format!("{stem}.{suffix}")), ..ObjectMeta::default() },
            involved_object: ObjectReference {
                api_version: Some(api_version),
                kind: Some(kind),
                // The API server requires the namespace of the Event itself.
                namespace: Some(namespace.into()),
                name: Some(name.clone()),
                uid: Some(uid),
                ..ObjectReference::default()
            },
            type_: Some(if event.warning { "Warning" } else { "Normal" }.into()),
            reason: Some(event.reason.into()),
            message: Some(text::clip(&event.note, MAX_NOTE)),
            source: Some(EventSource { component: Some(FIELD_MANAGER.into()), host: None }),
            reporting_component: Some(FIELD_MANAGER.into()),
            first_timestamp: at.clone(),
            last_timestamp: at,
            count: Some(1),
            ..Event::default()
        };
        match self.create(&collection_url_of::<Event>(namespace), &body).await {
            // The subject is being deleted together with its namespace.
            Err(error) if error.has_code(404) || error.to_string().ends_with("it is being terminated") => Ok(()),
            outcome => outcome.map(drop),
        }
    }
}
