//! Builders of objects, and chainable methods that edit them. [`JsonExt::with`] sets any field that has no builder.

use md5::{Digest, Md5};
use serde_json::{Value, json};

use super::json::{JsonExt, base64, hex, now};
use super::kinds::lookup;

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// The image that the cluster of `make e2e` can really run.
pub const IMAGE: &str = "registry.test/busybox:1";

pub fn object(kind: &str, name: &str) -> Value {
    json!({"apiVersion": lookup(kind).1, "kind": kind, "metadata": {"name": name}})
}

pub fn secret(name: &str, data: &[(&str, &str)]) -> Value {
    object("Secret", name).with("/data", data.iter().map(|(key, value)| (*key, base64(value))).collect::<Value>())
}

pub fn config_map(name: &str, data: &[(&str, &str)]) -> Value {
    object("ConfigMap", name).with("/data", data.iter().copied().collect::<Value>())
}

pub fn deployment(name: &str) -> Value {
    workload("Deployment", name).replicas(1)
}

pub fn rollout(name: &str) -> Value {
    workload("Rollout", name).replicas(1)
}

pub fn stateful_set(name: &str) -> Value {
    workload("StatefulSet", name).replicas(1).with("/spec/serviceName", name)
}

pub fn daemon_set(name: &str) -> Value {
    workload("DaemonSet", name)
}

pub fn job(name: &str) -> Value {
    object("Job", name).with("/spec/template", template_that_ends(name))
}

/// A CronJob that is scheduled only on 29 February, so that it does not run during a test.
pub fn cron_job(name: &str) -> Value {
    let spec = json!({"schedule": "0 0 29 2 *", "jobTemplate": {"spec": {"template": template_that_ends(name)}}});
    object("CronJob", name).with("/spec", spec)
}

pub fn pod(name: &str) -> Value {
    object("Pod", name).label("app", name).with("/spec", template(name)["spec"].take())
}

/// A PodDisruptionBudget for the pods of the workload with the same name.
pub fn disruption_budget(name: &str, min_available: i64) -> Value {
    let spec = json!({"minAvailable": min_available, "selector": {"matchLabels": {"app": name}}});
    object("PodDisruptionBudget", name).with("/spec", spec)
}

/// An AzureKeyVaultSecret that writes `key` of the Secret with the same name.
pub fn azure_key_vault_secret(name: &str, key: &str) -> Value {
    object("AzureKeyVaultSecret", name)
        .with("/spec/vault", json!({"name": "vault", "object": {"name": name, "type": "secret"}}))
        .with("/spec/output/secret", json!({"name": name, "dataKey": key}))
}

/// The status that akv2k8s writes after a poll that found `value`.
pub fn polled_status(secret: &str, key: &str, value: &str) -> Value {
    json!({"secretName": secret, "secretHash": hex(&Md5::digest(format!("{key}{value}"))), "lastAzureUpdate": now()})
}

/// A workload without `spec.replicas`, whose one container is called `main`.
pub fn workload(kind: &str, name: &str) -> Value {
    object(kind, name).with("/spec", json!({"selector": {"matchLabels": {"app": name}}, "template": template(name)}))
}

fn template(name: &str) -> Value {
    json!({
        "metadata": {"labels": {"app": name}},
        "spec": {
            "terminationGracePeriodSeconds": 1,
            "containers": [{"name": "main", "image": IMAGE, "command": ["sleep", "86400"]}],
        },
    })
}

fn template_that_ends(name: &str) -> Value {
    template(name).with("/spec/restartPolicy", "Never").with("/spec/containers/0/command", json!(["true"]))
}

/// Chainable edits of an object. A `source` is `secret/NAME` or `configmap/NAME`; `Secret` and `ConfigMap` work too.
/// Container edits apply to the first container.
pub trait Fixture: Sized {
    fn annotation(self, key: &str, value: &str) -> Value;
    fn template_annotation(self, key: &str, value: &str) -> Value;
    fn label(self, key: &str, value: &str) -> Value;
    /// Sets one key of a Secret or ConfigMap.
    fn key(self, key: &str, value: &str) -> Value;
    fn replicas(self, count: i64) -> Value;
    fn owned_by(self, live_owner: &Value) -> Value;
    /// Like `owned_by`, as the object's controller.
    fn controlled_by(self, live_owner: &Value) -> Value;
    /// Sets a field of the pod spec, wherever this kind keeps it.
    fn pod_spec(self, pointer: &str, value: impl Into<Value>) -> Value;
    /// Appends to a list in the pod spec.
    fn pod_spec_item(self, pointer: &str, item: Value) -> Value;

    fn opted_in(self) -> Value {
        self.annotation("syncproof.dev/restart", "true")
    }

    fn image(self, image: &str) -> Value {
        self.pod_spec("/containers/0/image", image)
    }

    fn env_key(self, variable: &str, source: &str, key: &str) -> Value {
        let (kind, name) = split_source(source);
        let from = json!({format!("{kind}KeyRef"): {"name": name, "key": key}});
        self.pod_spec_item("/containers/0/env", json!({"name": variable, "valueFrom": from}))
    }

    fn env_from(self, source: &str) -> Value {
        let (kind, name) = split_source(source);
        self.pod_spec_item("/containers/0/envFrom", json!({format!("{kind}Ref"): {"name": name}}))
    }

    /// Mounts all keys of the Secret or ConfigMap.
    fn volume(self, source: &str) -> Value {
        let (kind, name) = split_source(source);
        let field = if kind == "secret" { "secretName" } else { "name" };
        self.mounting(&source.to_lowercase().replace(['/', '.'], "-"), json!({kind: {field: name}}))
    }

    /// Adds a volume with that volume source, mounted at `/mnt/<name>`.
    fn mounting(self, name: &str, source: Value) -> Value {
        self.pod_spec_item("/volumes", source.with("/name", name))
            .pod_spec_item("/containers/0/volumeMounts", json!({"name": name, "mountPath": format!("/mnt/{name}")}))
    }
}

impl Fixture for Value {
    fn annotation(mut self, key: &str, value: &str) -> Value {
        self["metadata"]["annotations"][key] = value.into();
        self
    }

    fn template_annotation(mut self, key: &str, value: &str) -> Value {
        self["spec"]["template"]["metadata"]["annotations"][key] = value.into();
        self
    }

    fn key(mut self, key: &str, value: &str) -> Value {
        self["data"][key] = if self["kind"] == "Secret" { base64(value).into() } else { value.into() };
        self
    }

    fn label(mut self, key: &str, value: &str) -> Value {
        self["metadata"]["labels"][key] = value.into();
        self
    }

    fn replicas(self, count: i64) -> Value {
        self.with("/spec/replicas", count)
    }

    fn owned_by(self, owner: &Value) -> Value {
        let reference =
            json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner.name(), "uid": owner.uid()});
        self.with_item("/metadata/ownerReferences", reference)
    }

    fn controlled_by(self, owner: &Value) -> Value {
        self.owned_by(owner).with("/metadata/ownerReferences/0/controller", true)
    }

    fn pod_spec(self, pointer: &str, value: impl Into<Value>) -> Value {
        let pointer = pod_spec_pointer(&self).to_owned() + pointer;
        self.with(&pointer, value)
    }

    fn pod_spec_item(self, pointer: &str, item: Value) -> Value {
        let pointer = pod_spec_pointer(&self).to_owned() + pointer;
        self.with_item(&pointer, item)
    }
}

fn pod_spec_pointer(object: &Value) -> &'static str {
    match object.text("/kind") {
        "Pod" => "/spec",
        "CronJob" => "/spec/jobTemplate/spec/template/spec",
        _ => "/spec/template/spec",
    }
}

fn split_source(source: &str) -> (&'static str, &str) {
    match source.split_once('/') {
        Some(("secret" | "Secret", name)) => ("secret", name),
        Some(("configmap" | "ConfigMap", name)) => ("configMap", name),
        _ => panic!("{source:?} is neither secret/NAME nor configmap/NAME"),
    }
}
