//! What a Secret must hold to stand in for one that a chart has stopped rendering.
//!
//! A key's name says little: a CA and its server both have `tls.key`. So each new key is filled from the old key that
//! the same container read from the same variable or path, and where that does not single one out, none is chosen.

use std::collections::{BTreeMap, BTreeSet};

use super::issues::RenderIssue;
use crate::model::{Name, ObjectKey};
use crate::render::overrides::ValuePath;
use crate::render::rendered::{Field, ObjectUse, RenderedChart};

/// A Secret, and one of its keys.
pub type KeyOf = (ObjectKey, Name);

/// The object that one of the chart's values should name.
#[derive(Clone, Debug)]
pub struct ExistingObject {
    pub path: ValuePath,
    /// A claim keeps its name, and so its data. A Secret gets a new one when its cure is chosen.
    pub object: ObjectKey,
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
    /// The keys that may have. Beside `old`, the chart renders one value for them all.
    pub candidates: BTreeSet<KeyOf>,
    /// The consumers that read the old key where they will read the new one.
    pub readers: BTreeSet<ObjectKey>,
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
    baseline: &RenderedChart,
    tried: &RenderedChart,
    markers: &[(&ValuePath, Name)],
    stops: &BTreeSet<RenderIssue>,
) -> Vec<ExistingObject> {
    let secrets = baseline.iter().filter(|(name, _)| name.is_secret());
    let keys = secrets.flat_map(|(name, secret)| secret.keys().map(|key| (name.clone(), key.clone())));
    let dropped: BTreeSet<KeyOf> =
        keys.filter(|(name, key)| !tried.get(name).is_some_and(|secret| secret.has_key(key))).collect();
    let diff = RenderDiff { baseline, tried, markers, dropped, stops };
    markers.iter().filter_map(|(path, marker)| diff.replacement(path, marker)).collect()
}

/// One key of a rendered Secret, as it reaches a consumer.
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
}

fn uses<'a>(rendering: &'a RenderedChart, resolved: &ObjectKey) -> &'a [ObjectUse] {
    rendering.get(resolved).map_or(&[], |rendered| &rendered.uses)
}

fn reads<'a>(rendering: &'a RenderedChart, resolved: &ObjectKey) -> Vec<Read<'a>> {
    let mut reads = Vec::new();
    for used in uses(rendering, resolved).iter().filter(|used| used.target.is_secret()) {
        let keys = rendering.get(&used.target).into_iter().flat_map(|secret| secret.keys());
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
    markers: &'a [(&'a ValuePath, Name)],
    /// The keys that are no longer rendered.
    dropped: BTreeSet<KeyOf>,
    stops: &'a BTreeSet<RenderIssue>,
}

impl RenderDiff<'_> {
    fn replacement(&self, path: &ValuePath, marker: &str) -> Option<ExistingObject> {
        let mut keys: BTreeMap<Name, Fill> = BTreeMap::new();
        let (mut replaced, mut is_read_whole) = (BTreeSet::new(), false);
        for (resolved, rendered) in self.tried {
            for used in rendered.uses.iter().filter(|used| used.target.name == marker) {
                let before = uses(self.baseline, resolved).iter().filter(|old| old.place == used.place);
                replaced.extend(before.map(|old| old.target.clone()).filter(ObjectKey::is_claim));
                is_read_whole |= used.key.is_none();
                if let Some(key) = &used.key {
                    keys.entry(key.clone()).or_default();
                }
                for (key, read) in self.predecessors(resolved, used) {
                    let fill = keys.entry(key).or_default();
                    fill.candidates.insert(read.old());
                    fill.readers.insert(resolved.clone());
                    replaced.insert(read.through.target.clone());
                }
            }
        }
        let is_only_marker = self.markers.len() == 1;
        // A key that no pod reads may be read through the API, like a CA's own key. But a pod that takes the whole
        // Secret must not be given one that it did not have.
        let takes_unread = |secret: &ObjectKey| match replaced.is_empty() {
            true => is_only_marker && keys.is_empty(),
            false => replaced.contains(secret) && !is_read_whole,
        };
        let is_read = |old: &KeyOf| keys.contains_key(&old.1) || keys.values().any(|it| it.candidates.contains(old));
        let unread: Vec<&KeyOf> = self.dropped.iter().filter(|old| takes_unread(&old.0) && !is_read(old)).collect();
        for old in unread {
            keys.entry(old.1.clone()).or_default().candidates.insert(old.clone());
        }
        // A consumer that had no Secret in that place proves nothing about the ones that are gone.
        let is_guess = replaced.is_empty() && self.alters_a_consumer();
        keys.iter_mut().for_each(|(key, fill)| self.decide(key, fill, is_guess));

        let stopped = || self.stops.iter().map(|issue| &issue.object).filter(|old| old.is_secret() || old.is_claim());
        let object = stopped().find(|old| replaced.contains(old));
        let object = object.or_else(|| stopped().next().filter(|_| is_only_marker))?;
        Some(ExistingObject { path: path.clone(), object: object.clone(), keys, is_read_whole })
    }

    /// If not, nothing has been told the new name, not even in an argument.
    fn alters_a_consumer(&self) -> bool {
        let mut others = self.tried.iter().filter(|(name, _)| !name.is_secret());
        others.any(|(name, now)| self.baseline.get(name).is_none_or(|before| before.fields != now.fields))
    }

    /// What `consumer` no longer gets under a name that `used` now supplies, each with the new key that has that name.
    fn predecessors(&self, resolved: &ObjectKey, used: &ObjectUse) -> Vec<(Name, Read<'_>)> {
        let identity = |read: &Read| (read.scope.clone(), read.name.clone(), read.old());
        let kept: BTreeSet<_> = reads(self.tried, resolved).iter().map(identity).collect();
        let is_rival = |other: &&ObjectUse| {
            other.key.is_none()
                && other.target != used.target
                && self.markers.iter().any(|it| it.1 == other.target.name)
        };
        let conflicting_writers = || uses(self.tried, resolved).iter().filter(is_rival).flat_map(|other| &other.access);
        let new_key = |read: &Read| {
            used.access.iter().filter(|access| access.scope == read.scope).find_map(|access| match &used.key {
                Some(key) => (access.name_of(&used.alias)? == read.name).then(|| key.clone()),
                // Two new Secrets in one folder, or in one `envFrom`, each take over from the entry that they replace.
                None if conflicting_writers().any(|other| other == access) && read.through.place != used.place => None,
                None => access.key_at(&read.name).map(Name::from),
            })
        };
        let lost = reads(self.baseline, resolved).into_iter().filter(|read| !kept.contains(&identity(read)));
        let mut found: Vec<_> = lost.filter_map(|read| Some((new_key(&read)?, read))).collect();
        // A variable in `env` hides its namesake from `envFrom`.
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

    /// Takes a candidate if there is one, or if the chart renders one value for all. Namesakes are only suggested.
    fn decide(&self, key: &Name, fill: &mut Fill, is_guess: bool) {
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
