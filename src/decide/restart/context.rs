//! What every step of a restart reads.

use crate::api::{Code, ConditionType, Finding, InputId, Reason, RestartState, Severity, text};
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::opt_in::RestartPolicy;
use crate::decide::workload::resolve::ResolvedWorkload;

/// One opted-in workload, as every step sees it.
pub struct RestartContext<'a> {
    pub ctx: &'a Context<'a>,
    pub resolved: &'a ResolvedWorkload<'a>,
    pub policy: &'a RestartPolicy<'a>,
}

impl RestartContext<'_> {
    pub fn finding(&self, code: Code, severity: Severity, message: impl AsRef<str>) -> Finding {
        Finding::about(self.resolved.workload.id(), code, severity, message)
    }

    /// Makes Ready Unknown without a finding, for a restart that takes its normal course.
    pub fn not_ready_yet(&self, results: &mut Results, message: String) {
        results.unknown(ConditionType::PodsStale, Reason::Restarting, message);
    }
}

/// The changed inputs, as a message names them.
pub fn describe(inputs: &[InputId]) -> String {
    if inputs.is_empty() { "its configuration".to_owned() } else { text::list(inputs.iter().map(InputId::describe)) }
}

/// The same for the newest change that is not delivered yet.
pub fn describe_change(state: &RestartState) -> String {
    let pending = state.pending.as_ref().map(|pending| &pending.inputs[..]);
    describe(pending.or(state.active.as_ref().map(|active| &active.inputs[..])).unwrap_or_default())
}
