//! `VaultSyncStale` on a SecretStore or ClusterSecretStore. A store has no report, so each ExternalSecret that fails
//! because of it carries the finding.

use super::vault_errors::{events_hint, general_cure, latest_warning, quote};
use crate::api::{Code, Finding, Severity, text};
use crate::decide::context::Context;
use crate::model::{Id, Lookup, SecretProvider, SecretStore, View, WarningEvent};

/// The finding about the first of the provider's stores that is absent or not ready. `warning` is the provider's own.
pub fn failing(ctx: &Context, provider: View<SecretProvider>, warning: Option<View<WarningEvent>>) -> Option<Finding> {
    provider.stores.iter().find_map(|store| {
        let id = store.within(provider.namespace());
        let says = |state: &str| warning.is_some_and(|it| it.message.contains(&format!("\"{}\" {state}", id.name)));
        match ctx.store.lookup::<SecretStore>(&id) {
            // The errors of a store are shown only in a namespace that may use it.
            Lookup::Found(store) if !store.is_restricted || says("is not ready") => {
                store.failure.as_deref().map(|status| not_ready(ctx, &id, Some(status)))
            }
            Lookup::Unknown if says("is not ready") => Some(not_ready(ctx, &id, None)),
            Lookup::Absent => Some(absent(ctx, &id)),
            _ => None,
        }
    })
}

fn not_ready(ctx: &Context, id: &Id, status: Option<&str>) -> Finding {
    let warning = status.and_then(|_| latest_warning(ctx, id, None));
    let errors = format!("{} {}", warning.map_or("", |it| &it.facts.message), status.unwrap_or_default());
    let reason = status.map(|status| format!(": {status}")).unwrap_or_default();
    let cure = general_cure(&errors).unwrap_or("Fix the error that its controller reports.");
    Finding::about(id, Code::VaultSyncStale, Severity::Warning, format!("{id} is not ready{reason}."))
        .evidence(warning.map(quote))
        .fix(format!("{cure}{} The ExternalSecrets then recover by themselves, within minutes.", events_hint(ctx, id)))
}

fn absent(ctx: &Context, id: &Id) -> Finding {
    let others = ctx.store.objects(id.kind, &id.namespace).filter(|_| id.kind.is_namespaced());
    let suggestion = text::did_you_mean(&id.name, others.map(|store| &store.meta.id.name));
    Finding::about(id, Code::VaultSyncStale, Severity::Warning, format!("{id} does not exist.{suggestion}")).fix(
        "Create it, or correct secretStoreRef in Git. Without a kind, that names a SecretStore in the same namespace.",
    )
}
