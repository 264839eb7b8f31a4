//! Parses Secrets and ConfigMaps, replacing each value with its digest.

use std::collections::{BTreeMap, BTreeSet};

use md5::{Digest as _, Md5};
use thin_vec::ThinVec;
use zeroize::Zeroizing;

use super::argocd_config::argocd_config;
use super::certificate;
use super::meta::managed_fields;
use super::parser::Parser;
use crate::api::annotations::LAST_APPLIED;
use crate::api::text;
use crate::client::json::Json;
use crate::model::{Certificates, ConfigObject, Digest, Id, Key, KeySet, Kind, Meta, Provenance};
use crate::observe::key::DataValue;
use crate::observe::providers::akv2k8s::md5_digest;
use crate::observe::providers::reflector;

/// Above this many keys, single keys are not hashed for comparison with akv2k8s's hash.
const MAX_VAULT_KEYS: usize = 128;
/// A longer PEM value is assumed to be a trust store, which no chart generates.
const MAX_CHAIN_BYTES: usize = 32 * 1024;

fn looks_like_certificate(value: DataValue) -> bool {
    let (text, header) = match value {
        DataValue::Base64(text) => (text.as_bytes(), "LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0t"),
        DataValue::Plain(bytes) => (bytes, "-----BEGIN CERTIFICATE-----"),
    };
    text.len() <= MAX_CHAIN_BYTES && text.starts_with(header.as_bytes())
}

type DataValues<'a> = BTreeMap<&'a str, DataValue<'a>>;

impl Parser {
    pub fn config_object(&self, meta: &Meta, json: &Json) -> ConfigObject {
        let (encoded, plain) =
            if meta.id.kind == Kind::Secret { ("data", "stringData") } else { ("binaryData", "data") };
        let encoded = json[encoded].entries().map(|(key, value)| (key, DataValue::Base64(value.str())));
        let values: DataValues = encoded
            .chain(json[plain].entries().map(|(key, value)| (key, DataValue::Plain(value.str().as_bytes()))))
            .collect();

        let synced = meta.id.kind == Kind::Secret && meta.synced().is_some();
        let last_applied = if synced { json["metadata"]["annotations"][LAST_APPLIED].str() } else { "" };
        let last_applied = Json::parse(last_applied).unwrap_or(Json::Null);
        let applied: BTreeSet<&str> =
            ["data", "stringData"].iter().flat_map(|map| last_applied[*map].entries()).map(|(key, _)| key).collect();
        let object = meta.id.key();
        let key = |(name, value): (&&str, &DataValue)| {
            let digest = self.key.data_digest(&object, name, *value);
            let is_empty = matches!(value, DataValue::Base64("") | DataValue::Plain([]));
            let applied = applied.contains(name);
            Key { name: (*name).into(), digest, is_empty, owners: 0, applied, undated: false, has_own_time: false }
        };
        let mut keys: Box<[Key]> = values.iter().map(key).collect();
        record_key_owners(&mut keys, &json["metadata"]);

        let has_lost = |map: &&str| {
            let mut applied = last_applied["metadata"][*map].entries();
            applied.any(|(key, value)| value.text().is_some() && !json["metadata"][*map][key].exists())
        };
        let labels = &json["metadata"]["labels"];
        let selectors = &self.settings.selection.resource_label_selector;
        let from_key_vault = meta.owners.iter().any(|owner| owner.kind == Some(Kind::AzureKeyVaultSecret));
        let content_at = |location: &Id| {
            let digests = values.iter().map(|(key, value)| (key, self.key.data_digest(&location.key(), key, *value)));
            Digest::of_public(digests.map(|(key, digest)| format!("{key}={digest}")))
        };
        let provenance = reflector::copy(meta, json, content_at).or_else(|| unknown_owner(meta, json));
        ConfigObject {
            provenance: provenance.map(Box::new),
            reflectable: reflector::source(meta, json, content_at).map(Box::new),
            keys,
            immutable: json["immutable"].is_true(),
            selected: selectors.iter().all(|selector| selector.matches(|key| labels[key].text())),
            vault_hashes: if from_key_vault { self.vault_hashes(&meta.id, &values) } else { ThinVec::new() },
            has_applied_manifest: last_applied.exists(),
            lost_key: applied.iter().any(|key| !values.contains_key(key))
                || ["labels", "annotations"].iter().any(has_lost),
            from_string_data: json["stringData"].exists()
                || last_applied["stringData"].exists()
                || (synced
                    && managed_fields(&json["metadata"]).any(|entry| entry["fieldsV1"]["f:stringData"].exists())),
            certificates: certificates(meta, &values),
            argocd: self.settings.checks.is_argocd_config(&meta.id).then(|| argocd_config(json).into()),
        }
    }

    /// Computes akv2k8s's hash for every set of keys that an AzureKeyVaultSecret can write: a single key, the
    /// basic-auth pair, the TLS pair, or all keys. This is done while parsing because the values are not kept.
    fn vault_hashes(&self, id: &Id, values: &DataValues) -> ThinVec<(KeySet, Digest)> {
        let hash = |keys: &[&str]| {
            let mut md5 = Md5::new();
            for key in keys {
                md5.update(key);
                md5.update(&*values.get(key)?.bytes());
            }
            let hex: String = md5.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
            Some(md5_digest(&self.key, id, &Zeroizing::new(hex)))
        };
        let all: Vec<&str> = values.keys().copied().collect();
        let singles = if all.len() <= MAX_VAULT_KEYS { all.as_slice() } else { &[] };
        let named = singles.chunks(1).chain([["password", "username"].as_slice(), &["tls.crt", "tls.key"]]);
        let named =
            named.filter_map(|keys| Some((KeySet::Named(keys.iter().copied().map(Into::into).collect()), hash(keys)?)));
        let mut hashes: ThinVec<_> = named.chain(hash(&all).map(|digest| (KeySet::All, digest))).collect();
        hashes.shrink_to_fit();
        hashes
    }
}

fn certificates(meta: &Meta, values: &DataValues) -> Option<Box<Certificates>> {
    let deployed = meta.synced().is_some()
        || meta.was_installed_by_helm()
        || meta.tracked_instance().is_some()
        || meta.hook().is_some();
    if meta.id.kind != Kind::Secret || !deployed {
        return None;
    }
    let candidates = values.iter().filter(|(_, value)| looks_like_certificate(**value));
    certificate::summarize(candidates.map(|(key, value)| (*key, value.bytes()))).map(Box::new)
}

/// The owner of a Secret, if it is a custom resource that is not watched.
fn unknown_owner(meta: &Meta, json: &Json) -> Option<Provenance> {
    if meta.id.kind != Kind::Secret || meta.owners.iter().any(|owner| owner.kind.is_some_and(Kind::is_provider)) {
        return None;
    }
    json.at("metadata.ownerReferences").items().iter().find_map(|owner| {
        let (group, kind) = (owner["apiVersion"].str().split_once('/')?.0, owner["kind"].str());
        let is_unknown = group.contains('.') && Kind::find(group, kind).is_none();
        is_unknown.then(|| Provenance::UnknownOwner(text::clip(&format!("{kind}.{group}"), 200).into()))
    })
}

fn record_key_owners(keys: &mut [Key], metadata: &Json) {
    for (index, entry) in managed_fields(metadata).take(u16::BITS as usize).enumerate() {
        let maps = ["f:data", "f:stringData", "f:binaryData"].map(|map| &entry["fieldsV1"][map]);
        let owned = || maps.iter().flat_map(|map| map.entries()).filter_map(|(field, _)| field.strip_prefix("f:"));
        let owns_one_field = owned().count() == 1 && !entry["fieldsV1"]["f:metadata"].exists();
        for name in owned() {
            if let Ok(at) = keys.binary_search_by(|key| key.name.as_str().cmp(name)) {
                keys[at].has_own_time = owns_one_field && keys[at].owners == 0;
                keys[at].owners |= 1 << index;
            }
        }
    }
}
