//! Renders the catalogue of finding codes as text or JSON.

use strum::VariantArray;

use crate::api::{CatalogueEntry, Code, ConditionType};
use crate::cli::text_output::{BOLD, DIM, TextOutput};

pub fn index() -> TextOutput {
    let mut out = TextOutput::new();
    for condition in ConditionType::DRIFT {
        out.line([(BOLD, condition)]);
        let codes = Code::VARIANTS.iter().filter(|code| code.condition() == *condition);
        codes.for_each(|code| out.paragraph("  ", code.into()));
    }
    out.gap();
    out.paragraph("", "Run `syncproof explain CODE` for one of these, or `syncproof explain KIND/NAME` for an object.");
    out
}

pub fn entry(code: Code) -> TextOutput {
    let (mut out, entry) = (TextOutput::new(), code.entry());
    out.line([(BOLD, &code), (DIM, &format!(" (condition {})", entry.condition))]);
    out.gap();
    out.paragraph("", entry.reported_when);
    out.gap();
    out.paragraph("Not reported: ", entry.not_reported_when);
    out.paragraph("Fix: ", entry.fix);
    if !entry.shortcuts.is_empty() {
        out.line([(BOLD, &"Shortcuts that fail:")]);
        entry.shortcuts.iter().for_each(|shortcut| out.paragraph("  - ", shortcut));
    }
    out
}

pub fn json(code: Code) -> serde_json::Value {
    let CatalogueEntry { condition, reported_when, not_reported_when, fix, shortcuts, .. } = code.entry();
    serde_json::json!({
        "code": code,
        "condition": condition,
        "reportedWhen": reported_when,
        "notReportedWhen": not_reported_when,
        "fix": fix,
        "shortcuts": shortcuts,
    })
}
