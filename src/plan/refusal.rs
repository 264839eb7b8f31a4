//! What follows when the API server refuses an action: retries that slow down, and a finding if it lasts.

use jiff::{SignedDuration, Timestamp};

use super::judge::Plan;
use super::{Topic, Write};
use crate::api::{Code, Finding, Memory, Refusal, Severity};
use crate::model::Id;

const FIRST_RETRY: SignedDuration = SignedDuration::from_millis(100);
const LAST_RETRY: SignedDuration = SignedDuration::from_mins(1);
/// A disruption budget can open at any moment, and nothing tells us.
const LAST_EVICTION_RETRY: SignedDuration = SignedDuration::from_secs(5);
/// Fewer than this are most likely a race with another writer.
const LASTING: u32 = 4;

/// Notes a refusal in `memory`. Returns true the one time that it has become worth an Event.
pub fn refused(memory: &mut Memory, code: u16, message: &str, now: Timestamp) -> bool {
    let count = memory.refusal.as_ref().map_or(0, |refusal| refusal.count).saturating_add(1);
    let longest = if code == 429 { LAST_EVICTION_RETRY } else { LAST_RETRY };
    let retry_at = now + (FIRST_RETRY * (1 << (count - 1).min(16))).min(longest);
    memory.refusal = Some(Box::new(Refusal { count, code, message: message.to_owned(), retry_at }));
    count == LASTING && code != 429
}

/// Withdraws the action until its retry is due.
pub(super) fn wait_out(subject: &Id, plan: &mut Plan) {
    let Some(action) = &mut plan.action else {
        plan.memory.refusal = None;
        return;
    };
    action.then.refusal = None;
    let Some(refusal) = &plan.memory.refusal else { return };
    let is_repair = action.news.as_ref().is_some_and(|news| matches!(news.topic, Topic::Repair(_)));
    if refusal.count >= LASTING && is_repair {
        let note = format!("The repair was refused: {}", refusal.message);
        plan.verdict
            .findings
            .iter_mut()
            .filter(|finding| finding.alerts())
            .for_each(|finding| finding.evidence.push(note.clone()));
    } else if refusal.count >= LASTING {
        let (severity, fix) = match (&action.write, refusal.code) {
            (Write::Evict, 429) => (Severity::Info, "It goes on as soon as the PodDisruptionBudget allows."),
            _ => (
                Severity::Warning,
                "Grant the permission or satisfy the policy. It is tried again at least once a minute.",
            ),
        };
        let message = format!("The API server refuses the restart of {subject}: {}", refusal.message);
        plan.verdict.add(Finding::about(subject, Code::RestartHeld, severity, message).fix(fix));
    }
    if !plan.verdict.reached(refusal.retry_at) {
        plan.action = None;
    }
}
