//! Manifests of one Application and its objects. The test cluster holds many copies of them.

use serde_json::{Value, json};

use crate::builders::json::{JsonExt, base64, now};
use crate::builders::objects;

/// The placeholder for the app's number in names.
pub const APP: &str = "zzzzz";
/// The placeholder for the namespace's number in names.
pub const TEAM: &str = "yyy";

pub const SERVICES: [char; 4] = ['a', 'b', 'c', 'd'];
pub const UNUSED_SECRETS: usize = 32;
pub const UNUSED_CONFIG_MAPS: usize = 6;
pub const REPLICAS: usize = 3;
const HASH: &str = "7d9f8b6c5d";
const IMAGE: &str = "registry.example.com/shop/service";

pub fn object(kind: &str, name: &str, fields: Value) -> Value {
    fields.merged(objects::object(kind, name))
}

pub fn value(bytes: usize) -> String {
    "0123456789abcdef".repeat(bytes / 16)
}

pub fn secret(name: &str, bytes: usize) -> Value {
    let half = value(bytes / 2);
    objects::secret(name, &[("password", &half), ("certificate", &half)])
}

pub fn config_map(name: &str) -> Value {
    objects::config_map(name, &[("LOG_LEVEL", "info"), ("SETTINGS", &value(1024))])
}

pub fn key_vault_secret(name: &str, bytes: usize) -> Value {
    objects::azure_key_vault_secret(name, "token").with("/status", objects::polled_status(name, "token", &value(bytes)))
}

pub fn vault_output(owner: &Value, bytes: usize) -> Value {
    let fields = json!({ "metadata": owned_by(owner), "data": { "token": base64(value(bytes)) } });
    object("Secret", owner.name(), fields)
}

/// A Deployment that reads a ConfigMap and three Secrets: its own, one from the vault, and its namespace's `shared`.
pub fn deployment(name: &str) -> Value {
    let variable = |variable: &str, secret: &str, key: &str| json!({ "name": variable, "valueFrom": { "secretKeyRef": { "name": secret, "key": key } } });
    let container = json!({
        "name": "service",
        "image": format!("{IMAGE}:1.42.0"),
        "env": [
            variable("PASSWORD", &format!("{name}-credentials"), "password"),
            variable("TOKEN", &format!("{name}-vault"), "token"),
            variable("SHARED", "shared", "password"),
        ],
        "envFrom": [{ "configMapRef": { "name": format!("{name}-settings") } }],
        "ports": [{ "containerPort": 8080 }],
        "resources": { "requests": { "cpu": "100m", "memory": "128Mi" } },
    });
    let annotations = json!({ "reloader.stakater.com/auto": "true", "deployment.kubernetes.io/revision": "1" });
    let mut status = ready_replicas();
    status["updatedReplicas"] = REPLICAS.into();
    let fields = json!({
        "metadata": { "annotations": annotations },
        "spec": {
            "replicas": REPLICAS,
            "selector": { "matchLabels": { "app": name } },
            "template": { "metadata": { "labels": { "app": name } }, "spec": { "containers": [container] } },
        },
        "status": status,
    });
    object("Deployment", name, fields)
}

pub fn replica_set(deployment: &Value) -> Value {
    let (mut metadata, mut template) = (owned_by(deployment), deployment["spec"]["template"].clone());
    metadata["annotations"] = json!({ "deployment.kubernetes.io/revision": "1" });
    template["metadata"]["labels"]["pod-template-hash"] = HASH.into();
    let spec = json!({ "replicas": REPLICAS, "selector": deployment["spec"]["selector"], "template": template });
    let fields = json!({ "metadata": metadata, "spec": spec, "status": ready_replicas() });
    object("ReplicaSet", &format!("{}-{HASH}", deployment.name()), fields)
}

pub fn pod(set: &Value, replica: usize) -> Value {
    let (mut metadata, mut spec) = (owned_by(set), set["spec"]["template"]["spec"].clone());
    metadata["labels"] = set["spec"]["template"]["metadata"]["labels"].clone();
    spec["nodeName"] = "node".into();
    let conditions = ["PodScheduled", "Initialized", "ContainersReady", "Ready"]
        .map(|type_| json!({ "type": type_, "status": "True", "lastTransitionTime": now() }));
    let container = json!({
        "name": "service",
        "image": spec["containers"][0]["image"],
        "imageID": format!("{IMAGE}@sha256:{}", value(64)),
        "containerID": format!("containerd://{}", value(64)),
        "ready": true,
        "started": true,
        "restartCount": 0,
        "state": { "running": { "startedAt": now() } },
    });
    let status =
        json!({ "phase": "Running", "startTime": now(), "conditions": conditions, "containerStatuses": [container] });
    let fields = json!({ "metadata": metadata, "spec": spec, "status": status });
    object("Pod", &format!("{}-x7k2{replica}", set.name()), fields)
}

/// Adds the tracking annotation that Argo CD puts on the objects that it applies.
pub fn tracked(mut object: Value) -> Value {
    let kind = object["kind"].as_str().unwrap();
    let id = format!("app-{APP}:{}/{kind}:team-{TEAM}/{}", group_version(&object).0, object.name());
    object["metadata"]["annotations"]["argocd.argoproj.io/tracking-id"] = id.into();
    object
}

/// A Synced and Healthy Application that manages the tracked objects among `objects`.
pub fn application(objects: &[Value]) -> Value {
    let (revision, namespace) = (value(48)[..40].to_owned(), format!("team-{TEAM}"));
    let source = json!({ "repoURL": "https://git.example.com/apps.git", "path": APP, "targetRevision": "main" });
    let destination = json!({ "server": "https://kubernetes.default.svc", "namespace": namespace });
    let entry = |object: &Value| {
        let ((group, version), kind) = (group_version(object), &object["kind"]);
        json!({ "group": group, "version": version, "kind": kind, "namespace": namespace, "name": object.name(), "status": "Synced" })
    };
    let is_tracked = |object: &&Value| object["metadata"]["annotations"]["argocd.argoproj.io/tracking-id"].is_string();
    let resources: Value = objects.iter().filter(is_tracked).map(entry).collect();
    let status = json!({
        "sync": { "status": "Synced", "revision": revision, "comparedTo": { "source": source, "destination": destination } },
        "health": { "status": "Healthy" },
        "sourceType": "Directory",
        "reconciledAt": now(),
        "resources": resources,
        "history": [{ "id": 0, "revision": revision, "source": source, "deployStartedAt": now(), "deployedAt": now() }],
        "operationState": {
            "operation": { "sync": { "revision": revision } },
            "phase": "Succeeded",
            "message": "successfully synced (all tasks run)",
            "startedAt": now(),
            "finishedAt": now(),
            "syncResult": { "revision": revision, "source": source, "resources": resources },
        },
    });
    let spec = json!({ "project": "default", "source": source, "destination": destination });
    let fields = json!({ "metadata": { "namespace": "argocd" }, "spec": spec, "status": status });
    object("Application", &format!("app-{APP}"), fields)
}

pub fn group_version(object: &Value) -> (&str, &str) {
    let api_version = object["apiVersion"].as_str().unwrap();
    api_version.split_once('/').unwrap_or(("", api_version))
}

fn ready_replicas() -> Value {
    json!({ "observedGeneration": 1, "replicas": REPLICAS, "readyReplicas": REPLICAS, "availableReplicas": REPLICAS })
}

fn owned_by(owner: &Value) -> Value {
    let (api_version, kind, uid) = (&owner["apiVersion"], &owner["kind"], &owner["metadata"]["uid"]);
    json!({ "ownerReferences": [{ "apiVersion": api_version, "kind": kind, "name": owner.name(), "uid": uid, "controller": true }] })
}
