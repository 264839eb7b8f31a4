//! Checks that the app runs an expected image.

use std::collections::BTreeSet;

use super::claim::Claim;
use crate::api::text;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::model::{ContainerStatus, Content, Image, Pod, View};

/// Whether `image` identifies one build: it has a digest, or a tag with a digit, as versions and commits do. A tag such
/// as `latest` or `main` is the same in an old render and a new render.
pub fn identifies_build(image: &str) -> bool {
    let names_a_build = |tag: &str| tag.contains(|c: char| c.is_ascii_digit());
    Image::parse(image).is_some_and(|image| image.digest.is_some() || image.tag.is_some_and(names_a_build))
}

/// The claims about the expected image `text`. The app may use several versions of a repository if `all` lists each.
pub fn claims(text: &str, all: &[String], workloads: &[ResolvedWorkload], bare_pods: &[View<Pod>]) -> Vec<Claim> {
    let Some(wanted) = Image::parse(text) else { return Vec::new() };
    let allowed: Vec<Image> =
        all.iter().filter_map(|it| Image::parse(it)).filter(|it| it.same_repository(&wanted)).collect();
    let related = |image| Image::parse(image).filter(|image| image.same_repository(&wanted));

    let mut faults = BTreeSet::new();
    let (mut in_long_lived, mut in_jobs, mut ready) = (false, Vec::new(), 0);
    let mut count = |pod: View<Pod>| {
        ready += usize::from(pod.ready && pod.containers.iter().any(|container| runs(container, &wanted)));
    };
    for resolved in workloads {
        let (name, is_batch) = (resolved.workload.id().local(), resolved.workload.kind().is_batch());
        for container in &resolved.template().containers {
            let Some(image) = related(&container.image) else { continue };
            // Only a pod shows which digest a tag resolves to, so leave that comparison to the pod check below.
            let fits =
                |expected: &Image| image.same_version(expected).unwrap_or(!is_batch && expected.digest.is_some());
            if !allowed.iter().any(fits) {
                faults.insert(format!("{name} has {}, not {text}.", container.image));
            } else if fits(&wanted) && is_batch {
                in_jobs.push(name.clone());
            } else {
                in_long_lived |= fits(&wanted);
            }
        }
        if !is_batch {
            resolved.live_pods().for_each(|owned| count(owned.pod));
        }
    }
    bare_pods.iter().copied().for_each(count);

    // Check the pods too: a pod's image can be edited in place, or replaced at admission.
    let long_lived = workloads.iter().filter(|resolved| !resolved.workload.kind().is_batch());
    let pods = long_lived
        .flat_map(ResolvedWorkload::live_pods)
        .filter(|owned| owned.current)
        .map(|owned| &owned.pod)
        .chain(bare_pods);
    if faults.is_empty() {
        for (pod, container) in pods.flat_map(|pod| pod.facts.containers.iter().map(move |container| (pod, container)))
        {
            if pod.ready && related(&container.image).is_some() && !allowed.iter().any(|image| runs(container, image)) {
                let actual = if wanted.digest.is_some() { &container.image_id } else { &container.image };
                faults.insert(format!("{} runs {actual}, not {text}.", pod.id().local()));
            }
        }
    }

    let claim = |holds, text| Claim { holds, text };
    if !faults.is_empty() {
        return faults.into_iter().map(|fault| claim(false, fault)).collect();
    }
    vec![match ready {
        0 if in_long_lived => claim(false, format!("No ready pod runs {text}.")),
        0 if in_jobs.is_empty() => claim(false, format!("Nothing in the app uses {text}.")),
        0 => claim(true, format!("{text} is the image of {}.", text::list(&in_jobs))),
        _ => claim(true, format!("{text} is in {}.", text::count(ready, "ready pod"))),
    }]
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
