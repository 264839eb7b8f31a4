//! `RenderStale` and `HookPending`: an app is Synced, but Git has something that was never applied.

use crate::api::{Code, ConditionType, Finding, Reason, Severity, text};
use crate::decide::argocd::interlock::interlock;
use crate::decide::argocd::render_check::{render_result, stored_check};
use crate::decide::argocd::skipped_hooks::{hooks_not_run, rolled_out_without_hooks, sync_without_hooks};
use crate::decide::argocd::sync::{last_full_sync, revisions};
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::model::{Application, GENERATE_PATHS, View};

pub fn check<'a>(ctx: &Context<'a>, app: View<'a, Application>, results: &mut Results) {
    if let Some(failure) = stored_check(ctx, app).and_then(|check| check.failure.as_ref()) {
        let message = format!("The app's render cannot be checked: {failure}.");
        results.unknown(ConditionType::RolloutUnproven, Reason::NotRendered, message);
    }
    let result = render_result(ctx, app);
    let (stale, pending) = result.map_or((&[][..], &[][..]), |result| (result.stale, result.pending));
    results.findings.extend(render_stale(ctx, app, stale));
    results.findings.extend(hook_changed(ctx, app, pending).or_else(|| hooks_skipped(ctx, app)));
}

/// Each of `differences` describes one object.
pub fn render_stale<'a>(ctx: &Context<'a>, app: View<'a, Application>, differences: &[String]) -> Option<Finding> {
    let (first, others) = differences.split_first()?;
    let message = format!("Argo CD has a stale render of {} at {}: {first}.", app.id(), revisions(&app.compared));
    let paths = app.meta.annotations.get(GENERATE_PATHS).map(|paths| {
        format!("Argo CD renders again only if a commit touches {GENERATE_PATHS}: {:?}.", text::clip(paths, 200))
    });
    let then = if paths.is_some() { " Make that annotation list every path that the render reads." } else { "" };
    let refresh = Command::syncproof(ctx.settings, "refresh", app);
    let fix = if_safe(ctx, app, format!("Run `{refresh}`. A sync would apply the same render again."));
    let finding = Finding::about(app.id(), Code::RenderStale, Severity::Warning, message);
    Some(finding.evidence(others.iter().map(|other| format!("{other}."))).evidence(paths).fix(fix + then))
}

/// Each of `differences` describes one hook.
pub fn hook_changed<'a>(ctx: &Context<'a>, app: View<'a, Application>, differences: &[String]) -> Option<Finding> {
    let (first, others) = differences.split_first()?;
    let message = format!("A hook of {} has not run since it changed: {first}.", app.id());
    let [refresh, sync] = ["refresh", "sync"].map(|verb| Command::syncproof(ctx.settings, verb, app));
    let may_be_stale = app.meta.annotations.get(GENERATE_PATHS).is_some()
        || last_full_sync(&app).is_some_and(|sync| sync.target.matches(&app.compared));
    let step = match may_be_stale {
        true => format!("Run `{refresh}`, as Argo CD may have cached the old hook, and then `{sync}`."),
        false => format!("Run `{sync}`."),
    };
    let finding = Finding::about(app.id(), Code::HookPending, Severity::Warning, message)
        .evidence(others.iter().map(|other| format!("{other}.")))
        .evidence(["Argo CD never compares hooks, so it shows Synced and starts no sync."]);
    Some(finding.fix(if_safe(ctx, app, step)))
}

fn hooks_skipped<'a>(ctx: &Context<'a>, app: View<'a, Application>) -> Option<Finding> {
    let sync = sync_without_hooks(&app)?;
    let hooks = Some(hooks_not_run(ctx, app)).filter(|hooks| !hooks.is_empty())?;
    let (workloads, full_sync) = (rolled_out_without_hooks(ctx, app), last_full_sync(&app));
    if workloads.is_empty() {
        // A later self-heal replaces the record of the sync, and runs no hook either.
        let earlier =
            ctx.previous_finding(app.meta, Code::HookPending).filter(|it| it.message.contains(WITHOUT_HOOKS))?;
        return (full_sync.and_then(|sync| sync.finished) < Some(earlier.since)).then(|| earlier.clone());
    }
    let kind = match (sync.partial, sync.automated) {
        (true, true) => "A self-heal",
        (true, false) => "A partial sync",
        (false, _) => "A sync with the apply strategy",
    };
    let message = format!(
        "{kind} of {} rolled out a new pod template of {} {WITHOUT_HOOKS}: {}.",
        app.id(),
        text::list(workloads.iter().map(|workload| workload.id().local())),
        text::list(hooks),
    );
    let is_same_render = full_sync.as_ref().is_some_and(|full| full.target.matches(&sync.target));
    let cause = match is_same_render {
        true => " The render changed without a commit, so pin what it depends on, such as a chart's dependencies.",
        false => "",
    };
    let last_run =
        full_sync.and_then(|sync| sync.finished).map(|at| format!("The hooks last ran at {}.", text::time(at)));
    let step = format!("Run `{}`, which is a full sync.", Command::syncproof(ctx.settings, "sync", app));
    let finding = Finding::about(app.id(), Code::HookPending, Severity::Warning, message);
    Some(finding.evidence(last_run).fix(if_safe(ctx, app, step) + cause))
}

const WITHOUT_HOOKS: &str = "without running its hooks";

/// `step`, after a warning if the app must not be rendered again.
pub fn if_safe<'a>(ctx: &Context<'a>, app: View<'a, Application>, step: String) -> String {
    match interlock(ctx, app) {
        None => step,
        Some(lock) => {
            format!("Do not refresh or sync the app yet, because {}. {} After that: {step}", lock.why, lock.fix)
        }
    }
}
