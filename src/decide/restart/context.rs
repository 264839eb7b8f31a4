//! The context that every step of the restart state machine reads, and helpers for its messages.

use crate::api::{Code, ConditionType, Finding, InputId, Reason, RestartState, Severity, text};
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::opt_in::RestartPolicy;
use crate::decide::workload::resolve::ResolvedWorkload;

/// An opted-in workload and its restart policy.
pub struct RestartContext<'a> {
    pub ctx: &'a Context<'a>,
    pub resolved: &'a ResolvedWorkload<'a>,
    pub policy: &'a RestartPolicy<'a>,
}

impl RestartContext<'_> {
    pub fn finding(&self, code: Code, severity: Severity, message: impl AsRef<str>) -> Finding {
        Finding::about(self.resolved.workload.id(), code, severity, message)
    }

    /// Sets `PodsStale`, and so `Ready`, to Unknown without adding a finding, while a restart is pending or under way.
    pub fn not_ready_yet(&self, results: &mut Results, message: String) {
        results.unknown(ConditionType::PodsStale, Reason::Restarting, message);
    }
}

/// Names the changed inputs for a message.
pub fn describe(inputs: &[InputId]) -> String {
    if inputs.is_empty() { "its configuration".to_owned() } else { text::list(inputs.iter().map(InputId::describe)) }
}

/// Names the inputs of the pending change, or else those of the active restart.
pub fn describe_change(state: &RestartState) -> String {
    let pending = state.pending.as_ref().map(|pending| &pending.inputs[..]);
    describe(pending.or(state.active.as_ref().map(|active| &active.inputs[..])).unwrap_or_default())
}
