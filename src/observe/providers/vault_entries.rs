//! Parses which entries of which vaults a secret provider reads, so that `rotation` can follow one entry.

use super::external_secrets::store_of;
use crate::client::json::Json;
use crate::model::{Kind, LocalId, SecretProvider, VaultEntry};
use crate::observe::yaml::parse_lenient;

/// The fields that name an entry in the `objects` of the CSI providers: Vault, Google Cloud, and then Azure and AWS.
const OBJECT_FIELDS: [&str; 3] = ["secretPath", "resourceName", "objectName"];
/// The fields that name the mounted file.
const FILE_FIELDS: [&str; 4] = ["objectAlias", "path", "fileName", "objectName"];

pub fn parse(kind: Kind, provider: &SecretProvider, json: &Json) -> Vec<VaultEntry> {
    let spec = &json["spec"];
    let whole = |vault: &Json, object: &Json, is_split| {
        vec![VaultEntry { vault: vault.name(), object: object.name(), is_split, ..VaultEntry::default() }]
    };
    match kind {
        Kind::AzureKeyVaultSecret => whole(spec.at("vault.name"), spec.at("vault.object.name"), true),
        // Its key `_raw` has the whole entry.
        Kind::VaultStaticSecret => whole(&spec["mount"], &spec["path"], false),
        Kind::ExternalSecret => external_secret(provider, spec),
        Kind::SecretProviderClass => class(spec),
        // The other kinds get a value of their own, which no second provider shares.
        _ => Vec::new(),
    }
}

fn external_secret(provider: &SecretProvider, spec: &Json) -> Vec<VaultEntry> {
    let template = spec.at("target.template");
    let is_templated = template["data"].exists() || template["templateFrom"].exists();
    let entry = |item: &Json| {
        let remote = if item["remoteRef"].exists() { &item["remoteRef"] } else { &item["extract"] };
        let key = item["secretKey"].non_empty().filter(|_| !is_templated);
        Some(VaultEntry {
            store: Some(store_of(spec, item)?),
            object: remote["key"].name(),
            property: remote["property"].name(),
            keys: key.map(|key| provider.outputs.iter().map(|output| (output.target.clone(), key.into())).collect()),
            is_split: !is_templated && !item["remoteRef"].exists(),
            ..VaultEntry::default()
        })
    };
    spec["data"].items().iter().chain(spec["dataFrom"].items()).filter_map(entry).collect()
}

fn class(spec: &Json) -> Vec<VaultEntry> {
    let parameters = &spec["parameters"];
    let vault = parameters["keyvaultName"].non_empty().unwrap_or(spec["provider"].str());
    let listed = parse_lenient(parameters["objects"].non_empty().unwrap_or(parameters["secrets"].str()));
    let entry = |item: &serde_json::Value| {
        // Azure's list is under `array`, and each of its items is YAML inside a string.
        let item = item.as_str().map_or_else(|| item.clone(), parse_lenient);
        let first = |fields: &[&str]| fields.iter().find_map(|field| item[field].as_str().filter(|it| !it.is_empty()));
        let file = first(&FILE_FIELDS).unwrap_or_default();
        let synced = spec["secretObjects"].items().iter().flat_map(|secret| {
            let keys = secret["data"].items().iter().filter(|key| key["objectName"].str() == file);
            keys.map(|key| (LocalId::new(Kind::Secret, secret["secretName"].str()), key["key"].name()))
        });
        // AWS's `jmesPath` and Azure's certificates make further files from one entry.
        let has_more_files = !item["jmesPath"].is_null() || item["objectFormat"].is_string();
        VaultEntry {
            vault: vault.into(),
            object: first(&OBJECT_FIELDS).unwrap_or_default().into(),
            property: item["secretKey"].as_str().unwrap_or_default().into(),
            keys: (!has_more_files).then(|| synced.collect()),
            ..VaultEntry::default()
        }
    };
    match listed["array"].as_array().or(listed.as_array()) {
        Some(items) => items.iter().map(entry).collect(),
        // A provider with parameters of its own may read any entry.
        None => vec![VaultEntry { vault: vault.into(), ..VaultEntry::default() }],
    }
}
