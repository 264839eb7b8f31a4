//! Tags that can move, and replicas on which one has.

use std::collections::{BTreeMap, BTreeSet};

use crate::api::{Code, Finding, Severity, text};
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::manual_restart::restart_by_hand;
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::model::{Container, ContainerStatus, Content, Image, Kind, Pod, View};

pub fn check(ctx: &Context, resolved: &ResolvedWorkload, results: &mut Results) {
    mutable_tags(ctx, resolved, results);
    if !resolved.workload.kind().is_batch() {
        resolved.template().containers.iter().for_each(|container| diverging(ctx, resolved, container, results));
    }
}

fn mutable_tags(ctx: &Context, resolved: &ResolvedWorkload, results: &mut Results) {
    let workload = resolved.workload;
    let containers = workload.template.containers.iter();
    let moving: Vec<_> =
        containers.filter(|it| Image::parse(&it.image).is_some_and(|it| it.follows_latest())).collect();
    // Other Jobs come and go, and each would get a report.
    let passing = || workload.kind() == Kind::Job && ctx.app_name(workload.meta).is_none();
    if moving.is_empty() || passing() {
        return;
    }
    let message = format!("{} follows the tag `latest`, so Git does not say what its pods run.", workload.id());
    let evidence = moving.iter().map(|container| format!("Container {} uses {}.", container.name, container.image));
    results.add(Finding::about(workload.id(), Code::MutableImageTag, Severity::Info, message).evidence(evidence));
}

fn diverging(ctx: &Context, resolved: &ResolvedWorkload, container: &Container, results: &mut Results) {
    let current = resolved.live_pods().filter(|owned| owned.current).map(|owned| owned.pod);
    let runs: Vec<(View<Pod>, &ContainerStatus)> = current
        .filter_map(|pod| Some((pod, pod.facts.containers.iter().find(|status| status.name == container.name)?)))
        .filter(|(_, status)| !status.image_id.is_empty())
        .collect();
    if runs.windows(2).all(|pair| pair[0].1.image_id == pair[1].1.image_id)
        || Image::parse(&container.image).is_none_or(|image| image.digest.is_some())
    {
        return;
    }
    // Digests are comparable only within one architecture, one registry and one kind of digest.
    let nodes_known = results.needs(ctx, Kind::Node, "");
    let mut groups: BTreeMap<_, BTreeMap<&str, BTreeSet<&str>>> = BTreeMap::new();
    for (pod, status) in runs {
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
    let message =
        format!("The replicas of {id} run different images as {}: the tag moved between their pulls.", container.image);
    let evidence = digests.iter().map(|(digest, pods)| format!("{digest} runs in {}.", text::list(pods)));
    let mut fix = format!("Pin container {} in Git, by digest or by a tag that never moves.", container.name);
    if !id.kind.is_batch() {
        fix += &format!(
            " To align the replicas until the tag moves again, with `imagePullPolicy: Always`, {}.",
            restart_by_hand(ctx, resolved)
        );
    }
    results
        .add(Finding::about(id, Code::ReplicaDigestsDiverge, Severity::Warning, message).evidence(evidence).fix(fix));
}
