//! What a Secret must hold to stand in for one that a chart has stopped rendering.

use std::collections::{BTreeMap, BTreeSet};

use super::Hazard;
use crate::model::{Name, ObjectName, Rendering, Use, ValuePath};

/// A Secret, and one of its keys.
pub type KeyOf = (ObjectName, Name);

/// The object that one of the chart's values should name.
#[derive(Clone, Debug)]
pub struct Replacement {
    pub path: ValuePath,
    /// A claim keeps its name, and so its data. A Secret gets a new one when its cure is chosen.
    pub object: ObjectName,
    /// Each key that it needs, and the key that has held that value so far, if there is one.
    pub keys: BTreeMap<Name, Option<KeyOf>>,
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
    let change = Change { baseline, tried, dropped, stops };
    markers.iter().filter_map(|(path, marker)| change.replacement(path, marker, markers.len() == 1)).collect()
}

struct Change<'a> {
    baseline: &'a Rendering,
    tried: &'a Rendering,
    /// The keys that are no longer rendered.
    dropped: BTreeSet<KeyOf>,
    stops: &'a BTreeSet<Hazard>,
}

impl Change<'_> {
    fn replacement(&self, path: &ValuePath, marker: &str, is_only_marker: bool) -> Option<Replacement> {
        let mut keys: BTreeMap<Name, Option<KeyOf>> = BTreeMap::new();
        let (mut replaced, mut carried, mut takes_all) = (BTreeSet::new(), BTreeSet::new(), false);
        for (user, rendered) in self.tried {
            let before = self.baseline.get(user).map_or(&[][..], |rendered| &rendered.uses);
            for used in rendered.uses.iter().filter(|used| used.target.name == marker) {
                replaced.extend(before.iter().filter(|old| old.place == used.place).map(|old| old.target.clone()));
                let Some(key) = &used.key else {
                    takes_all = true;
                    continue;
                };
                let origin = self.origin(used, key, before);
                replaced.extend(origin.iter().map(|(secret, _)| secret.clone()));
                carried.extend(origin.clone());
                let slot = keys.entry(key.clone()).or_default();
                *slot = slot.take().or(origin);
            }
        }
        // A key that no pod names may be read through the API, like a CA's own key, and must not be lost either.
        for old @ (secret, key) in &self.dropped {
            if (is_only_marker || replaced.contains(secret)) && (takes_all || !carried.contains(old)) {
                keys.entry(key.clone()).or_insert_with(|| Some(old.clone()));
            }
        }
        let stopped = || self.stops.iter().map(|hazard| &hazard.object).filter(|old| old.is_secret() || old.is_claim());
        let object = stopped().find(|old| replaced.contains(old));
        let object = object.or_else(|| stopped().next().filter(|_| is_only_marker))?;
        Some(Replacement { path: path.clone(), object: object.clone(), keys })
    }

    /// The key from which the same variable or file was filled before.
    fn origin(&self, used: &Use, key: &Name, before: &[Use]) -> Option<KeyOf> {
        let is_rendered = |(secret, key): &KeyOf| self.baseline.get(secret).is_some_and(|secret| secret.has_key(key));
        let named = before.iter().filter(|old| old.place == used.place && old.alias == used.alias);
        let named = named.filter_map(|old| Some((old.target.clone(), old.key.clone()?)));
        let whole = before.iter().filter(|old| old.key.is_none()).map(|old| (old.target.clone(), used.alias.clone()));
        let namesake = self.dropped.iter().filter(|(_, dropped)| dropped == key).cloned();
        named.chain(whole.filter(|old| self.dropped.contains(old))).chain(namesake).find(is_rendered)
    }
}
