//! What an Application's report remembers about each Secret that it renders.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::small_map::{SmallMap, is_default};
use crate::model::{Digest, Name};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SecretHistory {
    /// The digest of each key as Argo CD last wrote it. Edits by others are left out, so that undoing one is no change.
    pub values: KeyDigests,
    /// The revision and source that `values` are known to come from.
    #[serde(skip_serializing_if = "is_default")]
    pub render: Name,
    /// The start of the first sync of that render.
    #[serde(skip_serializing_if = "is_default")]
    pub rendered: Timestamp,
    /// The last write by a sync before the first sight. What it changed is not known.
    #[serde(skip_serializing_if = "is_default")]
    pub unseen_write: Option<Timestamp>,
    /// The values are those that Helm installed, and Argo CD has not agreed with them yet.
    #[serde(skip_serializing_if = "is_default")]
    pub from_helm: bool,
    /// The public fingerprints of its CAs before any replacement.
    #[serde(skip_serializing_if = "is_default")]
    pub authorities: Vec<Name>,
    #[serde(skip_serializing_if = "is_default")]
    pub regeneration: Option<Regeneration>,
    #[serde(skip_serializing_if = "is_default")]
    pub replacement: Option<Replacement>,
    /// The render that last brought other values. Only another one can show that they are stable.
    #[serde(skip_serializing_if = "is_default", rename = "doubted")]
    pub suspect_render: Name,
}

/// Why the values are taken to be generated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Regeneration {
    #[serde(rename = "sign")]
    pub evidence: RegenerationEvidence,
    /// The revision at which it showed, for people.
    pub revision: Name,
    /// Empty until a sync shows which keys they are.
    #[serde(skip_serializing_if = "is_default")]
    pub keys: Vec<Name>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum RegenerationEvidence {
    /// It is OutOfSync at a revision and source that were synced.
    #[default]
    Differs,
    /// Helm installed it, and it is OutOfSync before the first sync.
    DiffersFromHelm,
    /// A sync changed it without a new revision or source.
    Rewritten,
    /// The first sync replaced what Helm had installed.
    ReplacedHelm,
}

/// Syncs have changed generated keys, or keys of a hook.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Replacement {
    /// The latest such change.
    pub at: Timestamp,
    /// Those keys before the first change.
    pub originals: KeyDigests,
}

pub type KeyDigests = SmallMap<Name, Digest>;
