//! `PodsRunOldConfig`, inferred from timestamps when there is no baseline to compare with.

use std::collections::BTreeSet;

use crate::api::{Code, Finding, Severity, text};
use crate::decide::argocd::generated::advice::keep_old_pods;
use crate::decide::argocd::generated::credential::secret_that_breaks_new_pods;
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::manual_restart::restart_by_hand;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::model::{ConfigObject, Delivery};

/// Allows for clock skew on the node, and for a Secret that is applied just after its workload.
const MARGIN: jiff::SignedDuration = jiff::SignedDuration::from_secs(2);

pub fn check(ctx: &Context, resolved: &ResolvedWorkload, results: &mut Results) {
    let (workload, template) = (resolved.workload, resolved.template());
    if workload.kind().is_batch() {
        return;
    }
    // Skip writes made after an opted-in workload got its first baseline. The restart logic compares those by content.
    // A command keeps them, because the report may be out of date.
    let state = ctx.internal_state(workload.meta).and_then(|state| state.workload.as_ref());
    let tracked_since = state.filter(|_| resolved.policy.is_some() && !ctx.settings.one_shot).map(|state| state.since);

    let (mut stale, mut evidence) = (BTreeSet::new(), BTreeSet::new());
    for reference in &template.references {
        let read_once = matches!(reference.delivery, Delivery::Env | Delivery::SubPath)
            || (reference.delivery == Delivery::File && resolved.policy.is_some());
        if !read_once {
            continue;
        }
        let container = reference.container.and_then(|index| template.containers.get(usize::from(index)));
        let object = ctx.store.get::<ConfigObject>(&reference.source.within(workload.namespace()));
        let written = object.and_then(|object| object.written(reference.key.as_deref()));
        let (Some(container), Some(written)) = (container, written) else { continue };
        if tracked_since.is_some_and(|since| written.as_second() >= since.as_second()) {
            continue;
        }
        for owned in resolved.live_pods().filter(|owned| owned.current) {
            let status = owned.pod.containers.iter().find(|status| status.name == container.name && status.running);
            if status.and_then(|status| status.started).is_some_and(|started| started + MARGIN <= written) {
                stale.insert(owned.pod.name());
                evidence.insert(format!("{} was last written at {}.", reference.source, text::time(written)));
            }
        }
    }
    if stale.is_empty() {
        return;
    }
    let message = format!(
        "{} probably runs old configuration: {} started before a Secret or ConfigMap that it uses was last written.",
        workload.id(),
        text::count(stale.len(), "pod")
    );
    let fix = match secret_that_breaks_new_pods(ctx, resolved) {
        Some(secret) => keep_old_pods(&secret),
        None => format!("If a value did change, {}.", restart_by_hand(ctx, resolved)),
    };
    let finding = Finding::about(workload.id(), Code::PodsRunOldConfig, Severity::Info, message)
        .evidence(evidence)
        .evidence(["The times come from managedFields, so an edit of a label or of an unused key also updates them."])
        .fix(fix);
    results.add(finding);
}
