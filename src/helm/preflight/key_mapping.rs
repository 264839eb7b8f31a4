//! Works out which keys a new Secret needs in order to replace a Secret that the chart has stopped rendering.
//!
//! Each new key is filled from the old key that the same container read from the same variable or path. If that does
//! not identify one old key, none is chosen. Key names are not enough: a CA and its server both have `tls.key`.

use std::collections::{BTreeMap, BTreeSet};

use super::issues::RenderIssue;
use crate::model::{Name, ObjectKey};
use crate::render::overrides::{ValueOverride, ValuePath};
use crate::render::rendered::{Access, Field, ObjectUse, RenderedChart};

/// A Secret, and one of its keys.
pub type KeyOf = (ObjectKey, Name);

/// The object that one of the chart's values should name.
#[derive(Clone, Debug)]
pub struct ExistingObject {
    /// A claim keeps its name, and so its data. A Secret gets its new name in [`choose`](super::fixes::choose).
    pub object: ObjectKey,
    /// The keys that the Secret needs.
    pub keys: BTreeMap<Name, Fill>,
    /// Some consumer reads the whole Secret, and so would see any key that was added.
    pub is_read_whole: bool,
}

/// Where a new key's value comes from.
#[derive(Clone, Debug, Default)]
pub struct Fill {
    /// The key that has held the value so far, if that is certain.
    pub old: Option<KeyOf>,
    /// The old keys that may have held the value. If `old` is set, the chart renders the same value for all of them.
    pub candidates: BTreeSet<KeyOf>,
    /// The consumers that will read the new key from the same variable or path as the old key.
    pub readers: BTreeSet<ObjectKey>,
}

impl Fill {
    pub fn copy_of(old: KeyOf) -> Self {
        Self { old: Some(old), ..Self::default() }
    }
}

/// The new Secret's name. It differs from the old name, so that neither Argo CD nor the secret provider can prune or
/// overwrite the other's Secret.
pub fn pinned_name(old: &str, attempt: usize) -> Name {
    let stem = old[..old.floor_char_boundary(240)].trim_end_matches(['-', '.']);
    if attempt == 1 { format!("{stem}-pinned") } else { format!("{stem}-pinned-{attempt}") }.into()
}

/// For each trial name, finds its references in `tried` and the object that `baseline` refers to in the same places.
pub fn replacements(
    baseline: &RenderedChart,
    tried: &RenderedChart,
    settings: &[ValueOverride],
    stops: &BTreeSet<RenderIssue>,
) -> BTreeMap<ValuePath, ExistingObject> {
    let trial_names = &Vec::from_iter(settings.iter().filter_map(|it| Some((&it.path, it.trial_name()?))));
    let secrets = baseline.iter().filter(|(name, _)| name.is_secret());
    let keys = secrets.flat_map(|(name, secret)| secret.keys().map(|key| (name.clone(), key.clone())));
    let dropped: BTreeSet<KeyOf> =
        keys.filter(|(name, key)| !tried.get(name).is_some_and(|secret| secret.has_key(key))).collect();
    let diff = RenderDiff { baseline, tried, trial_names, dropped, stops };
    trial_names.iter().filter_map(|(path, name)| Some(((*path).clone(), diff.replacement(name)?))).collect()
}

/// A Secret from which `consumer` read a variable or a file that it no longer gets from any Secret.
pub fn lost_read(before: &RenderedChart, after: &RenderedChart, consumer: &ObjectKey) -> Option<ObjectKey> {
    let supplies = |used: &ObjectUse, read: &Read| {
        let has_key = |key: &str| after.get(&used.target).is_none_or(|secret| secret.has_key(key));
        used.target.is_secret() && read.key_in(used).is_some_and(|key| has_key(&key))
    };
    let is_lost = |read: &Read| !uses(after, consumer).iter().any(|used| supplies(used, read));
    reads(before, consumer).into_iter().find(is_lost).map(|read| read.through.target.clone())
}

/// One key of a rendered Secret, as one consumer reads it.
struct Read<'a> {
    through: &'a ObjectUse,
    scope: &'a Name,
    /// The variable, or the file's path.
    name: String,
    key: &'a Name,
}

impl Read<'_> {
    fn old(&self) -> KeyOf {
        (self.through.target.clone(), self.key.clone())
    }

    /// The key that `used` would supply under the same variable or path.
    fn key_in(&self, used: &ObjectUse) -> Option<Name> {
        used.access.iter().find_map(|access| self.key_through(used, access))
    }

    fn key_through(&self, used: &ObjectUse, access: &Access) -> Option<Name> {
        match &used.key {
            _ if access.scope != self.scope => None,
            Some(key) => (access.name_of(&used.alias)? == self.name).then(|| key.clone()),
            None => access.key_at(&self.name).map(Name::from),
        }
    }
}

fn uses<'a>(chart: &'a RenderedChart, consumer: &ObjectKey) -> &'a [ObjectUse] {
    chart.get(consumer).map_or(&[], |rendered| &rendered.uses)
}

fn reads<'a>(chart: &'a RenderedChart, consumer: &ObjectKey) -> Vec<Read<'a>> {
    let mut reads = Vec::new();
    for used in uses(chart, consumer).iter().filter(|used| used.target.is_secret()) {
        let keys = chart.get(&used.target).into_iter().flat_map(|secret| secret.keys());
        for key in keys.filter(|key| used.key.as_ref().is_none_or(|named| named == *key)) {
            let alias = if used.key.is_some() { &used.alias } else { key };
            reads.extend(used.access.iter().filter_map(|access| {
                Some(Read { through: used, scope: &access.scope, name: access.name_of(alias)?, key })
            }));
        }
    }
    reads
}

struct RenderDiff<'a> {
    baseline: &'a RenderedChart,
    tried: &'a RenderedChart,
    trial_names: &'a [(&'a ValuePath, &'a Name)],
    /// The Secret keys that `baseline` has and `tried` does not.
    dropped: BTreeSet<KeyOf>,
    stops: &'a BTreeSet<RenderIssue>,
}

impl RenderDiff<'_> {
    fn replacement(&self, trial_name: &str) -> Option<ExistingObject> {
        let mut keys: BTreeMap<Name, Fill> = BTreeMap::new();
        let (mut replaced, mut is_read_whole) = (BTreeSet::new(), false);
        for (consumer, rendered) in self.tried {
            for used in rendered.uses.iter().filter(|used| used.target.name == trial_name) {
                let before = uses(self.baseline, consumer).iter().filter(|old| old.place == used.place);
                replaced.extend(before.map(|old| old.target.clone()).filter(ObjectKey::is_claim));
                is_read_whole |= used.key.is_none();
                if let Some(key) = &used.key {
                    keys.entry(key.clone()).or_default();
                }
                for (key, read) in self.predecessors(consumer, used) {
                    let fill = keys.entry(key).or_default();
                    fill.candidates.insert(read.old());
                    fill.readers.insert(consumer.clone());
                    replaced.insert(read.through.target.clone());
                }
            }
        }
        let is_only_trial_name = self.trial_names.len() == 1;
        // Carry over dropped keys that no pod reads, such as a CA's private key, because they may be read through the
        // API. Skip them if a pod reads the whole new Secret: it must not get a key that it did not have.
        let takes_unread = |secret: &ObjectKey| {
            if replaced.is_empty() {
                is_only_trial_name && keys.is_empty()
            } else {
                replaced.contains(secret) && !is_read_whole
            }
        };
        let is_read =
            |old: &KeyOf| keys.contains_key(&old.1) || keys.values().any(|fill| fill.candidates.contains(old));
        // Some vaults refuse an empty value.
        let is_empty = |(secret, key): &KeyOf| self.baseline.get(secret).is_some_and(|it| it.empty_keys.contains(key));
        let unread =
            Vec::from_iter(self.dropped.iter().filter(|old| takes_unread(&old.0) && !is_read(old) && !is_empty(old)));
        for old in unread {
            keys.entry(old.1.clone()).or_default().candidates.insert(old.clone());
        }
        // If a consumer changed but read no Secret in that place before, nothing shows which dropped key it needs.
        let is_guess = replaced.is_empty() && self.alters_a_consumer();
        keys.iter_mut().for_each(|(key, fill)| self.choose_old_key(key, fill, is_guess));

        let stopped = || self.stops.iter().map(|issue| &issue.object).filter(|old| old.is_secret() || old.is_claim());
        let object = (stopped().find(|old| replaced.contains(old)))
            .or_else(|| stopped().next().filter(|_| is_only_trial_name))
            .or(replaced.first())?;
        Some(ExistingObject { object: object.clone(), keys, is_read_whole })
    }

    /// Whether any object other than a Secret differs from the baseline. If none does, no object received the trial
    /// name, not even in an argument.
    fn alters_a_consumer(&self) -> bool {
        let mut others = self.tried.iter().filter(|(name, _)| !name.is_secret());
        others.any(|(name, after)| self.baseline.get(name).is_none_or(|before| before.fields != after.fields))
    }

    /// The old keys that `consumer` read from a variable or path that `used` supplies instead. Each is paired with the
    /// new key that appears under that variable or path.
    fn predecessors(&self, consumer: &ObjectKey, used: &ObjectUse) -> Vec<(Name, Read<'_>)> {
        let identity = |read: &Read| (read.scope.clone(), read.name.clone(), read.old());
        let kept: BTreeSet<_> = reads(self.tried, consumer).iter().map(identity).collect();
        let is_other_new_secret = |other: &&ObjectUse| {
            other.key.is_none()
                && other.target != used.target
                && self.trial_names.iter().any(|(_, name)| **name == other.target.name)
        };
        let other_new_accesses =
            || uses(self.tried, consumer).iter().filter(is_other_new_secret).flat_map(|other| &other.access);
        let new_key = |read: &Read| {
            // If two new Secrets share a folder or an `envFrom`, each takes only the keys of the entry that it replaces.
            let is_taken = |access: &Access| {
                used.key.is_none() && read.through.place != used.place && other_new_accesses().any(|it| it == access)
            };
            used.access.iter().filter(|access| !is_taken(access)).find_map(|access| read.key_through(used, access))
        };
        let lost = reads(self.baseline, consumer).into_iter().filter(|read| !kept.contains(&identity(read)));
        let mut found: Vec<_> = lost.filter_map(|read| Some((new_key(&read)?, read))).collect();
        // A variable in `env` overrides a variable of the same name from `envFrom`.
        let named: BTreeSet<_> = found
            .iter()
            .filter(|(_, read)| read.through.key.is_some())
            .map(|(_, read)| (read.scope, read.name.clone()))
            .collect();
        found.retain(|(_, read)| {
            !read.through.place.contains(".envFrom[") || !named.contains(&(read.scope, read.name.clone()))
        });
        found
    }

    /// Sets `fill.old` if there is one candidate, or if the chart renders the same value for all candidates, unless
    /// `is_guess`. With no candidate, dropped keys of the same name become candidates, but none is chosen.
    fn choose_old_key(&self, key: &Name, fill: &mut Fill, is_guess: bool) {
        let value = |(secret, key): &KeyOf| self.baseline.get(secret)?.fields.get(&Field::Key(key.clone()));
        match fill.candidates.first() {
            None => fill.candidates.extend(self.dropped.iter().filter(|(_, name)| name == key).cloned()),
            Some(first) if !is_guess && fill.candidates.iter().all(|other| value(other) == value(first)) => {
                fill.old = Some(first.clone());
            }
            Some(_) => {}
        }
    }
}
