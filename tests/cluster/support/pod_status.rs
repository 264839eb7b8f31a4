//! Builds nodes and pod statuses in the shape that a kubelet with containerd writes.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{JsonExt, now};

pub fn node(name: &str) -> Value {
    json!({
        "metadata": {"name": name, "labels": {
            "kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64",
        }},
        "status": {
            "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady"}],
            "nodeInfo": {"architecture": "amd64", "operatingSystem": "linux"},
        },
    })
}

pub fn unschedulable() -> Value {
    json!({"phase": "Pending", "conditions": [{
        "type": "PodScheduled", "status": "False", "reason": "Unschedulable", "lastTransitionTime": now(),
        "message": "0/2 nodes are available: 2 node(s) didn't match pod anti-affinity rules.",
    }]})
}

pub fn config_error(pod: &Value, message: &str) -> Value {
    let state = json!({"waiting": {"reason": "CreateContainerConfigError", "message": message}});
    status(pod, "Pending", false, &json!({"state": state, "imageID": ""}))
}

pub fn running(pod: &Value, ready: bool) -> Value {
    // Keep the start time: becoming ready does not restart a container.
    let since = pod.pointer("/status/containerStatuses/0/state/running/startedAt").cloned();
    let state = json!({"running": {"startedAt": since.unwrap_or_else(|| now().into())}});
    status(pod, "Running", ready, &json!({"state": state, "started": true}))
}

pub fn crash_looping(pod: &Value) -> Value {
    let state =
        json!({"waiting": {"reason": "CrashLoopBackOff", "message": "back-off 40s restarting failed container"}});
    status(pod, "Running", false, &json!({"state": state, "lastState": terminated(1), "restartCount": 3}))
}

pub fn succeeded(pod: &Value) -> Value {
    status(pod, "Succeeded", false, &json!({"state": terminated(0)}))
}

/// The fields that distinguish the statuses above, without their timestamps.
pub fn summary(status: &Value) -> (&str, &str, bool, usize) {
    let ready = status["containerStatuses"][0]["ready"] == true;
    let reason = status.text("/containerStatuses/0/state/waiting/reason");
    (status.text("/phase"), reason, ready, status.items("/conditions").len())
}

fn terminated(exit_code: i32) -> Value {
    let reason = if exit_code == 0 { "Completed" } else { "Error" };
    json!({"terminated": {"exitCode": exit_code, "reason": reason, "startedAt": now(), "finishedAt": now()}})
}

fn status(pod: &Value, phase: &str, ready: bool, fields: &Value) -> Value {
    let condition = |kind, is_true| json!({"type": kind, "status": if is_true { "True" } else { "False" }, "lastTransitionTime": now()});
    let finished = json!({"state": terminated(0)});
    let init = pod.items("/spec/initContainers").iter().map(|container| {
        let keeps_running = container["restartPolicy"] == "Always" || phase == "Pending";
        container_status(pod, container, phase != "Pending", if keeps_running { fields } else { &finished })
    });
    let main = pod.items("/spec/containers").iter().map(|container| container_status(pod, container, ready, fields));
    json!({
        "phase": phase,
        "startTime": pod.text("/metadata/creationTimestamp"),
        "conditions": [
            condition("PodScheduled", true),
            condition("Initialized", true),
            condition("ContainersReady", ready),
            condition("Ready", ready),
        ],
        "initContainerStatuses": init.collect::<Value>(),
        "containerStatuses": main.collect::<Value>(),
    })
}

fn container_status(pod: &Value, container: &Value, ready: bool, fields: &Value) -> Value {
    let (name, image) = (container.text("/name"), container.text("/image"));
    let mut status = json!({
        "name": name, "image": image, "imageID": image_id(image), "ready": ready, "started": false, "restartCount": 0,
        "containerID": format!("containerd://{}", sha256(&format!("{}{name}", pod.uid()))),
    });
    for (field, value) in fields.as_object().into_iter().flatten() {
        status[field] = value.clone();
    }
    status
}

/// The image's repository with its pinned digest, or else with a digest of the image reference.
fn image_id(image: &str) -> String {
    let (name, digest) = image.split_once("@sha256:").map_or((image, sha256(image)), |(name, pin)| (name, pin.into()));
    let repository = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(name, |(left, _)| left);
    format!("{repository}@sha256:{digest}")
}

fn sha256(text: &str) -> String {
    super::builders::json::hex(&Sha256::digest(text))
}
