//! What a Helm chart renders, and the values that can change that.

use std::collections::BTreeMap;
use std::fmt;

use crate::model::{Digest, Hook, Name, ObjectKey};

/// The objects of one render that a sync would apply.
pub type RenderedChart = BTreeMap<ObjectKey, RenderedObject>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RenderedObject {
    /// The file of the chart that it came from.
    pub template: Name,
    pub hook: Option<Hook>,
    pub fields: BTreeMap<Field, Digest>,
    pub uses: Vec<ObjectUse>,
}

impl RenderedObject {
    pub fn keys(&self) -> impl Iterator<Item = &Name> {
        self.fields.keys().filter_map(Field::key)
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.fields.contains_key(&Field::Key(key.into()))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    /// A key of a Secret or ConfigMap.
    Key(Name),
    /// Any other scalar, as `spec.containers[web].image`.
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
    /// The variable or file by which the program knows that key.
    pub alias: Name,
    /// The path of the reference, which is the same in two renders that only name another target.
    pub place: Name,
    /// A volume has one for each of its mounts.
    pub access: Vec<Access>,
}

/// Under which names a program finds the keys of a reference.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Access {
    /// One set of names: a container's variables, a container's files, or outside a pod the reference itself.
    pub scope: Name,
    /// The `prefix` of an `envFrom`, or the `mountPath`. The latter ends in a slash unless there is a `subPath`.
    pub prefix: Name,
    pub sub_path: Name,
}

impl Access {
    /// The variable or the absolute path for that alias, unless the `subPath` leaves it out.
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
