//! Renders reports as a List of DriftReports, as kubectl would print it, with the problems beside the items.

use serde_json::{Value, json};

use super::summary::{ClusterReport, Summary};
use crate::api::{DriftReport, InternalState, Status};

const CLUSTER_ANNOTATION: &str = "syncproof.dev/cluster";

pub fn of(summary: &Summary) -> Value {
    let report = |&ClusterReport { cluster, subject, status }: &ClusterReport| {
        let mut report = DriftReport::about(&subject.id, subject.api_version(), &subject.uid);
        report.metadata.annotations = cluster.map(|cluster| [(CLUSTER_ANNOTATION.into(), cluster.into())].into());
        report.status = Some(Status { internal: InternalState::default(), ..status.clone() });
        report
    };
    let items = Vec::from_iter(summary.reports.iter().map(report));
    let (problems, unchecked) = (&summary.problems, &summary.unchecked);
    json!({ "apiVersion": "v1", "kind": "List", "items": items, "problems": problems, "unchecked": unchecked })
}
