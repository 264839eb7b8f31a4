//! The result of rendering an app twice, for `sync --repo` and `refresh --repo`.

use std::collections::BTreeSet;

use super::argocd::{Application, SyncTarget};
use super::key::Id;

/// What two renders from the user's checkout show of an app's Secrets.
pub struct RenderProof {
    pub target: SyncTarget,
    /// The Secrets that differ between the renders.
    pub unstable: BTreeSet<Id>,
    /// The other Secrets whose live values are not the rendered ones.
    pub differing: BTreeSet<Id>,
}

impl RenderProof {
    /// Whether the proof is about what the app renders now.
    pub fn covers(&self, app: &Application) -> bool {
        self.target == app.compared && app.compared_as_specified()
    }
}
