//! `MutableImageTag` and `ReplicaDigestsDiverge`: a workload uses the tag `latest`, or its replicas run different
//! images.

use std::collections::{BTreeMap, BTreeSet};

use crate::api::{Code, Finding, Severity, text};
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::manual_restart::restart_advice;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::model::{Container, ContainerStatus, Content, Image, Kind, Pod, View};

pub fn check(ctx: &Context, resolved: &ResolvedWorkload, results: &mut Results) {
    mutable_tags(ctx, resolved, results);
    if !resolved.workload.kind().is_batch() {
        for container in &resolved.template().containers {
            diverging_digests(ctx, resolved, container, results);
        }
    }
}

fn mutable_tags(ctx: &Context, resolved: &ResolvedWorkload, results: &mut Results) {
    let workload = resolved.workload;
    let containers = workload.template.containers.iter();
    let moving =
        Vec::from_iter(containers.filter(|it| Image::parse(&it.image).is_some_and(|it| !it.identifies_build())));
    // Skip Jobs that no app manages. They are short-lived, and each would get its own report.
    let is_unmanaged_job = || workload.kind() == Kind::Job && ctx.app_name(workload.meta).is_none();
    if moving.is_empty() || is_unmanaged_job() {
        return;
    }
    let tags: BTreeSet<_> =
        moving.iter().filter_map(|it| Some(format!("`{}`", Image::parse(&it.image)?.tag?))).collect();
    let message = format!(
        "{} uses the tag {}, so Git does not determine which image its pods run. A sync replaces no pod when a tag \
         moves.",
        workload.id(),
        text::list(tags)
    );
    let evidence = moving.iter().map(|container| format!("Container {} uses {}.", container.name, container.image));
    let mut fix = String::from("Pin the image by digest, or give each build a tag of its own.");
    if !workload.kind().is_batch() && !ctx.settings.without_cluster {
        let lead = "Until then, to pull a newer build with `imagePullPolicy: Always`,";
        fix = format!("{fix} {}", restart_advice(ctx, resolved, lead));
    }
    results
        .add(Finding::about(workload.id(), Code::MutableImageTag, Severity::Info, message).evidence(evidence).fix(fix));
}

fn diverging_digests(ctx: &Context, resolved: &ResolvedWorkload, container: &Container, results: &mut Results) {
    let current = resolved.live_pods().filter(|owned| owned.current).map(|owned| owned.pod);
    let statuses: Vec<(View<Pod>, &ContainerStatus)> = current
        .filter_map(|pod| Some((pod, pod.facts.containers.iter().find(|status| status.name == container.name)?)))
        .filter(|(_, status)| !status.image_id.is_empty())
        .collect();
    if statuses.windows(2).all(|pair| pair[0].1.image_id == pair[1].1.image_id)
        || Image::parse(&container.image).is_none_or(|image| image.digest.is_some())
    {
        return;
    }
    // Digests are comparable only within one architecture, one registry and one kind of digest.
    let nodes_known = results.needs(ctx, Kind::Node, "");
    let mut groups: BTreeMap<_, BTreeMap<&str, BTreeSet<&str>>> = BTreeMap::new();
    for (pod, status) in statuses {
        let (Some(content), Some(image)) = (status.content(), Image::parse(&status.image)) else { continue };
        let node = ctx.store.find(Kind::Node, "", &pod.node);
        let architecture = node.and_then(|node| node.meta.labels.get("kubernetes.io/arch")).unwrap_or_default();
        let platform = if nodes_known { architecture } else { pod.facts.node.as_str() };
        let (Content::Manifest(digest) | Content::Local(digest)) = content;
        let group = (platform, image.registry, image.path, matches!(content, Content::Local(_)));
        groups.entry(group).or_default().entry(digest).or_default().insert(pod.name());
    }
    let Some(digests) = groups.values().find(|digests| digests.len() > 1) else { return };
    let id = resolved.workload.id();
    let message = format!(
        "The replicas of {id} run different images under the name {}: the tag moved between their pulls.",
        container.image
    );
    let evidence = digests.iter().map(|(digest, pods)| format!("{digest} runs in {}.", text::list(pods)));
    let lead = "To give all replicas the same image until the tag moves again, use `imagePullPolicy: Always` and";
    let fix = format!(
        "Pin container {} in Git, by digest or by a tag that never moves. {}",
        container.name,
        restart_advice(ctx, resolved, lead)
    );
    results
        .add(Finding::about(id, Code::ReplicaDigestsDiverge, Severity::Warning, message).evidence(evidence).fix(fix));
}
