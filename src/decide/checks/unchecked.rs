//! Sets a condition to Unknown when its checks cannot read the objects that they need, so it is not shown as healthy.

use std::collections::BTreeSet;

use crate::api::ConditionType::{PodsStale, RolloutUnproven, SecretDrifted, SyncBlocked, SyncUnsafe};
use crate::api::{ConditionType, Reason};
use crate::decide::argocd::hub;
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::model::{Application, CacheStatus, Facts, Id, Kind, Object, Relation, View, Workload};

pub fn check(ctx: &Context, subject: &Object, resolved: Option<&ResolvedWorkload>, results: &mut Results) {
    let id = &subject.meta.id;
    check_shape(subject, results);
    results.needs(ctx, id.kind, &id.namespace);
    if let (Some(workload), None) = (subject.view::<Workload>(), resolved) {
        let message = match workload.template_is_unread {
            true => "workloadRef is followed only to a Deployment, so this Rollout is neither checked nor restarted.",
            false => "The Deployment that workloadRef names cannot be found.",
        };
        results.unknown(PodsStale, Reason::TemplateAbsent, message);
    }
    if resolved.is_some() && !id.kind.is_batch() {
        results.needs(ctx, Kind::Pod, &id.namespace);
        if matches!(id.kind, Kind::Deployment | Kind::Rollout) {
            results.needs(ctx, Kind::ReplicaSet, &id.namespace);
        }
    }
    // The operator needs to read the Namespace, because an annotation on it can pause restarts.
    let namespace_forbidden = ctx.store.cache_status.get(Kind::Namespace, &id.namespace) == CacheStatus::Forbidden;
    if namespace_forbidden && resolved.is_some() && !ctx.settings.one_shot {
        results.unknown(
            PodsStale,
            Reason::Forbidden,
            format!("Cannot read Namespace {}: access is forbidden.", id.namespace),
        );
    }
    if id.kind != Kind::Application {
        let used =
            subject.edges().into_iter().filter(|(relation, _)| matches!(relation, Relation::Reads | Relation::Writes));
        for kind in used.map(|(_, target)| target.kind).collect::<BTreeSet<_>>() {
            results.needs(ctx, kind, &id.namespace);
        }
    }
}

pub fn check_shape(subject: &Object, results: &mut Results) {
    let id = &subject.meta.id;
    if let Facts::Unreadable(fault) = &subject.facts {
        results.unknown(condition_of(id.kind), Reason::Unreadable, format!("{id} is malformed: {fault}."));
    }
}

pub fn check_app(ctx: &Context, app: View<Application>, results: &mut Results) {
    if !app.destination.local {
        let cluster = &app.destination.cluster;
        let (reason, message) = match hub::publisher(ctx, app) {
            Some(_) => {
                (Reason::SpokeSilent, format!("The operator in cluster {cluster} has stopped publishing this report."))
            }
            None => (
                Reason::RemoteCluster,
                format!(
                    "The app deploys to another cluster ({cluster}), whose objects cannot be read from this cluster."
                ),
            ),
        };
        for condition in [SyncUnsafe, SecretDrifted, PodsStale, RolloutUnproven] {
            results.unknown(condition, reason, &message);
        }
        return;
    }
    if let Some(message) = why_untrusted(ctx, app) {
        for condition in [SyncBlocked, SyncUnsafe, SecretDrifted, PodsStale, RolloutUnproven] {
            results.unknown(condition, Reason::NamespaceNotTrusted, &message);
        }
        return;
    }
    let ids = app.resources.iter().filter_map(|managed| managed.id()).filter(|id| id.kind.is_subject());
    for (kind, namespace) in ids.map(|Id { kind, namespace, .. }| (kind, namespace)).collect::<BTreeSet<_>>() {
        results.needs(ctx, kind, &namespace);
    }
}

/// Why none of the app's objects can be checked. A tenant can forge the app's status, so the message does not depend on
/// which objects exist.
fn why_untrusted(ctx: &Context, app: View<Application>) -> Option<String> {
    if ctx.trusts(app.id()) {
        return None;
    }
    if app.controller_namespace == app.namespace() {
        return Some(format!(
            "The app's list of managed resources is not trusted. If namespace {} is Argo CD's own, add it to \
             --argocd-namespaces.",
            app.namespace()
        ));
    }
    let mut deployed = app.resources.iter().filter(|entry| !entry.hook && !entry.out_of_sync).filter_map(|it| it.id());
    let has_known_objects = deployed.any(|id| id.kind.is_subject() && ctx.store.is_known(id.kind, &id.namespace));
    (has_known_objects && ctx.managed(app).is_empty()).then(|| {
        "None of the objects that the app lists has a tracking annotation or label that names it. If Argo CD has its \
         own application.instanceLabelKey, let syncproof read argocd-cm in one of --argocd-namespaces."
            .into()
    })
}

impl Results {
    /// Whether all objects of `kind` in `namespace` are known. If not, sets the related condition to Unknown, unless
    /// the settings ignore that kind.
    pub fn needs(&mut self, ctx: &Context, kind: Kind, namespace: &str) -> bool {
        let (reason, cause) = match ctx.store.cache_status.get(kind, namespace) {
            CacheStatus::Synced | CacheStatus::NotInstalled => return true,
            CacheStatus::NotWatched if ctx.settings.selection.ignores(kind) => return false,
            CacheStatus::NotWatched => (Reason::NotWatched, "they were not read"),
            CacheStatus::Forbidden => (Reason::Forbidden, "listing or watching them is forbidden"),
            CacheStatus::Syncing => (Reason::CacheSyncing, "the API server does not list them"),
            CacheStatus::Unavailable => (Reason::Unavailable, "the API server does not list them"),
        };
        let place = if namespace.is_empty() { String::new() } else { format!(" in namespace {namespace}") };
        let message = format!("Cannot check {}{place}: {cause}.", kind.endpoint().resource());
        self.unknown(condition_of(kind), reason, message);
        false
    }
}

/// The condition that is most affected when a kind cannot be read.
fn condition_of(kind: Kind) -> ConditionType {
    match kind {
        Kind::Application | Kind::AppProject => SyncBlocked,
        Kind::PersistentVolumeClaim => SyncUnsafe,
        Kind::Node => RolloutUnproven,
        Kind::Pod | Kind::ReplicaSet => PodsStale,
        kind if kind.is_workload() => PodsStale,
        _ => SecretDrifted,
    }
}
