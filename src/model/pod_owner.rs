//! Derives a workload from the pods that share a controller of a kind that is not watched, such as a StrimziPodSet.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::key::Id;
use super::kind::Kind;
use super::meta::{Meta, Owner};
use super::object::Object;
use super::pod::Pod;
use super::reference::Reference;
use super::view::View;
use super::workload::{Container, Template, Update, Workload};

/// The pod's reference to its [`Kind::PodOwner`].
pub fn owner_of(pod: &Meta) -> Option<&Owner> {
    pod.controller().filter(|owner| owner.kind == Some(Kind::PodOwner))
}

/// The workload `id`, whose template has the containers and references of all `pods`. `None` without a pod.
pub fn derive(id: &Id, mut pods: Vec<View<Pod>>) -> Option<Object> {
    // An owner that was deleted and created again has another UID.
    let newest = *pods.iter().max_by_key(|pod| pod.meta.created)?;
    let uid = owner_of(newest.meta)?.uid.clone();
    pods.retain(|pod| owner_of(pod.meta).is_some_and(|owner| owner.uid == uid));
    // If the pods disagree on an annotation, the newest pod that has opted in decides.
    pods.sort_by_key(|pod| Reverse((pod.spec.as_ref().is_some_and(|spec| spec.opts_in), pod.meta.created)));
    let annotations: BTreeMap<&str, &str> = pods.iter().rev().flat_map(|pod| pod.meta.annotations.iter()).collect();

    let mut containers: Vec<Container> = Vec::new();
    for status in pods.iter().flat_map(|pod| &pod.facts.containers) {
        if containers.iter().all(|known| known.name != status.name) {
            let (name, image) = (status.name.clone(), (*status.image).into());
            containers.push(Container { name, image, init: status.init, ..Container::default() });
        }
    }
    let references: BTreeSet<Reference> = pods.iter().flat_map(|pod| references_among(pod, &containers)).collect();
    let template =
        Template { containers: containers.into(), references: references.into_iter().collect(), ..Template::default() };
    let meta = Meta {
        id: id.clone(),
        uid,
        generation: 0,
        deleting: false,
        owners: Default::default(),
        labels: [(Meta::OWNER_VERSION, newest.spec.as_ref()?.owner_version.as_str())].into_iter().collect(),
        annotations: annotations.into_iter().collect(),
        ..newest.meta.clone()
    };
    // How many pods the owner wants is not known.
    Some(Object {
        meta,
        facts: Workload { template, replicas: 1, update: Update::OnDelete, ..Workload::default() }.into(),
    })
}

/// Whether adding `pod` would change nothing that matters in `owner`. It spares [`derive`] for most pods.
pub fn covers(owner: View<Workload>, pod: View<Pod>) -> bool {
    let template = &owner.template;
    owner_of(pod.meta).is_some_and(|it| it.uid == owner.meta.uid)
        && pod.meta.annotations.iter().collect::<BTreeSet<_>>() == owner.meta.annotations.iter().collect()
        && references_among(&pod, &template.containers).all(|it| template.references.binary_search(&it).is_ok())
}

/// The pod's references, with the indexes that its containers have in `containers`.
fn references_among<'a>(pod: &'a Pod, containers: &'a [Container]) -> impl Iterator<Item = Reference> {
    pod.references().iter().map(move |reference| {
        let name = reference.container.and_then(|index| pod.containers.get(usize::from(index))).map(|it| &it.name);
        let container = (0..u16::MAX).zip(containers).find(|(_, it)| Some(&it.name) == name).map(|(index, _)| index);
        Reference { container, ..reference.clone() }
    })
}
