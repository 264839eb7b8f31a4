//! Renders a scan as a List of DriftReports, as kubectl would print it.

use serde_json::{Value, json};

use crate::api::{DriftReport, InternalState, Status};
use crate::model::{Id, Store};

pub fn of(store: &Store, reports: &[(&Id, &Status)]) -> Value {
    let report = |&(id, status): &(&Id, &Status)| {
        let meta = &store.object(id)?.meta;
        let mut report = DriftReport::about(id, meta.api_version(), &meta.uid);
        report.status = Some(Status { internal: InternalState::default(), ..status.clone() });
        Some(report)
    };
    json!({ "apiVersion": "v1", "kind": "List", "items": reports.iter().filter_map(report).collect::<Vec<_>>() })
}
