//! Finds a sync's change to a password that the data on an older volume may still expect.

use jiff::{SignedDuration, Timestamp};

use super::history::keys_overwritten_by_sync;
use super::lookup::{OTHER_KEYS, history_of};
use super::origin::is_vouched_for;
use crate::decide::argocd::render_stable::is_render_stable;
use crate::decide::context::Context;
use crate::decide::workload::consumers::{Volume, consumers_of_keys, crash_loops, last_start, live_pods, volumes};
use crate::decide::workload::resolve::ResolvedWorkload;
use crate::model::{ConfigObject, Id, Kind, Name, Pod, View, Workload};

/// The assumed length of a sync whose start is not known. A sync can create a claim and, this much later, a hook
/// Secret.
const ASSUMED_SYNC_DURATION: SignedDuration = SignedDuration::from_mins(10);

pub struct CredentialChange<'a> {
    pub at: Timestamp,
    /// The keys that changed. Empty if syncproof did not observe the write, which may then have changed nothing.
    pub keys: Vec<Name>,
    /// The Secret is a hook or is known to regenerate. Otherwise the change may be an edit in Git.
    pub is_suspect: bool,
    pub users: Vec<View<'a, Workload>>,
    /// Never empty.
    pub older_volumes: Vec<Volume<'a>>,
    pub started_since: Vec<View<'a, Pod>>,
    /// The pods that started before the change and are ready.
    pub working: Vec<View<'a, Pod>>,
    /// The pods whose crash loop the change explains.
    pub crashing: Vec<View<'a, Pod>>,
}

impl<'a> CredentialChange<'a> {
    pub fn of(ctx: &Context<'a>, secret: View<ConfigObject>) -> Option<Self> {
        let (at, keys, is_suspect) = last_write(ctx, secret)?;
        let users =
            consumers_of_keys(ctx, secret.id(), if keys.iter().any(|key| key == OTHER_KEYS) { &[] } else { &keys });
        let set_up_by = if is_suspect && !keys.is_empty() { at } else { sync_start(ctx, secret, at) };
        let older_volumes = volumes(ctx, &users, set_up_by);
        if older_volumes.is_empty() {
            return None;
        }
        let pods = users.iter().flat_map(|user| live_pods(ctx, *user));
        let (started_since, mut working): (Vec<_>, Vec<_>) = pods.partition(|pod| last_start(*pod) >= at);
        working.retain(|pod| pod.ready);
        let crashing = started_since.iter().copied().filter(|pod| crash_loops(*pod)).collect();
        let mut change = Self { at, keys, is_suspect, users, older_volumes, started_since, working, crashing };
        if !is_suspect {
            change.crashing = change.crashing_for_no_other_reason(ctx, secret);
        }
        Some(change)
    }

    /// The crashing pods that were created after the change, while older pods work. A workload does not count if one of
    /// its pods works with the new value, or a later sync has changed it.
    fn crashing_for_no_other_reason(&self, ctx: &Context<'a>, secret: View<ConfigObject>) -> Vec<View<'a, Pod>> {
        let may_be_affected = |user: &&View<'a, Workload>| {
            !self.working.is_empty()
                && user.meta.synced().is_none_or(|written| sync_start(ctx, secret, written) <= self.at)
                && !live_pods(ctx, **user).any(|pod| pod.ready && last_start(pod) >= self.at)
        };
        let pods = self.users.iter().filter(may_be_affected).flat_map(|user| live_pods(ctx, *user));
        pods.filter(|pod| pod.meta.created >= self.at && crash_loops(*pod)).collect()
    }
}

/// Whether pods crash with the value that a sync wrote, so that a restart would lose the value that works.
pub fn breaks_new_pods(ctx: &Context, secret: View<ConfigObject>) -> bool {
    CredentialChange::of(ctx, secret).is_some_and(|change| !change.crashing.is_empty())
}

/// The first Secret that the workload uses and that [`breaks_new_pods`].
pub fn secret_that_breaks_new_pods(ctx: &Context, resolved: &ResolvedWorkload) -> Option<Id> {
    secrets_of(ctx, resolved).find(|secret| breaks_new_pods(ctx, *secret)).map(|secret| secret.id().clone())
}

/// The first Secret that the workload uses, that its chart regenerates, and that a sync wrote while a pod was running.
pub fn secret_with_generated_value(ctx: &Context, resolved: &ResolvedWorkload) -> Option<Id> {
    let has_new_value = |secret: &View<ConfigObject>| {
        last_write(ctx, *secret).is_some_and(|(at, _, is_suspect)| {
            is_suspect && resolved.live_pods().any(|owned| last_start(owned.pod) < at)
        })
    };
    secrets_of(ctx, resolved).find(has_new_value).map(|secret| secret.id().clone())
}

fn secrets_of<'a>(ctx: &Context<'a>, resolved: &ResolvedWorkload) -> impl Iterator<Item = View<'a, ConfigObject>> {
    let sources = resolved.template().references.iter().map(|to| &to.source).filter(|to| to.kind == Kind::Secret);
    sources.filter_map(|source| ctx.store.get(&source.within(resolved.workload.namespace())))
}

/// The `at`, `keys` and `is_suspect` of the last write by a sync that may have changed a value.
fn last_write(ctx: &Context, secret: View<ConfigObject>) -> Option<(Timestamp, Vec<Name>, bool)> {
    let written = secret.meta.synced()?;
    let app = ctx.apps_of(secret.meta).first().copied();
    let history = app.and_then(|app| history_of(ctx, app, secret.id()));
    let replacement = history.and_then(|history| history.replacement.as_ref());
    if let Some(change) = replacement.or(history.and_then(|history| history.last_change.as_ref())) {
        let keys = keys_overwritten_by_sync(secret, &change.originals);
        return (!keys.is_empty()).then_some((change.at, keys, replacement.is_some()));
    }
    let unseen = history.is_none_or(|history| history.unseen_write == Some(written));
    let is_suspect = history.is_some_and(|history| history.regeneration.is_some())
        || (secret.meta.hook().is_some() && !app.is_some_and(|app| is_vouched_for(ctx, app, secret.meta)));
    // A stable chart rewrites its Secrets' labels with each new version.
    let may_have_changed = is_suspect || !app.is_some_and(|app| is_render_stable(ctx, app));
    let has_synced_value = secret.keys.iter().any(|key| secret.is_from_sync(&key.name));
    (unseen && may_have_changed && has_synced_value).then_some((written, Vec::new(), is_suspect))
}

/// Returns a time just before the start of the sync of the Secret's app that made a write at `written`. A claim created
/// by the same sync must not count as older than the Secret.
fn sync_start(ctx: &Context, secret: View<ConfigObject>, written: Timestamp) -> Timestamp {
    let apps = ctx.apps_of(secret.meta);
    let starts = apps.iter().flat_map(|app| {
        app.history.iter().map(|entry| entry.started).chain(app.operation.iter().map(|sync| sync.started))
    });
    let before = |time: Timestamp, span| time.checked_sub(span).unwrap_or(time);
    match starts.flatten().filter(|started| *started <= written).max() {
        Some(started) => before(started, SignedDuration::from_secs(1)),
        None => before(written, ASSUMED_SYNC_DURATION),
    }
}
