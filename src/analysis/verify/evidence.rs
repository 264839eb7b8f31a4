//! What `verify` has found out besides the snapshot of the cluster.

use crate::model::SyncTarget;
use crate::render::synced::RenderComparison;

#[derive(Default)]
pub struct Evidence {
    /// The revision and Git source that the app showed after `--hard-refresh`.
    pub refreshed: Option<SyncTarget>,
    /// `None` without `--repo`.
    pub checkout: Option<FromCheckout>,
}

#[derive(Clone, Default)]
pub struct FromCheckout {
    /// The expected revisions that the app's commit contains.
    pub contained: Vec<String>,
    /// The comparison, or why there is none. `None` until the app is Synced and at rest.
    pub render: Option<Result<RenderComparison, String>>,
}
