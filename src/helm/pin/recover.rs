//! Fills each new Secret with the original values, and names their entries in the vault.

use std::collections::BTreeMap;

use super::input::PinInput;
use super::versions::{Origin, SecretVersions};
use crate::helm::preflight::key_mapping::{Fill, KeyOf};
use crate::helm::release::KeyContent;
use crate::model::{Digest, Name, ObjectKey};

/// Azure Key Vault's limit on the length of a name, the lowest among the common vaults.
const MAX_VAULT_KEY: usize = 127;

/// A Secret to create.
pub struct Pinned<'a> {
    pub object: ObjectKey,
    /// It has the name of the chart's own Secret.
    pub is_kept: bool,
    /// Empty for `Opaque`.
    pub secret_type: Name,
    pub entries: Vec<PinnedKey<'a>>,
    /// How the live Secret of this name compares with the originals. `Absent` while that is still the chart's own.
    pub comparison: Comparison,
}

pub struct PinnedKey<'a> {
    pub key: Name,
    pub vault_key: String,
    pub fill: &'a Fill,
    pub original: Option<(Origin<'a>, KeyContent)>,
    /// How the old key's live value compares with the original.
    pub live: Comparison,
    /// The revisions that applied a value other than the original.
    pub conflicting_revisions: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    Absent,
    Same,
    Differs,
}

/// Vault keys start with `prefix`, or else with the namespace.
pub fn recover<'a>(input: &'a PinInput, prefix: Option<&str>) -> Vec<Pinned<'a>> {
    let PinInput { wanted, versions, cluster, .. } = input;
    let mut vault_keys = VaultKeys::default();
    let mut pin = |(object, keys): (&ObjectKey, &'a BTreeMap<Name, Fill>)| {
        let mut entry = |(key, fill): (&Name, &'a Fill)| {
            let old = &fill.old;
            let original = old.as_ref().and_then(|old| versions.original(old, wanted.generated.as_ref()));
            let found = old.as_ref().zip(original.map(|(_, content)| content));
            let live = old.as_ref().and_then(|old| versions.before_pin(old)).map(|(_, content)| content);
            let (secret, name) = old.as_ref().map_or((object, key), |(secret, key)| (secret, key));
            PinnedKey {
                key: key.clone(),
                vault_key: vault_keys.name(prefix.unwrap_or(&secret.namespace), secret, name),
                fill,
                original,
                live: comparison(live, original),
                conflicting_revisions: found
                    .map(|(old, content)| versions.conflicting_revisions(old, content))
                    .unwrap_or_default(),
            }
        };
        let entries: Vec<PinnedKey> = keys.iter().map(&mut entry).collect();
        let has_original = |entry: &PinnedKey| {
            comparison(versions.live_content(object, &entry.key), entry.original) == Comparison::Same
        };
        let is_kept = wanted.kept_names.contains(object);
        let comparison = match versions.live.get(object) {
            None => Comparison::Absent,
            Some(_) if is_kept && !cluster.handed_over.get(object).is_some_and(|it| it.has_owner) => Comparison::Absent,
            Some(_) if entries.iter().all(has_original) => Comparison::Same,
            Some(_) => Comparison::Differs,
        };
        Pinned { object: object.clone(), is_kept, secret_type: secret_type(keys, versions), entries, comparison }
    };
    wanted.secrets.iter().filter(|(_, keys)| !keys.is_empty()).map(&mut pin).collect()
}

fn comparison(content: Option<KeyContent>, original: Option<(Origin, KeyContent)>) -> Comparison {
    match (content, original) {
        (None, _) => Comparison::Absent,
        (Some(content), Some((_, original))) if content != original => Comparison::Differs,
        _ => Comparison::Same,
    }
}

/// Keeps the old Secret's type only if the new Secret has all of its keys, because a type requires certain keys.
fn secret_type(keys: &BTreeMap<Name, Fill>, versions: &SecretVersions) -> Name {
    let mut old_secrets = keys.values().filter_map(|fill| versions.live_or_applied(&fill.old.as_ref()?.0));
    let whole = old_secrets.find(|old| old.keys.keys().all(|key| keys.contains_key(key)));
    whole.map(|old| old.secret_type.clone()).unwrap_or_default()
}

/// Assigns a distinct vault name to each value. Names use only letters, digits and hyphens, which every vault accepts.
#[derive(Default)]
struct VaultKeys(BTreeMap<String, KeyOf>);

impl VaultKeys {
    fn name(&mut self, prefix: &str, secret: &ObjectKey, key: &str) -> String {
        let plain = slug(&format!("{prefix}-{}-{key}", secret.name), MAX_VAULT_KEY);
        let this = (secret.clone(), Name::from(key));
        if *self.0.entry(plain.clone()).or_insert_with(|| this.clone()) == this {
            return plain;
        }
        let hash = Digest::of_public([secret.namespace.as_str(), &secret.name, key]).short();
        format!("{}-{hash}", slug(&plain, MAX_VAULT_KEY - hash.len() - 1))
    }
}

/// Reduces `text` to lower-case letters and digits, separated by single hyphens. A result longer than `max` is
/// truncated and ends in a hash.
pub fn slug(text: &str, max: usize) -> String {
    let words: Vec<_> = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let slug = words.join("-").to_lowercase();
    if slug.len() <= max {
        return slug;
    }
    let hash = Digest::of_public([text]).short();
    format!("{}-{hash}", slug[..max - hash.len() - 1].trim_end_matches('-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vault_keys_are_valid_and_distinct() {
        let (mut keys, long) = (VaultKeys::default(), "k".repeat(200));
        let secret = ObjectKey::new("Secret", "shop", "tls");
        let names =
            ["ca.crt", "CA_CRT", "ca.crt", &long, &format!("{long}2")].map(|key| keys.name("shop", &secret, key));
        assert_eq!((names[0].as_str(), names[2].as_str()), ("shop-tls-ca-crt", "shop-tls-ca-crt"));
        assert_eq!(names.iter().collect::<std::collections::BTreeSet<_>>().len(), 4);
        assert!(names.iter().all(|name| *name == slug(name, MAX_VAULT_KEY)), "{names:?}");
    }
}
