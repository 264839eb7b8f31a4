//! `NotRestartable`: a workload or Pod is opted in to restarts, but a template change would not replace its pods.

use crate::api::{Code, Finding, RestartMethod, Severity};
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::manual_restart::{rollout_obstacle, switch_to_evictions};
use crate::decide::workload::opt_in::RestartPolicy;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::model::{Meta, Pod, StringMap};

pub fn check(ctx: &Context, resolved: &ResolvedWorkload, results: &mut Results) {
    let restarts_by_template =
        resolved.policy.as_ref().is_some_and(|policy| policy.method == RestartMethod::Template && !policy.report_only);
    if !restarts_by_template || resolved.workload.replicas == 0 {
        return;
    }
    let Some(obstacle) = rollout_obstacle(ctx, resolved) else { return };
    let id = resolved.workload.id();
    let fix = format!(
        "Remove that obstacle, or have its pods evicted one at a time: `{}`.",
        switch_to_evictions(ctx, resolved)
    );
    results.add(
        Finding::about(
            id,
            Code::NotRestartable,
            Severity::Warning,
            format!("{id} is opted in to restarts, but {obstacle}."),
        )
        .fix(fix),
    );
}

pub fn check_bare_pod(ctx: &Context, pod: &Meta, results: &mut Results) {
    let finished = ctx.store.get::<Pod>(&pod.id).is_some_and(|pod| pod.finished);
    if pod.owners.is_empty() && !finished && RestartPolicy::of(ctx, pod, &StringMap::default()).is_some() {
        let message =
            format!("{} is opted in to restarts, but it is a bare Pod: nothing would create it again.", pod.id);
        let fix = "Run it from a Deployment, and put the annotation on that Deployment.";
        results.add(Finding::about(&pod.id, Code::NotRestartable, Severity::Warning, message).fix(fix));
    }
}
