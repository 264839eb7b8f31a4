//! Collects the findings, unchecked conditions and timers of one subject.

use super::context::Context;
use super::timers::Timers;
use crate::api::{ConditionType, Finding, Reason, Unchecked};
use crate::model::Meta;

pub struct Results {
    pub findings: Vec<Finding>,
    pub unchecked: Vec<Unchecked>,
    pub timers: Timers,
}

impl Results {
    pub fn new(ctx: &Context, subject: &Meta) -> Self {
        Self { findings: Vec::new(), unchecked: Vec::new(), timers: Timers::new(ctx, subject) }
    }

    pub fn add(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    /// Records that `condition` could not be checked, which is not the same as healthy.
    pub fn unknown(&mut self, condition: ConditionType, reason: Reason, message: impl Into<String>) {
        self.unchecked.push(Unchecked { condition, reason, message: message.into() });
    }
}
