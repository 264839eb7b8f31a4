//! `status.internal.stamp`: which release wrote a report, and a checksum of the state that it wrote.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::small_map::is_default;
use crate::model::{Digest, Name};

const FIELD: &str = "stamp";

/// One installation of the operator, with all its replicas. Of two releases that watch the same namespace, the one that
/// sorts first keeps the reports.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Release {
    #[serde(skip_serializing_if = "is_default")]
    pub dry_run: bool,
    /// When its key Secret was created.
    pub installed: Timestamp,
    /// The namespace of its key Secret and its Lease. It identifies the release.
    pub namespace: Name,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub release: Release,
    checksum: Digest,
}

impl Stamp {
    /// Adds the stamp to `internal`, which is an object or null.
    pub fn add(release: &Release, internal: &mut Value) {
        if internal.is_null() {
            *internal = serde_json::json!({});
        }
        internal[FIELD] = serde_json::json!(Self { release: release.clone(), checksum: checksum(internal) });
    }

    /// Removes the stamp from `internal`. Returns it, and whether the rest is as the release wrote it.
    pub fn take(internal: &mut Value) -> Option<(Release, bool)> {
        let stamp: Self = serde_json::from_value(internal.as_object_mut()?.remove(FIELD)?).ok()?;
        Some((stamp.release, stamp.checksum == checksum(internal)))
    }
}

/// This detects an accident, not a forgery.
fn checksum(internal: &mut Value) -> Digest {
    internal.sort_all_objects();
    Digest::of_public([internal.to_string()])
}
