//! Writes DriftReports.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::Patch;
use serde_json::json;

use crate::api::{
    DriftReport, HUB_NAMESPACE_LABEL, Release, SYNC_UNSAFE_LABEL, Stamp, Status, Subject, hub_report_name, report_name,
};
use crate::client::error::ApiError;
use crate::client::request::{ResponseBody, get};
use crate::client::urls::{ObjectUrl, collection_url_of};
use crate::client::writer::Writer;
use crate::decide::action::WriteTarget;
use crate::model::{Id, Kind, Uid};
use crate::observe::parse::report::{StoredReport, is_labelled_unsafe, parse_report};

/// One stored version of a report.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReportVersion {
    pub uid: Uid,
    pub resource_version: u64,
    pub is_labelled_unsafe: bool,
}

impl ReportVersion {
    pub fn of(report: &StoredReport) -> Self {
        let StoredReport { resource_version, is_labelled_unsafe, .. } = *report;
        Self { uid: report.uid.clone(), resource_version, is_labelled_unsafe }
    }
}

impl Writer {
    /// Creates a report without a status. The API server accepts the status only in a separate write.
    pub async fn create_report(&self, subject: &WriteTarget) -> Result<ReportVersion, ApiError> {
        let namespace = self.spoke_namespace(&subject.id).unwrap_or(&subject.id.namespace);
        self.create(&collection_url_of::<DriftReport>(namespace), &self.report(subject)).await.map(version)
    }

    /// Creates a report with this label, or adds the label to the report that exists.
    pub async fn claim_report(&self, subject: &WriteTarget, label: (&str, String)) -> Result<ReportVersion, ApiError> {
        let mut report = self.report(subject);
        report.metadata.labels = Some([(label.0.into(), label.1)].into());
        self.patch(&self.report_url(&subject.id), Patch::Apply(serde_json::to_value(report)?)).await.map(version)
    }

    /// Fails with 409 unless the report is still at `current`. A published report has no state, and no `release`.
    pub async fn write_status(
        &self,
        subject: &WriteTarget,
        current: &ReportVersion,
        status: Status,
        release: Option<&Release>,
    ) -> Result<ReportVersion, ApiError> {
        let mut report = self.report(subject);
        report.metadata.uid = Some(current.uid.to_string());
        report.metadata.resource_version = Some(current.resource_version.to_string());
        report.status = Some(status);
        let mut report = serde_json::to_value(report)?;
        release.into_iter().for_each(|release| Stamp::add(release, &mut report["status"]["internal"]));
        self.replace_status(&self.report_url(&subject.id), &report).await.map(version)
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
        self.patch(&self.report_url(subject), Patch::Merge(json!({ "metadata": metadata }))).await.map(version)
    }

    pub async fn delete_report(&self, subject: &Id, current: &ReportVersion) -> Result<(), ApiError> {
        self.delete(&self.report_url(subject), &current.uid).await
    }

    /// Deletes the object that has the name of the subject's report, if its spec names another subject. Returns whether
    /// there was one.
    pub async fn delete_misnamed_report(&self, subject: &Id) -> Result<bool, ApiError> {
        let response = get(&self.client, self.report_url(subject)).await?;
        if parse_report(&response.json()).is_some() {
            return Ok(false);
        }
        self.delete_report(subject, &version(response)).await.map(|()| true)
    }

    /// The namespace for the subject's report and Events, if the subject itself is on the hub.
    pub fn spoke_namespace(&self, subject: &Id) -> Option<&str> {
        self.hub_apps_in.as_deref().filter(|_| subject.kind == Kind::Application)
    }

    fn report_url(&self, subject: &Id) -> ObjectUrl {
        match self.spoke_namespace(subject) {
            Some(namespace) => ObjectUrl::new(collection_url_of::<DriftReport>(namespace), &hub_report_name(subject)),
            None => ObjectUrl::new(collection_url_of::<DriftReport>(&subject.namespace), &report_name(subject)),
        }
    }

    /// The report gets none of the subject's labels: with Argo CD's tracking label it would be pruned.
    fn report(&self, subject: &WriteTarget) -> DriftReport {
        let (id, mut report) =
            (&subject.id, DriftReport::about(&subject.id, subject.api_version.to_string(), &subject.uid));
        let Subject { api_version, kind, name, uid } = report.spec.subject.clone();
        match self.spoke_namespace(id) {
            // With an owner in another cluster, the garbage collector would delete the report at once.
            Some(namespace) => {
                report.metadata.name = Some(hub_report_name(id));
                report.metadata.namespace = Some(namespace.into());
                report.metadata.labels = Some([(HUB_NAMESPACE_LABEL.into(), id.namespace.to_string())].into());
            }
            // The deletion of a pod's owner is not seen, so the operator would write again what the garbage collector
            // deletes.
            None if id.kind == Kind::PodOwner => {}
            None => {
                let owner = OwnerReference { api_version, kind, name, uid, ..Default::default() };
                report.metadata.owner_references = Some(vec![owner]);
            }
        }
        report
    }
}

fn version(response: ResponseBody) -> ReportVersion {
    let metadata = &response.json()["metadata"];
    ReportVersion {
        uid: metadata["uid"].str().into(),
        resource_version: metadata["resourceVersion"].str().parse().unwrap_or(0),
        is_labelled_unsafe: is_labelled_unsafe(metadata),
    }
}
