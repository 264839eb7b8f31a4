//! Checks that the app runs an expected image.

use std::collections::BTreeSet;

use super::claim::{Claim, ClaimName};
use super::workloads::Workloads;
use crate::api::text;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::model::{ContainerStatus, Content, Image, ManagedResource, ObjectKey};

/// A tag that identifies no build is the same in an old render and a new render.
pub fn identifies_build(image: &str) -> bool {
    Image::parse(image).is_some_and(|image| image.identifies_build())
}

pub struct ImageClaims {
    pub claims: Vec<Claim>,
    /// The objects that the claims name for having another version.
    pub named: BTreeSet<ObjectKey>,
    /// Each expected image is in a pod template, so the release has reached the cluster.
    pub have_arrived: bool,
}

impl ImageClaims {
    /// The app may use several versions of a repository if `expected` lists each.
    pub fn of(expected: &[String], workloads: &Workloads, deleted_hooks: &[&ManagedResource]) -> Self {
        let mut all = Self { claims: Vec::new(), named: BTreeSet::new(), have_arrived: true };
        for (text, wanted) in expected.iter().filter_map(|text| Some((text, Image::parse(text)?))) {
            let allowed = expected.iter().filter_map(|it| Image::parse(it)).filter(|it| it.same_repository(&wanted));
            all.add(text, wanted, &Vec::from_iter(allowed), workloads, deleted_hooks);
        }
        all.claims.extend(moving_tags(expected, workloads));
        all
    }

    fn add(&mut self, text: &str, wanted: Image, allowed: &[Image], workloads: &Workloads, hooks: &[&ManagedResource]) {
        let related = |image| Image::parse(image).filter(|image| image.same_repository(&wanted));
        let in_templates = workloads.all.iter().flat_map(|resolved| {
            let (id, containers) = (resolved.workload.id(), resolved.template().containers.iter());
            containers.map(move |container| (id.key(), id.kind.is_batch(), "has", &container.image))
        });
        let in_hooks =
            hooks.iter().flat_map(|hook| hook.images.iter().map(|it| (hook.key(), true, "last ran with", it)));

        let (mut faults, mut in_long_lived, mut in_jobs) = (BTreeSet::new(), false, Vec::new());
        for (object, is_batch, verb, used) in in_templates.chain(in_hooks) {
            let Some(image) = related(used) else { continue };
            // Only a pod shows which digest a tag resolves to, so leave that comparison to the pod check below.
            let fits =
                |expected: &Image| image.same_version(expected).unwrap_or(!is_batch && expected.digest.is_some());
            if !allowed.iter().any(fits) {
                faults.insert(format!("{} {verb} {used}, not {text}.", object.local()));
                self.named.insert(object);
            } else if fits(&wanted) && is_batch {
                in_jobs.push(object.local());
            } else {
                in_long_lived |= fits(&wanted);
            }
        }
        let ready =
            workloads.pods().filter(|pod| pod.ready && pod.containers.iter().any(|it| runs(it, &wanted))).count();
        // A hook runs before the workloads are changed, and a tag may be there long before its new digest.
        self.have_arrived &= ready > 0 || (in_long_lived && wanted.digest.is_none());
        let is_in_templates = !faults.is_empty();

        // Check the pods too: a pod's image can be edited in place, or replaced at admission.
        let current = workloads.long_lived().flat_map(ResolvedWorkload::live_pods).filter(|owned| owned.current);
        let pods =
            current.map(|owned| &owned.pod).chain(&workloads.bare_pods).filter(|pod| pod.ready && !is_in_templates);
        for (pod, container) in pods.flat_map(|pod| pod.facts.containers.iter().map(move |container| (pod, container)))
        {
            if related(&container.image).is_some() && !allowed.iter().any(|image| runs(container, image)) {
                let actual = if wanted.digest.is_some() { &container.image_id } else { &container.image };
                faults.insert(format!("{} runs {actual}, not {text}.", pod.id().local()));
            }
        }

        let name = ClaimName::Image;
        if !faults.is_empty() {
            return self.claims.extend(faults.into_iter().map(|fault| name.fails(fault).final_if(is_in_templates)));
        }
        self.claims.push(match ready {
            0 if in_long_lived => name.fails(format!("No ready pod runs {text}.")),
            0 if in_jobs.is_empty() => name.fails(format!("Nothing in the app uses {text}.")).final_if(true),
            0 => name.holds(format!("{text} is the image of {}.", text::list(&in_jobs))),
            _ => name.holds(format!("{text} is in {}.", text::count(ready, "ready pod"))),
        });
    }
}

/// The caveat for the tags that may have moved since the pods pulled them. An expected digest settles that.
fn moving_tags(expected: &[String], workloads: &Workloads) -> Option<Claim> {
    let pinned = Vec::from_iter(expected.iter().filter_map(|it| Image::parse(it)).filter(|it| it.digest.is_some()));
    let may_have_moved =
        |image: &Image| !image.identifies_build() && !pinned.iter().any(|it| it.same_repository(image));
    let containers = workloads.long_lived().flat_map(|resolved| &resolved.template().containers);
    let images = containers.map(|container| container.image.as_str());
    let moving: BTreeSet<&str> =
        images.filter(|image| Image::parse(image).is_some_and(|it| may_have_moved(&it))).collect();
    let detail = format!(
        "The tag of {} may have moved since the pods pulled it. Pass --image with the digest of the build.",
        text::list(&moving)
    );
    (!moving.is_empty()).then(|| ClaimName::Image.unchecked(detail).final_if(true))
}

fn runs(container: &ContainerStatus, wanted: &Image) -> bool {
    let Some(image) = Image::parse(&container.image).filter(|image| image.same_repository(wanted)) else {
        return false;
    };
    match wanted.digest {
        Some(digest) => container.content() == Some(Content::Manifest(digest)),
        None => image.tag == wanted.tag,
    }
}
