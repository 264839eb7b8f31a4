//! What a Secret must hold to stand in for one that a chart has stopped rendering.
//!
//! A key's name says little: a CA and its server both have `tls.key`. So each new key is filled from the old key that
//! the same consumer read in the same place, and where that does not single one out, none is chosen.

use std::collections::{BTreeMap, BTreeSet};

use super::Hazard;
use crate::model::{Field, Name, ObjectName, Rendering, Use, ValuePath};

/// A Secret, and one of its keys.
pub type KeyOf = (ObjectName, Name);

/// The object that one of the chart's values should name.
#[derive(Clone, Debug)]
pub struct Replacement {
    pub path: ValuePath,
    /// A claim keeps its name, and so its data. A Secret gets a new one when its cure is chosen.
    pub object: ObjectName,
    /// Each key that it needs.
    pub keys: BTreeMap<Name, Fill>,
    /// Some consumer takes all its keys, and would see any that was added.
    pub is_read_whole: bool,
}

/// Where a new key's value comes from.
#[derive(Clone, Debug, Default)]
pub struct Fill {
    /// The key that has held the value so far, if that is certain.
    pub old: Option<KeyOf>,
    /// Otherwise the keys that may have.
    pub candidates: BTreeSet<KeyOf>,
    /// The consumers that read the old key where they will read the new one.
    pub readers: BTreeSet<ObjectName>,
}

impl Fill {
    pub fn copy_of(old: KeyOf) -> Self {
        Self { old: Some(old), ..Self::default() }
    }
}

/// Under the old name, Argo CD would prune the Secret once it has left the render, or fight the vault for it.
pub fn pinned_name(old: &str, attempt: usize) -> Name {
    let stem = old[..old.floor_char_boundary(240)].trim_end_matches(['-', '.']);
    if attempt == 1 { format!("{stem}-pinned") } else { format!("{stem}-pinned-{attempt}") }.into()
}

/// Follows each marker through `tried`, and asks what stood in its place in `baseline`.
pub fn follow(
    baseline: &Rendering,
    tried: &Rendering,
    markers: &[(&ValuePath, Name)],
    stops: &BTreeSet<Hazard>,
) -> Vec<Replacement> {
    let secrets = baseline.iter().filter(|(name, _)| name.is_secret());
    let keys = secrets.flat_map(|(name, secret)| secret.keys().map(|key| (name.clone(), key.clone())));
    let dropped: BTreeSet<KeyOf> =
        keys.filter(|(name, key)| !tried.get(name).is_some_and(|secret| secret.has_key(key))).collect();
    let change = Change { baseline, tried, markers, dropped, stops };
    markers.iter().filter_map(|(path, marker)| change.replacement(path, marker)).collect()
}

/// One key of a rendered Secret, as it reaches a consumer.
struct Read<'a> {
    through: &'a Use,
    /// The variable or the file.
    alias: &'a Name,
    key: &'a Name,
}

impl Read<'_> {
    fn old(&self) -> KeyOf {
        (self.through.target.clone(), self.key.clone())
    }
}

fn uses<'a>(rendering: &'a Rendering, consumer: &ObjectName) -> &'a [Use] {
    rendering.get(consumer).map_or(&[], |rendered| &rendered.uses)
}

fn reads<'a>(rendering: &'a Rendering, consumer: &ObjectName) -> Vec<Read<'a>> {
    let of_secrets = uses(rendering, consumer).iter().filter(|used| used.target.is_secret());
    let keys = of_secrets.filter_map(|used| Some((used, rendering.get(&used.target)?))).flat_map(|(used, secret)| {
        secret.keys().filter(|key| used.key.as_ref().is_none_or(|named| named == *key)).map(move |key| (used, key))
    });
    keys.map(|(used, key)| Read { through: used, alias: if used.key.is_some() { &used.alias } else { key }, key })
        .collect()
}

struct Change<'a> {
    baseline: &'a Rendering,
    tried: &'a Rendering,
    markers: &'a [(&'a ValuePath, Name)],
    /// The keys that are no longer rendered.
    dropped: BTreeSet<KeyOf>,
    stops: &'a BTreeSet<Hazard>,
}

impl Change<'_> {
    fn replacement(&self, path: &ValuePath, marker: &str) -> Option<Replacement> {
        let mut keys: BTreeMap<Name, Fill> = BTreeMap::new();
        let (mut replaced, mut is_read_whole) = (BTreeSet::new(), false);
        for (consumer, rendered) in self.tried {
            for used in rendered.uses.iter().filter(|used| used.target.name == marker) {
                let before = uses(self.baseline, consumer).iter().filter(|old| old.place == used.place);
                replaced.extend(before.map(|old| old.target.clone()).filter(ObjectName::is_claim));
                is_read_whole |= used.key.is_none();
                if let Some(key) = &used.key {
                    keys.entry(key.clone()).or_default();
                }
                for read in self.predecessors(consumer, used) {
                    let fill = keys.entry(used.key.as_ref().unwrap_or(read.alias).clone()).or_default();
                    fill.candidates.insert(read.old());
                    fill.readers.insert(consumer.clone());
                    replaced.insert(read.through.target.clone());
                }
            }
        }
        let is_only_marker = self.markers.len() == 1;
        // A key that no pod reads may be read through the API, like a CA's own key. But a pod that takes the whole
        // Secret must not be given one that it did not have.
        let takes_unread = |secret: &ObjectName| match replaced.is_empty() {
            true => is_only_marker,
            false => replaced.contains(secret) && !is_read_whole,
        };
        let is_read = |old: &KeyOf| keys.contains_key(&old.1) || keys.values().any(|it| it.candidates.contains(old));
        let unread: Vec<&KeyOf> = self.dropped.iter().filter(|old| takes_unread(&old.0) && !is_read(old)).collect();
        for old in unread {
            keys.entry(old.1.clone()).or_default().candidates.insert(old.clone());
        }
        for (key, fill) in &mut keys {
            // A consumer that had no Secret in that place proves nothing about the ones that are gone.
            self.decide(key, fill, replaced.is_empty() && is_read_whole);
        }

        let stopped = || self.stops.iter().map(|hazard| &hazard.object).filter(|old| old.is_secret() || old.is_claim());
        let object = stopped().find(|old| replaced.contains(old));
        let object = object.or_else(|| stopped().next().filter(|_| is_only_marker))?;
        Some(Replacement { path: path.clone(), object: object.clone(), keys, is_read_whole })
    }

    /// What `consumer` read before where it now has `used`, and gets from nowhere else.
    fn predecessors(&self, consumer: &ObjectName, used: &Use) -> Vec<Read<'_>> {
        let (mut lost, kept) = (reads(self.baseline, consumer), reads(self.tried, consumer));
        let identity = |read: &Read| (read.through.scope().to_owned(), read.alias.clone(), read.old());
        let kept: BTreeSet<_> = kept.iter().map(identity).collect();
        lost.retain(|read| !kept.contains(&identity(read)));

        let now = uses(self.tried, consumer);
        let is_rival =
            |other: &Use| other.target != used.target && self.markers.iter().any(|it| it.1 == other.target.name);
        let shares_scope =
            now.iter().any(|other| other.key.is_none() && other.scope() == used.scope() && is_rival(other));
        // Lower is closer.
        let distance = |read: &Read| {
            let (same_place, same_scope) = (read.through.place == used.place, read.through.scope() == used.scope());
            // The chart has renamed the volume or the container.
            let has_moved = !now.iter().any(|other| other.scope() == read.through.scope());
            match &used.key {
                Some(_) if same_place && *read.alias == used.alias => Some(0),
                Some(_) if same_scope && *read.alias == used.alias => Some(1),
                Some(_) if has_moved && *read.alias == used.alias => Some(2),
                Some(key) if (same_scope || has_moved) && read.key == key => Some(3),
                None if same_place || (same_scope && !shares_scope) => Some(0),
                None if has_moved => Some(1),
                _ => None,
            }
        };
        let closest = lost.iter().filter_map(distance).min();
        lost.retain(|read| closest.is_some() && distance(read) == closest);
        lost
    }

    /// Takes a candidate if there is one, or if the chart renders one value for all. Namesakes are only suggested.
    fn decide(&self, key: &Name, fill: &mut Fill, is_guess: bool) {
        let value = |(secret, key): &KeyOf| self.baseline.get(secret)?.fields.get(&Field::Key(key.clone()));
        match fill.candidates.first() {
            None => fill.candidates.extend(self.dropped.iter().filter(|(_, name)| name == key).cloned()),
            Some(first) if !is_guess && fill.candidates.iter().all(|other| value(other) == value(first)) => {
                fill.old = std::mem::take(&mut fill.candidates).pop_first();
            }
            Some(_) => {}
        }
    }
}
