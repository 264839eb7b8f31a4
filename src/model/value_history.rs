//! When the keys of a Secret or ConfigMap got their values.
//!
//! `managedFields` has one time for all that a field manager owns, so a new label looks like a new value. The operator
//! sees the values themselves, and records here what those times cannot show.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::config_object::ConfigObject;
use super::digest::Digest;
use super::name::Name;
use super::view::View;

const VERSIONS_PER_KEY: usize = 4;
/// A larger history is dropped, which bounds the size of a report.
const MAX_VERSIONS: usize = 256;
/// The digest of a key that does not exist.
const NO_KEY: Digest = Digest(0);

/// Sorted by key, and then oldest first. A key that is not in it has not been written since it was first seen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ValueHistory(Box<[Version]>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Version {
    key: Name,
    /// The second of the change. A key's first version was not seen to be written, so it may be older than this.
    at: Timestamp,
    digest: Digest,
}

/// Which value a container has read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ValueRead {
    Current,
    /// It was read before a write that may have changed it.
    MaybeOld,
    /// It was seen to change since.
    Old,
}

impl ValueHistory {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Records that the object went from `old` to `new`, either of which may be absent. `now` is `None` if a list
    /// showed the change, so that its time is not known.
    pub fn record(&mut self, old: Option<View<ConfigObject>>, new: Option<View<ConfigObject>>, now: Option<Timestamp>) {
        let names = old.iter().chain(&new).flat_map(|object| object.facts.keys.iter().map(|key| &key.name));
        let keys: BTreeSet<&Name> = names.chain(self.0.iter().map(|version| &version.key)).collect();
        let mut all = Vec::new();
        for key in keys {
            let mut versions = self.recorded(key).to_vec();
            let [before, after] = [old, new].map(|object| object.map(|object| Version::in_object(object, key)));
            if versions.is_empty() && before != after {
                versions.push(before.unwrap_or(Version {
                    key: key.clone(),
                    at: Timestamp::UNIX_EPOCH,
                    digest: NO_KEY,
                }));
            }
            match (versions.last(), after, now) {
                (Some(last), Some(after), _) if last.digest == after.digest => {}
                (Some(last), Some(after), Some(now)) => {
                    let is_dated = after.digest != NO_KEY && new.is_some_and(|new| new.is_dated(Some(key)));
                    let now = Timestamp::from_second(now.as_second()).unwrap_or(now);
                    versions.push(Version { at: if is_dated { after.at } else { now }.max(last.at), ..after });
                }
                (_, Some(_), None) => versions.clear(),
                _ => {}
            }
            all.extend(newest(versions));
        }
        *self = Self::bounded(all);
    }

    /// This history, preceded by what an earlier process `stored`. A key whose value changed while neither was watching
    /// loses its stored versions.
    pub fn after(&self, stored: &Self, object: View<ConfigObject>) -> Self {
        let keys: BTreeSet<&Name> = self.0.iter().chain(&stored.0).map(|version| &version.key).collect();
        let merged = |key: &Name| {
            let own = self.versions(object, key);
            let earlier = Vec::from_iter(
                stored.recorded(key).iter().filter(|it| self.recorded(key).is_empty() || it.at <= own[0].at),
            );
            match earlier.last() {
                Some(last) if last.digest == own[0].digest => {
                    newest(earlier.into_iter().chain(&own[1..]).cloned().collect())
                }
                _ => self.recorded(key).to_vec(),
            }
        };
        Self::bounded(keys.into_iter().flat_map(merged).collect())
    }

    /// What still holds if the object may have been written since: no key changed earlier than this history says.
    pub fn at_the_earliest(&self, object: View<ConfigObject>) -> Self {
        let latest = self.0.chunk_by(|a, b| a.key == b.key).filter_map(<[Version]>::last);
        Self(latest.filter(|it| it.at > Version::in_object(object, &it.key).at).cloned().collect())
    }

    /// The latest second in which the value of `key` (or of any key, for `None`) can have changed.
    pub fn changed(&self, object: View<ConfigObject>, key: Option<&str>) -> Option<Timestamp> {
        let changed = |key| self.recorded(key).last().map(|last| last.at).or_else(|| object.written(Some(key)));
        self.keys(object.facts, key).into_iter().filter_map(changed).max()
    }

    /// The keys that were seen to change at `time` or later.
    pub fn changed_since(&self, time: Timestamp) -> impl Iterator<Item = &Name> {
        let changed = self.0.chunk_by(|a, b| a.key == b.key).filter_map(|versions| versions[1..].last());
        changed.filter(move |last| last.at >= time).map(|last| &last.key)
    }

    /// The value that a container has if it read `key` (or all keys, for `None`) in one of the seconds `during`.
    pub fn read(&self, object: View<ConfigObject>, key: Option<&str>, during: &RangeInclusive<Timestamp>) -> ValueRead {
        let read = |key: &str| {
            let versions = self.versions(object, key);
            let first = versions.iter().rposition(|it| it.at < *during.start());
            let last = versions.iter().rposition(|it| it.at <= *during.end()).max(first).unwrap_or(0);
            let (possible, current) = (&versions[first.unwrap_or(0)..=last], versions[versions.len() - 1].digest);
            if possible.iter().all(|it| it.digest != current) {
                ValueRead::Old
            } else if (first.is_some() || current == NO_KEY) && possible.iter().all(|it| it.digest == current) {
                ValueRead::Current
            } else {
                ValueRead::MaybeOld
            }
        };
        self.keys(object.facts, key).into_iter().map(read).max().unwrap_or(ValueRead::Current)
    }

    /// `key`, or all keys that the object has or had.
    fn keys<'a>(&'a self, object: &'a ConfigObject, key: Option<&'a str>) -> BTreeSet<&'a str> {
        let all = object.keys.iter().map(|key| &key.name).chain(self.0.iter().map(|version| &version.key));
        key.map_or_else(|| all.map(Name::as_str).collect(), |key| [key].into())
    }

    fn recorded(&self, key: &str) -> &[Version] {
        let rest = &self.0[self.0.partition_point(|version| version.key.as_str() < key)..];
        &rest[..rest.partition_point(|version| version.key == key)]
    }

    /// Never empty.
    fn versions(&self, object: View<ConfigObject>, key: &str) -> Vec<Version> {
        match self.recorded(key) {
            [] => vec![Version::in_object(object, key)],
            recorded => recorded.to_vec(),
        }
    }

    fn bounded(versions: Vec<Version>) -> Self {
        if versions.len() > MAX_VERSIONS { Self::default() } else { Self(versions.into()) }
    }
}

impl Version {
    fn in_object(object: View<ConfigObject>, key: &str) -> Self {
        let at = object.written(Some(key)).unwrap_or(object.meta.created);
        Self { key: key.into(), at, digest: object.key(key).map_or(NO_KEY, |key| key.digest) }
    }
}

fn newest(mut versions: Vec<Version>) -> Vec<Version> {
    versions.split_off(versions.len().saturating_sub(VERSIONS_PER_KEY))
}
