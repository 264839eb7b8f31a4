//! Lets values that rotate together arrive together. A controller polls its secret providers one by one, so a user name
//! can arrive long before its password.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::context::RestartContext;
use super::current::CurrentInputs;
use crate::api::{InputId, PendingRestart};
use crate::decide::key_vault::{Agreement, agreement, rotation_proxy};
use crate::decide::providers::providers_of;
use crate::decide::timers::Timers;
use crate::decide::workload::inputs::Input;
use crate::model::{ConfigObject, KeySet, ProviderOutput, ProviderState, Refresh, SecretProvider, View};

/// A poll that changes nothing requeues no workload, so a waiting workload is checked at this interval.
const RECHECK: SignedDuration = SignedDuration::from_secs(1);
/// How far the watches of a provider and of its output may be apart.
const WATCH_LAG: SignedDuration = SignedDuration::from_secs(2);

/// Whether the change came from a secret provider, and another provider of the workload has yet to poll since then.
pub fn are_awaited(
    restart: &RestartContext,
    current: &CurrentInputs,
    pending: &PendingRestart,
    timers: &mut Timers,
) -> bool {
    let of_changes: Vec<_> = current.among(&pending.inputs).map(|input| providers(restart, input)).collect();
    if of_changes.iter().all(Vec::is_empty) {
        return false;
    }
    let triggers = current.inputs.iter().filter(|input| input.triggers_restart);
    let all: BTreeMap<_, _> = triggers.flat_map(|input| providers(restart, input)).map(|it| (it.id(), it)).collect();
    let has_delivered = |provider: &View<SecretProvider>| {
        of_changes.iter().any(|writers| matches!(writers[..], [only] if only.id() == provider.id()))
            || provider.last_change.is_some_and(|changed| changed + WATCH_LAG >= pending.first_seen)
    };
    let is_awaited = all.into_values().filter(|provider| !has_delivered(provider)).any(|provider| {
        !has_polled(restart, provider, pending.first_seen)
            && give_up_at(restart, provider, pending.first_seen).is_some_and(|at| !timers.is_due(at))
    });
    if is_awaited {
        timers.requeue_after(RECHECK);
    }
    is_awaited
}

/// The providers that poll a vault for `input`.
fn providers<'a>(restart: &RestartContext<'a>, input: &Input) -> Vec<View<'a, SecretProvider>> {
    let source = input.source.within(restart.resolved.workload.namespace());
    if let InputId::Injected { .. } = input.id {
        return rotation_proxy(restart.ctx, &source).map(|proxy| proxy.provider).into_iter().collect();
    }
    // An ExternalSecret with `dataFrom` names no keys.
    let writes_input = |output: &ProviderOutput| match (&output.keys, input.id.key()) {
        _ if output.target != input.source => false,
        (KeySet::Named(keys), Some(key)) => keys.is_empty() || keys.iter().any(|written| written == key),
        _ => true,
    };
    let writers = providers_of(restart.ctx, &source).filter(|provider| provider.outputs.iter().any(writes_input));
    writers.filter(|provider| matches!(provider.refresh, Refresh::Polled | Refresh::Every(_))).collect()
}

/// Whether the provider has polled after `time`, and whatever that poll wrote has reached the store.
fn has_polled(restart: &RestartContext, provider: View<SecretProvider>, time: Timestamp) -> bool {
    let lags = |output: &ProviderOutput| {
        let written = restart.ctx.store.get::<ConfigObject>(&output.target.within(provider.namespace()));
        written.is_some_and(|written| agreement(output, &written) == Agreement::Disagrees)
    };
    let is_delivered = |polled: Timestamp| match provider.refresh {
        Refresh::Polled => !provider.outputs.iter().any(lags),
        // Without a hash in the status, only time shows that. A further poll may come first, and shows it too.
        Refresh::Every(interval) => polled + WATCH_LAG <= restart.ctx.now || polled > time + interval,
        _ => true,
    };
    provider.last_success.is_some_and(|polled| polled > time && is_delivered(polled))
}

/// When to stop waiting for the provider's poll. `None` if it is failing, or is not due within `--provider-wait`.
fn give_up_at(restart: &RestartContext, provider: View<SecretProvider>, changed: Timestamp) -> Option<Timestamp> {
    let settings = restart.ctx.settings;
    let (limit, polled) = (changed + settings.restarts.provider_wait, provider.last_success?);
    let interval = match provider.refresh {
        Refresh::Every(interval) if polled <= changed && polled + interval > limit => return None,
        Refresh::Every(interval) => interval,
        _ => settings.checks.vault_poll_period,
    };
    let is_polling =
        provider.state == ProviderState::Synced && polled + interval + settings.checks.vault_grace > changed;
    // A round of polls takes time and changes its order, so two polls can be well over one interval apart.
    is_polling.then(|| limit.min(changed + interval * 3 + WATCH_LAG))
}
