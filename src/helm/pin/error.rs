//! The errors of `pin`. No message contains a secret value.

use std::path::PathBuf;

use crate::api::text;
use crate::client::error::ApiError;
use crate::model::{Id, ObjectKey};
use crate::observe::snapshot::error::SnapshotError;
use crate::render::error::RenderError;

#[derive(Debug, thiserror::Error)]
pub enum PinError {
    #[error(transparent)]
    Cluster(#[from] SnapshotError),
    #[error(transparent)]
    Chart(#[from] RenderError),
    #[error(transparent)]
    Yaml(#[from] serde_saphyr::ser::Error),
    /// A flag, and why its value does not fit the app.
    #[error("{0}: {1}")]
    Flag(&'static str, String),
    #[error("{0} has no spec.destination.namespace, so there is no namespace to search for a Helm release")]
    NoNamespace(Id),
    #[error("cannot read the cluster's version and APIs, which the chart may depend on: {0}")]
    Discovery(ApiError),
    #[error("{0} takes values from files that were not found beside the chart: {1}. Pass each with -f")]
    ValuesFilesAbsent(Id, String),
    #[error("cannot look for Helm's release Secrets in {0}: {1}")]
    ReleasesUnreadable(String, ApiError),
    #[error("the Helm releases {0} all applied these Secrets. Choose one with --release")]
    SeveralReleases(String),
    #[error("{} changed while pin was running. Stop all syncs, and try again", .0.local())]
    Changed(ObjectKey),
    #[error("{} already exists with other content. Remove it, or choose another --output-dir", .0.display())]
    FileDiffers(PathBuf),
    #[error("cannot write {}: {}", .0.display(), .1)]
    Write(PathBuf, std::io::Error),
    #[error(
        "nothing was piped: the live value of {key} may not be the original, as {reason}. To store it regardless, pass \
         --live {key}"
    )]
    MayNotBeOriginal { key: String, reason: String },
    #[error(
        "--pipe-to failed for {key}, after {} stored: {cause}. Its output is discarded because it may repeat the \
         value; try the command by hand with a harmless value",
        text::count(*.stored, "value")
    )]
    Pipe { key: String, stored: usize, cause: std::io::Error },
}
