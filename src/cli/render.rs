//! Reports as a table, or as the List that kubectl would print.

use std::collections::BTreeMap;

use comfy_table::{Table, presets};
use serde_json::json;

use super::Failure;
use crate::api::{ConditionType, DriftReport, Finding, Memory, Status, Subject, Truth, report_name, text};
use crate::model::{Id, Model};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
}

pub fn reports(model: &Model, reports: &BTreeMap<Id, Status>, format: Format) -> Result<String, Failure> {
    Ok(match format {
        Format::Table => table(reports),
        Format::Json => serde_json::to_string_pretty(&list(model, reports))? + "\n",
    })
}

fn list(model: &Model, reports: &BTreeMap<Id, Status>) -> serde_json::Value {
    let report = |(id, status): (&Id, &Status)| {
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
    json!({ "apiVersion": "v1", "kind": "List", "items": reports.iter().filter_map(report).collect::<Vec<_>>() })
}

fn table(reports: &BTreeMap<Id, Status>) -> String {
    let mut findings: Vec<(&Finding, &Status)> =
        reports.values().flat_map(|status| status.findings.iter().map(move |finding| (finding, status))).collect();
    findings.sort_by(|a, b| a.0.rank().cmp(&b.0.rank()));
    findings.dedup_by(|a, b| a.0.rank() == b.0.rank());

    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(["SEVERITY", "CODE", "OBJECT", "APP", "MESSAGE"]);
    for (finding, status) in &findings {
        let cells = [
            &finding.severity.to_string(),
            &finding.code.to_string(),
            &finding.object.to_string(),
            status.application.as_str(),
            &finding.message,
        ];
        table.add_row(cells.map(|cell| text::printable(cell).into_owned()));
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }

    let unknown =
        |status: &&Status| status.condition(ConditionType::Ready).is_some_and(|ready| ready.status == Truth::Unknown);
    let unchecked = match reports.values().filter(unknown).count() {
        0 => String::new(),
        count => format!(" {} could not be fully checked; -o json says why.", text::count(count, "object")),
    };
    match findings.len() {
        0 => format!("No findings.{unchecked}\n"),
        count => format!("{}\n\n{}.{unchecked}\n", table.trim_fmt(), text::count(count, "finding")),
    }
}
