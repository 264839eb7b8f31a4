//! Runs a CronJob, or runs a Job again. Jobs are copied as plain JSON, to keep fields that this program does not know.

use serde_json::{Map, Value, json};

use crate::api::annotations::{BACKUP_OF, ORIGINAL, PREFIX, REPLACES_UID, reloader};
use crate::client::error::ApiError;
use crate::client::request::get;
use crate::client::urls::collection_url;
use crate::client::writer::Writer;
use crate::decide::action::WriteTarget;

/// The labels that the API server adds to link a Job to its pods.
const GENERATED_LABELS: [&str; 4] =
    ["controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name"];

/// A label or annotation whose key contains one of these makes a controller act on the Job. Kueue, for one, would start
/// a suspended Job.
const ACTIVE_KEYS: [&str; 6] =
    ["argocd.argoproj.io/", "helm.sh/", "kubectl.kubernetes.io/", "kueue.x-k8s.io/", reloader::DOMAIN, PREFIX];

impl Writer {
    pub(super) async fn run_job(&self, cron_job: &WriteTarget, name: &str) -> Result<(), ApiError> {
        let Some(live) = self.read(cron_job).await? else { return Ok(()) };
        let template = &live["spec"]["jobTemplate"];
        let mut annotations = object_or_empty(&template["metadata"]["annotations"]);
        annotations.insert("cronjob.kubernetes.io/instantiate".into(), "manual".into());
        let owner = json!({
            "apiVersion": "batch/v1",
            "kind": "CronJob",
            "name": cron_job.id.name,
            "uid": cron_job.uid,
            "controller": true,
        });
        let metadata = json!({
            "name": name,
            "labels": template["metadata"]["labels"],
            "annotations": annotations,
            "ownerReferences": [owner],
        });
        self.create_job(cron_job, metadata, template["spec"].clone()).await
    }

    /// Deletes the Job only once the API server has accepted its copy.
    pub(super) async fn back_up_and_delete_job(&self, job: &WriteTarget, backup: &str) -> Result<(), ApiError> {
        let Some(live) = self.read(job).await? else { return Ok(()) };
        let mut metadata = live["metadata"].clone();
        remove_generated_labels(&mut metadata);
        let original = json!({
            "labels": metadata["labels"],
            "annotations": metadata["annotations"],
            "ownerReferences": metadata["ownerReferences"],
            "suspend": live["spec"]["suspend"] == true,
        });
        let annotations = json!({
            BACKUP_OF: job.id.name,
            REPLACES_UID: job.uid,
            ORIGINAL: original.to_string(),
            // Argo CD may track its objects by any label, and must not prune the backup.
            "argocd.argoproj.io/compare-options": "IgnoreExtraneous",
            "argocd.argoproj.io/sync-options": "Prune=false",
        });
        // The backup Job has no owner, which would adopt it. It has the Job's other metadata, which an admission policy
        // may require.
        let (labels, copied) = (inert(&metadata["labels"]), inert(&metadata["annotations"]));
        let mut metadata = json!({ "name": backup, "labels": labels, "annotations": copied });
        json_patch::merge(&mut metadata["annotations"], &annotations);
        self.create_job(job, metadata, reusable_spec(&live, true)).await?;
        self.delete(&job.url(), &job.uid).await
    }

    pub(super) async fn restore_job(&self, backup: &WriteTarget) -> Result<(), ApiError> {
        let Some(live) = self.read(backup).await? else { return Ok(()) };
        let annotations = &live["metadata"]["annotations"];
        let mut original: Value =
            serde_json::from_str(annotations[ORIGINAL].as_str().unwrap_or_default()).unwrap_or_default();
        // Drop `blockOwnerDeletion`. Where owner references are enforced, as on OpenShift, setting it needs a
        // permission on the owner.
        let owners = original.get_mut("ownerReferences").and_then(Value::as_array_mut).into_iter().flatten();
        for owner in owners.filter_map(Value::as_object_mut) {
            owner.remove("blockOwnerDeletion");
        }
        let metadata = json!({
            "name": annotations[BACKUP_OF],
            "labels": original["labels"],
            "annotations": original["annotations"],
            "ownerReferences": original["ownerReferences"],
        });
        self.create_job(backup, metadata, reusable_spec(&live, original["suspend"] == true)).await
    }

    /// Returns `None` if the target was deleted, or replaced by an object with another UID.
    async fn read(&self, target: &WriteTarget) -> Result<Option<Value>, ApiError> {
        match get(&self.client, &target.url()).await {
            Ok(response) => {
                let live: Value = response.value();
                Ok((live["metadata"]["uid"] == target.uid.to_string()).then_some(live))
            }
            Err(ApiError::Status { code: 404, .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Succeeds if a Job of that name already exists, because an earlier attempt must have created it.
    async fn create_job(&self, origin: &WriteTarget, metadata: Value, spec: Value) -> Result<(), ApiError> {
        let job = json!({ "apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec });
        match self.create(&collection_url("batch", "v1", "jobs", &origin.id.namespace), &job).await {
            // Match the reason, not the status code. A concurrent quota update also returns 409, but creates nothing.
            Err(ApiError::Status { reason, .. }) if reason == "AlreadyExists" => Ok(()),
            outcome => outcome.map(drop),
        }
    }
}

fn object_or_empty(value: &Value) -> Map<String, Value> {
    value.as_object().cloned().unwrap_or_default()
}

/// The labels or annotations without the [`ACTIVE_KEYS`].
fn inert(map: &Value) -> Map<String, Value> {
    let mut map = object_or_empty(map);
    map.retain(|key, _| !ACTIVE_KEYS.iter().any(|part| key.contains(part)));
    map
}

fn reusable_spec(job: &Value, suspend: bool) -> Value {
    let mut spec = object_or_empty(&job["spec"]);
    spec.insert("suspend".into(), suspend.into());
    if job["spec"]["manualSelector"] != true {
        spec.remove("selector");
        if let Some(metadata) = spec.get_mut("template").and_then(|template| template.get_mut("metadata")) {
            remove_generated_labels(metadata);
        }
    }
    spec.into()
}

fn remove_generated_labels(metadata: &mut Value) {
    if let Some(labels) = metadata.get_mut("labels").and_then(Value::as_object_mut) {
        labels.retain(|key, _| !GENERATED_LABELS.contains(&key.as_str()));
    }
}
