//! Secrets and ConfigMaps.

use jiff::Timestamp;

use super::{Digest, Name, View, Writer};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Source {
    /// Sorted by name.
    pub keys: Box<[Key]>,
    /// It matches `--resource-label-selector`, or there is none.
    pub selected: bool,
    /// What akv2k8s would publish for each set of keys that it might write. Empty unless it owns the object.
    pub vault_hashes: Box<[(KeySet, Digest)]>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    pub name: Name,
    pub digest: Digest,
    /// Bit `n` is set if the object's writer `n` owns this key.
    pub owners: u16,
}

/// The keys that one AzureKeyVaultSecret writes, sorted.
#[derive(Clone, Debug, PartialEq)]
pub enum KeySet {
    Named(Vec<Name>),
    /// Whatever the vault's document holds.
    All,
}

/// A change of content that was seen while watching.
#[derive(Clone, Debug, PartialEq)]
pub struct Rewrite {
    pub at: Timestamp,
    pub manager: Name,
}

impl Source {
    pub fn key(&self, name: &str) -> Option<&Key> {
        self.keys.binary_search_by(|key| key.name.as_str().cmp(name)).ok().map(|index| &self.keys[index])
    }

    pub fn same_content(&self, other: &Source) -> bool {
        self.keys.iter().map(|key| key.digest).eq(other.keys.iter().map(|key| key.digest))
    }

    pub fn content(&self) -> Digest {
        Digest::of_public(self.keys.iter().map(|key| key.digest.0.to_be_bytes()))
    }
}

impl<'a> View<'a, Source> {
    /// The managers that own `key`, or any key.
    pub fn key_writers(&self, key: Option<&str>) -> impl Iterator<Item = &'a Writer> + use<'a> {
        let owners = match key {
            Some(key) => self.key(key).map_or(0, |key| key.owners),
            None => self.keys.iter().fold(0, |owners, key| owners | key.owners),
        };
        let writers = self.meta.writers.iter().take(u16::BITS as usize).enumerate();
        writers.filter(move |(index, _)| owners >> index & 1 == 1).map(|(_, writer)| writer)
    }

    /// No value of `key`, or of any key, was written after this second. A label edit moves it too, and
    /// removing a key does not.
    pub fn written(&self, key: Option<&str>) -> Option<Timestamp> {
        self.key_writers(key).filter_map(|writer| writer.at).max().map(|at| at.max(self.meta.created))
    }
}
