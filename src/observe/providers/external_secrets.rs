//! Parses the External Secrets Operator's ExternalSecret, SecretStore and ClusterSecretStore.

use std::collections::BTreeSet;

use jiff::SignedDuration;

use crate::client::json::Json;
use crate::client::redact::redact;
use crate::config::parse_duration;
use crate::model::{
    Advice, KeySet, Kind, LocalId, Meta, Name, ProviderOutput, ProviderState, ProviderTraits, Refresh, SecretProvider,
    SecretStore,
};
use crate::observe::parse::meta::condition;
use crate::observe::parse::shape::{Shape, check_shape};

const MAX_STORES: usize = 8;

const MISSING: Advice = Advice {
    evidence: "The ExternalSecret is Ready, but External Secrets also reports Ready when it skips a remote key or has \
               no Secret to merge into.",
    fix: "Check that each remote key exists. With creationPolicy Merge, something else must create the Secret.",
};

static CONTROLLER: ProviderTraits = ProviderTraits {
    refresh_annotation: Some("force-sync"),
    ..ProviderTraits::new(
        "External Secrets",
        "Check that the External Secrets controller runs, and that it handles the store's controller class",
        MISSING,
    )
};

pub fn parse(meta: &Meta, json: &Json) -> Result<SecretProvider, String> {
    check_shape(
        json,
        &[("spec", Shape::Object), ("spec.target", Shape::Object), ("status.conditions", Shape::ListOfObjects)],
    )?;
    let (spec, status) = (&json["spec"], &json["status"]);
    let target = &spec["target"];
    let name = target["name"].non_empty().unwrap_or(&meta.id.name);
    let output = ProviderOutput { target: LocalId::new(Kind::Secret, name), keys: written_keys(spec), hash: None };
    // With `target.manifest`, External Secrets writes another kind of object instead of a Secret.
    let writes_secret = !target["manifest"].exists();
    Ok(SecretProvider {
        creation: target["creationPolicy"].str().parse().unwrap_or_default(),
        may_write_other_keys: may_write_other_keys(spec),
        copies_metadata: !target["template"].exists(),
        refresh: refresh(spec),
        last_success: status["refreshTime"].time(),
        synced_generation: status["syncedResourceVersion"].str().split_once('-').and_then(|(at, _)| at.parse().ok()),
        state: sync_state(condition(json, "Ready"), |word| word == name || word == meta.id.name),
        stores: stores(spec).into_iter().take(MAX_STORES).collect(),
        ..SecretProvider::new(&CONTROLLER, writes_secret.then_some(output))
    })
}

pub fn parse_store(json: &Json) -> Result<SecretStore, String> {
    check_shape(json, &[("spec", Shape::Object), ("status.conditions", Shape::ListOfObjects)])?;
    let ready = condition(json, "Ready");
    Ok(SecretStore {
        failure: (ready["status"].str() == "False").then(|| redact(ready["message"].str(), |_| false)),
        is_restricted: !json["spec"]["conditions"].items().is_empty(),
        vault: vault_name(&json["spec"]["provider"]),
    })
}

fn vault_name(provider: &Json) -> Name {
    let host = |path: &str| Some(provider.at(path).str().parse::<http::Uri>().ok()?.host()?.to_owned());
    let key_vault = host("azurekv.vaultUrl").and_then(|host| Some(host.split('.').next()?.to_owned()));
    key_vault.or_else(|| host("vault.server")).map_or_else(|| provider.at("gcpsm.projectID").name(), Into::into)
}

fn stores(spec: &Json) -> BTreeSet<LocalId> {
    spec["data"].items().iter().chain(spec["dataFrom"].items()).filter_map(|entry| store_of(spec, entry)).collect()
}

/// An entry's `sourceRef` takes the place of `secretStoreRef`. One that names a generator needs no store.
pub fn store_of(spec: &Json, entry: &Json) -> Option<LocalId> {
    let own = &entry["sourceRef"];
    let reference = if own.exists() { &own["storeRef"] } else { &spec["secretStoreRef"] };
    let kind = reference["kind"].str().parse().ok().filter(|kind: &Kind| kind.is_store());
    Some(LocalId::new(kind.unwrap_or(Kind::SecretStore), reference["name"].non_empty()?))
}

/// The keys that the ExternalSecret is certain to write. The keys from `dataFrom` and `templateFrom` cannot be known.
fn written_keys(spec: &Json) -> KeySet {
    let template = &spec["target"]["template"];
    let data = if template_replaces_data(template) { &[] } else { spec["data"].items() };
    let fetched = data.iter().filter_map(|entry| entry["secretKey"].non_empty());
    // A template's key may itself be a template.
    let templated = template["data"].entries().map(|(key, _)| key).filter(|key| !key.contains("{{"));
    KeySet::Named(fetched.chain(templated).collect::<BTreeSet<_>>().into_iter().map(Into::into).collect())
}

fn may_write_other_keys(spec: &Json) -> bool {
    let template = &spec["target"]["template"];
    (!spec["dataFrom"].items().is_empty() && !template_replaces_data(template))
        || !template["templateFrom"].items().is_empty()
        || template["data"].entries().any(|(key, _)| key.contains("{{"))
}

fn template_replaces_data(template: &Json) -> bool {
    let has_content = template["data"].entries().next().is_some() || !template["templateFrom"].items().is_empty();
    has_content && template["mergePolicy"].str() != "Merge"
}

fn refresh(spec: &Json) -> Refresh {
    if spec["syncWindows"].exists() || spec["target"]["immutable"].is_true() {
        return Refresh::Unscheduled;
    }
    let interval = spec["refreshInterval"].text().map_or(Ok(SignedDuration::from_hours(1)), parse_duration);
    match (spec["refreshPolicy"].str(), interval) {
        ("" | "Periodic", Ok(interval)) if interval.is_positive() => Refresh::Every(interval),
        ("OnChange", _) => Refresh::OnChange,
        _ => Refresh::Unscheduled,
    }
}

fn sync_state(ready: &Json, is_name: impl Fn(&str) -> bool) -> ProviderState {
    let message = ready["message"].str();
    match ready["status"].str() {
        "True" if message.contains("retained") => ProviderState::Retained,
        "True" => ProviderState::Synced,
        "False" if message.contains("owned by another ExternalSecret") => ProviderState::Refused,
        "False" => ProviderState::Failing {
            since: Some(ready["lastTransitionTime"].time().unwrap_or_default()),
            message: redact(message, is_name),
        },
        _ => ProviderState::Unreported,
    }
}
