//! The objects of a rendered chart, reduced to field digests and references to other objects.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::model::{Digest, Hook, Name, ObjectKey};

/// The objects of one render that a sync would apply.
pub type RenderedChart = BTreeMap<ObjectKey, RenderedObject>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RenderedObject {
    /// The template file that rendered the object.
    pub template: Name,
    pub hook: Option<Hook>,
    /// A field that is null, false, zero or empty is left out, unless it is a key.
    pub fields: BTreeMap<Field, Digest>,
    /// The keys of a Secret or ConfigMap that have no content.
    pub empty_keys: BTreeSet<Name>,
    pub uses: Vec<ObjectUse>,
}

impl RenderedObject {
    pub fn keys(&self) -> impl Iterator<Item = &Name> {
        self.fields.keys().filter_map(Field::key)
    }

    /// A field that both have occurs twice.
    pub fn differing_fields<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Field> {
        self.fields.keys().chain(other.fields.keys()).filter(|field| self.fields.get(field) != other.fields.get(field))
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.fields.contains_key(&Field::Key(key.into()))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    /// A key of a Secret or ConfigMap.
    Key(Name),
    /// Any other scalar, by its path, such as `spec.containers[web].image`.
    Path(Name),
}

impl Field {
    pub fn key(&self) -> Option<&Name> {
        if let Field::Key(key) = self { Some(key) } else { None }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Field::Key(text) | Field::Path(text)) = self;
        f.write_str(text)
    }
}

/// A reference to a Secret, a ConfigMap or a claim.
#[derive(Clone, Debug, PartialEq)]
pub struct ObjectUse {
    pub target: ObjectKey,
    /// `None` if all keys are used.
    pub key: Option<Name>,
    /// The variable or file name under which the container sees `key`.
    pub alias: Name,
    /// The field path of the reference. It stays the same between two renders that differ only in the target.
    pub place: Name,
    /// How containers read the reference. A volume has one entry for each of its mounts.
    pub access: Vec<Access>,
}

/// The names under which a container sees the keys of a reference.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Access {
    /// Identifies the set of names: one container's variables, one container's files or, outside a pod, the reference
    /// itself.
    pub scope: Name,
    /// The `prefix` of an `envFrom`, or the `mountPath`. A `mountPath` ends in a slash unless there is a `subPath`.
    pub prefix: Name,
    pub sub_path: Name,
}

impl Access {
    /// The variable name or absolute path for `alias`. `None` if the `subPath` excludes it.
    pub fn name_of(&self, alias: &str) -> Option<String> {
        let rest = alias.strip_prefix(self.sub_path.as_str())?;
        (self.sub_path.is_empty() || rest.is_empty() || rest.starts_with('/')).then(|| format!("{}{rest}", self.prefix))
    }

    /// The key that would appear under `name`, if all keys are used.
    pub fn key_at<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        let key = if self.sub_path.is_empty() { name.strip_prefix(self.prefix.as_str())? } else { &self.sub_path };
        (!key.contains('/') && self.name_of(key)? == name).then_some(key)
    }
}
