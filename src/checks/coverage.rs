//! Unknown is not healthy: says what a subject's checks could not see.

use std::collections::BTreeSet;

use super::Verdict;
use crate::api::ConditionType::{self, PodsStale, RolloutUnproven, SecretDrifted, SyncBlocked, SyncUnsafe};
use crate::api::Reason;
use crate::inputs::{Consumer, Scene};
use crate::model::{Application, Coverage, Facts, Id, Kind, Object, Relation, View};

pub fn check(scene: &Scene, subject: &Object, consumer: Option<&Consumer>, verdict: &mut Verdict) {
    let id = &subject.meta.id;
    if let Facts::Unreadable(fault) = &subject.facts {
        verdict.unknown(condition_of(id.kind), Reason::Unreadable, format!("{id} is malformed: {fault}."));
    }
    verdict.needs(scene, id.kind, &id.namespace);
    if id.kind.is_workload() && consumer.is_none() && subject.view::<crate::model::Workload>().is_some() {
        verdict.unknown(PodsStale, Reason::TemplateAbsent, "The Deployment that workloadRef names cannot be found.");
    }
    if consumer.is_some() && !id.kind.is_batch() {
        verdict.needs(scene, Kind::Pod, &id.namespace);
        if matches!(id.kind, Kind::Deployment | Kind::Rollout) {
            verdict.needs(scene, Kind::ReplicaSet, &id.namespace);
        }
    }
    // It may pause the restarts.
    let is_hidden = scene.model.coverage.get(Kind::Namespace, &id.namespace) == Coverage::Forbidden;
    if is_hidden && consumer.is_some() && !scene.settings.single_look {
        verdict.unknown(
            PodsStale,
            Reason::Forbidden,
            format!("Cannot read Namespace {}: that is forbidden.", id.namespace),
        );
    }
    if id.kind != Kind::Application {
        let used =
            subject.edges().into_iter().filter(|(relation, _)| matches!(relation, Relation::Reads | Relation::Writes));
        for kind in used.map(|(_, target)| target.kind).collect::<BTreeSet<_>>() {
            verdict.needs(scene, kind, &id.namespace);
        }
    }
}

pub fn check_app(scene: &Scene, app: View<Application>, verdict: &mut Verdict) {
    if !app.destination.local {
        let message = format!(
            "It deploys to another cluster ({}), whose objects cannot be seen from here.",
            app.destination.cluster
        );
        for condition in [SyncUnsafe, SecretDrifted, PodsStale, RolloutUnproven] {
            verdict.unknown(condition, Reason::RemoteCluster, &message);
        }
        return;
    }
    // A tenant can claim this too, and learns nothing from it.
    if !scene.believes(app.id()) && app.controller_namespace == app.namespace() {
        let message = format!(
            "What it says it manages is not believed. If namespace {} is Argo CD's own, add it to --argocd-namespaces.",
            app.namespace()
        );
        for condition in [SyncBlocked, SyncUnsafe, SecretDrifted, PodsStale, RolloutUnproven] {
            verdict.unknown(condition, Reason::NamespaceNotBelieved, &message);
        }
        return;
    }
    let ids = app.resources.iter().filter_map(|managed| managed.id()).filter(|id| id.kind.is_subject());
    for (kind, namespace) in ids.map(|Id { kind, namespace, .. }| (kind, namespace)).collect::<BTreeSet<_>>() {
        verdict.needs(scene, kind, &namespace);
    }
}

impl Verdict {
    /// Whether all objects of `kind` in `namespace` are known. If not, says so.
    pub fn needs(&mut self, scene: &Scene, kind: Kind, namespace: &str) -> bool {
        let (reason, cause) = match scene.model.coverage.get(kind, namespace) {
            Coverage::Complete | Coverage::NotInstalled => return true,
            Coverage::NotWatched if scene.settings.selection.ignores(kind) => return false,
            Coverage::NotWatched => (Reason::NotWatched, "they were not read"),
            Coverage::Forbidden => (Reason::Forbidden, "listing or watching them is forbidden"),
            Coverage::Filling => (Reason::Filling, "the API server does not list them"),
            Coverage::Unavailable => (Reason::Unavailable, "the API server does not list them"),
        };
        let place = if namespace.is_empty() { String::new() } else { format!(" in namespace {namespace}") };
        let message = format!("Cannot check {}{place}: {cause}.", kind.endpoint().resource());
        self.unknown(condition_of(kind), reason, message);
        false
    }
}

/// The condition that suffers most when a kind cannot be read.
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
