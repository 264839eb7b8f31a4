//! Parses the Secrets Store CSI driver's objects: SecretProviderClass, mount status, and the driver's own pod spec.

use crate::client::json::Json;
use crate::config::parse_switch;
use crate::model::{
    Advice, Id, KeySet, Kind, LocalId, Meta, MountStatus, ProviderOutput, ProviderState, ProviderTraits, Refresh,
    SecretProvider,
};
use crate::observe::key::HmacKey;
use crate::observe::parse::shape::{Shape, check_shape};

const OUTPUT_MISSING: Advice = Advice {
    evidence: "A running pod mounts the SecretProviderClass.",
    fix: "Set `syncSecret.enabled: true` in the values of the driver's chart, and check that each objectName in \
          secretObjects is the name of a mounted file.",
};

static CONTROLLER: ProviderTraits = ProviderTraits {
    key_missing: Advice {
        evidence: "Before v1.6, the driver changes an existing Secret only when it rotates.",
        fix: "Check that the objectName is the name of a mounted file, and turn rotation on or give the Secret a new \
              name. Do not restart the workloads that use the Secret: only their old pods work.",
    },
    // SecretProviderClasses that differ only in their cloud identity commonly sync the same objects.
    duplicates_agree: true,
    ..ProviderTraits::new("the CSI driver", "Check that the CSI driver runs on the pod's node", OUTPUT_MISSING)
};

pub fn parse(json: &Json) -> Result<SecretProvider, String> {
    check_shape(json, &[("spec", Shape::Object), ("spec.secretObjects", Shape::ListOfObjects)])?;
    let output = |synced: &Json| {
        let keys = KeySet::Named(synced["data"].items().iter().map(|entry| entry["key"].name()).collect());
        Some(ProviderOutput { target: LocalId::new(Kind::Secret, synced["secretName"].non_empty()?), keys, hash: None })
    };
    let outputs = json["spec"]["secretObjects"].items().iter().filter_map(output);
    // A SecretProviderClass has no status, so it always counts as synced.
    Ok(SecretProvider {
        refresh: Refresh::WhileMounted,
        state: ProviderState::Synced,
        ..SecretProvider::new(&CONTROLLER, outputs)
    })
}

pub fn mount_status(key: &HmacKey, meta: &Meta, json: &Json) -> MountStatus {
    let class = json["status"]["secretProviderClassName"].name();
    let objects = json["status"]["objects"].items().iter();
    let mut versions: Vec<String> =
        objects.map(|object| format!("{}\0{}\0", object["id"].str(), object["version"].str())).collect();
    versions.sort_unstable();
    // Keep only a digest of the versions, because some CSI providers use a hash of the value as its version.
    let class_id = Id::new(Kind::SecretProviderClass, &meta.id.namespace, &class);
    let versions = (!versions.is_empty()).then(|| key.digest(&class_id.key(), "", versions.concat().as_bytes()));
    let writers = json.at("metadata.managedFields").items().iter().filter(|it| it["fieldsV1"]["f:status"].exists());
    let written = writers.filter_map(|entry| entry["time"].time()).max();
    MountStatus { class, versions, written }
}

/// Whether the CSI driver has rotation enabled, or `None` if `pod` is not the driver's pod spec. The CSI providers'
/// pods have similar names, but take no `--nodeid`.
pub fn driver_rotates(pod: &Json) -> Option<bool> {
    pod["containers"].items().iter().find_map(|container| {
        let words = || container["command"].items().iter().chain(container["args"].items());
        let flag = |name: &str| words().rev().find_map(|word| word.str().trim_start_matches('-').strip_prefix(name));
        if container["name"].str() != "secrets-store" || flag("nodeid").is_none() {
            return None;
        }
        // Any value but false counts as enabled, because a value that comes from an environment variable may be true.
        Some(
            flag("enable-secret-rotation")
                .is_some_and(|value| parse_switch(value.trim_start_matches('=')) != Ok(false)),
        )
    })
}
