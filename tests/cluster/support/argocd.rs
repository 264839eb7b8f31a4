//! Builds Applications with the status that Argo CD 3 would write, and the annotations of the objects they manage.

use serde_json::{Value, json};

use super::{Fixture, JsonExt, Namespace, now, object, seconds_ago};

pub const REVISION: &str = "4f6c1d0b9a7e5c3d2b1a0f9e8d7c6b5a49382716";

/// An Application that deploys to `destination`, and is Synced and Healthy at [`REVISION`].
pub fn application(name: &str, destination: &Namespace) -> Value {
    let source = json!({"repoURL": "https://git.example.com/apps.git", "path": name, "targetRevision": "main"});
    let target = json!({"server": "https://kubernetes.default.svc", "namespace": destination.name});
    let (started, finished) = (seconds_ago(65), seconds_ago(60));
    let status = json!({
        "sync": {"status": "Synced", "revision": REVISION, "comparedTo": {"source": source, "destination": target}},
        "health": {"status": "Healthy"},
        "sourceType": "Directory",
        "reconciledAt": seconds_ago(0),
        "history": [{"id": 0, "revision": REVISION, "source": source, "deployStartedAt": started, "deployedAt": finished}],
        "operationState": {
            "operation": {"sync": {"revision": REVISION}, "initiatedBy": {"username": "admin"}},
            "phase": "Succeeded",
            "message": "successfully synced (all tasks run)",
            "startedAt": started,
            "finishedAt": finished,
            "syncResult": {"revision": REVISION, "source": source},
        },
    });
    object("Application", name)
        .with("/spec", json!({"project": "default", "source": source, "destination": target}))
        .with("/status", status)
        .with("/status/controllerNamespace", destination.name.as_str())
}

impl Namespace {
    /// Waits for an operation on the app, and ends it with `phase`. Returns the operation.
    pub fn finish_sync(&self, app: &str, phase: &str) -> Value {
        let mut live = self.wait_for(app, "to have an operation", |app| app["operation"].is_object());
        let operation = live["operation"].take();
        let result = json!({"revision": operation["sync"]["revision"], "source": live["spec"]["source"]});
        let state = json!({"operation": operation, "phase": phase, "message": "the end", "startedAt": now(), "syncResult": result});
        self.patch(app, json!({"operation": null, "status": {"operationState": state}}));
        operation
    }
}

pub trait ArgoCd {
    /// Lists an object as synced.
    fn manages(self, object: &Value) -> Value;
    /// Lists an object as a PreSync hook that has run.
    fn runs_hook(self, object: &Value) -> Value;
    /// Records that the last sync and its retries failed on `object`.
    fn failed_on(self, object: &Value, message: &str) -> Value;
    /// Adds the tracking annotation to a managed object.
    fn tracked_by(self, app: &str, namespace: &Namespace) -> Value;
    /// Makes a managed object a Helm hook with no delete policy, which each full sync deletes and creates again.
    fn helm_hook(self) -> Value;
}

impl ArgoCd for Value {
    fn manages(self, object: &Value) -> Value {
        let result = json!({"status": "Synced", "syncPhase": "Sync", "hookPhase": "Running", "message": "configured"});
        list(self, object, json!({"status": "Synced"}), result)
    }

    fn runs_hook(self, object: &Value) -> Value {
        let result = json!({"hookType": "PreSync", "syncPhase": "PreSync", "hookPhase": "Succeeded"});
        list(self, object, json!({"hook": true, "requiresPruning": true}), result)
    }

    fn failed_on(self, object: &Value, message: &str) -> Value {
        let result = json!({"status": "SyncFailed", "syncPhase": "Sync", "hookPhase": "Failed", "message": message});
        let summary = format!("one or more objects failed to apply, reason: {message} (retried 5 times).");
        list(self, object, json!({"status": "OutOfSync"}), result)
            .with("/status/sync/status", "OutOfSync")
            .with("/status/operationState/phase", "Failed")
            .with("/status/operationState/retryCount", 5)
            .with("/status/operationState/message", summary)
    }

    fn tracked_by(self, app: &str, namespace: &Namespace) -> Value {
        let id = format!("{app}:{}/{}:{}/{}", group_version(&self).0, self.text("/kind"), namespace.name, self.name());
        self.annotation("argocd.argoproj.io/tracking-id", &id)
    }

    fn helm_hook(self) -> Value {
        self.annotation("helm.sh/hook", "pre-install,pre-upgrade")
    }
}

fn list(app: Value, object: &Value, resource: Value, result: Value) -> Value {
    let (group, version) = group_version(object);
    let namespace = app.text("/spec/destination/namespace").to_owned();
    let identify = |entry: Value| {
        let entry = entry.with("/version", version).with("/kind", object.text("/kind"));
        entry.with("/namespace", namespace.as_str()).with("/name", object.name())
    };
    // Only `status.resources` leaves out an empty group.
    let resource = if group.is_empty() { resource } else { resource.with("/group", group) };
    app.with_item("/status/resources", identify(resource))
        .with_item("/status/operationState/syncResult/resources", identify(result.with("/group", group)))
}

fn group_version(object: &Value) -> (&str, &str) {
    let api_version = object.text("/apiVersion");
    api_version.split_once('/').unwrap_or(("", api_version))
}
