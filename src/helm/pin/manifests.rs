//! Builds the ExternalSecrets or AzureKeyVaultSecrets that copy the pinned values from the vault into the new Secrets.

use serde_json::{Value, json};

use super::originals::Vault;
use super::recover::{Pinned, PinnedKey, slug};
use crate::model::Kind;

/// `version` is the API version in which the cluster serves ExternalSecret or AzureKeyVaultSecret.
pub fn manifests(secrets: &[Pinned], vault: &Vault, version: &str) -> Vec<Value> {
    match vault {
        Vault::Store { kind, name } => {
            let store = json!({"kind": kind, "name": name});
            secrets.iter().map(|secret| external_secret(secret, &store, version)).collect()
        }
        Vault::KeyVault(name) => secrets.iter().flat_map(|secret| key_vault_secrets(secret, name, version)).collect(),
    }
}

impl PinnedKey<'_> {
    /// Whether the vault holds the value in base64.
    pub fn is_encoded(&self) -> bool {
        self.original.is_some_and(|(_, content)| content.binary)
    }
}

fn external_secret(secret: &Pinned, store: &Value, version: &str) -> Value {
    let data = secret.entries.iter().map(|entry| {
        let mut item = json!({"secretKey": entry.key, "remoteRef": {"key": entry.vault_key}});
        if entry.is_encoded() {
            item["remoteRef"]["decodingStrategy"] = "Base64".into();
        }
        item
    });
    let mut target = json!({"name": secret.object.name});
    if !secret.secret_type.is_empty() {
        target["template"] = json!({"type": secret.secret_type});
    }
    let spec = json!({"secretStoreRef": store, "target": target, "data": data.collect::<Vec<_>>()});
    object(Kind::ExternalSecret, version, secret, &secret.object.name, spec)
}

/// One AzureKeyVaultSecret per key: akv2k8s writes one key per object, and several objects may share a Secret. The
/// Secrets are always Opaque, because akv2k8s expects another format in the vault for a typed Secret.
fn key_vault_secrets(secret: &Pinned, vault: &str, version: &str) -> Vec<Value> {
    let name = |entry: &PinnedKey| slug(&format!("{}-{}", secret.object.name, entry.key), 240);
    let manifest = |(index, entry): (usize, &PinnedKey)| {
        let mut output = json!({"secret": {"name": secret.object.name, "dataKey": entry.key}});
        if entry.is_encoded() {
            output["transform"] = json!(["base64decode"]);
        }
        let vault_ref = json!({"name": vault, "object": {"name": entry.vault_key, "type": "secret"}});
        let is_taken = secret.entries[..index].iter().any(|earlier| name(earlier) == name(entry));
        let name = if is_taken { format!("{}-{index}", name(entry)) } else { name(entry) };
        object(Kind::AzureKeyVaultSecret, version, secret, &name, json!({"vault": vault_ref, "output": output}))
    };
    secret.entries.iter().enumerate().map(manifest).collect()
}

fn object(kind: Kind, version: &str, secret: &Pinned, name: &str, spec: Value) -> Value {
    json!({
        "apiVersion": kind.endpoint().api_version(version),
        "kind": kind.name(),
        "metadata": {"name": name, "namespace": secret.object.namespace},
        "spec": spec,
    })
}
