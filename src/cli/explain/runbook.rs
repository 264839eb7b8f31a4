//! What each finding code means.

use strum::VariantArray;

use crate::api::{Code, ConditionType};
use crate::cli::page::{BOLD, DIM, Page};

pub fn index() -> Page {
    let mut page = Page::new();
    for condition in ConditionType::DRIFT {
        page.line([(BOLD, condition)]);
        let codes = Code::VARIANTS.iter().filter(|code| code.condition() == *condition);
        codes.for_each(|code| page.paragraph("  ", code.into()));
    }
    page.gap();
    page.paragraph(
        "",
        "Run `syncproof explain CODE` for one of these, or `syncproof explain KIND/NAME` for an object.",
    );
    page
}

pub fn entry(code: Code) -> Page {
    let (mut page, entry) = (Page::new(), code.entry());
    page.line([(BOLD, &code), (DIM, &format!(" (condition {})", entry.condition))]);
    page.gap();
    page.paragraph("", entry.fires);
    page.gap();
    page.paragraph("Quiet: ", entry.quiet);
    page.paragraph("Fix: ", entry.remedy);
    shortcuts(&mut page, "", code);
    page
}

pub fn shortcuts(page: &mut Page, indent: &str, code: Code) {
    if !code.shortcuts().is_empty() {
        page.line([(BOLD, &format!("{indent}Shortcuts that fail:"))]);
        code.shortcuts().iter().for_each(|shortcut| page.paragraph(&format!("{indent}  - "), shortcut));
    }
}
