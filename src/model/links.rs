//! Store queries that follow references between objects, such as from a workload to its pods.

use super::key::Id;
use super::kind::Kind;
use super::meta::Meta;
use super::object::Object;
use super::pod::Pod;
use super::relation::Relation;
use super::store::Store;
use super::view::View;
use super::workload::{ReplicaSet, Workload};

/// A pod of a workload.
#[derive(Clone, Copy, Debug)]
pub struct OwnedPod<'a> {
    pub pod: View<'a, Pod>,
    /// The pod was created from the template that the workload's controller reports as current.
    pub current: bool,
}

impl Store {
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
    pub fn pods<'a>(&'a self, workload: View<'a, Workload>) -> Vec<OwnedPod<'a>> {
        let mut owned_pods = Vec::new();
        for child in self.children(workload.meta) {
            if let Some(set) = child.view::<ReplicaSet>() {
                let pods = self.children(set.meta).filter_map(Object::view);
                owned_pods.extend(pods.map(|pod| OwnedPod { pod, current: workload.has_revision(&set.revision) }));
            } else if let Some(pod) = child.view::<Pod>() {
                owned_pods.push(OwnedPod { pod, current: workload.has_revision(&pod.revision) });
            }
        }
        owned_pods.retain(|owned| !owned.pod.finished);
        owned_pods
    }

    /// The workload that holds the pod template of `workload`. That is `workload` itself, unless it has a
    /// `workloadRef`. `None` if that names an absent Deployment, or another kind.
    pub fn template_owner<'a>(&'a self, workload: View<'a, Workload>) -> Option<View<'a, Workload>> {
        match &workload.template_from {
            Some(name) => self.find(Kind::Deployment, workload.namespace(), name)?.view(),
            None => (!workload.template_is_unread).then_some(workload),
        }
    }

    /// The workloads whose pod template refers to `target`, including Rollouts that use the template through
    /// `workloadRef`.
    pub fn readers(&self, target: &Id) -> Vec<View<'_, Workload>> {
        let direct = |target: &Id| self.related(Relation::Reads, target).filter_map(Object::view::<Workload>);
        let mut readers: Vec<_> = direct(target).collect();
        let deployments = readers.iter().filter(|reader| reader.kind() == Kind::Deployment);
        let rollouts: Vec<_> = deployments.flat_map(|deployment| direct(deployment.id())).collect();
        readers.extend(rollouts);
        readers
    }

    /// The unfinished pods that refer to `target` and belong to no workload.
    pub fn standalone_readers(&self, target: &Id) -> impl Iterator<Item = View<'_, Pod>> + use<'_> {
        self.related(Relation::Reads, target).filter_map(Object::view::<Pod>).filter(|pod| !pod.finished)
    }

    /// The workload that runs `pod`. For the pod of a CronJob, that is the Job.
    pub fn workload_of(&self, pod: &Meta) -> Option<View<'_, Workload>> {
        std::iter::successors(self.parent(pod), |owner| self.parent(&owner.meta)).take(2).find_map(Object::view)
    }

    /// False if the pod's workload has moved on to another template.
    pub fn is_current(&self, pod: View<Pod>) -> bool {
        self.workload_of(pod.meta).is_none_or(|workload| {
            let set = self.parent(pod.meta).and_then(Object::view::<ReplicaSet>);
            pod.finished || workload.has_revision(set.map_or(&pod.revision, |set| &set.facts.revision))
        })
    }

    pub fn namespace(&self, name: &str) -> Option<&Meta> {
        self.find(Kind::Namespace, "", name).map(|namespace| &namespace.meta)
    }
}
