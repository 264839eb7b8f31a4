//! `ImageSkew`: a Job, a CronJob or an init container that is pinned apart from the workload whose code it shares.

use crate::api::{Code, Finding, Severity};
use crate::decide::argocd::same_app::workloads_in_same_app;
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::model::{Container, Image, Kind, View, Workload};

/// The main container of a long-lived workload.
struct Anchor<'a> {
    workload: View<'a, Workload>,
    container: &'a Container,
    image: Image<'a>,
}

pub fn check(ctx: &Context, resolved: &ResolvedWorkload, results: &mut Results) {
    let workload = resolved.workload;
    let is_utility = |image: &Image| ctx.settings.checks.utility_images.iter().any(|name| name == image.base_name());
    let helpers = workload.facts.template.containers.iter().filter(|it| it.init || workload.kind().is_batch());
    let helpers: Vec<(&Container, Image)> =
        helpers.filter_map(|it| Some((it, Image::parse(&it.image).filter(|image| !is_utility(image))?))).collect();
    if helpers.is_empty() || workload.meta.deleting || workload.meta.is_scheduled_job() {
        return;
    }
    let apps = ctx.apps_of(workload.meta);
    if apps.iter().any(|app| app.operation.as_ref().is_some_and(|operation| operation.running)) {
        return;
    }
    let workloads_in_same_app = workloads_in_same_app(ctx, workload);
    // A hook runs before the workloads are updated, and they stay behind if the sync fails.
    let awaits_sync = |anchor: &Anchor| {
        let entry = apps.iter().find_map(|app| app.facts.resource(anchor.workload.id()));
        workload.meta.hook().is_some() && entry.is_some_and(|entry| entry.out_of_sync)
    };
    let anchors: Vec<Anchor> = workloads_in_same_app.iter().copied().filter_map(anchor).collect();
    let lagging = helpers.iter().filter_map(|(container, image)| {
        let mut related = anchors.iter().filter(|anchor| anchor.image.same_repository(image));
        let differs = |anchor: &Anchor| anchor.image.same_version(image) == Some(false) && !awaits_sync(anchor);
        // One repository can hold variants, such as 1.4-nginx beside 1.4-fpm.
        let is_twin = |it: &Container| !it.init && it.image == container.image;
        let runs_beside = related.clone().any(|anchor| anchor.workload.template.containers.iter().any(is_twin));
        let skewed = !runs_beside
            && related.clone().all(differs)
            && !is_superseded(ctx, workload, container, &workloads_in_same_app);
        Some((*container, related.next().filter(|_| skewed)?))
    });
    let lagging: Vec<(&Container, &Anchor)> = lagging.collect();
    let Some((container, anchor)) = lagging.first() else { return };

    // Without the Application, only time tells a sync in progress from its result.
    let writes = [workload, anchor.workload]
        .into_iter()
        .flat_map(|it| it.meta.writers.iter().filter_map(|writer| writer.at).chain([it.meta.created]));
    let settled = ctx.settings.checks.stuck_after;
    let reported = ctx.previous_finding(workload.meta, Code::ImageSkew).is_some();
    let may_be_syncing = apps.is_empty() && anchor.workload.id() != workload.id() && !reported;
    if may_be_syncing && !results.timers.is_due(writes.max().unwrap_or_default() + settled) {
        return;
    }

    let message = format!(
        "{} uses {}, while {} runs {}.",
        workload.id(),
        container.image,
        anchor.workload.id().local(),
        anchor.container.image
    );
    let evidence = lagging.iter().map(|(container, _)| {
        format!(
            "{} {} has {}.",
            if container.init { "Init container" } else { "Container" },
            container.name,
            container.image
        )
    });
    let rerun = ctx.app_name(workload.meta).filter(|_| workload.meta.hook().is_some()).map(|_| {
        let sync = Command::syncproof_for(ctx, "sync", workload.meta);
        format!(" If Git has that already, the hook has not run since: `{sync}` runs it.")
    });
    let fix = format!(
        "Set both from one value in Git, so that container {} gets {}.{}",
        container.name,
        anchor.container.image,
        rerun.unwrap_or_default()
    );
    let suspended = workload.kind().is_batch() && workload.paused;
    let severity = if suspended { Severity::Info } else { Severity::Warning };
    results.add(Finding::about(workload.id(), Code::ImageSkew, severity, message).evidence(evidence).fix(fix));
}

/// Sidecars are shared tools with versions of their own. The main container is named like its workload, or first.
fn anchor(workload: View<Workload>) -> Option<Anchor> {
    let mut regular = workload.facts.template.containers.iter().filter(|it| !it.init && !workload.kind().is_batch());
    let container = regular.clone().find(|it| workload.name().ends_with(it.name.as_str())).or(regular.next())?;
    Some(Anchor { workload, container, image: Image::parse(&container.image)? })
}

/// Whether a later Job does the same work as this finished one.
fn is_superseded(
    ctx: &Context,
    job: View<Workload>,
    container: &Container,
    workloads_in_same_app: &[View<Workload>],
) -> bool {
    if job.status.finished.is_none() {
        return false;
    }
    let listed = ctx.apps_of(job.meta).iter().any(|app| app.resource(job.id()).is_some_and(|it| !it.requires_pruning));
    let mut later =
        workloads_in_same_app.iter().filter(|other| other.kind() == Kind::Job && other.meta.created > job.meta.created);
    later.any(|other| {
        let same_container = other.template.containers.iter().any(|it| it.name == container.name);
        stem(other.name()) == stem(job.name()) || (!listed && same_container)
    })
}

/// A name without the parts that hold a version, a revision or a time.
fn stem(name: &str) -> Vec<&str> {
    name.split(['-', '.']).filter(|part| !part.contains(|c: char| c.is_ascii_digit())).collect()
}
