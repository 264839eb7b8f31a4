//! Asks Argo CD to refresh or sync, through the Application alone.

use serde_json::{Value, json};

use super::Writer;
use super::writer::path;
use crate::api::FIELD_MANAGER;
use crate::model::{OPERATION_MARKER, REFRESH};
use crate::observe::{ApiError, get};
use crate::plan::{SyncRequest, Target};

impl Writer {
    pub async fn hard_refresh(&self, app: &Target) -> Result<(), ApiError> {
        self.patch_as_judged(app, |_| json!({ "metadata": { "annotations": { REFRESH: "hard" } } })).await
    }

    /// Through 3.5 Argo CD merges the state of an operation into that of the last one, and so would inherit a
    /// self-heal's list of resources, or take hooks for done. Its own API server clears the state, as this does.
    pub async fn sync(&self, app: &Target, request: &SyncRequest) -> Result<(), ApiError> {
        let patch =
            |live: &Value| json!({ "operation": operation(live, request), "status": { "operationState": null } });
        self.patch_as_judged(app, patch).await
    }

    /// Fails with 409 if the app has changed since it was judged. Its generation moves with its status too.
    async fn patch_as_judged(&self, app: &Target, patch: impl FnOnce(&Value) -> Value) -> Result<(), ApiError> {
        let live = get(&self.client, &path(app)).await?.value();
        let metadata = &live["metadata"];
        if metadata["uid"] != app.uid.to_string() || metadata["generation"] != app.generation {
            return Err(ApiError::refused(409, "the Application has changed meanwhile"));
        }
        let mut patch = patch(&live);
        patch["metadata"]["resourceVersion"] = metadata["resourceVersion"].clone();
        self.merge_patch(&path(app), &patch).await.map(drop)
    }
}

/// The controller reads the options of a sync from the operation, and never from the spec.
fn operation(app: &Value, request: &SyncRequest) -> Value {
    let (policy, compared) = (&app["spec"]["syncPolicy"], &app["status"]["sync"]);
    let several = compared["revisions"].as_array().is_some_and(|revisions| !revisions.is_empty());
    let revision = if several { "revisions" } else { "revision" };
    // A merge patch leaves out what is null.
    json!({
        "initiatedBy": { "username": FIELD_MANAGER, "automated": request.automated },
        "info": [{ "name": OPERATION_MARKER, "value": request.marker }],
        "retry": policy["retry"],
        "sync": { revision: compared[revision], "prune": request.prune, "syncOptions": policy["syncOptions"] },
    })
}
