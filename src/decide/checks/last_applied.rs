//! `LastAppliedPoisoned`: an object's last-applied annotation contains `resourceVersion`.
//!
//! A client-side apply deletes every field that is in the annotation but not in the manifest. The API server rejects a
//! patch that removes the `resourceVersion` of a custom resource. That same patch would have corrected the annotation,
//! so every later apply fails too.

use crate::api::annotations::LAST_APPLIED;
use crate::api::{Code, Finding, Severity, text};
use crate::decide::command::{Cluster, Command};
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::model::{Application, Kind, ManagedResource, Object, ObjectKey, SecretProvider, SyncFailure, View};

const API_ERROR: &str = "\"must be specified for an update\"";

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
    evidence.extend(subject.view().and_then(|provider| akv2k8s_evidence(provider, vault_is_stale)).map(str::to_owned));

    let (severity, effect) = match failed.as_slice() {
        [] => (Severity::Warning, "the next client-side apply will be refused".to_owned()),
        apps => (Severity::Critical, format!("the sync of {} fails with {API_ERROR}", text::list(apps))),
    };
    let message = format!("The last-applied annotation of {id} holds resourceVersion, so {effect}.");
    let flags = &ctx.settings.clusters;
    let repair = Command::new(flags, Cluster::Destination, "syncproof repair").namespace(&id.namespace);
    let repair = repair.arg(format!("{}/{}", id.kind.endpoint().resource(), id.name));
    let fix = fix(&repair, Command::kubectl(flags, "annotate", &subject.meta));
    // One export usually covers many objects of a kind, and one `repair` cleans them all.
    let finding = Finding::about(id, Code::LastAppliedPoisoned, severity, message);
    results.add(finding.related([ObjectKey::definition_of(id.kind)]).evidence(evidence).fix(fix));
}

/// Reports the app's objects that syncproof does not watch. For those, the failed sync is the only evidence.
pub fn check_app(ctx: &Context, app: View<Application>, results: &mut Results) {
    for entry in ctx.unwatched_poisoned_resources(app) {
        let object = entry.key();
        let message = format!(
            "The sync of {} fails on {object} with {API_ERROR}: its last-applied annotation holds resourceVersion.",
            app.name()
        );
        let place =
            (!app.destination.local).then(|| format!("The object is in the cluster {}.", app.destination.cluster));
        let ManagedResource { kind, version, group, namespace, name, .. } = entry;
        let command = |start| Command::new(&ctx.settings.clusters, Cluster::of(&app), start).namespace(namespace);
        let repair = command("syncproof repair").arg(format!("{kind}.{group}/{name}"));
        let annotate = command("kubectl annotate").arg(format!("{kind}.{version}.{group}/{name}"));
        let finding = Finding::new(Code::LastAppliedPoisoned, Severity::Critical, object, message)
            .related(entry.id().map(|id| ObjectKey::definition_of(id.kind)))
            .evidence([
                "This is inferred from the sync error. The only other cause is a manifest that sets resourceVersion.",
            ])
            .evidence(place)
            .fix(fix(&repair, annotate));
        results.add(finding);
    }
}

/// Says that akv2k8s is not the cause, because users tend to suspect the controller first.
fn akv2k8s_evidence(provider: View<SecretProvider>, is_stale: bool) -> Option<&'static str> {
    match provider.last_success {
        _ if provider.kind() != Kind::AzureKeyVaultSecret => None,
        _ if is_stale => {
            Some("akv2k8s is not polling this object. That is a separate problem (VaultSyncStale), not the cause.")
        }
        Some(_) if !provider.outputs.is_empty() => {
            Some("akv2k8s is healthy and not the cause: it is still polling this object, and writes only its status.")
        }
        _ => None,
    }
}

fn fix(repair: &Command, annotate: Command) -> String {
    format!(
        "Run `{repair}`, or start the operator with --repair=last-applied. With kubectl alone, `{}` removes the whole \
         annotation. ignoreDifferences cannot fix this: it changes the comparison, not the apply. Do not force the \
         sync or delete the object, which would also delete what it owns.",
        annotate.removing(LAST_APPLIED)
    )
}
