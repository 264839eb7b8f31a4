//! The history that an Application's report stores for each Secret that the Application renders.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::small_map::{SmallMap, is_default};
use crate::model::{Digest, Name};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SecretHistory {
    /// The digest of each key as Argo CD last wrote it. Edits by other writers are left out, so that a sync that
    /// reverts such an edit does not count as a change.
    pub values: KeyDigests,
    /// Identifies the render (the revision and the Git sources) that `values` are known to come from.
    #[serde(skip_serializing_if = "is_default")]
    pub render: Name,
    /// When the first sync of that render started.
    #[serde(skip_serializing_if = "is_default")]
    pub rendered: Timestamp,
    /// When a sync last wrote the Secret before this history began. What that write changed is not known.
    #[serde(skip_serializing_if = "is_default")]
    pub unseen_write: Option<Timestamp>,
    /// The values are those that Helm installed. Argo CD has neither written them nor reported them as in sync yet.
    #[serde(skip_serializing_if = "is_default")]
    pub from_helm: bool,
    /// The public key fingerprints of the Secret's CAs before any replacement.
    #[serde(skip_serializing_if = "is_default")]
    pub authorities: Vec<Name>,
    #[serde(skip_serializing_if = "is_default")]
    pub regeneration: Option<Regeneration>,
    /// The changes to generated keys, or to keys of a hook.
    #[serde(skip_serializing_if = "is_default")]
    pub replacement: Option<Replacement>,
    /// The last change by a sync that is not a `replacement`, and so may be an edit in Git.
    #[serde(skip_serializing_if = "is_default")]
    pub last_change: Option<Replacement>,
    /// The last render that produced different values. Only another render can prove that the values are stable.
    #[serde(skip_serializing_if = "is_default", rename = "doubted")]
    pub suspect_render: Name,
}

/// The evidence that the chart generates the Secret's values at each render.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Regeneration {
    #[serde(rename = "sign")]
    pub evidence: RegenerationEvidence,
    /// The revision at which the evidence was seen, for messages.
    pub revision: Name,
    /// The generated keys. Empty until a sync changes them.
    #[serde(skip_serializing_if = "is_default")]
    pub keys: Vec<Name>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum RegenerationEvidence {
    /// The Secret is OutOfSync, although this revision and these Git sources were already synced.
    #[default]
    Differs,
    /// Helm installed the Secret, and it is OutOfSync before the first sync.
    DiffersFromHelm,
    /// A sync changed the Secret, although neither the revision nor the Git sources had changed.
    Rewritten,
    /// The first sync replaced the values that Helm had installed.
    ReplacedHelm,
    /// Two renders from Git differ. Only `check` finds this, so it is never stored.
    RendersDiffer,
}

/// Records that syncs have changed keys of a Secret.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Replacement {
    /// The time of the latest such change.
    pub at: Timestamp,
    /// The digests of the changed keys before the first change.
    pub originals: KeyDigests,
}

pub type KeyDigests = SmallMap<Name, Digest>;
