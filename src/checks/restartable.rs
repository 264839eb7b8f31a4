//! `NotRestartable`: opted in, but a new template would not replace the pods.

use super::Verdict;
use crate::api::annotations::RESTART_STRATEGY;
use crate::api::{Code, Finding, Method, Severity};
use crate::inputs::{Cluster, Command, Consumer, Policy, Scene};
use crate::model::{Kind, Meta, Pairs, Update};

/// Why marking the template would not replace all pods.
pub fn obstacle(scene: &Scene, consumer: &Consumer) -> Option<String> {
    let workload = consumer.workload;
    let annotations = &workload.meta.annotations;
    match workload.update {
        Update::OnDelete => Some("its update strategy is OnDelete".into()),
        Update::Partitioned(partition) => Some(format!("its partition keeps the pods below ordinal {partition}")),
        // We end a pause that Reloader began.
        _ if workload.paused && annotations.get(&scene.settings.selection.keys.paused_at).is_none() => {
            Some("someone has paused it".into())
        }
        _ => None,
    }
}

/// How to replace its pods by hand, as a clause such as "run `…`".
pub fn restart_by_hand(scene: &Scene, consumer: &Consumer) -> String {
    let (workload, flags) = (consumer.workload, &scene.settings.clusters);
    let command = match (workload.kind(), obstacle(scene, consumer)) {
        (Kind::Job, _) => return "delete the Job and create it again".into(),
        (Kind::CronJob, _) => Command::new(flags, Cluster::Destination, "kubectl create job")
            .namespace(workload.namespace())
            .text("--from")
            .arg(format!("cronjob/{}", workload.name()))
            .arg(workload.name())
            .ending_in("-$(date +%s)"),
        (_, Some(obstacle)) => {
            return format!(
                "delete the old pods one at a time (a rollout restart would not replace them, as {obstacle})"
            );
        }
        // This is what Argo Rollouts' kubectl plugin does, which not everyone has.
        (Kind::Rollout, None) => Command::kubectl(flags, "patch", workload.meta)
            .text(r#"--type merge -p "spec: {restartAt: '$(date -u +%FT%TZ)'}""#),
        (_, None) => Command::kubectl(flags, "rollout restart", workload.meta),
    };
    format!("run `{command}`")
}

pub fn switch_to_evictions(scene: &Scene, consumer: &Consumer) -> Command {
    Command::kubectl(&scene.settings.clusters, "annotate", consumer.workload.meta).setting(RESTART_STRATEGY, "evict")
}

pub fn check(scene: &Scene, consumer: &Consumer, verdict: &mut Verdict) {
    let marks = consumer.policy.as_ref().is_some_and(|policy| policy.method == Method::Template && !policy.report_only);
    let Some(obstacle) = obstacle(scene, consumer).filter(|_| marks && consumer.workload.replicas > 0) else { return };
    let id = consumer.workload.id();
    let fix = format!(
        "Remove that obstacle, or have its pods evicted one at a time: `{}`.",
        switch_to_evictions(scene, consumer)
    );
    verdict.add(
        Finding::about(
            id,
            Code::NotRestartable,
            Severity::Warning,
            format!("{id} is opted in to restarts, but {obstacle}."),
        )
        .fix(fix),
    );
}

pub fn check_bare_pod(scene: &Scene, pod: &Meta, verdict: &mut Verdict) {
    let finished = scene.model.get::<crate::model::Pod>(&pod.id).is_some_and(|pod| pod.finished);
    if pod.owners.is_empty() && !finished && Policy::of(scene, pod, &Pairs::default()).is_some() {
        let message =
            format!("{} is opted in to restarts, but it is a bare Pod: nothing would create it again.", pod.id);
        let fix = "Run it from a Deployment, and put the annotation on that Deployment.";
        verdict.add(Finding::about(&pod.id, Code::NotRestartable, Severity::Warning, message).fix(fix));
    }
}
