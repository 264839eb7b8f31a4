//! The references from one object to others, which the store indexes.

use std::collections::BTreeSet;

use super::argocd::ManagedResource;
use super::key::Id;
use super::kind::Kind;
use super::object::{Facts, Object};

/// How one object points at another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    /// By name only; compare the owner's UID before trusting it.
    OwnedBy,
    /// A template refers to a source, a claim or another workload's template.
    Reads,
    Writes,
    /// An Application lists it, which is only a claim.
    Manages,
    /// An Event, a mount status or a Job's stand-in is about it.
    Describes,
}

impl Object {
    /// What this object points at.
    pub fn edges(&self) -> BTreeSet<(Relation, Id)> {
        let namespace = self.meta.id.namespace.as_str();
        let mut edges = BTreeSet::new();
        let mut add = |relation, kind, name: &str| {
            edges.insert((relation, Id::new(kind, namespace, name)));
        };
        if matches!(self.meta.id.kind, Kind::Pod | Kind::ReplicaSet | Kind::Job | Kind::SecretProviderClassPodStatus) {
            for owner in &self.meta.owners {
                owner.kind.into_iter().for_each(|kind| add(Relation::OwnedBy, kind, &owner.name));
            }
        }
        match &self.facts {
            Facts::Workload(workload) => {
                let template = &workload.template;
                template.references.iter().for_each(|to| add(Relation::Reads, to.source.kind, &to.source.name));
                template.claims.iter().for_each(|claim| add(Relation::Reads, Kind::PersistentVolumeClaim, claim));
                workload.backup_of.iter().for_each(|name| add(Relation::Describes, Kind::Job, name));
                workload.template_from.iter().for_each(|name| add(Relation::Reads, Kind::Deployment, name));
            }
            Facts::SecretProvider(provider) => {
                provider
                    .outputs
                    .iter()
                    .for_each(|output| add(Relation::Writes, output.target.kind, &output.target.name));
            }
            Facts::MountStatus(status) => add(Relation::Describes, Kind::SecretProviderClass, &status.class),
            Facts::WarningEvent(warning) => add(Relation::Describes, warning.about.kind, &warning.about.name),
            // An app for another cluster names objects over there, whatever exists here under the same names.
            Facts::Application(app) if app.destination.local => {
                edges.extend(app.resources.iter().filter_map(ManagedResource::id).map(|id| (Relation::Manages, id)));
            }
            _ => {}
        }
        edges
    }
}
