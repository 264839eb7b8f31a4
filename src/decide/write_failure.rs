//! Handles a failed write: retries it with backoff, and reports a finding if the failure persists.

use jiff::{SignedDuration, Timestamp};

use super::action::{EventKind, Write};
use super::decision::Decision;
use crate::api::{Code, Finding, Severity, WriteFailure};
use crate::model::Id;

const FIRST_RETRY: SignedDuration = SignedDuration::from_millis(100);
const LONGEST_RETRY: SignedDuration = SignedDuration::from_mins(1);
/// Evictions are retried sooner, because PodDisruptionBudgets are not watched and can allow an eviction at any moment.
const LONGEST_EVICTION_RETRY: SignedDuration = SignedDuration::from_secs(5);

impl WriteFailure {
    /// The failure that follows `previous`. `code` is `None` if the API server did not answer.
    pub fn after(previous: Option<&Self>, code: Option<u16>, message: String, now: Timestamp) -> Self {
        let count = previous.map_or(0, |failure| failure.count).saturating_add(1);
        let longest = if code == Some(429) { LONGEST_EVICTION_RETRY } else { LONGEST_RETRY };
        let retry_at = now + (FIRST_RETRY * (1 << (count - 1).min(16))).min(longest);
        Self { count, code: code.unwrap_or(0), message, retry_at }
    }

    /// When to retry. `None` if that time has come, or was set by a clock that was ahead.
    pub fn awaited_retry(&self, now: Timestamp) -> Option<Timestamp> {
        Some(self.retry_at).filter(|at| now < *at && *at <= now + LONGEST_RETRY)
    }
}

/// Reports a persistent failure of the action. The stored failure is cleared once no action is needed.
pub fn report(subject: &Id, decision: &mut Decision) {
    let Some(action) = &mut decision.action else {
        decision.state.write_failure = None;
        return;
    };
    action.state_on_success.write_failure = None;
    let Some(failure) = decision.state.write_failure.as_ref().filter(|failure| failure.is_persistent()) else { return };
    let is_repair = action.event.as_ref().is_some_and(|event| matches!(event.kind, EventKind::Repair(_)));
    if is_repair {
        for finding in decision.results.findings.iter_mut().filter(|finding| finding.alerts()) {
            finding.evidence.push(format!("The repair failed: {}", failure.message));
        }
    } else {
        let (severity, fix) = match (&action.write, failure.code) {
            (Write::Evict, 429) => (Severity::Info, "The restart continues as soon as the PodDisruptionBudget allows."),
            _ => (
                Severity::Warning,
                "Grant the permission or satisfy the policy. The write is retried at least once a minute.",
            ),
        };
        let message = format!("The API server refuses the restart of {subject}: {}", failure.message);
        decision.results.add(Finding::about(subject, Code::RestartHeld, severity, message).fix(fix));
    }
}
