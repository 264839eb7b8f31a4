//! Parses Pods.

use super::meta::condition;
use super::parser::Parser;
use super::template::{containers, marker};
use crate::api::text;
use crate::client::json::Json;
use crate::model::{ContainerStatus, Pod};

pub fn pod(parser: &Parser, json: &Json) -> Pod {
    let (labels, status) = (&json["metadata"]["labels"], &json["status"]);
    let scheduled = condition(json, "PodScheduled");
    let ready = condition(json, "Ready")["status"].str() == "True";
    // The kubelet first writes the Ready condition when it accepts the pod, so a later transition means that the pod
    // has been ready.
    let ready_changed = condition(json, "Ready")["lastTransitionTime"].time();
    let times = ready_changed.zip(status["startTime"].time());
    let was_ready = times.is_some_and(|(changed, accepted)| changed.as_second() > accepted.as_second() + 1);
    let container = |(container, init): (&Json, bool)| {
        let statuses = status[if init { "initContainerStatuses" } else { "containerStatuses" }].items();
        let status = statuses.iter().find(|status| status["name"] == container["name"]).unwrap_or(&Json::Null);
        let starts = ["state.running", "state.terminated", "lastState.terminated"]
            .map(|state| status.at(state)["startedAt"].time());
        ContainerStatus {
            name: container["name"].name(),
            init,
            image: parser.shared(&container["image"]),
            image_id: parser.shared(&status["imageID"]),
            started: starts.into_iter().flatten().max(),
            running: status["state"]["running"].exists(),
            restarts: status["restartCount"].count().unwrap_or(0),
            ran_out_of_memory: status.at("lastState.terminated.reason").str() == "OOMKilled",
            waiting: status["state"]["waiting"]["reason"].name(),
        }
    };
    Pod {
        revision: labels["pod-template-generation"]
            .non_empty()
            .unwrap_or(labels["controller-revision-hash"].str())
            .into(),
        marker: marker(json).map(|marker| marker.sequence),
        node: json["spec"]["nodeName"].name(),
        ready,
        never_ready: !ready && !was_ready,
        ready_changed: ready_changed.unwrap_or_default(),
        gone_by: json["metadata"]["deletionTimestamp"].time().map(Box::new),
        finished: matches!(status["phase"].str(), "Succeeded" | "Failed"),
        unschedulable: (scheduled["reason"].str() == "Unschedulable")
            .then(|| text::clip(scheduled["message"].str(), 300).into()),
        containers: containers(&json["spec"]).map(container).collect(),
    }
}
