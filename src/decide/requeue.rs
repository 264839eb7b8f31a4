//! Finds the subjects to reconcile again when an object or a report changes.

use std::collections::BTreeSet;

use super::argocd::same_app::SameApp;
use super::context::Context;
use super::workload::consumers::is_replica_claim;
use super::workload::opt_in::RestartPolicy;
use super::workload::reloader::RELOADER_KINDS;
use crate::api::{Code, Status};
use crate::model::{
    Application, ArgoCdConfig, ConfigObject, Facts, Id, ImageRole, Kind, Meta, MountStatus, Object, Pod, Relation,
    SecretProvider, Store, View, Workload,
};

/// The subjects whose evaluation reads the changed object. `old` is `None` for a new object, and `new` is `None` for a
/// deleted object.
///
/// Provider heartbeats, pod status and workload status are most of a cluster's changes, so they requeue as few subjects
/// as possible.
pub fn subjects_to_requeue(ctx: &Context, old: Option<&Object>, new: Option<&Object>) -> BTreeSet<Id> {
    let mut subjects = BTreeSet::new();
    add_affected(ctx, old, new, &mut subjects);
    subjects
}

fn add_affected(ctx: &Context, old: Option<&Object>, new: Option<&Object>, subjects: &mut BTreeSet<Id>) {
    if let Some((old, new)) = old.zip(new).filter(|(old, new)| is_heartbeat(old, new)) {
        if !is_routine_poll(ctx, old, new) {
            subjects.insert(new.meta.id.clone());
        }
        return;
    }
    if let Some((_, new)) = old.zip(new).filter(|(old, new)| is_routine_comparison(old, new)) {
        subjects.insert(new.meta.id.clone());
        return;
    }
    if let Some((_, new)) = old.zip(new).filter(|(old, new)| is_status_update(old, new)) {
        let relations = [Relation::Manages, Relation::Reads, Relation::Describes];
        let related = relations.into_iter().flat_map(|relation| ctx.store.related(relation, &new.meta.id));
        subjects.extend(related.chain([new]).map(|subject| subject.meta.id.clone()));
        return;
    }
    old.into_iter().chain(new).for_each(|object| add_linked(ctx, object, subjects));
    if old.map(pod_health) != new.map(pod_health) {
        let pod = new.or(old).filter(|pod| pod.meta.id.kind == Kind::Pod);
        for workload in pod.into_iter().flat_map(|pod| owners(ctx, pod)).filter_map(Object::view) {
            add_deployed_secrets(ctx, workload, subjects);
            add_value_histories(ctx, workload, subjects);
        }
    }
    if old.map(images) != new.map(images) {
        let workloads = old.into_iter().chain(new).filter_map(Object::view::<Workload>);
        for workload in workloads.filter(|workload| !workload.meta.is_scheduled_job()) {
            add_skew_candidates(ctx, workload, subjects);
        }
    }
    if old.and_then(argocd_config) != new.and_then(argocd_config) {
        subjects.extend(ctx.store.namespaces().flat_map(|namespace| subjects_in(ctx.store, namespace)));
    }
    if old.and_then(driver_rotates) != new.and_then(driver_rotates) {
        for class in ctx.store.all(Kind::SecretProviderClass) {
            add_users(ctx, &class.meta.id, subjects);
            subjects.insert(class.meta.id.clone());
        }
    }
    subjects.retain(|subject| subject.kind.is_subject());
}

/// Whether the object is a secret provider, and only the time of its last poll has changed.
fn is_heartbeat(old: &Object, new: &Object) -> bool {
    let Some((old, new)) = old.view::<SecretProvider>().zip(new.view::<SecretProvider>()) else { return false };
    old.meta == new.meta && SecretProvider { last_success: new.last_success, ..old.facts.clone() } == *new
}

/// Whether the heartbeat is a later poll of a healthy provider. That needs no reconcile, because it only postpones a
/// deadline for which the provider is already queued.
fn is_routine_poll(ctx: &Context, old: &Object, new: &Object) -> bool {
    let is_quiet = |status: &Status| status.findings.is_empty() && status.internal.is_empty();
    let heartbeat = |object: &Object| object.view::<SecretProvider>()?.last_success;
    heartbeat(old).zip(heartbeat(new)).is_some_and(|(old, new)| old <= new)
        && ctx.reports.status(&old.meta).is_some_and(is_quiet)
}

/// Whether Argo CD has compared an app again with the same result. The checks on the app's objects ask only whether it
/// has been compared since its last sync.
fn is_routine_comparison(old: &Object, new: &Object) -> bool {
    let Some((old, new)) = old.view::<Application>().zip(new.view::<Application>()) else { return false };
    let mut syncs = old.history.iter().map(|sync| sync.finished).chain(old.operation.iter().map(|sync| sync.finished));
    let same_meta = Meta { generation: new.meta.generation, writers: new.meta.writers.clone(), ..old.meta.clone() };
    old.reconciled.is_some()
        && old.reconciled <= new.reconciled
        && syncs.all(|finished| finished <= old.reconciled)
        && same_meta == *new.meta
        && Application { reconciled: new.reconciled, ..old.facts.clone() } == *new
}

/// Whether only the status of a long-lived workload has changed. The checks on its Secrets and ConfigMaps do not read
/// that status.
fn is_status_update(old: &Object, new: &Object) -> bool {
    let Some((old, new)) = old.view::<Workload>().zip(new.view::<Workload>()) else { return false };
    !new.kind().is_batch() && old.meta == new.meta && (old.replicas, &old.template) == (new.replicas, &new.template)
}

fn pod_health(object: &Object) -> Option<impl PartialEq> {
    let pod = object.view::<Pod>()?;
    let containers = pod.containers.iter().map(|it| (it.restarts, it.started, it.waiting == "CrashLoopBackOff"));
    Some((pod.ready, pod.meta.deleting, containers.max()))
}

/// The fields of a workload that `ImageSkew` reads when it checks the other workloads of the same app.
fn images(object: &Object) -> Option<impl PartialEq> {
    let workload = object.view::<Workload>()?;
    Some((&workload.facts.template.containers, &workload.meta.uid, workload.meta.tracked_instance()))
}

/// Adds the workloads whose `ImageSkew` check reads `workload`: those with a helper that has its main image, and the
/// finished Jobs that it may supersede.
fn add_skew_candidates(ctx: &Context, workload: View<Workload>, subjects: &mut BTreeSet<Id>) {
    let main_images = || workload.image_names().filter(|(_, role)| *role == ImageRole::Main);
    for namespace in SameApp::of(ctx, workload).namespaces() {
        let helpers = main_images().flat_map(|(name, _)| ctx.store.with_image(namespace, name, ImageRole::Helper));
        let jobs = (workload.kind() == Kind::Job).then(|| ctx.store.list::<Workload>(Kind::Job, namespace));
        let candidates = helpers.chain(jobs.into_iter().flatten().filter(|job| job.status.finished.is_some()));
        let reading = candidates.filter(|other| SameApp::of(ctx, *other).includes(workload));
        subjects.extend(reading.map(|other| other.id().clone()));
    }
}

fn argocd_config(object: &Object) -> Option<&ArgoCdConfig> {
    object.view::<ConfigObject>()?.facts.argocd.as_deref()
}

fn driver_rotates(object: &Object) -> Option<bool> {
    object.view::<Workload>()?.driver_rotates
}

/// The chain of owners of `object`. It stops after three, because owner references can be forged into a cycle. The
/// longest real chain is mount status, Pod, ReplicaSet, Deployment.
fn owners<'a>(ctx: &Context<'a>, object: &Object) -> impl Iterator<Item = &'a Object> + use<'a> {
    let store = ctx.store;
    std::iter::successors(store.parent(&object.meta), |owner| store.parent(&owner.meta)).take(3)
}

/// Adds the Secrets that `workload` uses and Argo CD deploys, and their apps. The checks on such a Secret read the pods
/// and the volumes of its consumers.
fn add_deployed_secrets(ctx: &Context, workload: View<Workload>, subjects: &mut BTreeSet<Id>) {
    let references = ctx.store.template_owner(workload).into_iter().flat_map(|it| &it.facts.template.references);
    let names: BTreeSet<&str> =
        references.filter(|to| to.source.kind == Kind::Secret).map(|to| to.source.name.as_str()).collect();
    for secret in names.into_iter().filter_map(|name| ctx.store.find(Kind::Secret, workload.namespace(), name)) {
        let apps = ctx.apps_of(&secret.meta);
        if !apps.is_empty() || secret.meta.hook().is_some() || secret.meta.tracked_instance().is_some() {
            subjects.insert(secret.meta.id.clone());
            subjects.extend(apps.iter().map(|app| app.id().clone()));
        }
    }
}

/// Adds the Secrets and ConfigMaps of `workload` whose reports are kept for as long as some pod has an old value.
fn add_value_histories(ctx: &Context, workload: View<Workload>, subjects: &mut BTreeSet<Id>) {
    let references = ctx.store.template_owner(workload).into_iter().flat_map(|it| &it.facts.template.references);
    let objects = references.filter_map(|to| ctx.store.find(to.source.kind, workload.namespace(), &to.source.name));
    let has_history = |it: &&Object| ctx.reports.status(&it.meta).is_some_and(|it| !it.internal.values.is_empty());
    subjects.extend(objects.filter(has_history).map(|object| object.meta.id.clone()));
}

/// Adds the subjects that refer to `object`, and the subjects that `object` refers to.
fn add_linked(ctx: &Context, object: &Object, subjects: &mut BTreeSet<Id>) {
    let (store, id) = (ctx.store, &object.meta.id);
    let ids = |relation, target: &Id| store.related(relation, target).map(|related| related.meta.id.clone());
    if id.kind.is_subject() && (id.kind != Kind::Pod || object.meta.owners.is_empty()) {
        subjects.insert(id.clone());
        subjects.extend(ids(Relation::Manages, id).chain(ids(Relation::Writes, id)));
        add_users(ctx, id, subjects);
    }
    subjects.extend(ids(Relation::PullsFrom, id));
    subjects.extend(owners(ctx, object).map(|owner| owner.meta.id.clone()).filter(|owner| owner.kind.is_workload()));

    for (relation, target) in object.edges() {
        match relation {
            // Findings on a Secret, ConfigMap or claim depend on its consumers, and findings on any object depend on
            // its app. Findings on a secret provider depend on its output's consumers, app and other writers.
            Relation::Reads | Relation::Manages => {
                // A workload that reads the Secret of a SecretProviderClass needs some workload to mount that class.
                if target.kind == Kind::SecretProviderClass {
                    let outputs = store.object(&target).map(Object::edges).unwrap_or_default();
                    outputs.iter().for_each(|(_, output)| add_users(ctx, output, subjects));
                }
                subjects.extend(ids(Relation::Writes, &target));
                if store.object(&target).is_some() {
                    subjects.insert(target);
                }
            }
            Relation::Describes if id.kind == Kind::Event => {
                subjects.extend(ids(Relation::PullsFrom, &target));
                subjects.insert(target);
            }
            Relation::Writes | Relation::Describes => {
                add_users(ctx, &target, subjects);
                subjects.extend(ids(Relation::Writes, &target));
                subjects.insert(target);
            }
            // Such an owner leaves the store together with its last pod.
            Relation::OwnedBy if target.kind == Kind::PodOwner => drop(subjects.insert(target)),
            Relation::OwnedBy | Relation::PullsFrom => {}
        }
    }

    match &object.facts {
        Facts::Workload(workload) => {
            if !workload.claim_templates.is_empty() {
                let claims = store.objects(Kind::PersistentVolumeClaim, &id.namespace).map(|claim| &claim.meta);
                subjects.extend(claims.filter(|claim| claim.hook().is_some()).map(|claim| claim.id.clone()));
            }
            subjects.extend(ids(Relation::Describes, id));
            // A misplaced annotation on the Namespace stops being a fault when any workload opts in.
            let keys = &ctx.settings.selection.keys;
            if store.namespace(&id.namespace).is_some_and(|namespace| keys.opt_in(&namespace.annotations).is_some()) {
                let first = Kind::WORKLOADS.into_iter().find_map(|kind| store.objects(kind, &id.namespace).next());
                subjects.extend(first.map(|workload| workload.meta.id.clone()));
            }
            // An app does not list a hook that has not run yet. `apps_of` also follows the tracking annotation.
            subjects.extend(ctx.apps_of(&object.meta).iter().map(|app| app.id().clone()));
        }
        // An injected AzureKeyVaultSecret without an output shows its rotations only through another one that reads the
        // same vault object. See `rotation_proxy`.
        Facts::SecretProvider(changed) if changed.vault_object.is_some() => {
            let all = store.list::<SecretProvider>(id.kind, &id.namespace);
            for other in all.filter(|other| other.outputs.is_empty() && other.reads_same_object_as(changed)) {
                add_users(ctx, other.id(), subjects);
                subjects.insert(other.id().clone());
            }
        }
        // `ImageSkew` is not checked while the app syncs, so a hook Job must be requeued even if the app does not list
        // it.
        Facts::Application(app) if app.destination.local => {
            let jobs = store.objects(Kind::Job, &app.destination.namespace).filter(|job| job.meta.hook().is_some());
            let is_ours = |job: &&Object| ctx.apps_of(&job.meta).iter().any(|app| app.id() == id);
            subjects.extend(jobs.filter(is_ours).map(|job| job.meta.id.clone()));
            // The app's sync holds the restart of a pod owner that it lists.
            let owners = app.namespaces().flat_map(|namespace| store.objects(Kind::PodOwner, namespace));
            subjects.extend(owners.map(|owner| &owner.meta.id).filter(|id| app.resource(id).is_some()).cloned());
        }
        // The CSI driver's Secret is expected to exist only while a pod mounts the SecretProviderClass.
        Facts::Pod(_) => {
            let mounts = store.children(&object.meta).filter_map(Object::view::<MountStatus>);
            subjects.extend(mounts.map(|mount| Id::new(Kind::SecretProviderClass, &id.namespace, &mount.class)));
        }
        Facts::VolumeClaim(_) => {
            let sets = store.list(Kind::StatefulSet, &id.namespace).filter(|set| is_replica_claim(*set, &id.name));
            for workload in sets.chain(store.readers(id)) {
                add_deployed_secrets(ctx, workload, subjects);
                subjects.insert(workload.id().clone());
            }
        }
        Facts::Node(_) => {
            let deployments = ctx.store.all(Kind::Deployment).filter_map(Object::view::<Workload>);
            subjects.extend(deployments.filter(|it| it.placement.is_some()).map(|it| it.id().clone()));
        }
        _ if id.kind == Kind::Namespace => subjects.extend(subjects_in(store, &id.name)),
        _ => {}
    }
}

/// The subjects that read the changed report of `subject`. An Application repeats the findings of its objects, and
/// those objects and their consumers read the Application's internal state. A Secret's finding can hold the restarts of
/// its consumers.
pub fn subjects_to_requeue_after_report(ctx: &Context, subject: &Object, previous: &Status) -> BTreeSet<Id> {
    let mut subjects = BTreeSet::new();
    let Some(status) = ctx.reports.status(&subject.meta) else { return subjects };
    if !status.own_findings().eq(previous.own_findings()) {
        subjects.extend(ctx.store.related(Relation::Manages, &subject.meta.id).map(|app| app.meta.id.clone()));
        if subject.meta.id.kind == Kind::Secret {
            add_users(ctx, &subject.meta.id, &mut subjects);
        }
    }
    // The subject's other findings advise a restart only if none is held.
    let is_held = |status: &Status| status.own_findings().any(|finding| finding.code == Code::RestartHeld);
    if is_held(status) != is_held(previous) && status.own_findings().any(|it| it.code != Code::RestartHeld) {
        subjects.insert(subject.meta.id.clone());
    }
    if let Some(app) = subject.view::<Application>()
        && status.internal != previous.internal
    {
        for (_, object) in ctx.managed(app) {
            add_users(ctx, &object.meta.id, &mut subjects);
            subjects.insert(object.meta.id.clone());
        }
    }
    subjects
}

/// The workloads whose pod template refers to `source`, or whose Reloader annotations list it by name.
pub fn users_of(ctx: &Context, source: &Id) -> BTreeSet<Id> {
    let lists_source = |user: &View<Workload>| {
        let owner = ctx.store.template_owner(*user);
        let policy = owner.and_then(|owner| RestartPolicy::of(ctx, user.meta, &owner.facts.template.annotations));
        policy.is_some_and(|policy| policy.rule(source.kind).names(&source.name))
    };
    let listing = possible_list_readers(ctx.store, source).into_iter().filter(lists_source);
    listing.chain(ctx.store.readers(source)).map(|user| user.id().clone()).collect()
}

/// Includes all [`users_of`] `source`. It runs no regular expression, so that no annotation can slow a watch down.
pub fn possible_users_of<'a>(store: &'a Store, source: &Id) -> impl Iterator<Item = &'a Id> + use<'a> {
    store.readers(source).into_iter().chain(possible_list_readers(store, source)).map(|user| user.id())
}

fn possible_list_readers<'a>(store: &'a Store, source: &Id) -> Vec<View<'a, Workload>> {
    let listing = if RELOADER_KINDS.contains(&source.kind) { store.possible_list_readers(source) } else { Vec::new() };
    listing.into_iter().flat_map(|workload| store.readers(workload.id()).into_iter().chain([workload])).collect()
}

fn add_users(ctx: &Context, source: &Id, subjects: &mut BTreeSet<Id>) {
    subjects.extend(possible_users_of(ctx.store, source).cloned());
}

/// Every subject of a namespace.
pub fn subjects_in(store: &Store, namespace: &str) -> Vec<Id> {
    let kinds = <Kind as strum::VariantArray>::VARIANTS.iter().filter(|kind| kind.is_subject());
    let objects = kinds.flat_map(|kind| store.objects(*kind, namespace));
    objects
        .filter(|object| object.meta.id.kind != Kind::Pod || object.meta.owners.is_empty())
        .map(|object| object.meta.id.clone())
        .collect()
}
