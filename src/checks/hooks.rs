//! Hooks that something long-lived depends on.

use super::Verdict;
use crate::api::annotations::RENDER_STABLE;
use crate::api::{Code, Finding, Severity, text};
use crate::inputs::Scene;
use crate::model::{Id, Kind, Source, View, Workload};

/// The workloads that use `object` and outlive a sync.
pub fn dependants<'a>(scene: &Scene<'a>, object: &Id) -> Vec<View<'a, Workload>> {
    let mut readers = scene.model.readers(object);
    readers.retain(|reader| reader.kind() != Kind::Job && reader.meta.hook().is_none());
    readers
}

pub fn check_secret(scene: &Scene, secret: View<Source>, verdict: &mut Verdict) {
    if secret.kind() != Kind::Secret || !secret.meta.hook().is_some_and(|hook| hook.deleted_by_sync) {
        return;
    }
    // A controller copies the annotations of its resource, which may be a hook, onto the Secret that it writes.
    let copied = !secret.meta.owners.is_empty() && secret.meta.tracked_instance().is_none();
    let Some(app) = scene.app_name(secret.meta).filter(|_| !copied) else { return };
    let users: Vec<_> = dependants(scene, secret.id()).iter().map(|user| user.id().local()).collect();
    if users.is_empty() {
        return;
    }
    let vouched_for = scene.apps_of(secret.meta).iter().any(|app| app.meta.annotations.is_true(RENDER_STABLE));
    let message = format!(
        "{} is a hook: each full sync of {app} deletes it and creates it with whatever the chart renders then, while {} \
         depend{} on it.",
        secret.id(),
        text::list(&users),
        if users.len() == 1 { "s" } else { "" },
    );
    let marks = secret
        .meta
        .annotations
        .iter()
        .filter(|(key, _)| key.ends_with("/hook") || key.ends_with("/hook-delete-policy"));
    let finding = Finding::about(
        secret.id(),
        Code::HookSecretRecreated,
        if vouched_for { Severity::Info } else { Severity::Warning },
        message,
    )
    .evidence(marks.map(|(key, value)| format!("{key}: {value}")))
    .evidence(["Hooks are never compared, so the app can read Synced, and ignoreDifferences does not apply to them."]);
    verdict.add(finding);
}
