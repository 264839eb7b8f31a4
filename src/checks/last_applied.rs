//! `LastAppliedPoisoned`.
//!
//! A client-side apply deletes every field that last-applied has and the manifest lacks. A custom resource refuses
//! to lose its `resourceVersion`, and the refused patch is the one that would have corrected the annotation.

use super::Verdict;
use crate::api::annotations::LAST_APPLIED;
use crate::api::{Code, Finding, Severity, text};
use crate::inputs::Scene;
use crate::model::{Meta, SyncFailure};

pub fn check(scene: &Scene, subject: &Meta, verdict: &mut Verdict) {
    let Some(poison) = &subject.poison else { return };
    let id = &subject.id;
    let apps = scene.apps_of(subject);
    let failed = apps
        .iter()
        .filter(|app| app.resource(id).is_some_and(|entry| entry.failure == Some(SyncFailure::ResourceVersion)));
    let failed: Vec<&str> = failed.map(|app| app.name()).collect();

    let mut evidence =
        vec![format!("{LAST_APPLIED} holds {}: it was applied from an export.", text::list(&poison.fields))];
    evidence.extend(poison.writer.iter().map(|writer| {
        let when = writer.at.map(|at| format!(", whose last write was at {}", text::time(at))).unwrap_or_default();
        format!("The annotation was written by {}{when}.", writer.manager)
    }));
    evidence.extend(apps.iter().map(|app| format!("{} manages it.", app.id())));

    let (severity, effect) = match failed.as_slice() {
        [] => (Severity::Warning, "the next client-side apply will be refused".to_owned()),
        apps => (
            Severity::Critical,
            format!("the sync of {} fails with \"must be specified for an update\"", text::list(apps)),
        ),
    };
    let (namespace, name) = (text::shell(&id.namespace), text::shell(&id.name));
    let fix = format!(
        "Run `kubectl annotate -n {namespace} {}/{name} {LAST_APPLIED}-`, or start the operator with \
         --repair=last-applied. ignoreDifferences cannot cure this: it changes the comparison, not the apply. Do not \
         force the sync or delete the object, which would also delete what it owns.",
        id.kind.endpoint().resource()
    );
    let message = format!("The last-applied annotation of {id} holds resourceVersion, so {effect}.");
    verdict.add(Finding::about(id, Code::LastAppliedPoisoned, severity, message).evidence(evidence).fix(fix));
}
