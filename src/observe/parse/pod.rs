//! Parses Pods.

use super::meta::{condition, runs_once};
use super::parser::Parser;
use super::template::{containers, marker, references};
use crate::api::annotations::RESTART;
use crate::api::text;
use crate::client::json::Json;
use crate::model::{ContainerStatus, Kind, Meta, Pod, PodSpec};

pub fn pod(parser: &Parser, meta: &Meta, json: &Json) -> Pod {
    let (labels, status) = (&json["metadata"]["labels"], &json["status"]);
    let scheduled = condition(json, "PodScheduled");
    let ready = condition(json, "Ready")["status"].str() == "True";
    // The kubelet first writes the Ready condition when it accepts the pod, so a later transition means that the pod
    // has been ready.
    let ready_changed = condition(json, "Ready")["lastTransitionTime"].time();
    let times = ready_changed.zip(status["startTime"].time());
    let was_ready = times.is_some_and(|(changed, accepted)| changed.as_second() > accepted.as_second() + 1);
    let container = |(container, init): (&Json, bool)| {
        let lists = ["containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"];
        let mut statuses = lists.iter().flat_map(|list| status[*list].items());
        let status = statuses.find(|status| status["name"] == container["name"]).unwrap_or(&Json::Null);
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
    // A debug container can hold a value too, which only `rotation` asks about.
    let reads_values = |it: &&Json| ["env", "envFrom", "volumeMounts"].iter().any(|field| it[*field].exists());
    let debug = json["spec"]["ephemeralContainers"].items().iter().filter(|_| parser.settings.one_shot);
    let all = Vec::from_iter(containers(&json["spec"]).chain(debug.filter(reads_values).map(|it| (it, true))));
    let has_template = meta.owners.iter().any(|owner| owner.kind.is_some_and(|kind| kind != Kind::PodOwner));
    let spec = (parser.settings.one_shot || !has_template).then(|| {
        let references = references(&json["spec"], &Vec::from_iter(all.iter().map(|(json, _)| *json)));
        let controller = json.at("metadata.ownerReferences").items().iter().find(|it| it["controller"].is_true());
        Box::new(PodSpec {
            references: parser.references.lock().share(&references),
            opts_in: meta.annotations.is_true(RESTART),
            runs_once: runs_once(json),
            owner_version: controller.map(|owner| owner["apiVersion"].name()).unwrap_or_default(),
        })
    });
    // The node accepts a pod only after it is scheduled, so a later `startTime` is either delay or a clock that is ahead.
    let bound = scheduled["lastTransitionTime"].time().unwrap_or(meta.created);
    let clock_lead = status["startTime"].time().map_or(0, |accepted| accepted.as_second() - bound.as_second());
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
        clock_lead: clock_lead.max(0).try_into().unwrap_or(u16::MAX),
        containers: all.into_iter().map(container).collect(),
        spec,
    }
}
