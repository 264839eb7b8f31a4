//! The metadata that every kind shares.

use std::sync::Arc;

use jiff::Timestamp;
use thin_vec::ThinVec;

use super::key::Id;
use super::kind::Kind;
use super::name::Name;
use super::uid::Uid;

/// An object's metadata. Lists that are usually empty are `ThinVec`s, which take one word, because every stored object
/// has a `Meta`.
#[derive(Clone, Debug, PartialEq)]
pub struct Meta {
    pub id: Id,
    /// The API version in which the object was read, as an index into [`super::Endpoint::versions`].
    pub version: u8,
    pub uid: Uid,
    pub generation: i64,
    /// The Unix epoch if the object has no `creationTimestamp`.
    pub created: Timestamp,
    pub deleting: bool,
    pub owners: ThinVec<Owner>,
    /// Only the labels and annotations that syncproof reads.
    pub labels: StringMap,
    pub annotations: StringMap,
    /// Field managers, without those that write only status.
    pub writers: Box<[FieldManager]>,
    pub poison: Option<Box<Poison>>,
}

impl Meta {
    /// The label in which a [`Kind::PodOwner`] keeps its API version, which is in no [`super::Endpoint`].
    pub(super) const OWNER_VERSION: &str = "apiVersion";

    pub fn version(&self) -> &'static str {
        self.id.kind.endpoint().versions.get(usize::from(self.version)).unwrap_or(&"")
    }

    pub fn api_version(&self) -> String {
        match self.id.kind {
            Kind::PodOwner => self.labels.get(Self::OWNER_VERSION).unwrap_or_default().into(),
            kind => kind.endpoint().api_version(self.version()),
        }
    }

    /// Whether the object is a Job that a CronJob created. The CronJob is checked instead of such a Job.
    pub fn is_scheduled_job(&self) -> bool {
        self.owners.iter().any(|owner| owner.kind == Some(Kind::CronJob))
    }

    pub fn controller(&self) -> Option<&Owner> {
        self.owners.iter().find(|owner| owner.controller)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Owner {
    /// `None` for a kind that is not watched.
    pub kind: Option<Kind>,
    /// For a pod's owner of such a kind, `Kind.group/name`.
    pub name: Name,
    pub uid: Uid,
    pub controller: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FieldManager {
    pub manager: Arc<str>,
    /// When this manager last changed any field that it owns, to the second.
    pub at: Option<Timestamp>,
}

/// A last-applied annotation that holds `metadata.resourceVersion`.
#[derive(Clone, Debug, PartialEq)]
pub struct Poison {
    /// The server-set fields that the annotation contains.
    pub fields: Vec<&'static str>,
    pub writer: Option<FieldManager>,
}

/// A small map of labels or annotations.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StringMap(ThinVec<(Name, Name)>);

impl StringMap {
    /// The longest annotation value that is kept, in bytes.
    pub const LONGEST_VALUE: usize = 16 * 1024;
    /// Takes the place of a longer value. No annotation accepts it, and it is not a valid regular expression.
    pub const TOO_LONG: &str = "[too long";
    /// Takes the place of a number or a boolean, which only a manifest from Git can have.
    pub const NOT_TEXT: &str = "[not a string";

    pub fn get(&self, key: &str) -> Option<&str> {
        self.iter().find_map(|(name, value)| (name == key).then_some(value))
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.get(key) == Some("true")
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// The trimmed, non-empty entries of a comma-separated value.
    pub fn list(&self, key: &str) -> impl Iterator<Item = &str> + Clone + use<'_> {
        self.get(key).unwrap_or_default().split(',').map(str::trim).filter(|entry| !entry.is_empty())
    }
}

impl<'a> FromIterator<(&'a str, &'a str)> for StringMap {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a str)>>(pairs: I) -> Self {
        // Collect the pairs first, so that the list is allocated with no spare capacity.
        let pairs = Vec::from_iter(pairs);
        let mut exact = ThinVec::with_capacity(pairs.len());
        exact.extend(pairs.into_iter().map(|(key, value)| (key.into(), value.into())));
        Self(exact)
    }
}
