//! Which subjects to judge again when an object changes.

use std::collections::BTreeSet;

use super::{Policy, Scene};
use crate::api::Status;
use crate::model::{Application, Facts, Id, Kind, Object, Relation, Workload};

/// The subjects whose judgement reads `object`. Call it for the old and for the new state of a changed object.
pub fn dependents(scene: &Scene, object: &Object, subjects: &mut BTreeSet<Id>) {
    let (model, id) = (scene.model, &object.meta.id);
    let ids = |relation| model.related(relation, id).map(|related| related.meta.id.clone());
    if id.kind.is_subject() && (id.kind != Kind::Pod || object.meta.owners.is_empty()) {
        subjects.insert(id.clone());
        subjects.extend(ids(Relation::Manages).chain(ids(Relation::Writes)));
        users(scene, id, subjects);
    }
    let owners = std::iter::successors(model.parent(&object.meta), |owner| model.parent(&owner.meta));
    // Ownership can be forged into a cycle. The longest real chain is mount status, Pod, ReplicaSet, Deployment.
    subjects.extend(owners.take(3).map(|owner| owner.meta.id.clone()).filter(|owner| owner.kind.is_workload()));

    for (relation, target) in object.edges() {
        match relation {
            // Findings on a source or a claim depend on who uses it, and those on an object on its app.
            Relation::Reads | Relation::Manages if model.object(&target).is_some() => drop(subjects.insert(target)),
            Relation::Writes | Relation::Describes => {
                users(scene, &target, subjects);
                subjects.insert(target);
            }
            _ => {}
        }
    }

    match &object.facts {
        Facts::Workload(_) => subjects.extend(ids(Relation::Describes)),
        // A workload may inject another object that reads the same secret of the vault.
        Facts::KeyVaultSecret(changed) => {
            let all = model.list::<crate::model::KeyVaultSecret>(id.kind, &id.namespace);
            for twin in all.filter(|other| other.object.name.eq_ignore_ascii_case(&changed.object.name)) {
                users(scene, twin.id(), subjects);
            }
        }
        _ if id.kind == Kind::Namespace => subjects.extend(subjects_in(scene, &id.name)),
        _ => {}
    }
    subjects.retain(|subject| subject.kind.is_subject());
}

/// Judgements read each other: an app repeats the findings of its objects, and these read what the app remembers.
pub fn affected_by_judgement(scene: &Scene, subject: &Object, earlier: &Status) -> BTreeSet<Id> {
    let mut subjects = BTreeSet::new();
    let Some(status) = scene.reports.status(&subject.meta) else { return subjects };
    if !status.own_findings().eq(earlier.own_findings()) {
        subjects.extend(scene.model.related(Relation::Manages, &subject.meta.id).map(|app| app.meta.id.clone()));
    }
    if let Some(app) = subject.view::<Application>().filter(|_| status.internal != earlier.internal) {
        for (_, object) in scene.managed(app) {
            users(scene, &object.meta.id, &mut subjects);
            subjects.insert(object.meta.id.clone());
        }
    }
    subjects
}

/// The workloads that refer to `source` or name it.
pub fn users_of(scene: &Scene, source: &Id) -> BTreeSet<Id> {
    let mut found = BTreeSet::new();
    users(scene, source, &mut found);
    found
}

fn users(scene: &Scene, source: &Id, subjects: &mut BTreeSet<Id>) {
    subjects.extend(scene.model.readers(source).iter().map(|reader| reader.id().clone()));
    if !super::SOURCE_KINDS.contains(&source.kind) {
        return;
    }
    for workload in scene.model.pattern_readers(&source.namespace) {
        let borrowers = scene.model.related(Relation::Reads, workload.id()).filter_map(Object::view::<Workload>);
        for user in borrowers.chain([workload]) {
            let policy = Policy::of(scene, user.meta, &workload.facts.template.annotations);
            if policy.is_some_and(|policy| policy.rule(source.kind).names(&source.name)) {
                subjects.insert(user.id().clone());
            }
        }
    }
}

/// Every subject of a namespace, with Applications last.
pub fn subjects_in(scene: &Scene, namespace: &str) -> Vec<Id> {
    let kinds = <Kind as strum::VariantArray>::VARIANTS.iter().filter(|kind| kind.is_subject());
    let objects = kinds.flat_map(|kind| scene.model.objects(*kind, namespace));
    objects
        .filter(|object| object.meta.id.kind != Kind::Pod || object.meta.owners.is_empty())
        .map(|object| object.meta.id.clone())
        .collect()
}
