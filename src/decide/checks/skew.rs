//! `ImageSkew`: a Job, CronJob or init container uses a different version of an image than the app's main container.

use crate::api::{Code, Finding, Severity};
use crate::decide::argocd::same_app::SameApp;
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::model::{Container, Image, ImageRole, Kind, View, Workload};

/// The main container of a long-lived workload.
struct MainContainer<'a> {
    workload: View<'a, Workload>,
    container: &'a Container,
    image: Image<'a>,
}

pub fn check(ctx: &Context, resolved: &ResolvedWorkload, results: &mut Results) {
    let workload = resolved.workload;
    let is_utility = |image: &Image| ctx.settings.checks.utility_images.iter().any(|name| name == image.base_name());
    let helpers = workload.helper_containers();
    let helpers: Vec<(&Container, Image)> =
        helpers.filter_map(|it| Some((it, Image::parse(&it.image).filter(|image| !is_utility(image))?))).collect();
    if helpers.is_empty() || workload.meta.deleting || workload.meta.is_scheduled_job() {
        return;
    }
    let same_app = SameApp::of(ctx, workload);
    let apps = &same_app.apps;
    if apps.iter().any(|app| app.operation.as_ref().is_some_and(|operation| operation.running)) {
        return;
    }
    // A hook may be ahead of an OutOfSync workload: the hook runs first, and a failed sync leaves the workload
    // unchanged.
    let awaits_sync = |main: &MainContainer| {
        let entry = apps.iter().find_map(|app| app.facts.resource(main.workload.id()));
        workload.meta.hook().is_some() && entry.is_some_and(|entry| entry.out_of_sync)
    };
    let lagging = helpers.iter().filter_map(|(container, image)| {
        let is_related = |main: &MainContainer| main.image.same_repository(image);
        // Accept an image that the workload also runs in a regular container. One repository can hold variants, such as
        // 1.4-nginx and 1.4-fpm.
        let has_same_image = |it: &Container| !it.init && it.image == container.image;
        let differs = |main: &MainContainer| {
            main.image.same_version(image) == Some(false)
                && !awaits_sync(main)
                && !main.workload.template.containers.iter().any(has_same_image)
        };
        // Most init containers match their own main container, which saves the search.
        if main_container(workload).is_some_and(|own| is_related(&own) && !differs(&own)) {
            return None;
        }
        let namespaces = same_app.namespaces().into_iter();
        let candidates = namespaces.flat_map(|it| ctx.store.with_image(it, image.base_name(), ImageRole::Main));
        let mut related =
            candidates.filter(|other| same_app.includes(*other)).filter_map(main_container).filter(is_related);
        let first = related.next().filter(differs)?;
        let is_skewed = related.all(|main| differs(&main)) && !is_superseded(ctx, workload, container, &same_app);
        is_skewed.then_some((*container, first))
    });
    let lagging: Vec<(&Container, MainContainer)> = lagging.collect();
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

fn main_container(workload: View<Workload>) -> Option<MainContainer> {
    let container = workload.main_container()?;
    Some(MainContainer { workload, container, image: Image::parse(&container.image)? })
}

/// Whether `job` has finished and a later Job does the same work.
fn is_superseded(ctx: &Context, job: View<Workload>, container: &Container, same_app: &SameApp) -> bool {
    if job.status.finished.is_none() {
        return false;
    }
    let listed = same_app.apps.iter().any(|app| app.resource(job.id()).is_some_and(|it| !it.requires_pruning));
    let jobs = same_app.namespaces().into_iter().flat_map(|namespace| ctx.store.list::<Workload>(Kind::Job, namespace));
    let mut later = jobs.filter(|other| other.meta.created > job.meta.created && same_app.includes(*other));
    later.any(|other| {
        let same_container = other.template.containers.iter().any(|it| it.name == container.name);
        stem(other.name()) == stem(job.name()) || (!listed && same_container)
    })
}

/// A name without the parts that hold a version, a revision or a time.
fn stem(name: &str) -> Vec<&str> {
    name.split(['-', '.']).filter(|part| !part.contains(|c: char| c.is_ascii_digit())).collect()
}
