//! Running Jobs. They are copied as plain JSON, so that fields newer than this program survive.

use serde_json::{Map, Value, json};

use super::Writer;
use super::writer::{path, tolerate};
use crate::api::annotations::{ORIGINAL, REPLACES_UID, STANDS_IN_FOR};
use crate::observe::{ApiError, collection_path, get};
use crate::plan::Target;

/// What the API server adds to tie a Job to its pods.
const GENERATED_LABELS: [&str; 4] =
    ["controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name"];

impl Writer {
    pub(super) async fn run_job(&self, cron_job: &Target, name: &str) -> Result<(), ApiError> {
        let Some(live) = self.read(cron_job).await? else { return Ok(()) };
        let template = &live["spec"]["jobTemplate"];
        let mut annotations = map(&template["metadata"]["annotations"]);
        annotations.insert("cronjob.kubernetes.io/instantiate".into(), "manual".into());
        let owner = json!({ "apiVersion": "batch/v1", "kind": "CronJob", "name": cron_job.id.name, "uid": cron_job.uid, "controller": true });
        let metadata = json!({ "name": name, "labels": template["metadata"]["labels"], "annotations": annotations, "ownerReferences": [owner] });
        self.create_job(cron_job, metadata, template["spec"].clone()).await
    }

    /// Deletes the Job only once the API server has accepted its copy.
    pub(super) async fn retire_job(&self, job: &Target, stand_in: &str) -> Result<(), ApiError> {
        let Some(live) = self.read(job).await? else { return Ok(()) };
        let mut metadata = live["metadata"].clone();
        remove_generated_labels(&mut metadata);
        // The stand-in wears none of this: with Argo CD's marks it would be pruned, and with an owner adopted.
        let original = json!({
            "labels": metadata["labels"],
            "annotations": metadata["annotations"],
            "ownerReferences": metadata["ownerReferences"],
            "suspend": live["spec"]["suspend"] == true,
        });
        let annotations = json!({ STANDS_IN_FOR: job.id.name, REPLACES_UID: job.uid, ORIGINAL: original.to_string() });
        self.create_job(job, json!({ "name": stand_in, "annotations": annotations }), reusable_spec(&live, true))
            .await?;
        self.delete(&path(job), &job.uid).await
    }

    pub(super) async fn restore_job(&self, stand_in: &Target) -> Result<(), ApiError> {
        let Some(live) = self.read(stand_in).await? else { return Ok(()) };
        let notes = &live["metadata"]["annotations"];
        let mut original: Value =
            serde_json::from_str(notes[ORIGINAL].as_str().unwrap_or_default()).unwrap_or_default();
        // Where owner references are enforced, as on OpenShift, this field takes a right on the owner.
        for owner in original.get_mut("ownerReferences").and_then(Value::as_array_mut).into_iter().flatten() {
            owner.as_object_mut().map(|owner| owner.remove("blockOwnerDeletion"));
        }
        let metadata = json!({
            "name": notes[STANDS_IN_FOR],
            "labels": original["labels"],
            "annotations": original["annotations"],
            "ownerReferences": original["ownerReferences"],
        });
        self.create_job(stand_in, metadata, reusable_spec(&live, original["suspend"] == true)).await
    }

    /// `None` if that object is gone.
    async fn read(&self, target: &Target) -> Result<Option<Value>, ApiError> {
        match get(&self.client, &path(target)).await {
            Ok(answer) => {
                let live: Value = answer.value();
                Ok((live["metadata"]["uid"] == target.uid.to_string()).then_some(live))
            }
            Err(ApiError { code: 404, .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// A Job of that name that exists already is this one, from an earlier attempt.
    async fn create_job(&self, beside: &Target, metadata: Value, spec: Value) -> Result<(), ApiError> {
        let job = json!({ "apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec });
        match self.create(&collection_path("batch/v1", "jobs", &beside.id.namespace), &job).await {
            // A quota that is updated concurrently answers 409 too, and then nothing was created.
            Err(error) if error.code == 409 && !error.message.contains("already exists") => Err(error),
            outcome => tolerate(outcome, &[409]),
        }
    }
}

fn map(value: &Value) -> Map<String, Value> {
    value.as_object().cloned().unwrap_or_default()
}

fn reusable_spec(job: &Value, suspend: bool) -> Value {
    let mut spec = map(&job["spec"]);
    spec.insert("suspend".into(), suspend.into());
    if job["spec"]["manualSelector"] != true {
        spec.remove("selector");
        spec.get_mut("template").and_then(|template| template.get_mut("metadata")).map(remove_generated_labels);
    }
    spec.into()
}

fn remove_generated_labels(metadata: &mut Value) {
    if let Some(labels) = metadata.get_mut("labels").and_then(Value::as_object_mut) {
        labels.retain(|key, _| !GENERATED_LABELS.contains(&key.as_str()));
    }
}
