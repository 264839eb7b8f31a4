//! Who else writes an object that Argo CD keeps syncing. This is read only for the objects of a sync loop.

use jiff::Timestamp;

use super::meta::FieldManager;
use super::name::Name;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct OtherWriters {
    /// The fields that another manager has taken, and then those that differ from the last apply for no known reason.
    pub fields: Vec<ChangedField>,
    /// Argo CD's last apply is on record, so the manifest in Git is known to have these fields.
    pub is_manifest_known: bool,
    /// The first field manager that is not Argo CD.
    pub creator: Option<Name>,
    /// The app that the tracking annotation names.
    pub tracked_by: Option<Name>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ChangedField {
    pub path: FieldPath,
    /// `None` for a change during admission, which leaves no manager.
    pub writer: Option<FieldManager>,
}

/// A field, in one of the two forms that `ignoreDifferences` takes.
#[derive(Clone, Debug, PartialEq)]
pub enum FieldPath {
    Pointer(String),
    /// For a field inside a list.
    Jq(String),
}

impl FieldPath {
    pub fn is_replicas(&self) -> bool {
        matches!(self, Self::Pointer(pointer) if pointer == "/spec/replicas")
    }
}

impl std::fmt::Display for FieldPath {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Pointer(pointer) => {
                f.write_str(&pointer[1..].replace('/', ".").replace("~1", "/").replace("~0", "~"))
            }
            Self::Jq(expression) => f.write_str(expression),
        }
    }
}

impl ChangedField {
    /// Whether the change may be later than `time`. The scale subresource records no time.
    pub fn may_be_after(&self, time: Option<Timestamp>) -> bool {
        self.writer.as_ref().and_then(|writer| writer.at).is_none_or(|at| Some(at) >= time)
    }
}
