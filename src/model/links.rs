//! Who points at whom, and the walks along those links.

use std::collections::BTreeSet;

use super::*;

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
                workload.stands_in_for.iter().for_each(|name| add(Relation::Describes, Kind::Job, name));
                workload.template_from.iter().for_each(|name| add(Relation::Reads, Kind::Deployment, name));
            }
            Facts::KeyVaultSecret(vault) => {
                vault.outputs.iter().for_each(|output| add(Relation::Writes, output.target.kind, &output.target.name));
            }
            Facts::ExternalSecret(external) => {
                external.target.iter().for_each(|target| add(Relation::Writes, target.kind, &target.name));
            }
            Facts::ProviderClass(class) => {
                class.secrets.iter().for_each(|(target, _)| add(Relation::Writes, target.kind, &target.name));
            }
            Facts::MountStatus(status) => add(Relation::Describes, Kind::SecretProviderClass, &status.class),
            Facts::Warning(warning) => add(Relation::Describes, warning.about.kind, &warning.about.name),
            // An app for another cluster names objects over there, whatever exists here under the same names.
            Facts::Application(app) if app.destination.local => {
                edges.extend(app.resources.iter().filter_map(Managed::id).map(|id| (Relation::Manages, id)));
            }
            _ => {}
        }
        edges
    }
}

/// A pod of a workload.
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    pub pod: View<'a, Pod>,
    /// It was made from the template that the workload's controller holds to be the current one.
    pub current: bool,
}

impl Model {
    /// The objects that `owner` owns, by UID.
    pub fn children<'a>(&'a self, owner: &'a Meta) -> impl Iterator<Item = &'a Object> {
        self.related(Relation::OwnedBy, &owner.id).filter(|child| child.meta.owners.iter().any(|o| o.uid == owner.uid))
    }

    /// The watched object that controls `child`, by UID.
    pub fn parent(&self, child: &Meta) -> Option<&Object> {
        let owner = child.controller().or(child.owners.first())?;
        self.find(owner.kind?, &child.id.namespace, &owner.name).filter(|parent| parent.meta.uid == owner.uid)
    }

    /// The pods of a workload that run or may yet run, terminating ones included.
    pub fn pods<'a>(&'a self, workload: View<'a, Workload>) -> Vec<Member<'a>> {
        let is_current = |revision: &Name| !revision.is_empty() && *revision == workload.progress.revision;
        let mut members = Vec::new();
        for child in self.children(workload.meta) {
            if let Some(set) = child.view::<ReplicaSet>() {
                let pods = self.children(set.meta).filter_map(Object::view);
                members.extend(pods.map(|pod| Member { pod, current: is_current(&set.revision) }));
            } else if let Some(pod) = child.view::<Pod>() {
                members.push(Member { pod, current: workload.kind() == Kind::Job || is_current(&pod.revision) });
            }
        }
        members.retain(|member| !member.pod.finished);
        members
    }

    /// The workload that holds the pod template of `workload`: itself, except under `workloadRef`.
    pub fn template_holder<'a>(&'a self, workload: View<'a, Workload>) -> Option<View<'a, Workload>> {
        match &workload.template_from {
            Some(name) => self.find(Kind::Deployment, workload.namespace(), name)?.view(),
            None => Some(workload),
        }
    }

    /// The workloads whose pod template refers to `target`.
    pub fn readers(&self, target: &Id) -> Vec<View<'_, Workload>> {
        let direct = |target: &Id| self.related(Relation::Reads, target).filter_map(Object::view::<Workload>);
        let mut readers: Vec<_> = direct(target).collect();
        let lenders = readers.iter().filter(|reader| reader.kind() == Kind::Deployment);
        let borrowers: Vec<_> = lenders.flat_map(|deployment| direct(deployment.id())).collect();
        readers.extend(borrowers);
        readers
    }

    pub fn namespace(&self, name: &str) -> Option<&Meta> {
        self.find(Kind::Namespace, "", name).map(|namespace| &namespace.meta)
    }
}
