//! The writes that replace pods.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Writer;
use super::writer::{path, tolerate};
use crate::api::annotations::{INPUTS, reloader};
use crate::api::text;
use crate::model::{Marker, TemplateShape};
use crate::observe::ApiError;
use crate::plan::{MarkerPlace, Target, VariableSlot};

impl Writer {
    pub(super) async fn mark(&self, target: &Target, marker: &Marker, place: &MarkerPlace) -> Result<(), ApiError> {
        let operation = match place {
            MarkerPlace::Annotation(shape) => annotate_template(*shape, INPUTS, marker.to_string()),
            MarkerPlace::ReloadedFrom { shape, source, container, at } => {
                // Written out, because tools that read Reloader's marker may rely on the order of its fields.
                let note = format!(
                    r#"{{"type":{},"name":{},"namespace":{},"hash":{},"containerRefs":[{}],"observedAt":{}}}"#,
                    json!(source.kind.name().to_uppercase()),
                    json!(source.name),
                    json!(target.id.namespace),
                    json!(marker.to_string()),
                    json!(container),
                    at.as_second(),
                );
                annotate_template(*shape, reloader::LAST_RELOADED_FROM, note)
            }
            MarkerPlace::Variable { container, name, slot } => {
                let env = format!("/spec/template/spec/containers/{container}/env");
                let variable = json!({ "name": name, "value": marker.to_string() });
                match slot {
                    VariableSlot::First => add(env, json!([variable])),
                    VariableSlot::Append => add(format!("{env}/-"), variable),
                    VariableSlot::Replace(at) => {
                        json!({ "op": "replace", "path": format!("{env}/{at}"), "value": variable })
                    }
                }
            }
        };
        self.edit(target, [operation]).await
    }

    pub(super) async fn restart_at(&self, target: &Target, at: Timestamp) -> Result<(), ApiError> {
        self.edit(target, [add("/spec/restartAt".into(), text::time(at).into())]).await
    }

    pub(super) async fn resume(&self, target: &Target, annotation: &str) -> Result<(), ApiError> {
        let remove = json!({ "op": "remove", "path": format!("/metadata/annotations/{}", pointer(annotation)) });
        self.edit(target, [add("/spec/paused".into(), false.into()), remove]).await
    }

    /// The Eviction API honours PodDisruptionBudgets, and answers 429 while one forbids it.
    pub(super) async fn evict(&self, pod: &Target) -> Result<(), ApiError> {
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": { "name": pod.id.name, "namespace": pod.id.namespace },
            "deleteOptions": { "preconditions": { "uid": pod.uid } },
        });
        tolerate(self.create(&format!("{}/eviction", path(pod)), &eviction).await, &[404])
    }
}

fn annotate_template(shape: TemplateShape, key: &str, value: String) -> Value {
    match shape {
        TemplateShape::NoMetadata => add("/spec/template/metadata".into(), json!({ "annotations": { key: value } })),
        TemplateShape::NoAnnotations => add("/spec/template/metadata/annotations".into(), json!({ key: value })),
        TemplateShape::Annotated => add(format!("/spec/template/metadata/annotations/{}", pointer(key)), value.into()),
    }
}

fn add(path: String, value: Value) -> Value {
    json!({ "op": "add", "path": path, "value": value })
}

fn pointer(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}
