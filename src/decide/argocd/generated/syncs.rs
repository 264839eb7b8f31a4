//! Finds the sync that wrote a Secret. Several syncs may have run since the operator last saw the app, if it was down
//! or could not read its hub.

use jiff::{SignedDuration, Timestamp};

use super::evidence::render_id;
use crate::api::SecretHistory;
use crate::model::{Application, SyncTarget};

/// The allowed difference between Argo CD's clock, which dates a sync, and the API server's, which dates a write.
pub const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(5);

/// The app's latest operation, or an entry of its history.
#[derive(Clone, Copy)]
pub struct KnownSync<'a> {
    pub target: &'a SyncTarget,
    pub started: Option<Timestamp>,
    finished: Option<Timestamp>,
    pub running: bool,
}

/// Newest first.
fn full_syncs(app: &Application) -> impl Iterator<Item = KnownSync<'_>> {
    let entries = app.history.iter().rev();
    entries.map(|it| KnownSync { target: &it.target, started: it.started, finished: it.finished, running: false })
}

/// Newest first.
fn syncs(app: &Application) -> impl Iterator<Item = KnownSync<'_>> {
    let latest = app.operation.iter().filter(|it| !it.dry_run);
    latest
        .map(|it| KnownSync { target: &it.target, started: it.started, finished: it.finished, running: it.running })
        .chain(full_syncs(app))
}

/// The newest sync that can have made a write at `written`. The write may be up to `slack` after its end.
pub fn sync_that_wrote(app: &Application, written: Timestamp, slack: SignedDuration) -> Option<KnownSync<'_>> {
    syncs(app).find(|sync| {
        let began = sync.started.is_some_and(|started| started.duration_since(written) <= CLOCK_SKEW);
        began && (sync.running || sync.finished.is_some_and(|finished| written.duration_since(finished) <= slack))
    })
}

/// Stands in for a partial or failed sync, which Argo CD forgets at the next operation. Its render is known if every
/// sync since `previous` had the same one.
pub fn overwritten_sync<'a>(
    app: &'a Application,
    written: Timestamp,
    previous: &SecretHistory,
) -> Option<KnownSync<'a>> {
    let mut since = syncs(app).filter(|sync| sync.started > Some(previous.rendered));
    let is_one_render = since.all(|sync| render_id(sync.target) == previous.render);
    syncs(app).next().filter(|latest| is_one_render && latest.started > Some(written))
}

/// Whether the last full sync before `written` already had `render`, and is newer than `previous`.
pub fn was_synced(app: &Application, render: &str, written: Timestamp, previous: &SecretHistory) -> bool {
    let mut earlier =
        full_syncs(app).filter(|it| it.finished.is_some_and(|at| written.duration_since(at) > CLOCK_SKEW));
    earlier.next().is_some_and(|sync| sync.started > Some(previous.rendered) && render_id(sync.target) == render)
}

/// Whether the app's status is recent enough to show a sync that ran at `time`.
pub fn shows_time(app: &Application, time: Timestamp) -> bool {
    let mut times = syncs(app).flat_map(|sync| sync.started).chain(app.reconciled);
    sync_that_wrote(app, time, CLOCK_SKEW).is_some() || times.any(|at| at.duration_since(time) > CLOCK_SKEW)
}
