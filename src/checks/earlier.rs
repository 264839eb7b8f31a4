//! What the last judgement found. A check that stays raised by it needs no timer in the report.

use crate::api::{Code, Finding};
use crate::inputs::Scene;
use crate::model::Meta;

impl<'a> Scene<'a> {
    pub(super) fn earlier_finding(&self, subject: &Meta, code: Code) -> Option<&'a Finding> {
        self.reports.status(subject)?.own_findings().find(|finding| finding.code == code)
    }
}
