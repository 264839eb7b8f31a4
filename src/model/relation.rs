//! The references from one object to others, which the store indexes.

use std::collections::BTreeSet;

use super::argocd::ManagedResource;
use super::config_object::Provenance;
use super::key::{Id, LocalId};
use super::kind::Kind;
use super::object::{Facts, Object};

/// How one object refers to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    /// An owner reference. It is indexed by name only, so compare the owner's UID before trusting it.
    OwnedBy,
    /// A workload refers to a Secret, ConfigMap, secret provider or PersistentVolumeClaim, or to another workload's
    /// template. So does a pod that belongs to no workload.
    Reads,
    Writes,
    /// A secret provider reads through this store, or Reflector copies the object from this one.
    PullsFrom,
    /// An Application lists the target among its resources, which does not prove that the Application manages it.
    Manages,
    /// An Event, a mount status or a backup Job is about the target.
    Describes,
}

impl Object {
    /// The objects that this object refers to.
    pub fn edges(&self) -> BTreeSet<(Relation, Id)> {
        let namespace = self.meta.id.namespace.as_str();
        let mut edges = BTreeSet::new();
        let mut add = |relation, kind, name: &str| {
            edges.insert((relation, LocalId::new(kind, name).within(namespace)));
        };
        if matches!(self.meta.id.kind, Kind::Pod | Kind::ReplicaSet | Kind::Job | Kind::SecretProviderClassPodStatus) {
            for owner in &self.meta.owners {
                if let Some(kind) = owner.kind {
                    add(Relation::OwnedBy, kind, &owner.name);
                }
            }
        }
        match &self.facts {
            Facts::Workload(workload) => {
                for reference in &workload.template.references {
                    add(Relation::Reads, reference.source.kind, &reference.source.name);
                }
                for claim in &workload.template.claims {
                    add(Relation::Reads, Kind::PersistentVolumeClaim, claim);
                }
                if let Some(job) = &workload.backup_of {
                    add(Relation::Describes, Kind::Job, job);
                }
                if let Some(deployment) = &workload.template_from {
                    add(Relation::Reads, Kind::Deployment, deployment);
                }
            }
            Facts::Pod(pod) if self.meta.owners.iter().all(|owner| owner.kind.is_none()) => {
                pod.references().iter().for_each(|it| add(Relation::Reads, it.source.kind, &it.source.name));
            }
            Facts::SecretProvider(provider) => {
                for output in &provider.outputs {
                    add(Relation::Writes, output.target.kind, &output.target.name);
                }
                provider.stores.iter().for_each(|store| add(Relation::PullsFrom, store.kind, &store.name));
            }
            Facts::ConfigObject(object) => {
                if let Some(Provenance::Copy { source, .. }) = object.provenance.as_deref() {
                    edges.insert((Relation::PullsFrom, source.clone()));
                }
            }
            Facts::MountStatus(status) => add(Relation::Describes, Kind::SecretProviderClass, &status.class),
            Facts::WarningEvent(warning) => add(Relation::Describes, warning.about.kind, &warning.about.name),
            // Only local apps are indexed. A remote app's resources are in another cluster, even if objects with the
            // same names exist in this cluster.
            Facts::Application(app) if app.destination.local => {
                edges.extend(app.resources.iter().filter_map(ManagedResource::id).map(|id| (Relation::Manages, id)));
            }
            _ => {}
        }
        edges
    }
}
