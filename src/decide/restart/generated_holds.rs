//! Holds a restart that would give the pods a regenerated Secret value. The running pods may be the only ones that have
//! the value that works.

use jiff::SignedDuration;

use super::context::RestartContext;
use super::current::CurrentInputs;
use super::hold::{Hold, HoldEnd, HoldReason, WaitLimit};
use crate::api::annotations::HOLDS;
use crate::api::{Fingerprint, RestartState, SecretHistory, Wait, text};
use crate::decide::argocd::generated::advice::rotation_hint;
use crate::decide::argocd::generated::credential::breaks_new_pods;
use crate::decide::argocd::generated::evidence::regeneration_evidence;
use crate::decide::argocd::generated::history::{advance, key_digest, keys_overwritten_by_sync, tracked_key_name};
use crate::decide::argocd::generated::lookup::history_of;
use crate::decide::argocd::generated::origin::{Origin, may_be_generated, origin};
use crate::decide::context::Context;
use crate::decide::workload::consumers::{consumers_of_keys, has_unreadable_volume, volumes};
use crate::decide::workload::inputs::Input;
use crate::model::{Application, ConfigObject, Kind, Name, View};

/// For each changed input in a Secret: the Secret, and the keys of that input that an Argo CD sync wrote.
fn synced_changes<'a>(
    restart: &RestartContext<'a>,
    current: &CurrentInputs,
) -> Vec<(View<'a, ConfigObject>, Vec<Name>)> {
    let inputs = current.among(&current.changed).filter(|input| input.source.kind == Kind::Secret);
    let change = |input: &Input| {
        let secret =
            restart.ctx.store.get::<ConfigObject>(&input.source.within(restart.resolved.workload.namespace()))?;
        let only = input.id.key();
        let used = secret.keys.iter().map(|key| &key.name).filter(|key| only.is_none_or(|only| only == *key));
        let keys: Vec<Name> = used.filter(|key| secret.is_from_sync(key)).cloned().collect();
        (!keys.is_empty()).then_some((secret, keys))
    };
    inputs.filter_map(change).collect()
}

/// The Secret's app, and the app's history of the Secret. The history is advanced here too, because the workload may be
/// reconciled before the app.
fn app_and_history<'a>(
    restart: &RestartContext<'a>,
    secret: View<'a, ConfigObject>,
) -> Option<(View<'a, Application>, Option<SecretHistory>)> {
    let app = *restart.ctx.apps_of(secret.meta).first()?;
    let history = history_of(restart.ctx, app, secret.id());
    Some((
        app,
        history.map(|history| advance(restart.ctx, app, secret, history, false).unwrap_or_else(|| history.clone())),
    ))
}

pub fn value_replaced(restart: &RestartContext, current: &CurrentInputs) -> Option<Hold> {
    let (ctx, mut changes) = (restart.ctx, synced_changes(restart, current).into_iter());
    let (secret, why) = changes.find_map(|(secret, keys)| {
        let crashes = || format!("new pods crash since Argo CD changed {}", secret.id().local());
        Some((secret, reason_to_hold(restart, secret, keys).or_else(|| breaks_new_pods(ctx, secret).then(crashes))?))
    })?;
    let app = ctx.apps_of(secret.meta).first().map(|app| (*app, origin(ctx, *app, secret.meta)));
    let ends = match app {
        Some((_, Origin::Vault)) => "when the new pods work",
        _ => "when the old value is restored (`syncproof pin` can find it)",
    };
    let hint = match app {
        Some((app, Origin::Unknown)) => format!(". {}", rotation_hint(ctx, app).trim_end_matches('.')),
        _ => String::new(),
    };
    let until = format!(
        "{ends}, or if you set {HOLDS}: \"false\". Until then the running pods may be the only ones that work{hint}"
    );
    Some(Hold { secret: Some(secret.id().key()), ..Hold::new(HoldReason::GeneratedValueReplaced, why, until) })
}

/// Holds a restart that was pending when the HMAC key changed, if a sync wrote the Secret. The history that would show
/// whether the sync replaced a generated value was lost with the key.
pub fn history_lost(restart: &RestartContext, current: &CurrentInputs, state: &RestartState) -> Option<Hold> {
    // Only a change of the key leaves a pending change that is older than the first baseline.
    state.pending.as_ref().filter(|pending| pending.first_seen <= state.since)?;
    let (secret, _) = synced_changes(restart, current).into_iter().find(|(secret, _)| {
        let source = secret.id().local();
        let mut entries = state.baseline.iter().filter(|(id, _)| id.source() == Some(&source));
        entries.any(|(_, entry)| entry.fingerprint == Fingerprint::Outdated)
            && app_and_history(restart, *secret).is_some_and(|(app, history)| {
                may_be_generated(restart.ctx, app, secret.meta) && predates(*secret, history.as_ref())
            })
    })?;
    let why =
        format!("Argo CD changed {}, and it is not known whether that replaced a generated value", secret.id().local());
    let until = format!("if you set {HOLDS}: \"false\". First check that the new value works");
    Some(Hold { secret: Some(secret.id().key()), ..Hold::new(HoldReason::GeneratedValueReplaced, why, until) })
}

/// Whether the history starts after the sync's write, so that it does not show which values that write replaced.
fn predates(secret: View<ConfigObject>, history: Option<&SecretHistory>) -> bool {
    history.is_none_or(|history| history.unseen_write == secret.meta.synced())
}

/// Why the new values of `keys` may break the workload, as text for `Hold::why`. `None` if there is no such evidence.
fn reason_to_hold<'a>(
    restart: &RestartContext<'a>,
    secret: View<'a, ConfigObject>,
    mut keys: Vec<Name>,
) -> Option<String> {
    let (ctx, name) = (restart.ctx, secret.id().local());
    let (app, history) = app_and_history(restart, secret).map_or((None, None), |(app, history)| (Some(app), history));
    let origin = app.map(|app| origin(ctx, app, secret.meta));
    if origin == Some(Origin::Vault) {
        return None;
    }
    if let Some(SecretHistory { replacement: Some(replacement), values, .. }) = &history {
        let is_original = |key: &str| replacement.originals.get(key) == key_digest(secret, key).as_ref();
        let is_undone = replacement.originals.iter().all(|(key, _)| is_original(key))
            && keys_overwritten_by_sync(secret, values).is_empty();
        keys.retain(|key| !is_undone && !is_original(tracked_key_name(secret, key)));
    }
    if keys.is_empty() {
        return None;
    }

    let regeneration = history.as_ref().and_then(|history| history.regeneration.as_ref());
    let generated = regeneration.is_some_and(|regeneration| {
        regeneration.keys.is_empty()
            || keys.iter().any(|key| regeneration.keys.iter().any(|name| name == tracked_key_name(secret, key)))
    });
    if generated || app.is_some_and(|app| regeneration_evidence(ctx, app, secret).is_some()) {
        let hedge = if origin == Some(Origin::Unknown) { " probably" } else { "" };
        return Some(format!("Argo CD{hedge} replaced a generated value in {name}"));
    }
    let left_by_helm = secret.meta.writers.iter().any(|writer| writer.is_helm());
    let takes_over = history.as_ref().is_some_and(|history| history.from_helm)
        || (left_by_helm && predates(secret, history.as_ref()));
    if takes_over && app.is_some_and(|app| may_be_generated(ctx, app, secret.meta)) {
        return Some(format!("Argo CD replaced what Helm had installed in {name}"));
    }
    let what = match secret.meta.hook() {
        Some(_) => format!("the hook {name}"),
        // If the app is in another cluster, Helm's `managedFields` entry is the only evidence of a generated value.
        None if left_by_helm && app.is_none() => format!("{name}, which Helm had installed"),
        None => return None,
    };
    let users = consumers_of_keys(ctx, secret.id(), &keys);
    let older = volumes(ctx, &users, secret.meta.synced()?);
    let with_unreadable_volume = users.iter().filter(|user| has_unreadable_volume(ctx, **user));
    let old_volumes: Vec<_> = older
        .iter()
        .map(ToString::to_string)
        .chain(with_unreadable_volume.map(|user| format!("the volume of {}", user.id().local())))
        .collect();
    (!old_volumes.is_empty())
        .then(|| format!("Argo CD changed {what}, and {} may keep the old value", text::list(old_volumes)))
}

/// Holds the restart while a Secret has changed, and its app's status does not show yet which sync changed it. Until
/// then a new commit cannot be distinguished from a regenerated value.
pub fn app_status_behind(restart: &RestartContext, current: &CurrentInputs) -> Option<Hold> {
    let ctx = restart.ctx;
    let mut changes = synced_changes(restart, current).into_iter();
    let (app, secret) = changes.find_map(|(secret, _)| Some((app_that_is_behind(ctx, secret)?, secret)))?;
    // The app's own reconcile stops waiting after one `--sync-settle`. This longer limit matters only if the app is not
    // reconciled.
    let limit = ctx.settings.checks.sync_settle * 2 + SignedDuration::from_secs(10);
    let why = format!("{} does not show yet which sync changed {}", app.id(), secret.id().local());
    let until = format!("when the Application shows that sync, or after {}", text::duration(limit));
    Some(Hold::new(HoldReason::AppStatusBehind, why, until).ending(HoldEnd::After(WaitLimit(Wait::AppStatus, limit))))
}

/// The Secret's app, if it may generate values and does not show the sync that changed the Secret.
fn app_that_is_behind<'a>(ctx: &Context<'a>, secret: View<'a, ConfigObject>) -> Option<View<'a, Application>> {
    let app = *ctx.apps_of(secret.meta).first().filter(|app| may_be_generated(ctx, **app, secret.meta))?;
    advance(ctx, app, secret, history_of(ctx, app, secret.id())?, false).is_none().then_some(app)
}

/// In a spoke, this takes over from [`app_status_behind`], and has no time limit. Argo CD may still reach a spoke that
/// cannot reach it.
pub fn hub_is_behind(restart: &RestartContext, current: &CurrentInputs) -> Option<Hold> {
    const POLL: SignedDuration = SignedDuration::from_secs(5);
    let ctx = Some(restart.ctx).filter(|ctx| ctx.settings.has_hub())?;
    let is_unread =
        |secret: View<ConfigObject>| ctx.store.cache_status.lacks_hub() && ctx.apps_of(secret.meta).is_empty();
    let mut secrets = synced_changes(restart, current).into_iter().map(|(secret, _)| secret);
    let secret = secrets.find(|it| is_unread(*it) || app_that_is_behind(ctx, *it).is_some())?;
    let why = format!(
        "Argo CD changed {}, and without the hub it is not known whether that replaced a generated value",
        secret.id().local()
    );
    let until =
        format!("once the hub shows that sync, or if you set {HOLDS}: \"false\". First check that the new value works");
    let hold = Hold::new(HoldReason::GeneratedValueReplaced, why, until).ending(HoldEnd::Polled(POLL));
    Some(Hold { secret: Some(secret.id().key()), ..hold })
}
