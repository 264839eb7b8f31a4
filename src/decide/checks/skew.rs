//! `ImageSkew`: a Job, CronJob or init container uses a different version of an image than the app's main container.

use crate::api::{Code, Finding, Severity};
use crate::decide::argocd::same_app::workloads_in_same_app;
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::model::{Container, Image, Kind, View, Workload};

/// The main container of a long-lived workload.
struct MainContainer<'a> {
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
    let app_workloads = workloads_in_same_app(ctx, workload);
    // A hook may be ahead of an OutOfSync workload: the hook runs first, and a failed sync leaves the workload
    // unchanged.
    let awaits_sync = |main: &MainContainer| {
        let entry = apps.iter().find_map(|app| app.facts.resource(main.workload.id()));
        workload.meta.hook().is_some() && entry.is_some_and(|entry| entry.out_of_sync)
    };
    let main_containers: Vec<MainContainer> = app_workloads.iter().copied().filter_map(main_container).collect();
    let lagging = helpers.iter().filter_map(|(container, image)| {
        let mut related = main_containers.iter().filter(|main| main.image.same_repository(image));
        let differs = |main: &MainContainer| main.image.same_version(image) == Some(false) && !awaits_sync(main);
        // Accept an image that the workload also runs in a regular container. One repository can hold variants, such as
        // 1.4-nginx and 1.4-fpm.
        let has_same_image = |it: &Container| !it.init && it.image == container.image;
        let is_variant = related.clone().any(|main| main.workload.template.containers.iter().any(has_same_image));
        let skewed =
            !is_variant && related.clone().all(differs) && !is_superseded(ctx, workload, container, &app_workloads);
        if skewed { Some((*container, related.next()?)) } else { None }
    });
    let lagging: Vec<(&Container, &MainContainer)> = lagging.collect();
    let Some((container, main)) = lagging.first() else { return };

    // If the Application is not visible, a sync may still be in progress. Wait for `--stuck-after` from the last write.
    let writes = [workload, main.workload]
        .into_iter()
        .flat_map(|it| it.meta.writers.iter().filter_map(|writer| writer.at).chain([it.meta.created]));
    let settle_time = ctx.settings.checks.stuck_after;
    let reported = ctx.previous_finding(workload.meta, Code::ImageSkew).is_some();
    let may_be_syncing = apps.is_empty() && main.workload.id() != workload.id() && !reported;
    if may_be_syncing && !results.timers.is_due(writes.max().unwrap_or_default() + settle_time) {
        return;
    }

    let message = format!(
        "{} uses {}, while {} runs {}.",
        workload.id(),
        container.image,
        main.workload.id().local(),
        main.container.image
    );
    let evidence = lagging.iter().map(|(container, _)| {
        format!(
            "{} {} has {}.",
            if container.init { "Init container" } else { "Container" },
            container.name,
            container.image
        )
    });
    let rerun = if workload.meta.hook().is_some() && ctx.app_name(workload.meta).is_some() {
        let sync = Command::syncproof_for(ctx, "sync", workload.meta);
        format!(" If Git already has that image, the hook has not run since the change: `{sync}` runs it.")
    } else {
        String::new()
    };
    let fix = format!(
        "Set both images from one value in Git, so that container {} gets {}.{}",
        container.name, main.container.image, rerun
    );
    let suspended = workload.kind().is_batch() && workload.paused;
    let severity = if suspended { Severity::Info } else { Severity::Warning };
    results.add(Finding::about(workload.id(), Code::ImageSkew, severity, message).evidence(evidence).fix(fix));
}

/// The container whose name ends the workload's name, or else the first container. Sidecars are left out because they
/// are shared tools with their own versions.
fn main_container(workload: View<Workload>) -> Option<MainContainer> {
    let mut regular = workload.facts.template.containers.iter().filter(|it| !it.init && !workload.kind().is_batch());
    let container = regular.clone().find(|it| workload.name().ends_with(it.name.as_str())).or(regular.next())?;
    Some(MainContainer { workload, container, image: Image::parse(&container.image)? })
}

/// Whether `job` has finished and a later Job does the same work.
fn is_superseded(ctx: &Context, job: View<Workload>, container: &Container, app_workloads: &[View<Workload>]) -> bool {
    if job.status.finished.is_none() {
        return false;
    }
    let listed = ctx.apps_of(job.meta).iter().any(|app| app.resource(job.id()).is_some_and(|it| !it.requires_pruning));
    let mut later =
        app_workloads.iter().filter(|other| other.kind() == Kind::Job && other.meta.created > job.meta.created);
    later.any(|other| {
        let same_container = other.template.containers.iter().any(|it| it.name == container.name);
        stem(other.name()) == stem(job.name()) || (!listed && same_container)
    })
}

/// A name without the parts that hold a version, a revision or a time.
fn stem(name: &str) -> Vec<&str> {
    name.split(['-', '.']).filter(|part| !part.contains(|c: char| c.is_ascii_digit())).collect()
}
