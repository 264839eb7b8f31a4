//! `LastAppliedPoisoned`.
//!
//! A client-side apply deletes every field that last-applied has and the manifest lacks. A custom resource refuses
//! to lose its `resourceVersion`, and the refused patch is the one that would have corrected the annotation.

use crate::api::annotations::LAST_APPLIED;
use crate::api::{Code, Finding, Severity, text};
use crate::decide::command::{Cluster, Command};
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::model::{Application, Kind, ManagedResource, Object, SecretProvider, SyncFailure, View};

const REFUSAL: &str = "\"must be specified for an update\"";

/// `vault_is_stale` is the outcome of `VaultSyncStale` for the same subject.
pub fn check(ctx: &Context, subject: &Object, vault_is_stale: bool, results: &mut Results) {
    let Some(poison) = &subject.meta.poison else { return };
    let id = &subject.meta.id;
    let apps = ctx.apps_of(&subject.meta);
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
    evidence.extend(subject.view().and_then(|source| akv2k8s(source, vault_is_stale)).map(str::to_owned));

    let (severity, effect) = match failed.as_slice() {
        [] => (Severity::Warning, "the next client-side apply will be refused".to_owned()),
        apps => (Severity::Critical, format!("the sync of {} fails with {REFUSAL}", text::list(apps))),
    };
    let message = format!("The last-applied annotation of {id} holds resourceVersion, so {effect}.");
    let flags = &ctx.settings.clusters;
    let repair = Command::new(flags, Cluster::Destination, "syncproof repair").namespace(&id.namespace);
    let repair = repair.arg(format!("{}/{}", id.kind.endpoint().resource(), id.name));
    let fix = fix(&repair, Command::kubectl(flags, "annotate", &subject.meta));
    results.add(Finding::about(id, Code::LastAppliedPoisoned, severity, message).evidence(evidence).fix(fix));
}

/// Of an object that is not watched, only the failed sync tells.
pub fn check_app(ctx: &Context, app: View<Application>, results: &mut Results) {
    for entry in ctx.refused_unseen(app) {
        let object = entry.key();
        let message = format!(
            "The sync of {} fails on {object} with {REFUSAL}: its last-applied annotation holds resourceVersion.",
            app.name()
        );
        let place = (!app.destination.local).then(|| format!("It is in the cluster {}.", app.destination.cluster));
        let ManagedResource { kind, version, group, namespace, name, .. } = entry;
        let command = |start| Command::new(&ctx.settings.clusters, Cluster::of(&app), start).namespace(namespace);
        let repair = command("syncproof repair").arg(format!("{kind}.{group}/{name}"));
        let annotate = command("kubectl annotate").arg(format!("{kind}.{version}.{group}/{name}"));
        let finding = Finding::new(Code::LastAppliedPoisoned, Severity::Critical, object, message)
            .evidence([
                "This is concluded from the error. The only other cause is a manifest that sets resourceVersion.",
            ])
            .evidence(place)
            .fix(fix(&repair, annotate));
        results.add(finding);
    }
}

/// People suspect the controller first.
fn akv2k8s(source: View<SecretProvider>, is_stale: bool) -> Option<&'static str> {
    match source.last_success {
        _ if source.kind() != Kind::AzureKeyVaultSecret => None,
        _ if is_stale => Some("akv2k8s is not polling it. That is a fault of its own (VaultSyncStale), not the cause."),
        Some(_) if !source.outputs.is_empty() => {
            Some("akv2k8s is healthy and not the cause: it is still polling this object, and writes only its status.")
        }
        _ => None,
    }
}

fn fix(repair: &Command, annotate: Command) -> String {
    format!(
        "Run `{repair}`, or start the operator with --repair=last-applied. With kubectl alone, `{}` removes the whole \
         annotation. ignoreDifferences cannot cure this: it changes the comparison, not the apply. Do not force the sync \
         or delete the object, which would also delete what it owns.",
        annotate.removing(LAST_APPLIED)
    )
}
