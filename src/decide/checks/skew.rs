//! `ImageSkew`: a Job, CronJob or init container uses a different version of an image than the app's main container.

use crate::api::{Code, Finding, Severity};
use crate::decide::argocd::same_app::SameApp;
use crate::decide::argocd::sync::successful_full_sync;
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::model::{Application, Container, Id, Image, ImageRole, Kind, ManagedResource, View, Workload};

/// The main container of a long-lived workload.
struct MainContainer<'a> {
    workload: View<'a, Workload>,
    container: &'a Container,
    image: Image<'a>,
}

pub fn check<'a>(ctx: &Context<'a>, resolved: &ResolvedWorkload<'a>, results: &mut Results) {
    let workload = resolved.workload;
    let helpers = workload.helper_containers();
    let helpers: Vec<(&Container, Image)> = helpers.filter_map(|it| Some((it, own_image(ctx, &it.image)?))).collect();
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
        let main = contradicting_main(ctx, &same_app, Some(workload), &container.image, image, &awaits_sync)?;
        (!is_superseded(ctx, workload, container, &same_app)).then_some((*container, main))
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

/// Reports a hook that deleted itself, by the images that Argo CD recorded for it in the last sync.
pub fn check_deleted_hooks<'a>(ctx: &Context<'a>, app: View<'a, Application>, results: &mut Results) {
    let hooks = deleted_hooks(ctx, app);
    let managed = if hooks.is_empty() { Vec::new() } else { ctx.managed(app) };
    let Some(workload) = managed.iter().find_map(|(_, object)| object.view::<Workload>()) else { return };
    let same_app = SameApp::of(ctx, workload);
    let awaits_sync = |main: &MainContainer| app.resource(main.workload.id()).is_some_and(|entry| entry.out_of_sync);
    for hook in hooks {
        let skewed = hook.images.iter().find_map(|text| {
            Some((text, contradicting_main(ctx, &same_app, None, text, &own_image(ctx, text)?, &awaits_sync)?))
        });
        let Some((image, main)) = skewed else { continue };
        let (name, runs) = (main.workload.id().local(), &main.container.image);
        let message = format!("The hook {} last ran with {image}, while {name} runs {runs}.", hook.key());
        let fix = format!(
            "Set both images from one value in Git, so that the hook gets {runs}. If Git already has that image, the \
             hook has not run since the change: `{}` runs it.",
            Command::syncproof(ctx.settings, "sync", app)
        );
        let evidence = "The hook has been deleted. Its image is from the result of the last sync.";
        results
            .add(Finding::new(Code::ImageSkew, Severity::Warning, hook.key(), message).evidence([evidence]).fix(fix));
    }
}

/// The hook Jobs of the last sync that no longer exist.
pub fn deleted_hooks<'a>(ctx: &Context<'a>, app: View<'a, Application>) -> Vec<&'a ManagedResource> {
    let is_deleted =
        |id: Id| id.kind == Kind::Job && ctx.store.is_known(id.kind, &id.namespace) && ctx.store.object(&id).is_none();
    let has_run = successful_full_sync(&app).is_some() && app.destination.local;
    let hooks = app.facts.resources.iter().filter(|entry| has_run && !entry.images.is_empty());
    // For an app that is not trusted, the result must not show whether a Job in another namespace exists.
    let is_visible = |entry: &&ManagedResource| ctx.trusts(app.id()) || entry.namespace == app.namespace();
    hooks.filter(is_visible).filter(|entry| entry.id().is_some_and(is_deleted)).collect()
}

/// `None` for a utility image, which an app may use at several versions.
fn own_image<'a>(ctx: &Context, text: &'a str) -> Option<Image<'a>> {
    Image::parse(text).filter(|image| !ctx.settings.checks.utility_images.iter().any(|name| name == image.base_name()))
}

/// A main container that runs another version of `image`, unless some main container of the app runs this version.
/// `text` is the image as written, and `user` is the workload that has it in a helper container.
fn contradicting_main<'a>(
    ctx: &Context<'a>,
    same_app: &SameApp<'a>,
    user: Option<View<Workload>>,
    text: &str,
    image: &Image<'a>,
    awaits_sync: &dyn Fn(&MainContainer) -> bool,
) -> Option<MainContainer<'a>> {
    let is_related = |main: &MainContainer| main.image.same_repository(image);
    // Accept an image that the workload also runs in a regular container. One repository can hold variants, such as
    // 1.4-nginx and 1.4-fpm.
    let has_same_image = |it: &Container| !it.init && it.image == text;
    let differs = |main: &MainContainer| {
        main.image.same_version(image) == Some(false)
            && !awaits_sync(main)
            && !main.workload.template.containers.iter().any(has_same_image)
    };
    // Most init containers match their own main container, which saves the search.
    if user.and_then(main_container).is_some_and(|own| is_related(&own) && !differs(&own)) {
        return None;
    }
    let namespaces = same_app.namespaces().into_iter();
    let candidates = namespaces.flat_map(|it| ctx.store.with_image(it, image.base_name(), ImageRole::Main));
    let mut related =
        candidates.filter(|other| same_app.includes(*other)).filter_map(main_container).filter(is_related);
    let first = related.next().filter(differs)?;
    related.all(|main| differs(&main)).then_some(first)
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
