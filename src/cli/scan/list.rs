//! The result of a scan, as the List that kubectl would print.

use serde_json::{Value, json};

use crate::api::{DriftReport, Memory, Status, Subject, report_name, text};
use crate::model::{Id, Model};

pub fn of(model: &Model, reports: &[(&Id, &Status)]) -> Value {
    let report = |&(id, status): &(&Id, &Status)| {
        let meta = &model.object(id)?.meta;
        let subject = Subject {
            api_version: meta.api_version(),
            kind: id.kind.to_string(),
            name: id.name.to_string(),
            uid: meta.uid.to_string(),
        };
        let status = Status { internal: Memory::default(), ..status.clone() };
        Some(DriftReport::about(subject, &report_name(id.kind.name(), &id.name, None), &id.namespace, Some(status)))
    };
    let items: Vec<_> = reports.iter().filter_map(report).collect();
    let mut list = json!({ "apiVersion": "v1", "kind": "List", "items": items });
    make_printable(&mut list);
    list
}

/// JSON escapes only some control characters, and `jq -r` undoes even that.
fn make_printable(value: &mut Value) {
    match value {
        Value::String(string) => *string = text::printable(string).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(make_printable),
        Value::Object(fields) => fields.values_mut().for_each(make_printable),
        _ => {}
    }
}
