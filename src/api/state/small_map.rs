//! A compact map for stored state.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use compact_str::ToCompactString;
use serde::{Deserialize, Serialize};

use crate::model::Name;

/// A map that is stored as a JSON object of strings. In memory it is a sorted slice, because most maps have only a few
/// entries and a `BTreeMap` allocates room for eleven.
#[derive(Clone, Debug, PartialEq)]
pub struct SmallMap<K, V>(Box<[(K, V)]>);

impl<K, V> Default for SmallMap<K, V> {
    fn default() -> Self {
        Self(Box::default())
    }
}

impl<K: Ord, V> SmallMap<K, V> {
    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.0.binary_search_by(|(other, _)| other.borrow().cmp(key)).ok().map(|index| &self.0[index].1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.0.iter().map(|(key, value)| (key, value))
    }

    pub fn insert(&mut self, key: K, value: V) {
        *self = std::mem::take(&mut self.0).into_iter().chain([(key, value)]).collect();
    }
}

/// If two entries have the same key, the later entry is kept.
impl<K: Ord, V> FromIterator<(K, V)> for SmallMap<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        Self(entries.into_iter().collect::<BTreeMap<_, _>>().into_iter().collect())
    }
}

impl<K: Display, V: Display> Serialize for SmallMap<K, V> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key.to_compact_string(), value.to_compact_string())))
    }
}

/// An entry that cannot be parsed, such as one written by a later release, is dropped. The other entries are kept.
impl<'de, K: FromStr + Ord, V: FromStr> Deserialize<'de> for SmallMap<K, V> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let entries = BTreeMap::<Name, Name>::deserialize(deserializer)?.into_iter();
        Ok(entries.filter_map(|(key, value)| Some((key.parse().ok()?, value.parse().ok()?))).collect())
    }
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
