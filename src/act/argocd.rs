//! Asks Argo CD to refresh or sync by patching the Application.

use kube::api::Patch;
use serde_json::{Value, json};

use crate::api::FIELD_MANAGER;
use crate::api::annotations::ALLOW_SYNC;
use crate::client::error::ApiError;
use crate::client::request::get;
use crate::client::urls::ObjectUrl;
use crate::client::writer::Writer;
use crate::decide::action::{SyncRequest, WriteTarget};
use crate::model::{HYDRATE, Id, OPERATION_MARKER, REFRESH};

impl Writer {
    pub(super) async fn hard_refresh(&self, app: &WriteTarget) -> Result<(), ApiError> {
        let patch = |live: &Value| {
            // As Argo CD's own hard refresh does, also ask the source hydrator to look for a new commit.
            let hydrate = live["spec"]["sourceHydrator"].is_object().then_some((HYDRATE, "hard"));
            json!({ "metadata": { "annotations": Value::from_iter([(REFRESH, "hard")].into_iter().chain(hydrate)) } })
        };
        self.patch_if_unchanged(app, patch).await
    }

    /// Starts a sync and clears `status.operationState`, as Argo CD's own API server does. Argo CD up to 3.5 merges a
    /// new operation's state into the previous state, so the sync would otherwise inherit a self-heal's list of
    /// resources, or treat hooks as already run.
    pub(super) async fn sync(&self, app: &WriteTarget, request: &SyncRequest) -> Result<(), ApiError> {
        let patch = |live: &Value| {
            let mut patch = json!({ "operation": operation(live, request), "status": { "operationState": null } });
            if request.passes_guard {
                let sync = &patch["operation"]["sync"];
                let revisions =
                    sync["revisions"].as_array().map_or(std::slice::from_ref(&sync["revision"]), Vec::as_slice);
                let revisions: Vec<&str> = revisions.iter().filter_map(Value::as_str).collect();
                patch["metadata"] = json!({ "annotations": { ALLOW_SYNC: revisions.join(",") } });
            }
            patch
        };
        self.patch_if_unchanged(app, patch).await
    }

    /// Sets or removes `syncproof.dev/allow-sync`.
    pub async fn set_allow_sync(&self, app: &Id, value: Option<&str>) -> Result<(), ApiError> {
        let patch = json!({ "metadata": { "annotations": { ALLOW_SYNC: value } } });
        self.patch(&ObjectUrl::of(app), Patch::Merge(patch)).await.map(drop)
    }

    /// Fails with 409 if the app has changed since it was evaluated. A status update also changes an Application's
    /// generation.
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

/// Builds the `operation` field. The sync options are copied from the spec, because Argo CD's controller reads them
/// only from the operation.
fn operation(app: &Value, request: &SyncRequest) -> Value {
    let (policy, compared) = (&app["spec"]["syncPolicy"], &app["status"]["sync"]);
    let is_multi_source = compared["revisions"].as_array().is_some_and(|revisions| !revisions.is_empty());
    let revision = if is_multi_source { "revisions" } else { "revision" };
    // Auto-sync retries five times if the app has no retry policy.
    let retry = if request.automated && policy["retry"].is_null() { &json!({ "limit": 5 }) } else { &policy["retry"] };
    // Fields that the app lacks become null here, and a merge patch omits them.
    json!({
        "initiatedBy": { "username": FIELD_MANAGER, "automated": request.automated },
        "info": [{ "name": OPERATION_MARKER, "value": request.marker }],
        "retry": retry,
        "sync": { revision: compared[revision], "prune": request.prune, "syncOptions": policy["syncOptions"] },
    })
}
