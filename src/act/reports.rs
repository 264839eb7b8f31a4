//! Storing reports.

use serde_json::{Value, json};

use super::Writer;
use crate::api::{self, Status, report_name};
use crate::model::{Id, Uid};
use crate::observe::{Answer, ApiError, collection_path, named_path};
use crate::plan::Target;

const API_VERSION: &str = "syncproof.dev/v1alpha1";

/// One stored state of a report.
#[derive(Clone, Debug, PartialEq)]
pub struct Version {
    pub uid: Uid,
    pub resource_version: u64,
}

impl Writer {
    /// Creates a report without a status, which the API server takes only in a write of its own.
    pub async fn create_report(&self, subject: &Target) -> Result<Version, ApiError> {
        let collection = collection_path(API_VERSION, api::PLURAL, &subject.id.namespace);
        self.create(&collection, &report(subject)).await.map(version)
    }

    /// Fails with 409 unless the report is still at `current`.
    pub async fn write_status(
        &self,
        subject: &Target,
        current: &Version,
        status: &Status,
    ) -> Result<Version, ApiError> {
        let mut report = report(subject);
        report["metadata"]["uid"] = json!(current.uid);
        report["metadata"]["resourceVersion"] = json!(current.resource_version.to_string());
        report["status"] = json!(status);
        self.replace(&format!("{}/status", path(&subject.id)), &report).await.map(version)
    }

    pub async fn delete_report(&self, subject: &Id, current: &Version) -> Result<(), ApiError> {
        self.delete(&path(subject), &current.uid).await
    }
}

fn name(subject: &Id) -> String {
    report_name(subject.kind.name(), &subject.name, None)
}

fn path(subject: &Id) -> String {
    named_path(API_VERSION, api::PLURAL, &subject.namespace, &name(subject))
}

/// It has none of the subject's labels: with Argo CD's tracking label it would be pruned.
fn report(subject: &Target) -> Value {
    let reference = json!({ "apiVersion": subject.api_version(), "kind": subject.id.kind.name(), "name": subject.id.name, "uid": subject.uid });
    json!({
        "apiVersion": API_VERSION,
        "kind": "DriftReport",
        "metadata": { "name": name(&subject.id), "namespace": subject.id.namespace, "ownerReferences": [reference] },
        "spec": { "subject": reference },
    })
}

fn version(answer: Answer) -> Version {
    let metadata = &answer.json()["metadata"];
    Version {
        uid: metadata["uid"].str().into(),
        resource_version: metadata["resourceVersion"].str().parse().unwrap_or(0),
    }
}
