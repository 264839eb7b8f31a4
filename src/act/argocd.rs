//! Asks Argo CD to refresh or sync, through the Application alone.

use kube::api::Patch;
use serde_json::{Value, json};

use crate::api::FIELD_MANAGER;
use crate::client::error::ApiError;
use crate::client::request::get;
use crate::client::writer::Writer;
use crate::decide::action::{SyncRequest, WriteTarget};
use crate::model::{OPERATION_MARKER, REFRESH};

impl Writer {
    pub(super) async fn hard_refresh(&self, app: &WriteTarget) -> Result<(), ApiError> {
        self.patch_if_unchanged(app, |_| json!({ "metadata": { "annotations": { REFRESH: "hard" } } })).await
    }

    /// Through 3.5 Argo CD merges the state of an operation into that of the last one, and so would inherit a
    /// self-heal's list of resources, or take hooks for done. Its own API server clears the state, as this does.
    pub(super) async fn sync(&self, app: &WriteTarget, request: &SyncRequest) -> Result<(), ApiError> {
        let patch =
            |live: &Value| json!({ "operation": operation(live, request), "status": { "operationState": null } });
        self.patch_if_unchanged(app, patch).await
    }

    /// Fails with 409 if the app has changed since it was judged. Its generation moves with its status too.
    async fn patch_if_unchanged(&self, app: &WriteTarget, patch: impl FnOnce(&Value) -> Value) -> Result<(), ApiError> {
        let live = get(&self.client, &app.url()).await?.value();
        let metadata = &live["metadata"];
        if metadata["uid"] != app.uid.to_string() || metadata["generation"] != app.generation {
            return Err(ApiError::status(409, "Conflict", "the Application has changed meanwhile"));
        }
        let mut patch = patch(&live);
        patch["metadata"]["resourceVersion"] = metadata["resourceVersion"].clone();
        self.patch(&app.url(), Patch::Merge(patch)).await.map(drop)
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
