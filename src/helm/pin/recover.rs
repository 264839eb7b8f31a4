//! Decides which copy of each value is the original, and names its entry in the vault.

use std::collections::{BTreeMap, BTreeSet};

use super::secrets_to_pin::SecretsToPin;
use crate::helm::preflight::key_mapping::{Fill, KeyOf};
use crate::helm::release::{HelmRevision, KeyContent, SecretCopy};
use crate::model::{Digest, Name, ObjectKey};

/// Azure Key Vault's limit on the length of a name, the lowest among the common vaults.
const MAX_VAULT_KEY: usize = 127;

/// The surviving copies of the Secrets: the live ones, and those in Helm's release records.
#[derive(Default)]
pub struct SecretVersions {
    pub live: BTreeMap<ObjectKey, SecretCopy>,
    pub revisions: Vec<HelmRevision>,
    /// The `--live` flags, each `SECRET` or `SECRET/KEY`: values that were changed on purpose.
    pub take_live: Vec<String>,
}

/// A Secret to create.
pub struct Pinned<'a> {
    pub object: ObjectKey,
    /// Empty for `Opaque`.
    pub secret_type: Name,
    pub entries: Vec<PinnedKey<'a>>,
    /// How the live Secret of this name compares with the originals.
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

#[derive(Clone, Copy, PartialEq)]
pub enum Origin<'a> {
    Release(&'a HelmRevision),
    Live,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    Absent,
    Same,
    Differs,
}

impl SecretVersions {
    /// The last successful revision that applied the Secret, since that copy was in use when Argo CD took over. Falls
    /// back to the last failed revision.
    fn applied(&self, secret: &ObjectKey) -> Option<(&HelmRevision, &SecretCopy)> {
        let all = self.revisions.iter().filter_map(|revision| Some((revision, revision.secrets.get(secret)?)));
        all.max_by_key(|(revision, _)| (revision.succeeded, revision.number))
    }

    /// The keys of the live Secret, or else those that Helm applied.
    pub fn keys(&self, secret: &ObjectKey) -> impl Iterator<Item = &Name> + use<'_> {
        self.live_or_applied(secret).into_iter().flat_map(|copy| copy.keys.keys())
    }

    fn live_or_applied(&self, secret: &ObjectKey) -> Option<&SecretCopy> {
        self.live.get(secret).or(self.applied(secret).map(|(_, copy)| copy))
    }

    pub fn live_differs(&self, secret: &ObjectKey) -> bool {
        let (Some(live), Some((_, applied))) = (self.live.get(secret), self.applied(secret)) else { return false };
        live.keys.iter().any(|(key, content)| applied.keys.get(key).is_some_and(|original| original != content))
    }

    fn live_content(&self, secret: &ObjectKey, key: &str) -> Option<KeyContent> {
        self.live.get(secret)?.keys.get(key).copied()
    }

    pub fn original(
        &self,
        old @ (secret, key): &KeyOf,
        generated: Option<&BTreeSet<KeyOf>>,
    ) -> Option<(Origin<'_>, KeyContent)> {
        let live = self.live_content(secret, key).map(|content| (Origin::Live, content));
        let applied =
            self.applied(secret).and_then(|(revision, copy)| Some((Origin::Release(revision), *copy.keys.get(key)?)));
        // Prefer the live value of a key that the chart does not generate: Git may have changed it since the release.
        let comes_from_git = generated.is_some_and(|generated| !generated.contains(old));
        if comes_from_git || self.is_taken_live(old) { live.or(applied) } else { applied.or(live) }
    }

    pub fn is_taken_live(&self, old: &KeyOf) -> bool {
        self.take_live.iter().any(|named| flag_matches(named, old))
    }

    fn conflicting_revisions(&self, (secret, key): &KeyOf, original: KeyContent) -> Vec<u32> {
        let content = |revision: &HelmRevision| revision.secrets.get(secret)?.keys.get(key).copied();
        let others = self.revisions.iter().filter(|revision| content(revision).is_some_and(|other| other != original));
        others.map(|revision| revision.number).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The first entry of `take_live` that matches no live key to be pinned. It is probably a typo.
    pub fn unmatched(&self, wanted: &SecretsToPin) -> Option<&String> {
        let is_live = |(secret, key): &&KeyOf| self.live_content(secret, key).is_some();
        self.take_live.iter().find(|named| !wanted.candidates().filter(is_live).any(|old| flag_matches(named, old)))
    }
}

fn flag_matches(named: &str, (secret, key): &KeyOf) -> bool {
    named.split_once('/').map_or(secret.name == named, |parts| parts == (&secret.name, key))
}

/// Vault keys start with `prefix`, or else with the namespace.
pub fn recover<'a>(wanted: &'a SecretsToPin, versions: &'a SecretVersions, prefix: Option<&str>) -> Vec<Pinned<'a>> {
    let mut vault_keys = VaultKeys::default();
    let mut pin = |(object, keys): (&ObjectKey, &'a BTreeMap<Name, Fill>)| {
        let mut entry = |(key, fill): (&Name, &'a Fill)| {
            let old = &fill.old;
            let original = old.as_ref().and_then(|old| versions.original(old, wanted.generated.as_ref()));
            let found = old.as_ref().zip(original.map(|(_, content)| content));
            let live = old.as_ref().and_then(|(secret, key)| versions.live_content(secret, key));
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
        let comparison = match versions.live.get(object) {
            None => Comparison::Absent,
            Some(_) if entries.iter().all(has_original) => Comparison::Same,
            Some(_) => Comparison::Differs,
        };
        Pinned { object: object.clone(), secret_type: secret_type(keys, versions), entries, comparison }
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
        assert_eq!(names.iter().collect::<BTreeSet<_>>().len(), 4);
        assert!(names.iter().all(|name| *name == slug(name, MAX_VAULT_KEY)), "{names:?}");
    }
}
