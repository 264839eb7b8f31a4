//! The copies of each value that still exist, and which of them is the original.

use std::collections::{BTreeMap, BTreeSet};

use crate::helm::preflight::key_mapping::KeyOf;
use crate::helm::release::{HelmRevision, KeyContent, SecretCopy};
use crate::model::{Name, ObjectKey};

/// The surviving copies of the Secrets: the live ones, and those in Helm's release records.
#[derive(Default)]
pub struct SecretVersions {
    pub live: BTreeMap<ObjectKey, SecretCopy>,
    /// What each Secret that keeps its name held before a secret provider took it over. See [`backup_of`].
    pub backups: BTreeMap<ObjectKey, SecretCopy>,
    pub revisions: Vec<HelmRevision>,
    /// The `--live` flags, each `SECRET` or `SECRET/KEY`: values that were changed on purpose.
    pub take_live: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin<'a> {
    Release(&'a HelmRevision),
    Live,
    Backup,
}

pub const BACKUP_SUFFIX: &str = "-before-pin";

/// The copy that the steps make of a Secret that keeps its name, because the secret provider overwrites that Secret.
pub fn backup_of(secret: &ObjectKey) -> ObjectKey {
    ObjectKey { name: format!("{}{BACKUP_SUFFIX}", secret.name).into(), ..secret.clone() }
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

    pub fn live_or_applied(&self, secret: &ObjectKey) -> Option<&SecretCopy> {
        self.backups.get(secret).or(self.live.get(secret)).or(self.applied(secret).map(|(_, copy)| copy))
    }

    pub fn live_differs(&self, secret: &ObjectKey) -> bool {
        let (Some(live), Some((_, applied))) = (self.live.get(secret), self.applied(secret)) else { return false };
        live.keys.iter().any(|(key, content)| applied.keys.get(key).is_some_and(|original| original != content))
    }

    pub fn live_content(&self, secret: &ObjectKey, key: &str) -> Option<KeyContent> {
        self.live.get(secret)?.keys.get(key).copied()
    }

    /// What the key held before any step of `pin`.
    pub fn before_pin(&self, (secret, key): &KeyOf) -> Option<(Origin<'_>, KeyContent)> {
        let backup = self.backups.get(secret).and_then(|copy| Some((Origin::Backup, *copy.keys.get(key)?)));
        backup.or(self.live_content(secret, key).map(|content| (Origin::Live, content)))
    }

    pub fn original(
        &self,
        old @ (secret, key): &KeyOf,
        generated: Option<&BTreeSet<KeyOf>>,
    ) -> Option<(Origin<'_>, KeyContent)> {
        let live = self.before_pin(old);
        let applied =
            self.applied(secret).and_then(|(revision, copy)| Some((Origin::Release(revision), *copy.keys.get(key)?)));
        // Prefer the live value of a key that the chart does not generate: Git may have changed it since the release.
        let comes_from_git = generated.is_some_and(|generated| !generated.contains(old));
        if comes_from_git || self.is_taken_live(old) { live.or(applied) } else { applied.or(live) }
    }

    pub fn is_taken_live(&self, old: &KeyOf) -> bool {
        self.take_live.iter().any(|named| flag_matches(named, old))
    }

    pub fn conflicting_revisions(&self, (secret, key): &KeyOf, original: KeyContent) -> Vec<u32> {
        let content = |revision: &HelmRevision| revision.secrets.get(secret)?.keys.get(key).copied();
        let others = self.revisions.iter().filter(|revision| content(revision).is_some_and(|other| other != original));
        others.map(|revision| revision.number).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The first entry of `take_live` that matches no live key to be pinned. It is probably a typo.
    pub fn unmatched(&self, keys_to_pin: &[&KeyOf]) -> Option<&String> {
        let is_live = |(secret, key): &&KeyOf| self.live_content(secret, key).is_some();
        self.take_live
            .iter()
            .find(|named| !keys_to_pin.iter().copied().filter(is_live).any(|old| flag_matches(named, old)))
    }
}

fn flag_matches(named: &str, (secret, key): &KeyOf) -> bool {
    named.split_once('/').map_or(secret.name == named, |parts| parts == (&secret.name, key))
}
