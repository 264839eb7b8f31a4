//! akv2k8s, External Secrets and the Secrets Store CSI driver.

use jiff::SignedDuration;

use super::Parser;
use super::meta::condition;
use crate::model::{
    ExternalSecret, Id, KeySet, KeyVaultSecret, Kind, LocalId, Meta, MountStatus, Name, Output, ProviderClass,
    Readiness, Refresh, VaultObject,
};
use crate::observe::Json;
use crate::observe::redact::redact;
use crate::settings::{parse_duration, parse_switch};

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
    let (spec, status) = (&json["spec"], &json["status"]);
    let target = &spec["target"];
    let name = target["name"].non_empty().unwrap_or(&meta.id.name);
    ExternalSecret {
        target: (!target["manifest"].exists()).then(|| LocalId::new(Kind::Secret, name)),
        creation: target["creationPolicy"].str().parse().unwrap_or_default(),
        keys: promised_keys(spec),
        copies_metadata: !target["template"].exists(),
        refresh: refresh(spec),
        refreshed: status["refreshTime"].time(),
        synced_generation: status["syncedResourceVersion"].str().split_once('-').and_then(|(at, _)| at.parse().ok()),
        state: sync_state(condition(json, "Ready"), |word| word == name || word == meta.id.name),
    }
}

fn promised_keys(spec: &Json) -> Box<[Name]> {
    let template = &spec["target"]["template"];
    let has_content = template["data"].entries().next().is_some() || !template["templateFrom"].items().is_empty();
    let replaced = has_content && template["mergePolicy"].str() != "Merge";
    let fetched = spec["data"].items().iter().filter(|_| !replaced).filter_map(|entry| entry["secretKey"].non_empty());
    // A template's key may itself be a template.
    let templated = template["data"].entries().map(|(key, _)| key).filter(|key| !key.contains("{{"));
    fetched.chain(templated).collect::<std::collections::BTreeSet<_>>().into_iter().map(Into::into).collect()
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

fn sync_state(ready: &Json, is_name: impl Fn(&str) -> bool) -> Readiness {
    let message = ready["message"].str();
    match ready["status"].str() {
        "True" if message.contains("retained") => Readiness::Retained,
        "True" => Readiness::Synced,
        "False" if message.contains("owned by another ExternalSecret") => Readiness::Refused,
        "False" => Readiness::Failing {
            since: ready["lastTransitionTime"].time().unwrap_or_default(),
            message: redact(message, is_name),
        },
        _ => Readiness::Unreported,
    }
}

/// `None` unless the pod is the driver's. The providers' pods have similar names, but take no `--nodeid`.
pub fn driver_rotates(pod: &Json) -> Option<bool> {
    pod["containers"].items().iter().find_map(|container| {
        let words = || container["command"].items().iter().chain(container["args"].items());
        let flag = |name: &str| words().rev().find_map(|word| word.str().trim_start_matches('-').strip_prefix(name));
        flag("nodeid").filter(|_| container["name"].str() == "secrets-store")?;
        // A value that is filled in from the environment may well be true.
        Some(
            flag("enable-secret-rotation")
                .is_some_and(|value| parse_switch(value.trim_start_matches('=')) != Ok(false)),
        )
    })
}

pub fn provider_class(json: &Json) -> ProviderClass {
    let secret = |synced: &Json| {
        let keys = synced["data"].items().iter().map(|entry| entry["key"].name()).collect();
        Some((LocalId::new(Kind::Secret, synced["secretName"].non_empty()?), keys))
    };
    ProviderClass { secrets: json["spec"]["secretObjects"].items().iter().filter_map(secret).collect() }
}
