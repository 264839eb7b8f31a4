//! Renders findings as a SARIF 2.1.0 log.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::summary::Summary;
use crate::analysis::causes::Problem;
use crate::api::{Code, Finding, Severity};
use crate::client::urls::escape;
use crate::model::Digest;

pub fn log(summary: &Summary) -> Value {
    let findings: Vec<&Finding> = summary.problems.iter().flat_map(Problem::occurrences).map(|it| it.finding).collect();
    let codes: BTreeSet<Code> = findings.iter().map(|finding| finding.code).collect();
    let notifications: BTreeSet<&String> = summary.unchecked.iter().collect();
    let notification = |gap: &String| json!({ "level": "warning", "message": message(&format!("Not checked: {gap}")) });
    json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "syncproof",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": Value::from_iter(codes.into_iter().map(rule)),
            } },
            "invocations": [{
                "executionSuccessful": !summary.is_incomplete,
                "toolExecutionNotifications": Value::from_iter(notifications.into_iter().map(notification)),
            }],
            "results": Value::from_iter(findings.into_iter().map(result)),
        }],
    })
}

fn rule(code: Code) -> Value {
    let entry = code.entry();
    json!({
        "id": code,
        "shortDescription": { "text": code },
        "fullDescription": { "text": entry.reported_when },
        "help": { "text": entry.fix },
    })
}

fn result(finding: &Finding) -> Value {
    let level = match finding.severity {
        Severity::Critical => "error",
        Severity::Warning => "warning",
        Severity::Info => "note",
    };
    let in_cluster = if finding.cluster.is_empty() { String::new() } else { finding.place() };
    let object = format!("{}{in_cluster}", finding.object);
    let mut location = json!({ "logicalLocations": [{ "fullyQualifiedName": object, "kind": "resource" }] });
    if let Some(place) = &finding.location {
        let uri = place.file.split('/').map(escape_segment).collect::<Vec<_>>().join("/");
        location["physicalLocation"] =
            json!({ "artifactLocation": { "uri": uri }, "region": { "startLine": place.line.unwrap_or(1) } });
    }
    let fingerprint = Digest::of_public([finding.code.into(), object.as_str(), &finding.message]);
    json!({
        "ruleId": finding.code,
        "level": level,
        "message": message(&format!("{}{} Fix: {}", if in_cluster.is_empty() { String::new() } else { format!("{object}: ") }, finding.message, finding.fix)),
        "locations": [location],
        "partialFingerprints": { "syncproof/v1": fingerprint },
    })
}

/// Leaves the characters that are common in file names readable.
fn escape_segment(segment: &str) -> String {
    escape(segment).replace("%5F", "_").replace("%2E", ".")
}

/// In a message, brackets would make a link and braces a placeholder.
fn message(text: &str) -> Value {
    let text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({ "text": text.replace('{', "{{").replace('}', "}}") })
}
