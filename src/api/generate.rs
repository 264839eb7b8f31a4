//! Generates the files that list the finding codes, and fails if one is out of date.

use std::collections::BTreeSet;
use std::fmt::Write;

use regex_lite::{NoExpand, Regex};
use strum::VariantArray;

use super::catalogue::{CatalogueEntry, Code};
use super::condition::ConditionType;

fn findings_page() -> String {
    let mut page = String::from(
        "# Findings\n\n<!-- Generated from src/api/catalogue.rs by `make generate`. -->\n\n\
         Critical means broken now or about to lose data. Warning means that it will cause trouble later. Info is a \
         hint, and never alerts. [Reports](reports.md) says how to mute a code or change its severity.\n",
    );
    for condition in ConditionType::DRIFT {
        writeln!(page, "\n## {condition}").unwrap();
        for code in Code::VARIANTS.iter().filter(|code| code.condition() == *condition) {
            let CatalogueEntry { reported_when, not_reported_when, fix, .. } = code.entry();
            let facts = format!("- **Not reported:** {not_reported_when}\n- **Fix:** {fix}");
            writeln!(page, "\n### {code}\n\n{reported_when}\n\n{facts}").unwrap();
        }
    }
    page
}

/// Checks that the first match of `pattern` in the file is `text`. With `UPDATE_DOCS` set, rewrites the match instead.
fn generate(file: &str, pattern: &str, text: &str) {
    let path = format!("{}/{file}", env!("CARGO_MANIFEST_DIR"));
    let (old, pattern) = (std::fs::read_to_string(&path).unwrap(), Regex::new(pattern).unwrap());
    assert!(pattern.is_match(&old), "{file} has lost its generated part");
    let new = pattern.replace(&old, NoExpand(text));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &*new).unwrap();
    } else {
        assert!(new == old, "{file} is out of date: run `make generate`");
    }
}

#[test]
fn the_findings_page_is_current() {
    generate("docs/findings.md", "(?s).+", &findings_page());
}

#[test]
fn the_charts_schema_lists_every_code() {
    let codes: Vec<String> = Code::VARIANTS.iter().map(|code| format!("          \"{code}\"")).collect();
    let text = format!("\"propertyNames\": {{\n        \"enum\": [\n{}\n        ]", codes.join(",\n"));
    generate("charts/syncproof/values.schema.json", r#""propertyNames": \{\s*"enum": \[[^\]]*\]"#, &text);
}

#[test]
fn the_charts_alerts_group_the_codes_that_have_a_cluster_wide_cause() {
    let codes = Code::VARIANTS.iter().filter(|code| code.entry().has_cluster_wide_cause).map(<&str>::from);
    let pattern = Vec::from_iter(codes.collect::<BTreeSet<_>>()).join("|");
    generate("charts/syncproof/templates/_alerts.tpl", r#"\$shared := "[^"]*""#, &format!("$shared := \"{pattern}\""));
}

#[test]
fn every_entry_is_complete() {
    for code in Code::VARIANTS {
        let entry = code.entry();
        assert_ne!(entry.condition, ConditionType::Ready, "{code}");
        assert!(![entry.reported_when, entry.not_reported_when, entry.fix].contains(&""), "{code}");
    }
}
