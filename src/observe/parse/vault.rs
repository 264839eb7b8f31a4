//! akv2k8s, External Secrets and the Secrets Store CSI driver.

use super::Parser;
use crate::model::{
    ExternalSecret, Id, KeySet, KeyVaultSecret, Kind, LocalId, Meta, MountStatus, Output, ProviderClass, VaultObject,
};
use crate::observe::Json;

impl Parser {
    pub(super) fn key_vault_secret(&self, meta: &Meta, json: &Json) -> KeyVaultSecret {
        let (vault, status) = (&json["spec"]["vault"], &json["status"]);
        let output = |(kind, field, name_field, hash_field): (Kind, &str, &str, &str)| {
            let output = &json["spec"]["output"][field];
            let target = LocalId::new(kind, output["name"].non_empty()?);
            // The status is never cleared, so after a rename it describes the old output.
            let hash = status[hash_field]
                .non_empty()
                .filter(|_| status[name_field].non_empty().is_none_or(|name| name == target.name));
            let hash = hash.map(|md5| self.vault_hash(&target.within(&meta.id.namespace), md5));
            Some(Output { target, keys: written_keys(vault["object"]["type"].str(), output), hash })
        };
        let outputs = [
            (Kind::Secret, "secret", "secretName", "secretHash"),
            (Kind::ConfigMap, "configMap", "configMapName", "configMapHash"),
        ];
        KeyVaultSecret {
            object: VaultObject {
                vault: vault["name"].name(),
                name: vault["object"]["name"].name(),
                version: vault["object"]["version"].name(),
            },
            outputs: outputs.into_iter().filter_map(output).collect(),
            heartbeat: status["lastAzureUpdate"].time(),
        }
    }

    pub(super) fn mount_status(&self, meta: &Meta, json: &Json) -> MountStatus {
        let class = json["status"]["secretProviderClassName"].name();
        let objects = json["status"]["objects"].items().iter();
        let mut versions: Vec<String> =
            objects.map(|object| format!("{}\0{}\0", object["id"].str(), object["version"].str())).collect();
        versions.sort_unstable();
        // Some providers use a hash of the value as its version.
        let class_id = Id::new(Kind::SecretProviderClass, &meta.id.namespace, &class);
        let versions = (!versions.is_empty()).then(|| self.key.digest(&class_id, "", versions.concat().as_bytes()));
        MountStatus { class, versions }
    }
}

fn written_keys(object_type: &str, output: &Json) -> KeySet {
    let data_key = [output["dataKey"].str()];
    let keys: &[&str] = match (object_type, output["type"].str()) {
        ("multi-key-value-secret", _) => return KeySet::All,
        ("secret", "kubernetes.io/basic-auth") => &["password", "username"],
        ("secret", "kubernetes.io/dockerconfigjson") => &[".dockerconfigjson"],
        ("secret", "kubernetes.io/dockercfg") => &[".dockercfg"],
        ("secret", "kubernetes.io/ssh-auth") => &["ssh-privatekey"],
        ("secret" | "certificate", "kubernetes.io/tls") => &["tls.crt", "tls.key"],
        _ => &data_key,
    };
    KeySet::Named(keys.iter().copied().filter(|key| !key.is_empty()).map(Into::into).collect())
}

pub fn external_secret(meta: &Meta, json: &Json) -> ExternalSecret {
    let target = &json["spec"]["target"];
    let name = target["name"].non_empty().unwrap_or(&meta.id.name);
    ExternalSecret { target: (!target["manifest"].exists()).then(|| LocalId::new(Kind::Secret, name)) }
}

pub fn provider_class(json: &Json) -> ProviderClass {
    let secret = |synced: &Json| {
        let keys = synced["data"].items().iter().map(|entry| entry["key"].name()).collect();
        Some((LocalId::new(Kind::Secret, synced["secretName"].non_empty()?), keys))
    };
    ProviderClass { secrets: json["spec"]["secretObjects"].items().iter().filter_map(secret).collect() }
}
