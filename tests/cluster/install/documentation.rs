//! The reference pages in `docs` match the flags, the Helm values and the alerts.

use std::collections::BTreeSet;

use regex_lite::Regex;

use super::{in_repository, read, read_yaml};
use crate::support::*;

fn captures(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

/// `syncproof run --help` as a table for each of its headings.
fn flag_tables() -> String {
    let pattern = |pattern| Regex::new(pattern).unwrap();
    let (flag, default) = (pattern(r"(?m)^  (?:-\w, |    )(--[\w-]+)"), pattern(r"\[default: (\[::\]:\d+|[^\]]+)\]"));
    let (argument, choice) = (pattern(r"^ \[?<\S+>\]?"), pattern(r" - ([\w-]+): +"));
    let help = syncproof().args(["run", "--help"]).run().ok();
    let heading = pattern(r"(?m)^(\S.*):$");
    let mut tables = String::new();
    for (title, section) in heading.captures_iter(&help).zip(heading.split(&help).skip(1)) {
        if ["Options", "Examples"].contains(&&title[1]) {
            continue;
        }
        tables += &format!("\n### {}\n\n| Flag | Default | Meaning |\n|---|---|---|\n", &title[1]);
        for (name, text) in flag.captures_iter(section).zip(flag.split(section).skip(1)) {
            let paragraphs = argument.replace(text, "");
            let paragraphs = paragraphs.lines().map(str::trim).collect::<Vec<_>>().join(" ");
            let value = default.captures(&paragraphs).map_or(String::new(), |found| match found[1].contains(' ') {
                true => found[1].to_owned(),
                false => format!("`{}`", &found[1]),
            });
            let meaning = default.replace(&paragraphs, "").replace("  Possible values:", ".");
            let meaning = choice.replace_all(&meaning, "<br>`$1`: ").split_whitespace().collect::<Vec<_>>().join(" ");
            tables += &format!("| `{}` | {value} | {} |\n", &name[1], meaning.replace('|', "\\|"));
        }
    }
    tables
}

#[test]
fn the_flags_on_the_page_are_those_of_the_help() {
    const MARK: &str = "<!-- Generated from here on: UPDATE_DOCS=1 cargo test --test cluster documentation -->\n";
    let (page, tables) = (read("docs/configuration.md"), flag_tables());
    assert!(tables.contains("| `--lease-duration` | `15s` | How long"), "{tables}");
    let (prose, written) = page.split_once(MARK).unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(in_repository("docs/configuration.md"), [prose, MARK, &tables].concat()).unwrap();
    } else {
        assert!(written == tables, "docs/configuration.md is out of date: {MARK}");
    }
}

#[test]
fn every_value_has_a_schema_and_is_on_the_page() {
    let (schema, page) = (read_yaml("charts/syncproof/values.schema.json"), read("docs/configuration.md"));
    for name in read_yaml("charts/syncproof/values.yaml").as_object().unwrap().keys() {
        assert!(schema["properties"][name].is_object(), "the schema lacks {name}");
        assert!(page.contains(&format!("`{name}`")) || page.contains(&format!("`{name}.")), "the page lacks {name}");
    }
}

#[test]
fn every_alert_has_a_runbook_entry() {
    let page = read("docs/metrics-and-alerts.md");
    let alerts = captures(r"alert: (\w+)", &read("deploy/prometheus/rules.yaml"));
    assert_eq!(alerts, captures(r"(?m)^### (Syncproof\w+)$", &page));
}
