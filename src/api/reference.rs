//! Generates `docs/findings.md` from the catalogue, and fails if the page is stale.

use std::fmt::Write;

use strum::VariantArray;

use super::{Code, ConditionType};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/findings.md");

fn page() -> String {
    let mut page = String::from(
        "# Findings\n\n<!-- Generated from src/api/catalogue.rs by `UPDATE_DOCS=1 cargo test --lib reference`. -->\n\n\
         Critical means broken now or about to lose data. Warning means that it will bite. Info is a hint, and never \
         alerts. [Reports](reports.md) says how to mute a code or change its severity.\n",
    );
    for condition in ConditionType::DRIFT {
        writeln!(page, "\n## {condition}").unwrap();
        for code in Code::VARIANTS.iter().filter(|code| code.condition() == *condition) {
            let entry = code.entry();
            writeln!(
                page,
                "\n### {code}\n\n{}\n\n- **Quiet:** {}\n- **Fix:** {}",
                entry.fires, entry.quiet, entry.remedy
            )
            .unwrap();
        }
    }
    page
}

#[test]
fn the_findings_reference_is_current() {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, page()).unwrap();
    }
    assert!(std::fs::read_to_string(PAGE).unwrap() == page(), "run `UPDATE_DOCS=1 cargo test --lib reference`");
}
