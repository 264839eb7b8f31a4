//! `AnnotationInvalid`: the annotation that opts in to restarts is on another object than the workload.
//!
//! Charts often put one set of annotations on all their objects. That is harmless, because the workload has it too.

use crate::api::annotations::RESTART;
use crate::api::{Code, Finding, Severity, text};
use crate::decide::context::Context;
use crate::decide::providers::providers_of;
use crate::decide::results::Results;
use crate::decide::workload::consumers::long_lived_consumers;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::model::{Application, ConfigObject, Kind, Meta, Name, Object, ObjectKey, View, Workload};

pub fn check<'a>(ctx: &Context<'a>, subject: &'a Object, results: &mut Results) {
    let opt_in = |meta: &'a Meta| ctx.settings.selection.keys.opt_in(&meta.annotations);
    if let Some(object) = subject.view::<ConfigObject>() {
        // syncproof's own annotation is reported on any other kind by `annotations`.
        let on_provider =
            providers_of(ctx, object.id()).find_map(|provider| Some((provider.meta, opt_in(provider.meta)?)));
        let found =
            on_provider.or(opt_in(object.meta).map(|key| (object.meta, key))).filter(|(_, key)| *key != RESTART);
        if let Some((holder, key)) = found {
            results.findings.extend(finding(ctx, holder.id.key(), key, &long_lived_consumers(ctx, object.id())));
        }
    }
    if let Some((app, key)) =
        subject.view::<Application>().zip(opt_in(&subject.meta)).filter(|(_, key)| *key != RESTART)
    {
        let workloads = Vec::from_iter(ctx.managed(app).into_iter().filter_map(|(_, object)| object.view()));
        results.findings.extend(finding(ctx, app.id().key(), key, &workloads));
    }
    if let Some(workload) = subject.view::<Workload>() {
        check_objects_without_reports(ctx, workload, results);
    }
}

/// A Namespace or a Service has no report, so the finding is in that of the first workload that it may be meant for.
fn check_objects_without_reports(ctx: &Context, workload: View<Workload>, results: &mut Results) {
    let (namespace, keys) = (workload.namespace(), &ctx.settings.selection.keys);
    let on_namespace =
        ctx.store.namespace(namespace).and_then(|meta| Some((meta.id.key(), keys.opt_in(&meta.annotations)?)));
    let from_files = ctx.store.misplaced_annotations.iter().filter(|(object, _)| object.namespace == namespace);
    for (object, key) in from_files.map(|(object, key): (_, &Name)| (object.clone(), key.as_str())).chain(on_namespace)
    {
        let long_lived = Kind::WORKLOADS.into_iter().filter(|kind| !kind.is_batch());
        let all = || long_lived.clone().flat_map(|kind| ctx.store.list::<Workload>(kind, namespace));
        let namesake = all().find(|it| it.name() == object.name && !object.namespace.is_empty());
        if namesake.or(all().next()).is_some_and(|first| first.id() == workload.id()) {
            results.findings.extend(finding(
                ctx,
                object,
                key,
                &namesake.map_or_else(|| all().collect(), |it| vec![it]),
            ));
        }
    }
}

/// `None` if one of the workloads has opted in, or none reads a Secret or ConfigMap.
fn finding(ctx: &Context, holder: ObjectKey, key: &str, workloads: &[View<Workload>]) -> Option<Finding> {
    let resolved = Vec::from_iter(workloads.iter().filter_map(|workload| ResolvedWorkload::of(ctx, *workload)));
    let keys = &ctx.settings.selection.keys;
    let has_opted_in = |it: &ResolvedWorkload| {
        it.policy.is_some()
            || [&it.workload.meta.annotations, &it.template().annotations].iter().any(|it| keys.opt_in(it).is_some())
    };
    let readers = resolved.iter().filter(|it| !it.workload.kind().is_batch() && !it.template().references.is_empty());
    let readers = text::list(readers.map(|it| it.workload.id().local()));
    (!readers.is_empty() && !resolved.iter().any(has_opted_in)).then(|| {
        let message = format!("The annotation {key} on {holder} is not used: it has an effect only on workloads.");
        Finding::new(Code::AnnotationInvalid, Severity::Warning, holder, message)
            .evidence([format!("A change restarts no pod of {readers}.")])
            .fix(format!("Move the annotation to {readers} in Git."))
    })
}
