//! Performs the writes that replace a workload's pods.

use jiff::Timestamp;
use json_patch::jsonptr::PointerBuf;
use json_patch::{AddOperation, PatchOperation, RemoveOperation, ReplaceOperation, TestOperation};
use serde_json::{Value, json};

use crate::api::annotations::{INPUTS, reloader};
use crate::api::text;
use crate::client::error::ApiError;
use crate::client::writer::{Writer, tolerate};
use crate::decide::action::{EnvPosition, MarkerPlace, WriteTarget};
use crate::model::{Marker, TemplateShape};

impl Writer {
    pub(super) async fn mark(
        &self,
        target: &WriteTarget,
        marker: &Marker,
        place: &MarkerPlace,
    ) -> Result<(), ApiError> {
        let operation = match place {
            MarkerPlace::Annotation(shape) => annotate_template(*shape, INPUTS, marker.to_string()),
            MarkerPlace::ReloadedFrom { shape, source, container, at } => {
                // Format the JSON by hand, because tools that read Reloader's marker may rely on the order of its
                // fields.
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
            MarkerPlace::Variable { container, name, position } => {
                let (container, variable) =
                    (container.to_string(), json!({ "name": name, "value": marker.to_string() }));
                let env = ["spec", "template", "spec", "containers", &container, "env"];
                match position {
                    EnvPosition::First => add(env, json!([variable])),
                    EnvPosition::Append => add(env.into_iter().chain(["-"]), variable),
                    EnvPosition::Replace(at) => {
                        let path = PointerBuf::from_tokens(env).with_trailing_token(*at);
                        PatchOperation::Replace(ReplaceOperation { path, value: variable })
                    }
                }
            }
        };
        self.edit(target, [operation]).await
    }

    pub(super) async fn restart_at(&self, target: &WriteTarget, at: Timestamp) -> Result<(), ApiError> {
        self.edit(target, [add(["spec", "restartAt"], text::time(at).into())]).await
    }

    pub(super) async fn resume(&self, target: &WriteTarget, annotation: &str) -> Result<(), ApiError> {
        let path = PointerBuf::from_tokens(["metadata", "annotations", annotation]);
        self.edit(target, [add(["spec", "paused"], false.into()), PatchOperation::Remove(RemoveOperation { path })])
            .await
    }

    /// The Eviction API honours PodDisruptionBudgets, and returns 429 while a budget forbids the eviction.
    pub(super) async fn evict(&self, pod: &WriteTarget) -> Result<(), ApiError> {
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": { "name": pod.id.name, "namespace": pod.id.namespace },
            "deleteOptions": { "preconditions": { "uid": pod.uid } },
        });
        tolerate(self.create_subresource(&pod.url(), "eviction", &eviction).await, &[404])
    }

    /// Sends a JSON patch that fails if the target's UID or generation has changed since it was evaluated. A
    /// resourceVersion precondition would also fail on every status update.
    async fn edit<const N: usize>(&self, target: &WriteTarget, edits: [PatchOperation; N]) -> Result<(), ApiError> {
        let test = |field: &str, value: Value| {
            PatchOperation::Test(TestOperation { path: PointerBuf::from_tokens(["metadata", field]), value })
        };
        let preconditions = [test("uid", json!(target.uid)), test("generation", json!(target.generation))];
        let patch = json_patch::Patch(preconditions.into_iter().chain(edits).collect());
        self.patch(&target.url(), kube::api::Patch::Json(patch)).await.map(drop)
    }
}

fn annotate_template(shape: TemplateShape, key: &str, value: String) -> PatchOperation {
    match shape {
        TemplateShape::NoMetadata => add(["spec", "template", "metadata"], json!({ "annotations": { key: value } })),
        TemplateShape::NoAnnotations => add(["spec", "template", "metadata", "annotations"], json!({ key: value })),
        TemplateShape::Annotated => add(["spec", "template", "metadata", "annotations", key], value.into()),
    }
}

fn add<'a>(path: impl IntoIterator<Item = &'a str>, value: Value) -> PatchOperation {
    PatchOperation::Add(AddOperation { path: PointerBuf::from_tokens(path), value })
}
