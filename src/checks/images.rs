//! Tags that can move, and replicas on which one has.

use std::collections::{BTreeMap, BTreeSet};

use super::Verdict;
use crate::api::{Code, Finding, Severity, text};
use crate::inputs::{Consumer, Scene};
use crate::model::{Container, Content, Image, Kind, Pod, Process, View};

pub fn check(scene: &Scene, consumer: &Consumer, verdict: &mut Verdict) {
    mutable_tags(scene, consumer, verdict);
    if !consumer.workload.kind().is_batch() {
        consumer.template().containers.iter().for_each(|container| diverging(scene, consumer, container, verdict));
    }
}

fn mutable_tags(scene: &Scene, consumer: &Consumer, verdict: &mut Verdict) {
    let workload = consumer.workload;
    let containers = workload.template.containers.iter();
    let moving: Vec<_> =
        containers.filter(|it| Image::parse(&it.image).is_some_and(|it| it.follows_latest())).collect();
    // Other Jobs come and go, and each would get a report.
    let passing = || workload.kind() == Kind::Job && scene.app_name(workload.meta).is_none();
    if moving.is_empty() || passing() {
        return;
    }
    let message = format!("{} follows the tag `latest`, so Git does not say what its pods run.", workload.id());
    let evidence = moving.iter().map(|container| format!("Container {} uses {}.", container.name, container.image));
    verdict.add(Finding::about(workload.id(), Code::MutableImageTag, Severity::Info, message).evidence(evidence));
}

fn diverging(scene: &Scene, consumer: &Consumer, container: &Container, verdict: &mut Verdict) {
    let current = consumer.live_pods().filter(|member| member.current).map(|member| member.pod);
    let runs: Vec<(View<Pod>, &Process)> = current
        .filter_map(|pod| Some((pod, pod.facts.containers.iter().find(|process| process.name == container.name)?)))
        .filter(|(_, process)| !process.image_id.is_empty())
        .collect();
    if runs.windows(2).all(|pair| pair[0].1.image_id == pair[1].1.image_id)
        || Image::parse(&container.image).is_none_or(|image| image.digest.is_some())
    {
        return;
    }
    // Digests are comparable only within one architecture, one registry and one kind of digest.
    let nodes_known = verdict.needs(scene, Kind::Node, "");
    let mut groups: BTreeMap<_, BTreeMap<&str, BTreeSet<&str>>> = BTreeMap::new();
    for (pod, process) in runs {
        let (Some(content), Some(image)) = (process.content(), Image::parse(&process.image)) else { continue };
        let node = scene.model.find(Kind::Node, "", &pod.node);
        let architecture = node.and_then(|node| node.meta.labels.get("kubernetes.io/arch")).unwrap_or_default();
        let platform = if nodes_known { architecture } else { pod.facts.node.as_str() };
        let (Content::Manifest(digest) | Content::Local(digest)) = content;
        let group = (platform, image.registry, image.path, matches!(content, Content::Local(_)));
        groups.entry(group).or_default().entry(digest).or_default().insert(pod.name());
    }
    let Some(digests) = groups.values().find(|digests| digests.len() > 1) else { return };
    let id = consumer.workload.id();
    let message =
        format!("The replicas of {id} run different images as {}: the tag moved between their pulls.", container.image);
    let evidence = digests.iter().map(|(digest, pods)| format!("{digest} runs in {}.", text::list(pods)));
    let mut fix = format!("Pin container {} in Git, by digest or by a tag that never moves.", container.name);
    if !id.kind.is_batch() {
        fix += &format!(
            " To align the replicas until the tag moves again, with `imagePullPolicy: Always`, {}.",
            super::restart_by_hand(scene, consumer)
        );
    }
    verdict
        .add(Finding::about(id, Code::ReplicaDigestsDiverge, Severity::Warning, message).evidence(evidence).fix(fix));
}
