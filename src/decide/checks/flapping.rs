//! `SecretFlapping`: a Secret or ConfigMap that workloads use changes too often.

use std::collections::BTreeSet;

use crate::api::{Code, Finding, Severity, text};
use crate::decide::context::Context;
use crate::decide::requeue::users_of;
use crate::decide::results::Results;
use crate::model::{ConfigObject, View};

pub fn check(ctx: &Context, object: View<ConfigObject>, results: &mut Results) {
    let (count, window) = (usize::from(ctx.settings.checks.flap_count), ctx.settings.checks.flap_window);
    let latest: Vec<_> = ctx.store.rewrites(object.id()).rev().take(count).collect();
    if latest.get(count - 1).is_none_or(|oldest| results.timers.is_due(oldest.at + window)) {
        return;
    }
    let users = users_of(ctx, object.id());
    if users.is_empty() {
        return;
    }
    let writers = text::list(latest.iter().map(|rewrite| &rewrite.manager).collect::<BTreeSet<_>>());
    let message = format!(
        "{} changed {count} times or more within {}, written by {writers}.",
        object.id(),
        text::duration(window)
    );
    let evidence = format!("Used by {}.", text::list(users.iter().map(|user| user.local())));
    results.add(Finding::about(object.id(), Code::SecretFlapping, Severity::Warning, message).evidence([evidence]));
}
