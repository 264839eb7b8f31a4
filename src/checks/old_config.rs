//! `PodsRunOldConfig` where there is no baseline to prove it.

use std::collections::BTreeSet;

use super::{Verdict, restart_by_hand};
use crate::api::{Code, Finding, Severity, text};
use crate::inputs::{Consumer, Scene};
use crate::model::{Delivery, Source};

/// Allows for the node's clock, and for a Secret that is applied just after its workload.
const MARGIN: jiff::SignedDuration = jiff::SignedDuration::from_secs(2);

pub fn check(scene: &Scene, consumer: &Consumer, verdict: &mut Verdict) {
    let (workload, template) = (consumer.workload, consumer.template());
    if workload.kind().is_batch() {
        return;
    }
    // From its first baseline on, a tracked workload is judged by content.
    let memory = scene.memory(workload.meta).and_then(|memory| memory.workload.as_ref());
    let tracked_since = memory.filter(|_| consumer.policy.is_some()).map(|memory| memory.since);

    let (mut stale, mut evidence) = (BTreeSet::new(), BTreeSet::new());
    for reference in &template.references {
        let read_once = matches!(reference.delivery, Delivery::Env | Delivery::SubPath)
            || (reference.delivery == Delivery::File && consumer.policy.is_some());
        let container = reference.container.and_then(|index| template.containers.get(usize::from(index)));
        let source = scene.model.get::<Source>(&reference.source.within(workload.namespace()));
        let written = source.and_then(|source| source.written(reference.key.as_deref()));
        let (true, Some(container), Some(written)) = (read_once, container, written) else { continue };
        if tracked_since.is_some_and(|since| written.as_second() >= since.as_second()) {
            continue;
        }
        for member in consumer.live_pods().filter(|member| member.current) {
            let process =
                member.pod.containers.iter().find(|process| process.name == container.name && process.running);
            if process.and_then(|process| process.started).is_some_and(|started| started + MARGIN <= written) {
                stale.insert(member.pod.name());
                evidence.insert(format!("{} was last written at {}.", reference.source, text::time(written)));
            }
        }
    }
    if stale.is_empty() {
        return;
    }
    let message = format!(
        "{} probably runs old configuration: {} started before a source was last written.",
        workload.id(),
        text::count(stale.len(), "pod")
    );
    let finding = Finding::about(workload.id(), Code::PodsRunOldConfig, Severity::Info, message)
        .evidence(evidence)
        .evidence(["The times are from managedFields, and a label edit or an unused key moves them too."])
        .fix(format!("If a value did change, {}.", restart_by_hand(scene, consumer)));
    verdict.add(finding);
}
