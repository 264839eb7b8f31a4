//! Adds a restart to the workload's history.

use super::context::RestartContext;
use crate::api::{CLOCK_TOLERANCE, InputId, Outcome, PastRestart, PendingRestart, RestartState, text, whole_second};
use crate::decide::workload::values::value_history;

const MAX_CAUSE: usize = 400;

/// Records the start of the restart for the pending change.
pub fn record_start(restart: &RestartContext, state: &mut RestartState) {
    let cause = state.pending.as_deref().map(|pending| cause(restart, pending)).filter(|cause| !cause.is_empty());
    state.history.set_outcome(Outcome::Superseded);
    state.history.push(PastRestart {
        time: whole_second(restart.ctx.now),
        cause: text::clip(cause.as_deref().unwrap_or("a change that was not recorded"), MAX_CAUSE).into(),
        outcome: Outcome::Rolling,
    });
}

/// Names the changed inputs. Of an object that is read whole, it names the keys that were seen to change.
fn cause(restart: &RestartContext, pending: &PendingRestart) -> String {
    let describe = |input: &InputId| {
        let source = input.source().filter(|_| input.key().is_none())?;
        let object = restart.ctx.store.get(&source.within(restart.resolved.workload.namespace()))?;
        let history = value_history(restart.ctx, object);
        let since = pending.change.written.unwrap_or(pending.first_seen - CLOCK_TOLERANCE);
        let keys = Vec::from_iter(history.changed_since(whole_second(since.min(pending.first_seen))));
        let noun = if keys.len() == 1 { "key" } else { "keys" };
        (!keys.is_empty()).then(|| format!("{noun} {} of {source}", text::list(keys)))
    };
    text::list(pending.inputs.iter().map(|input| describe(input).unwrap_or_else(|| input.describe())))
}
