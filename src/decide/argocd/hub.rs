//! Rules for an app whose Argo CD runs in another cluster than its objects, while one side has lost the other.

use jiff::Timestamp;

use crate::api::{Code, ConditionType, Publisher, Reason, Status, Unchecked};
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::model::{Application, Meta, View};

const UNREACHABLE: &str = "The hub's Applications cannot be read. Any findings are from before that.";

/// The status of an app while the hub cannot be read. The app is not evaluated, because its last status would soon
/// look overdue, and a sync that it does not show would be taken for an edit.
pub fn status_without_hub(last: &Status, now: Timestamp) -> Status {
    let unknown = |condition: &ConditionType| Unchecked {
        condition: *condition,
        reason: Reason::HubUnreachable,
        message: UNREACHABLE.into(),
    };
    let unchecked = Vec::from_iter(ConditionType::DRIFT.iter().map(unknown));
    Status { conditions: Status::compose(Some(last), Vec::new(), &unchecked, now).conditions, ..last.clone() }
}

/// Keeps the reported findings with these codes, if the subject's app has not been read from the hub yet. Returns
/// whether it did. Checks that ran without the app would clear them, or guess another severity.
pub fn keep_findings(ctx: &Context, subject: &Meta, codes: &[Code], results: &mut Results) -> bool {
    let last = ctx.reports.status(subject).filter(|last| !last.application.is_empty());
    let Some(last) = last.filter(|_| ctx.store.cache_status.lacks_hub() && ctx.apps_of(subject).is_empty()) else {
        return false;
    };
    results.findings.extend(last.own_findings().filter(|finding| codes.contains(&finding.code)).cloned());
    results.unknown(ConditionType::SyncUnsafe, Reason::HubUnreachable, UNREACHABLE);
    true
}

/// The spoke that last published the report of a hub's app, unless the app has moved since. The operator evaluates
/// such an app only once the spoke has fallen silent.
pub fn publisher<'a>(ctx: &Context<'a>, app: View<Application>) -> Option<&'a Publisher> {
    let publisher = ctx.reports.status(app.meta)?.publisher.as_deref()?;
    (!ctx.settings.one_shot && !app.destination.local && publisher.cluster == app.destination.cluster)
        .then_some(publisher)
}
