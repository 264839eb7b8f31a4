//! `SourceMissing`, as a workload sees it.

use compact_str::format_compact;

use super::Verdict;
use crate::api::{Code, Finding, Severity, text};
use crate::inputs::{Consumer, Missing, Scene, classes_behind, mounted_versions};
use crate::model::{Kind, Relation};

/// More would only repeat the news, and each has a timer in the report.
const MAX_SOURCES: usize = 20;

pub fn check_workload(scene: &Scene, consumer: &Consumer, verdict: &mut Verdict) {
    let workload = consumer.workload;
    let idle = workload.replicas == 0
        || workload.progress.finished.is_some()
        || (workload.kind().is_batch() && workload.paused);
    // A CronJob speaks for its Jobs.
    let scheduled = workload.meta.owners.iter().any(|owner| owner.kind == Some(Kind::CronJob));
    if idle || scheduled || workload.meta.deleting {
        return;
    }
    for missing in
        consumer.missing(scene).iter().filter(|missing| !awaits_first_mount(scene, consumer, missing)).take(MAX_SOURCES)
    {
        let grace = scene.settings.judging.missing_grace;
        if !verdict.lasted(format_compact!("missing {}", missing.source), grace, workload.meta.created) {
            continue;
        }
        let blocked = consumer.live_pods().filter(|member| !member.pod.ready).count();
        let (severity, effect) = match blocked {
            0 => (Severity::Warning, "a new pod could not start".to_owned()),
            blocked => (Severity::Critical, format!("{} not ready", text::count(blocked, "pod"))),
        };
        let writers = scene.model.related(Relation::Writes, &missing.source.within(workload.namespace()));
        let message = format!("{} requires {missing}, which does not exist: {effect}.", workload.id());
        let evidence = writers.map(|writer| format!("{} should write it.", writer.meta.id));
        verdict.add(Finding::about(workload.id(), Code::SourceMissing, severity, message).evidence(evidence));
    }
}

/// The CSI driver creates a synced Secret only once a pod has mounted the volume.
fn awaits_first_mount(scene: &Scene, consumer: &Consumer, missing: &Missing) -> bool {
    let classes = classes_behind(scene, &missing.source.within(consumer.workload.namespace()));
    missing.keys.is_empty()
        && !classes.is_empty()
        && classes.iter().all(|class| mounted_versions(scene, consumer, class.name()).is_empty())
}
