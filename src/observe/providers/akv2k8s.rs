//! Parses akv2k8s's AzureKeyVaultSecret.

use crate::client::json::Json;
use crate::model::{
    Advice, Digest, Id, KeySet, Kind, LocalId, Meta, ProviderOutput, ProviderState, ProviderTraits, Refresh,
    SecretProvider, VaultObject,
};
use crate::observe::key::HmacKey;
use crate::observe::parse::shape::{Shape, check_shape};

const MISSING: Advice = Advice {
    evidence: "akv2k8s raises no Event when a write to the cluster fails.",
    fix: "Read the log of the akv2k8s controller. The usual causes are a changed Secret type, an existing Secret of \
          that name that akv2k8s does not own, and a quota.",
};

static CONTROLLER: ProviderTraits = ProviderTraits {
    owning_manager: Some("azure-keyvault-controller"),
    replaces_metadata: true,
    ..ProviderTraits::new(
        "akv2k8s",
        "Look at the akv2k8s controller, its identity and its route to Azure, not at this object",
        MISSING,
    )
};

const SHAPE: [(&str, Shape); 8] = [
    ("spec", Shape::Object),
    ("spec.vault", Shape::Object),
    ("spec.vault.object", Shape::Object),
    ("spec.output", Shape::Object),
    ("spec.output.secret", Shape::Object),
    ("spec.output.secret.name", Shape::Text),
    ("spec.output.configMap", Shape::Object),
    ("status", Shape::Object),
];

/// An AzureKeyVaultSecret that is used only by the env injector has no outputs.
pub fn parse(key: &HmacKey, meta: &Meta, json: &Json) -> Result<SecretProvider, String> {
    check_shape(json, &SHAPE)?;
    let (vault, status) = (&json["spec"]["vault"], &json["status"]);
    let output = |(kind, field, name_field, hash_field): (Kind, &str, &str, &str)| {
        let output = &json["spec"]["output"][field];
        let target = LocalId::new(kind, output["name"].non_empty()?);
        // Ignore a hash that belongs to another name. akv2k8s never clears the status, so after a rename the status
        // describes the old output.
        let is_renamed = status[name_field].non_empty().is_some_and(|name| name != target.name);
        let md5 = if is_renamed { None } else { status[hash_field].non_empty() };
        let hash = md5.map(|md5| md5_digest(key, &target.within(&meta.id.namespace), md5));
        Some(ProviderOutput { target, keys: written_keys(vault["object"]["type"].str(), output), hash })
    };
    let outputs = [
        (Kind::Secret, "secret", "secretName", "secretHash"),
        (Kind::ConfigMap, "configMap", "configMapName", "configMapHash"),
    ];
    let object = &vault["object"];
    // akv2k8s writes `lastAzureUpdate` after every successful poll, whether or not the value changed.
    let last_success = status["lastAzureUpdate"].time();
    Ok(SecretProvider {
        vault_object: Some(VaultObject {
            vault: vault["name"].name(),
            name: object["name"].name(),
            version: object["version"].name(),
        }),
        refresh: Refresh::Polled,
        last_success,
        state: if last_success.is_some() { ProviderState::Synced } else { ProviderState::Unreported },
        ..SecretProvider::new(&CONTROLLER, outputs.into_iter().filter_map(output))
    })
}

/// A keyed digest of akv2k8s's MD5 of an output. The MD5 is unsalted and as sensitive as the value, so it is not kept.
pub fn md5_digest(key: &HmacKey, output: &Id, md5: &str) -> Digest {
    key.digest(&output.key(), "/akv2k8s", md5.as_bytes())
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
