//! `PodsRunOldConfig`, from the times of changes and of container starts, where there is no baseline to compare with.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use jiff::SignedDuration;

use crate::api::annotations::RESTART;
use crate::api::{Code, Finding, InputId, RestartState, Severity, text, whole_second};
use crate::decide::argocd::generated::credential::secret_that_breaks_new_pods;
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::manual_restart::restart_advice;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::decide::workload::shared_password::{
    NewerReaders, Server, is_argocd, newer_readers, redis_refuses_argocd_in, server,
};
use crate::decide::workload::stale_inputs::{DatedInput, is_refreshed_file, stale_inputs};
use crate::model::{Delivery, ObjectKey, Reference};

/// How often a workload that shares a Secret is checked again. The pods of the other readers do not requeue it.
const OTHER_READERS_POLL: SignedDuration = SignedDuration::from_secs(20);

pub fn check<'a>(ctx: &Context<'a>, resolved: &ResolvedWorkload<'a>, results: &mut Results) {
    let workload = resolved.workload;
    if workload.kind().is_batch() {
        return;
    }
    // Skip writes made after an opted-in workload got its first baseline. The restart logic compares those by content.
    // A command keeps them, because the report may be out of date.
    let state = ctx.internal_state(workload.meta).and_then(|state| state.workload.as_ref());
    let tracking = state.filter(|_| resolved.policy.is_some() && !ctx.settings.one_shot);
    let precedes = |input: &DatedInput, state: &RestartState| match input.written.cmp(&whole_second(state.since)) {
        // One apply can change the value and opt in. A change after the baseline would have caused a restart.
        Ordering::Equal => input.was_seen && !state.is_restarting(),
        order => order == Ordering::Less,
    };
    let mut stale = stale_inputs(ctx, resolved);
    stale.retain(|input| tracking.is_none_or(|state| precedes(input, state)));
    if stale.is_empty() {
        return;
    }

    let read_once = stale.iter().filter(|input| !is_refreshed_file(resolved, input) || server(workload).is_some());
    let shared = Vec::from_iter(read_once.filter_map(|it| Some((it, newer_readers(ctx, workload.id(), it)?))));
    if !shared.is_empty() {
        results.timers.requeue_after(OTHER_READERS_POLL);
    }
    let disagreeing = shared.iter().filter(|(_, readers)| !readers.workloads.is_empty());
    let found = disagreeing.filter_map(|(input, readers)| disagreement(ctx, resolved, input, readers));
    let finding = found.max_by_key(|finding| finding.severity).unwrap_or_else(|| old_config(ctx, resolved, &stale));
    let time = |input: &DatedInput| match (&input.reference.source, text::time(input.written)) {
        (source, at) if input.was_seen => format!("The operator saw {source} change at {at}."),
        (source, at) => format!("{source} was last written at {at}."),
    };
    let times: BTreeSet<String> = stale.iter().map(time).collect();
    let caveat = (!stale.iter().all(is_certain)).then_some(
        "A time of a write comes from managedFields, so an edit of a label or of an unused key also updates it.",
    );
    results.add(finding.related(stale.iter().map(|input| input.object.id().key())).evidence(times).evidence(caveat));
}

/// Whether the write is known to have changed the value that the container read.
fn is_certain(input: &DatedInput) -> bool {
    input.was_seen || is_proved(input)
}

/// Whether `managedFields` alone shows that the value changed, so that the operator and a command agree on it.
fn is_proved(input: &DatedInput) -> bool {
    let key = input.reference.key.as_ref().and_then(|key| input.object.facts.key(key));
    // A Secret that was deleted and created again may have the same value as before.
    key.is_some_and(|key| key.has_own_time) && input.written > input.object.meta.created
}

fn old_config(ctx: &Context, resolved: &ResolvedWorkload, stale: &[DatedInput]) -> Finding {
    let id = resolved.workload.id();
    let pods: BTreeSet<&str> = stale.iter().flat_map(|input| &input.older).map(|pod| pod.name()).collect();
    let pods = text::count(pods.len(), "pod");
    if stale.iter().all(|input| is_refreshed_file(resolved, input)) {
        let sources = text::list(stale.iter().map(|input| &input.reference.source).collect::<BTreeSet<_>>());
        let event = if stale.iter().all(|input| input.was_seen) { "changed" } else { "was last written" };
        let message = format!(
            "{id} may run old configuration: {pods} started before {sources} {event}. The kubelet has refreshed the \
             mounted files, but the process may never read them again."
        );
        let fix = format!(
            "{} For the future, put a checksum annotation in the pod template, or opt in with `{RESTART}: \"true\"`.",
            restart_advice(ctx, resolved, "If it reads them only at startup,")
        );
        return Finding::about(id, Code::PodsRunOldConfig, Severity::Info, message).fix(fix);
    }
    let seen = Vec::from_iter(stale.iter().filter(|input| input.was_seen && !is_refreshed_file(resolved, input)));
    // A subPath file of a key whose value is known to have changed is stale for certain.
    let frozen = stale.iter().find(|input| input.reference.delivery == Delivery::SubPath && is_proved(input));
    let (severity, message, lead) = if let Some(input) = frozen {
        let source = &input.reference.source;
        let message =
            format!("{id} has an old file: {source} changed, and the kubelet never refreshes a subPath mount.");
        (Severity::Warning, message, "To deliver the change,")
    } else if seen.is_empty() {
        let what = "a Secret or ConfigMap that it uses was last written";
        (
            Severity::Info,
            format!("{id} probably runs old configuration: {pods} started before {what}."),
            "If a value did change,",
        )
    } else {
        let pods: BTreeSet<&str> = seen.iter().flat_map(|input| &input.older).map(|pod| pod.name()).collect();
        let what = text::list(seen.iter().map(|input| describe(input.reference)).collect::<BTreeSet<_>>());
        let message =
            format!("{id} runs old configuration: {} started before {what} changed.", text::count(pods.len(), "pod"));
        (Severity::Info, message, "To deliver the change,")
    };
    Finding::about(id, Code::PodsRunOldConfig, severity, message).fix(restart_advice(ctx, resolved, lead))
}

fn describe(reference: &Reference) -> String {
    let source = reference.source.clone();
    reference.key.clone().map_or(InputId::Whole(source.clone()), |key| InputId::Key(source, key)).describe()
}

/// The finding for a workload that has an older value of a Secret than other workloads have. `None` if nothing
/// suggests that this matters.
fn disagreement(
    ctx: &Context,
    resolved: &ResolvedWorkload,
    input: &DatedInput,
    newer: &NewerReaders,
) -> Option<Finding> {
    let (id, secret) = (resolved.workload.id(), &input.reference.source);
    if secret_that_breaks_new_pods(ctx, resolved).is_some() {
        return None;
    }
    let server = server(resolved.workload);
    let breaks_argocd = server == Some(Server::ReadsAtStart)
        && newer.workloads.iter().copied().any(is_argocd)
        && redis_refuses_argocd_in(ctx, &id.namespace);
    let is_broken = newer.are_failing || breaks_argocd;
    let others = text::list(newer.workloads.iter().map(|workload| workload.id().local()));
    // A release that only relabels the Secret can also bring a client that crashes for a reason of its own.
    let (when_broken, condition) = match is_certain(input) || breaks_argocd {
        true => (Severity::Critical, None),
        false => (Severity::Info, Some(format!("If the logs of {others} say that the password is refused,"))),
    };
    let (severity, fix) = match server {
        Some(Server::ReadsAtStart) if is_broken || is_proved(input) => (
            if is_broken { when_broken } else { Severity::Warning },
            restart_advice(ctx, resolved, condition.as_deref().unwrap_or("To give it the new value,"))
                + " From now on, restart all readers of the Secret together.",
        ),
        Some(Server::StoresPassword) if is_broken => (
            when_broken,
            format!(
                "Do not restart {}: it stores its password with its data. {} set the new password in it, or put the \
                 old value back in {secret}. Its running pods still have that.",
                id.local(),
                condition.as_deref().unwrap_or("Instead,")
            ),
        ),
        None if is_broken => (
            Severity::Info,
            format!("Do not restart {} until {others} works: the new value of {secret} may be wrong.", id.local()),
        ),
        _ => return None,
    };
    let hedge = if is_certain(input) { "" } else { " probably" };
    let message = format!("{id}{hedge} has the old value of {secret}, while {others} started with the new one.");
    let finding = Finding::about(id, Code::PodsRunOldConfig, severity, message)
        .related([input.object.id().key()])
        .related(breaks_argocd.then(|| ObjectKey::namespace(&id.namespace)))
        .related(newer.workloads.iter().filter(|_| newer.are_failing && server.is_some()).map(|it| it.id().key()))
        .evidence(newer.are_failing.then_some("Pods that started with the new value keep crashing."))
        .evidence(breaks_argocd.then_some("Argo CD reports that Redis refuses its password."));
    Some(finding.fix(fix))
}
