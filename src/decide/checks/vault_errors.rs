//! Finds the error that a secret provider's controller reports, and the cure for a well-known error.

use jiff::Timestamp;
use serde_json::json;

use crate::api::text;
use crate::decide::command::{Cluster, Command};
use crate::decide::context::Context;
use crate::decide::workload::manual_restart::restart_afterwards;
use crate::model::{
    CLUSTER_EVENTS_NAMESPACE, ConfigObject, Id, Kind, Object, Relation, SecretProvider, View, WarningEvent,
};

/// Phrases of an error in lower case, and their cure. The first row with a phrase that the error has applies.
const CURES: &[(&[&str], &str)] = &[
    (
        &["no key could decrypt"],
        "It was sealed for another name, namespace or cluster. Seal the value again for this one, or restore the \
         sealing key and restart the controller. Do not delete the Secret.",
    ),
    (
        &["not the owner of the destination"],
        "The Secret existed first. Give the destination another name, or set spec.destination.overwrite, which replaces \
         its data.",
    ),
    (&["is not allowed from namespace"], "Add the namespace to the store's spec.conditions, or use another store."),
    (
        &["ratelimited"],
        "The CA limits further orders. Fix what made the earlier ones fail, and wait. Do not delete the Secret or force a \
         renewal.",
    ),
    (&["vault is sealed"], "Unseal Vault."),
    (
        &["connection refused", "no such host", "i/o timeout", "deadline exceeded", "no route to host"],
        "The controller cannot reach the vault. Check that the vault runs, and then its address and any network policy.",
    ),
    (&["x509:"], "The controller does not accept the vault's certificate. Renew it, or give the controller its CA."),
    (
        &["forbiddenbyfirewall", "forbiddenbyconnection"],
        "The vault's network rules refuse the controller. Allow the cluster's address, or use a private endpoint.",
    ),
    (&["secretdisabled"], "The entry is disabled in the vault. Enable it, or add a new version."),
    (
        &[
            "unable to log in",
            "auth login",
            "aadsts",
            "invalid role name",
            "invalid token",
            "name not authorized",
            "response 401",
            "code: 401",
            "code=401",
            "assumerole",
            "expiredtoken",
            "unrecognizedclient",
        ],
        "The controller cannot log in to the vault. Check its identity or role, and the vault's trust in it.",
    ),
    (
        &["does not have secrets get permission"],
        "Grant the controller's identity the permission get on the vault's secrets. A certificate with its private key \
         is read as a secret too.",
    ),
    (
        &[
            "response 403",
            "code: 403",
            "code=403",
            "permission denied",
            "permissiondenied",
            "accessdenied",
            "not authorized",
        ],
        "The vault refuses the read. Grant the controller's identity permission to read that entry.",
    ),
    (
        &[
            "response 404",
            "code: 404",
            "code=404",
            "secretnotfound",
            "resourcenotfound",
            "err: secret does not exist",
            "empty response from vault",
        ],
        "The vault has no such entry. Create it, or correct its name in Git.",
    ),
    (
        &["does not exist in secret", "cannot find secret data for key"],
        "The vault's entry lacks that property. Add it, or correct its name in Git.",
    ),
];

/// The cure for an error that any client of a vault can get. `errors` are redacted messages.
pub fn general_cure(errors: &str) -> Option<&'static str> {
    let errors = errors.to_lowercase();
    CURES.iter().find(|(phrases, _)| phrases.iter().any(|phrase| errors.contains(phrase))).map(|(_, cure)| *cure)
}

pub fn known_cure(ctx: &Context, provider: View<SecretProvider>, errors: &str) -> Option<String> {
    if errors.contains("is not managed by SealedSecret") {
        return Some(hand_to_sealed_secret(ctx, provider));
    }
    if provider.kind() != Kind::Certificate || errors.contains("rateLimited") {
        return general_cure(errors).map(Into::into);
    }
    // A missing issuer and a hanging ACME challenge look the same on the Certificate.
    let requests =
        Command::new(&ctx.settings.clusters, Cluster::Destination, "kubectl get certificaterequests.cert-manager.io");
    Some(format!(
        "`{}` shows why it is not issued. Do not delete the Secret: that loses the certificate, and starts no earlier retry.",
        requests.namespace(provider.namespace()).text("-o wide")
    ))
}

/// The controller reads the annotation only when it tries again, which takes a change of the spec.
fn hand_to_sealed_secret(ctx: &Context, sealed: View<SecretProvider>) -> String {
    let output = sealed.facts.outputs.first();
    let secret = output.and_then(|output| ctx.store.get::<ConfigObject>(&output.target.within(sealed.namespace())));
    let Some((output, secret)) = output.zip(secret) else {
        return "Restart the Sealed Secrets controller, so that it tries again.".into();
    };
    // `managed` would erase the keys that are not sealed.
    let has_other_keys = secret.keys.iter().any(|key| !output.keys.names().contains(&key.name));
    let annotation = format!("sealedsecrets.bitnami.com/{}", if has_other_keys { "patch" } else { "managed" });
    let kubectl = |verb, object| Command::kubectl(&ctx.settings.clusters, verb, object);
    let patch = json!({ "spec": { "template": { "metadata": { "annotations": { &annotation: "true" } } } } });
    let writer = secret.key_writers(None).max_by_key(|writer| writer.at);
    let written = writer
        .map(|writer| format!(" was last written by {}, and", text::without_backticks(&writer.manager)))
        .unwrap_or_default();
    format!(
        "{}{written} has no owner reference to the SealedSecret. If the sealed value is the right one, let it overwrite the Secret with `{}`, and \
         make the controller try again with `{}`.{}",
        output.target,
        kubectl("annotate", secret.meta).setting(&annotation, "true"),
        kubectl("patch", sealed.meta).merging(&patch),
        restart_afterwards(ctx, secret.id()),
    )
}

/// The most recently created warning Event that last occurred at or after `since`. Sorting by last occurrence would
/// make two repeating Events alternate in the report.
pub fn latest_warning<'a>(ctx: &Context<'a>, about: &Id, since: Option<Timestamp>) -> Option<View<'a, WarningEvent>> {
    let warnings = ctx.store.related(Relation::Describes, about).filter_map(Object::view::<WarningEvent>);
    let is_error =
        |warning: &View<WarningEvent>| !["StoreUnmaintained", "StoreDeprecated"].contains(&warning.reason.as_str());
    warnings.filter(is_error).filter(|warning| Some(warning.at) >= since).max_by_key(|warning| warning.meta.created)
}

pub fn quote(warning: View<WarningEvent>) -> String {
    format!("Event {}: {}", warning.reason, warning.message)
}

/// A sentence to append to a fix.
pub fn events_hint(ctx: &Context, id: &Id) -> String {
    let selector = format!("involvedObject.kind={},involvedObject.name={}", id.kind, id.name);
    let namespace = if id.kind.is_namespaced() { &id.namespace } else { CLUSTER_EVENTS_NAMESPACE };
    let events = Command::new(&ctx.settings.clusters, Cluster::Destination, "kubectl get events").namespace(namespace);
    format!(" `{}` shows the controller's full messages.", events.text("--field-selector").arg(selector))
}
