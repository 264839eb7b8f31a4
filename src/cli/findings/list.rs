//! Renders reports as a List of DriftReports, as kubectl would print it.

use serde_json::{Value, json};

use crate::api::{DriftReport, InternalState, Status};
use crate::model::Meta;

pub fn of(reports: &[(&Meta, &Status)]) -> Value {
    let report = |&(meta, status): &(&Meta, &Status)| {
        let mut report = DriftReport::about(&meta.id, meta.api_version(), &meta.uid);
        report.status = Some(Status { internal: InternalState::default(), ..status.clone() });
        report
    };
    json!({ "apiVersion": "v1", "kind": "List", "items": reports.iter().map(report).collect::<Vec<_>>() })
}
