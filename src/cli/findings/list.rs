//! Renders reports as a List of DriftReports, as kubectl would print it, with the problems beside the items.

use serde_json::{Value, json};

use super::summary::Summary;
use crate::api::{DriftReport, InternalState, Status};
use crate::model::Meta;

pub fn of(summary: &Summary) -> Value {
    let report = |&(meta, status): &(&Meta, &Status)| {
        let mut report = DriftReport::about(&meta.id, meta.api_version(), &meta.uid);
        report.status = Some(Status { internal: InternalState::default(), ..status.clone() });
        report
    };
    let items = Vec::from_iter(summary.reports.iter().map(report));
    json!({ "apiVersion": "v1", "kind": "List", "items": items, "problems": summary.problems })
}
