//! What the operator has learned about an Application's render from Argo CD's API. It holds no part of the render.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::small_map::is_default;
use crate::model::{Digest, Name};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RenderCheck {
    /// The revisions that were rendered, and the digest of the Git sources.
    pub revisions: Box<[Name]>,
    pub sources: Digest,
    /// When the full sync ended that was the latest at the time.
    #[serde(skip_serializing_if = "is_default")]
    pub last_sync: Option<Timestamp>,
    /// The digest of each hook in the render.
    #[serde(skip_serializing_if = "is_default")]
    pub hooks: Vec<Digest>,
    /// The digests of the hooks that `last_sync` ran, if they are known.
    #[serde(skip_serializing_if = "is_default")]
    pub ran: Option<Vec<Digest>>,
    /// Describes each hook that differs from the one that last ran.
    #[serde(skip_serializing_if = "is_default")]
    pub pending: Vec<String>,
    /// A hook's last run left nothing to compare with.
    #[serde(skip_serializing_if = "is_default")]
    pub has_unknown_hooks: bool,
    /// Describes each object in which Argo CD's cached render differs from a fresh one.
    #[serde(skip_serializing_if = "is_default")]
    pub stale: Vec<String>,
    /// The digest of the cached render, if it is stale.
    #[serde(skip_serializing_if = "is_default")]
    pub cached: Option<Digest>,
    /// Why the latest attempt failed. The other fields are then from an earlier one.
    #[serde(skip_serializing_if = "is_default")]
    pub failure: Option<String>,
}
