//! Interprets the result that the operator got from Argo CD's API, and decides when it needs a new one.

use jiff::SignedDuration;

use super::sync::{FullSync, last_full_sync, reconcile_skipped};
use crate::api::RenderCheck;
use crate::decide::context::Context;
use crate::model::{Application, Digest, GENERATE_PATHS, REFRESH, SyncState, SyncTarget, View};

/// After this, Argo CD may have dropped its last comparison, and asking for that would make it refresh the app.
const COMPARISON_LIFETIME: SignedDuration = SignedDuration::from_mins(10);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Due {
    Render,
    /// The cached render was stale, so see whether it has been replaced.
    CachedRender,
}

/// What a check shows of the app as it is now.
pub struct RenderResult<'a> {
    pub stale: &'a [String],
    pub pending: &'a [String],
    /// The render is fresh, and each of its hooks has run.
    pub is_confirmed: bool,
}

/// The stored check, whichever revision it is of.
pub fn stored_check<'a>(ctx: &Context<'a>, app: View<Application>) -> Option<&'a RenderCheck> {
    // A command has a key of its own, but needs none of the digests.
    let state = match ctx.settings.one_shot {
        true => ctx.reports.status(app.meta).map(|status| &status.internal),
        false => ctx.internal_state(app.meta).filter(|_| ctx.settings.argocd_api.argocd_server.is_some()),
    };
    state?.render.as_deref()
}

fn is_of(check: &RenderCheck, target: &SyncTarget) -> bool {
    check.revisions == target.revisions && check.sources == target.sources
}

pub fn render_result<'a>(ctx: &Context<'a>, app: View<Application>) -> Option<RenderResult<'a>> {
    let (check, sync) = (stored_check(ctx, app)?, last_full_sync(&app));
    // A command cannot compare the digest of the sources. It relies on the check only if they are as last synced.
    let has_same_sources = || sync.as_ref().is_some_and(|sync| sync.target.sources == app.compared.sources);
    let is_current = match ctx.settings.one_shot {
        true => check.revisions == app.compared.revisions && has_same_sources(),
        false => is_of(check, &app.compared),
    };
    let has_synced_since =
        sync.is_some_and(|sync| sync.finished != check.last_sync && sync.target.matches(&app.compared));
    // While the app is OutOfSync, the sync that is due will run the hooks.
    let may_be_pending = !has_synced_since && app.sync == SyncState::Synced && app.is_idle();
    let pending = if may_be_pending { check.pending.as_slice() } else { &[] };
    let is_confirmed = check.stale.is_empty() && pending.is_empty() && (has_synced_since || !check.has_unknown_hooks);
    is_current.then_some(RenderResult { stale: &check.stale, pending, is_confirmed })
}

pub fn due(ctx: &Context, app: View<Application>) -> Option<Due> {
    let is_at_rest = app.is_idle()
        && app.comparison_succeeded()
        && app.compared_as_specified()
        && app.meta.annotations.get(REFRESH).is_none()
        && !reconcile_skipped(app.meta)
        && !app.meta.deleting;
    let synced = app.operation.as_ref().and_then(|operation| operation.finished);
    let compared = app.reconciled.filter(|at| ctx.now < *at + COMPARISON_LIFETIME && Some(*at) >= synced);
    if !is_at_rest || compared.is_none() || !ctx.covers(app.id()) || ctx.store.cache_status.lacks_hub() {
        return None;
    }
    let Some(check) = stored_check(ctx, app).filter(|check| is_of(check, &app.compared)) else {
        return Some(Due::Render);
    };
    // With this annotation, the sync may have run a pending hook from a stale render.
    let may_have_run_stale_hook = app.meta.annotations.get(GENERATE_PATHS).is_some()
        && !check.pending.is_empty()
        && last_full_sync(&app).and_then(|sync| sync.finished) != check.last_sync;
    if may_have_run_stale_hook { Some(Due::Render) } else { check.cached.map(|_| Due::CachedRender) }
}

/// The digests of the hooks that the last full sync ran, as far as an earlier check shows them.
pub fn hooks_that_ran(app: &Application, earlier: &RenderCheck) -> Option<Vec<Digest>> {
    match last_full_sync(app)? {
        FullSync { finished, .. } if finished == earlier.last_sync => earlier.ran.clone(),
        FullSync { target, .. } => (is_of(earlier, target) && earlier.stale.is_empty()).then(|| earlier.hooks.clone()),
    }
}
