//! Writes DriftReports.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::Patch;
use serde_json::json;

use crate::api::{DriftReport, Release, SYNC_UNSAFE_LABEL, Stamp, Status, Subject, report_name};
use crate::client::error::ApiError;
use crate::client::request::{ResponseBody, get};
use crate::client::urls::{ObjectUrl, collection_url_of};
use crate::client::writer::Writer;
use crate::decide::action::WriteTarget;
use crate::model::{Id, Kind, Uid};
use crate::observe::parse::report::{is_labelled_unsafe, parse_report};

/// One stored version of a report.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReportVersion {
    pub uid: Uid,
    pub resource_version: u64,
    pub is_labelled_unsafe: bool,
}

impl Writer {
    /// Creates a report without a status. The API server accepts the status only in a separate write.
    pub async fn create_report(&self, subject: &WriteTarget) -> Result<ReportVersion, ApiError> {
        self.create(&collection_url_of::<DriftReport>(&subject.id.namespace), &report(subject)).await.map(version)
    }

    /// Fails with 409 unless the report is still at `current`.
    pub async fn write_status(
        &self,
        subject: &WriteTarget,
        current: &ReportVersion,
        status: Status,
        release: &Release,
    ) -> Result<ReportVersion, ApiError> {
        let mut report = report(subject);
        report.metadata.uid = Some(current.uid.to_string());
        report.metadata.resource_version = Some(current.resource_version.to_string());
        report.status = Some(status);
        let mut report = serde_json::to_value(report)?;
        Stamp::add(release, &mut report["status"]["internal"]);
        self.replace_status(&url(&subject.id), &report).await.map(version)
    }

    /// Adds or removes the label that the guard selects. A write of the status cannot change labels.
    pub async fn label_report(
        &self,
        subject: &Id,
        current: &ReportVersion,
        is_unsafe: bool,
    ) -> Result<ReportVersion, ApiError> {
        let metadata = json!({
            "resourceVersion": current.resource_version.to_string(),
            "labels": { SYNC_UNSAFE_LABEL: is_unsafe.then_some("true") },
        });
        self.patch(&url(subject), Patch::Merge(json!({ "metadata": metadata }))).await.map(version)
    }

    pub async fn delete_report(&self, subject: &Id, current: &ReportVersion) -> Result<(), ApiError> {
        self.delete(&url(subject), &current.uid).await
    }

    /// Deletes the object that has the name of the subject's report, if its spec names another subject. Returns whether
    /// there was one.
    pub async fn delete_misnamed_report(&self, subject: &Id) -> Result<bool, ApiError> {
        let response = get(&self.client, url(subject)).await?;
        if parse_report(&response.json()).is_some() {
            return Ok(false);
        }
        self.delete_report(subject, &version(response)).await.map(|()| true)
    }
}

fn url(subject: &Id) -> ObjectUrl {
    ObjectUrl::new(collection_url_of::<DriftReport>(&subject.namespace), &report_name(subject))
}

/// The report gets none of the subject's labels: with Argo CD's tracking label it would be pruned.
fn report(subject: &WriteTarget) -> DriftReport {
    let mut report = DriftReport::about(&subject.id, subject.api_version.to_string(), &subject.uid);
    let Subject { api_version, kind, name, uid } = report.spec.subject.clone();
    // The deletion of a pod's owner is not seen, so the operator would write again what the garbage collector deletes.
    report.metadata.owner_references = (subject.id.kind != Kind::PodOwner)
        .then(|| vec![OwnerReference { api_version, kind, name, uid, ..Default::default() }]);
    report
}

fn version(response: ResponseBody) -> ReportVersion {
    let metadata = &response.json()["metadata"];
    ReportVersion {
        uid: metadata["uid"].str().into(),
        resource_version: metadata["resourceVersion"].str().parse().unwrap_or(0),
        is_labelled_unsafe: is_labelled_unsafe(metadata),
    }
}
