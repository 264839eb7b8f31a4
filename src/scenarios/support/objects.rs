//! Manifests, and chainable edits of them.

use serde_json::{Value, json};

pub const AUTO: &str = "reloader.stakater.com/auto";
pub const RESTART: &str = "syncproof.dev/restart";

pub fn object(api_version: &str, kind: &str, name: &str) -> Value {
    json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": name } })
}

fn pairs(entries: &[(&str, &str)]) -> Value {
    entries.iter().copied().collect()
}

pub fn secret(name: &str, entries: &[(&str, &str)]) -> Value {
    object("v1", "Secret", name).with(json!({ "stringData": pairs(entries) }))
}

pub fn config_map(name: &str, entries: &[(&str, &str)]) -> Value {
    object("v1", "ConfigMap", name).with(json!({ "data": pairs(entries) }))
}

/// One replica of one container, `app`.
pub fn workload(api_version: &str, kind: &str, name: &str) -> Value {
    let template =
        json!({ "metadata": {}, "spec": { "containers": [{ "name": "app", "image": "example.test/app:1" }] } });
    object(api_version, kind, name).with(json!({ "spec": { "replicas": 1, "template": template } }))
}

pub fn deployment(name: &str) -> Value {
    workload("apps/v1", "Deployment", name)
}

/// In the namespace `argocd`, and deploying to `ns`. Each resource is its `group/Kind/name`.
pub fn application(name: &str, resources: &[&str]) -> Value {
    let resource = |path: &&str| {
        let [group, kind, name] = path.split('/').collect::<Vec<_>>()[..] else {
            panic!("{path} is not group/Kind/name")
        };
        json!({ "group": group, "kind": kind, "name": name, "namespace": super::NAMESPACE, "status": "Synced" })
    };
    object("argoproj.io/v1alpha1", "Application", name).with(json!({
        "metadata": { "namespace": "argocd" },
        "spec": { "destination": { "server": "https://kubernetes.default.svc", "namespace": super::NAMESPACE } },
        "status": { "resources": resources.iter().map(resource).collect::<Vec<_>>() },
    }))
}

pub trait Edit: Sized {
    fn value(self) -> Value;

    /// Applies a JSON merge patch.
    fn with(self, patch: Value) -> Value {
        fn merge(target: &mut Value, patch: Value) {
            let Value::Object(fields) = patch else { return *target = patch };
            if !target.is_object() {
                *target = json!({});
            }
            for (key, value) in fields {
                match value {
                    Value::Null => drop(target.as_object_mut().unwrap().remove(&key)),
                    value => merge(&mut target[&key], value),
                }
            }
        }
        let mut value = self.value();
        merge(&mut value, patch);
        value
    }

    fn annotated(self, key: &str, value: &str) -> Value {
        self.with(json!({ "metadata": { "annotations": { key: value } } }))
    }

    fn template_annotated(self, key: &str, value: &str) -> Value {
        self.with(json!({ "spec": { "template": { "metadata": { "annotations": { key: value } } } } }))
    }

    fn opted_in(self) -> Value {
        self.annotated(RESTART, "true")
    }

    fn replicas(self, count: u32) -> Value {
        self.with(json!({ "spec": { "replicas": count } }))
    }

    /// Appends to a list of the pod spec, given as a path such as `containers/0/env`.
    fn pushing(self, path: &str, item: Value) -> Value {
        let mut value = self.value();
        let list =
            path.split('/').fold(&mut value["spec"]["template"]["spec"], |at, step| match step.parse::<usize>() {
                Ok(index) => &mut at[index],
                Err(_) => &mut at[step],
            });
        *list = list.as_array().into_iter().flatten().cloned().chain([item]).collect();
        value
    }

    fn env_key(self, secret: &str, key: &str) -> Value {
        self.pushing(
            "containers/0/env",
            json!({ "name": key, "valueFrom": { "secretKeyRef": { "name": secret, "key": key } } }),
        )
    }

    fn env_from(self, secret: &str) -> Value {
        self.pushing("containers/0/envFrom", json!({ "secretRef": { "name": secret } }))
    }

    fn env_from_config(self, config_map: &str) -> Value {
        self.pushing("containers/0/envFrom", json!({ "configMapRef": { "name": config_map } }))
    }

    /// Adds a volume with that source, mounted by the first container.
    fn mounting(self, name: &str, source: Value) -> Value {
        let mount = json!({ "name": name, "mountPath": format!("/{name}") });
        self.pushing("volumes", source.with(json!({ "name": name }))).pushing("containers/0/volumeMounts", mount)
    }
}

impl Edit for Value {
    fn value(self) -> Value {
        self
    }
}
