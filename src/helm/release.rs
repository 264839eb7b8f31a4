//! Decodes Helm's release Secrets. From the outside in, the layers are the Secret's base64, Helm's base64, gzip, JSON
//! and the YAML manifests.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use flate2::read::GzDecoder;
use jiff::Timestamp;
use serde_json::Value;
use zeroize::Zeroizing;

use super::preflight::candidates::unset_names;
use crate::client::json::Json;
use crate::model::{Digest, Name, ObjectKey};
use crate::observe::key::{DataValue, HmacKey};
use crate::observe::read::{MIB, read_at_most};
use crate::render::manifest::{data_of, each_object, text_at};
use crate::render::overrides::ValuePath;
use crate::render::values;

/// A Secret holds at most 1 MiB, and real manifests compress by a factor of 20 at most.
const MAX_UNPACKED: usize = 32 * MIB;

/// A Secret as it is in the cluster, or as Helm once applied it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SecretCopy {
    /// Empty for `Opaque`.
    pub secret_type: Name,
    pub keys: BTreeMap<Name, KeyContent>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KeyContent {
    pub digest: Digest,
    /// The value is not text. Some vaults can store only text.
    pub binary: bool,
}

/// One revision of a Helm release.
#[derive(Clone, Debug, PartialEq)]
pub struct HelmRevision {
    /// The Secret in which Helm stores this revision.
    pub record: ObjectKey,
    pub release: Name,
    pub number: u32,
    pub deployed: Option<Timestamp>,
    /// The revision did not fail and was not interrupted.
    pub succeeded: bool,
    /// The Secrets that this revision applied.
    pub secrets: BTreeMap<ObjectKey, SecretCopy>,
    /// The `existingSecret`-style values that this revision left unset. The defaults of subcharts are not included.
    pub unset: Vec<ValuePath>,
}

/// An unpacked release Secret. Its error messages follow "… cannot be read: " and never quote its content.
pub struct ReleaseRecord {
    name: ObjectKey,
    text: Zeroizing<Vec<u8>>,
}

impl ReleaseRecord {
    pub fn unpack(secret: &Json) -> Result<Self, String> {
        let name = ObjectKey::new("Secret", secret.at("metadata.namespace").str(), secret.at("metadata.name").str());
        let encoded = secret["data"]["release"].non_empty().ok_or("it has no key named release")?;
        let decode = |text: &[u8]| BASE64.decode(text).map(Zeroizing::new).map_err(|_| "it is not valid base64");
        let packed = decode(&decode(encoded.as_bytes())?)?;
        if !packed.starts_with(&[0x1f, 0x8b]) {
            return Ok(Self { name, text: packed });
        }
        let text = read_at_most(GzDecoder::new(packed.as_slice()), MAX_UNPACKED);
        Ok(Self { name, text: text.map_err(|error| format!("unpacking it failed: {error}"))? })
    }

    pub fn revision(&self, key: &HmacKey) -> Result<HelmRevision, String> {
        let release = self.json()?;
        let mut secrets = BTreeMap::new();
        self.each_secret(&release, |name, object| {
            secrets.insert(name.clone(), SecretCopy::of(key, &name, object));
        })?;
        let mut all_values = release.at("chart.values").to_value();
        values::merge(&mut all_values, release["config"].to_value(), false);
        Ok(HelmRevision {
            record: self.name.clone(),
            release: release["name"].name(),
            number: release["version"].count().ok_or("it has no revision number")?,
            deployed: release.at("info.last_deployed").time(),
            succeeded: ["deployed", "superseded", "uninstalled"].contains(&release.at("info.status").str()),
            secrets,
            unset: unset_names(&all_values),
        })
    }

    pub fn value(&self, secret: &ObjectKey, key: &str) -> Result<Option<Zeroizing<Vec<u8>>>, String> {
        let mut value = None;
        self.each_secret(&self.json()?, |name, object| {
            if name == *secret {
                value = data_of(&name, object).remove(key);
            }
        })?;
        Ok(value)
    }

    fn json(&self) -> Result<Json<'_>, String> {
        serde_json::from_slice(&self.text).ok().filter(Json::is_object).ok_or_else(|| "it is not valid JSON".into())
    }

    fn each_secret(&self, release: &Json, mut each: impl FnMut(ObjectKey, &Value)) -> Result<(), String> {
        // Count only the hooks that ran. A revision records all hooks, but an upgrade never applies install-only hooks.
        let hooks = release["hooks"].items().iter().filter(|hook| hook.at("last_run.phase").str() == "Succeeded");
        for manifest in hooks.chain([release]).map(|hook_or_release| hook_or_release["manifest"].str()) {
            each_object(manifest, &self.name.namespace, |name, _, object| {
                if name.is_secret() {
                    each(name, object);
                }
            })?;
        }
        Ok(())
    }
}

impl SecretCopy {
    pub fn of(key: &HmacKey, name: &ObjectKey, secret: &Value) -> Self {
        let content = |(data_key, value): (&str, Zeroizing<Vec<u8>>)| {
            let digest = key.data_digest(name, data_key, DataValue::Plain(&value));
            (data_key.into(), KeyContent { digest, binary: value.contains(&0) || str::from_utf8(&value).is_err() })
        };
        let secret_type = text_at(secret, "type");
        Self {
            secret_type: if secret_type == "Opaque" { "" } else { secret_type }.into(),
            keys: data_of(name, secret).into_iter().map(content).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use serde_json::json;

    use super::*;
    use crate::scenarios::fuzz;

    const VALUE: &str = "hunter2";

    fn manifest() -> String {
        format!(
            "---\n# Source: shop/templates/db.yaml\nkind: Secret\nmetadata: &meta\n  name: db\nstringData:\n  \
             password: \"{VALUE}\"\n  config: |\n    {VALUE}\ndata: {{raw: /wA=}}\n---\nkind: List\nitems: \
             [{{kind: Secret, metadata: {{name: listed}}, stringData: {{a: {VALUE}}}}}]\n"
        )
    }

    fn release(manifest: &str) -> Vec<u8> {
        let hook = |name: &str, phase: &str| {
            let manifest = format!("{{kind: Secret, metadata: {{name: {name}}}}}");
            json!({"manifest": manifest, "last_run": {"phase": phase}})
        };
        let hooks = [hook("ran", "Succeeded"), hook("skipped", "")];
        let info = json!({"status": "deployed", "last_deployed": "2026-01-02T03:04:05.678+01:00"});
        let config = json!({"password": VALUE});
        json!({"name": "shop", "version": 2, "info": info, "config": config, "manifest": manifest, "hooks": hooks})
            .to_string()
            .into()
    }

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(bytes).unwrap();
        packer.finish().unwrap()
    }

    fn read(helms_base64: &[u8]) -> Result<HelmRevision, String> {
        let secret = json!({"metadata": {"namespace": "shop"}, "data": {"release": BASE64.encode(helms_base64)}});
        ReleaseRecord::unpack(&Json::parse(&secret.to_string()).unwrap())?.revision(&HmacKey::ephemeral().unwrap())
    }

    #[test]
    fn a_revision_lists_the_secrets_that_it_applied() {
        for packed in [gzip(&release(&manifest())), release(&manifest())] {
            let revision = read(BASE64.encode(packed).as_bytes()).unwrap();
            let names: Vec<_> = revision.secrets.keys().map(|secret| secret.name.as_str()).collect();
            assert_eq!((names, revision.number, revision.succeeded), (vec!["db", "listed", "ran"], 2, true));
            let db = &revision.secrets[&ObjectKey::new("Secret", "shop", "db")];
            assert_eq!((db.keys["password"].binary, db.keys["raw"].binary), (false, true));
        }
    }

    #[test]
    fn unpacking_stops_at_the_limit() {
        let bomb = gzip(&vec![0; MAX_UNPACKED + 1]);
        assert!(read(BASE64.encode(bomb).as_bytes()).unwrap_err().contains("limit of 32 MiB"));
    }

    #[test]
    fn fuzz_damage_at_any_layer_causes_no_panic_and_no_error_that_quotes_a_value() {
        fuzz::check(1, (0..4, fuzz::splices()), |(layer, splices)| {
            let damage = |this: i32, bytes: Vec<u8>| if this == layer { fuzz::splice(bytes, &splices) } else { bytes };
            let manifest = damage(0, manifest().into());
            let packed = damage(2, gzip(&damage(1, release(&String::from_utf8_lossy(&manifest)))));
            if let Err(cause) = read(&damage(3, BASE64.encode(packed).into())) {
                assert!(!cause.is_empty() && !cause.contains(VALUE), "{cause}");
            }
        });
    }
}
