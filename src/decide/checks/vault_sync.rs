//! `VaultSyncStale`: values have stopped arriving from a vault.

use jiff::{SignedDuration, Timestamp};

use super::stores;
use super::vault_errors::{events_hint, known_cure, latest_warning, quote};
use crate::api::{Code, Finding, Severity, Timer, text};
use crate::decide::command::{Cluster, Command};
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::model::{
    ConfigObject, CreationPolicy, Id, Kind, LocalId, Lookup, Meta, Object, ObjectKey, ProviderState, Refresh,
    SecretProvider, View, WarningEvent,
};

/// How often a stale provider is reconciled again. No watch event requeues it when other providers recover.
const RECOVERY_POLL: SignedDuration = SignedDuration::from_secs(60);

pub fn check(ctx: &Context, provider: View<SecretProvider>, results: &mut Results) {
    if provider.refresh == Refresh::Polled {
        check_heartbeat(ctx, provider, results);
    } else {
        check_status(ctx, provider, results);
    }
}

/// Checks an AzureKeyVaultSecret. akv2k8s reports no errors in the status: it only stops updating the last poll time.
fn check_heartbeat(ctx: &Context, provider: View<SecretProvider>, results: &mut Results) {
    // Before the first poll, count from the last edit, which may have added the first output. akv2k8s does not poll an
    // object that has no output.
    let since = provider.last_success.unwrap_or_else(|| last_edit(provider.meta));
    let reported =
        provider.last_success.is_none() && ctx.previous_finding(provider.meta, Code::VaultSyncStale).is_some();
    if provider.outputs.is_empty() || !(reported || results.timers.is_due(overdue_at(ctx, since, poll_period(ctx)))) {
        return;
    }
    let id = provider.id();
    let warning =
        latest_warning(ctx, id, provider.last_success).filter(|warning| warning.reason != "ErrResourceExists");
    let command = |start| Command::new(&ctx.settings.clusters, Cluster::Destination, start);
    let cure = || known_cure(ctx, provider, &warning?.message);
    let has_stopped =
        provider.last_success.is_some_and(|heartbeat| stopped_together(ctx, provider.meta, heartbeat, results));
    let (message, fix) = match (provider.last_success, created_output(ctx, provider)) {
        (Some(heartbeat), _) if has_stopped => (
            format!(
                "{id} has not been polled since {}, and polling of all other objects of its kind stopped too.",
                text::time(heartbeat)
            ),
            format!(
                "{}: `{}`.",
                provider.controller.not_running,
                command("kubectl get pods -A -l app.kubernetes.io/name=akv2k8s")
            ),
        ),
        (Some(heartbeat), _) => (
            format!(
                "{id} has not been polled successfully since {}, so rotations do not arrive.",
                text::time(heartbeat)
            ),
            cure().unwrap_or_else(|| "Check that the object exists in the vault and that akv2k8s may read it.".into())
                + &events_hint(ctx, id),
        ),
        (None, Some(target)) if warning.is_none() => (
            format!("The status of {id} is not being written, although akv2k8s has created {target}."),
            format!(
                "The CRD must have the status subresource, and the controller must be allowed to update it. `{}` \
                 shows the CRD's subresources.",
                command("kubectl get crd azurekeyvaultsecrets.spv.no -o jsonpath='{.spec.versions[*].subresources}'")
            ),
        ),
        (None, _) => (
            format!("{id} has never synced."),
            cure().unwrap_or_else(|| {
                "Check the names of the vault and the object, and that akv2k8s watches this namespace.".into()
            }) + &events_hint(ctx, id),
        ),
    };
    let origin = provider.vault_object.as_ref().map(|it| format!("It reads {} from vault {}.", it.name, it.vault));
    results.add(stale(ctx, provider, message, warning, has_stopped).evidence(origin).fix(fix));
}

fn check_status(ctx: &Context, provider: View<SecretProvider>, results: &mut Results) {
    let (id, grace) = (provider.id(), ctx.settings.checks.vault_grace);
    let warning = latest_warning(ctx, id, provider.last_success);
    let fix_error = |status: &str| {
        let errors = format!("{} {status}", warning.map_or("", |warning| &warning.facts.message));
        let cure =
            known_cure(ctx, provider, &errors).unwrap_or_else(|| "Fix the error that its controller reports.".into());
        format!("{cure}{}{}", events_hint(ctx, id), refresh_hint(ctx, provider))
    };
    let is_undated_failure = matches!(provider.state, ProviderState::Failing { since: None, .. });
    results.timers.stop_unless(Timer::ProviderFailing, is_undated_failure);
    let has_failed_for_long = match provider.state {
        ProviderState::Failing { since: Some(since), .. } => results.timers.is_due(since + grace),
        ProviderState::Failing { .. } => {
            results.timers.is_grace_over(Timer::ProviderFailing, grace, provider.meta.created)
        }
        _ => false,
    };
    let keeps_warning = provider.controller.fails_silently && warning.is_some_and(|it| repeats(ctx, it, results));
    let mut is_late = |since, interval| results.timers.is_due(overdue_at(ctx, since, interval));
    let spec_changed = provider.synced_generation.is_some_and(|synced| synced < provider.meta.generation);
    let check_controller = format!("{}.", provider.controller.not_running);
    let (mut severity, mut has_stopped) = (Severity::Warning, false);
    let (message, fix) = match (&provider.state, provider.refresh, provider.last_success) {
        (ProviderState::Failing { message, .. }, ..) if has_failed_for_long => {
            (format!("{id} is failing: {}.", message.trim_end_matches('.')), fix_error(message))
        }
        (ProviderState::Synced | ProviderState::Unreported, ..) if keeps_warning => {
            (format!("{id} is failing, although its status does not say so."), fix_error(""))
        }
        (ProviderState::Retained, ..) => (
            format!("{id} is Ready, but its provider returned no data, so any old value is kept."),
            format!("Restore the entries at the provider, or correct their names.{}", refresh_hint(ctx, provider)),
        ),
        // The Sealed Secrets controller can be told to write no status.
        (ProviderState::Unreported, ..) if id.kind == Kind::SealedSecret && created_output(ctx, provider).is_some() => {
            return;
        }
        (ProviderState::Unreported, ..) if is_late(provider.meta.created, SignedDuration::ZERO) => {
            (format!("{id} has never synced, and no controller has written its status."), check_controller)
        }
        (ProviderState::Synced, Refresh::Every(interval), Some(refreshed)) if is_late(refreshed, interval) => {
            has_stopped = stopped_together(ctx, provider.meta, refreshed + interval, results);
            let others = match has_stopped {
                true => ", and no other object of its kind has been refreshed since this one became due",
                false => "",
            };
            let (refreshed, interval) = (text::time(refreshed), text::duration(interval));
            let message = format!("{id} is due every {interval}, but was last refreshed at {refreshed}{others}.");
            (message, check_controller)
        }
        (ProviderState::Synced, Refresh::At(due), _) if is_late(due, SignedDuration::ZERO) => {
            (format!("{id} was due for renewal at {}, and has not been renewed.", text::time(due)), check_controller)
        }
        (ProviderState::Synced, refresh, _)
            if spec_changed && is_late(last_edit(provider.meta), SignedDuration::ZERO) =>
        {
            let message = format!("{id} has not been refreshed since its spec changed.");
            if refresh == Refresh::Unscheduled {
                // The edit may be the very one that turned refreshes off.
                severity = Severity::Info;
                let fix = "Its refresh settings do not act on a change of the spec. If the change should arrive, set \
                           `refreshPolicy: OnChange` in Git.";
                (message, fix.into())
            } else {
                (message, check_controller)
            }
        }
        _ => return,
    };
    let has_expired = provider.expires.is_some_and(|at| results.timers.is_due(at));
    let is_in_use = provider.outputs.iter().any(|it| !ctx.store.readers(&it.target.within(&id.namespace)).is_empty());
    let expiry = provider.expires.map(|at| {
        format!("The value in the Secret {} at {}.", if has_expired { "expired" } else { "expires" }, text::time(at))
    });
    let severity = if has_expired && is_in_use { Severity::Critical } else { severity };
    let mut finding =
        Finding { severity, ..stale(ctx, provider, message, warning, has_stopped) }.evidence(expiry).fix(fix);
    if let Some(store) = stores::failing(ctx, provider, warning).filter(|_| finding.alerts()) {
        let fix = format!("Repair {} first.{}", store.object, refresh_hint(ctx, provider));
        finding = finding.related([store.object.clone()]).fix(fix);
        results.add(store);
    }
    results.add(finding);
}

/// Whether the Event has recurred for `--vault-grace`, and still does. Kubernetes updates one every five minutes at least.
fn repeats(ctx: &Context, warning: View<WarningEvent>, results: &mut Results) -> bool {
    const UPDATED_WITHIN: SignedDuration = SignedDuration::from_mins(6);
    !["RolloutRestartFailed", "SecretLeaseRenewalError"].contains(&warning.reason.as_str())
        && warning.meta.created + ctx.settings.checks.vault_grace <= warning.at
        && !results.timers.is_due(warning.at + UPDATED_WITHIN)
}

/// The first output that has an owner reference to the provider.
fn created_output<'a>(ctx: &Context, provider: View<'a, SecretProvider>) -> Option<&'a LocalId> {
    provider.facts.outputs.iter().map(|output| &output.target).find(|target| {
        let output = ctx.store.object(&target.within(provider.namespace()));
        output.is_some_and(|output| output.meta.owners.iter().any(|owner| owner.uid == provider.meta.uid))
    })
}

fn refresh_hint(ctx: &Context, provider: View<SecretProvider>) -> String {
    let Some(annotation) = provider.controller.refresh_annotation else { return String::new() };
    let annotate = Command::kubectl(&ctx.settings.clusters, "annotate", provider.meta);
    format!(" Then `{}` asks for a refresh.", annotate.setting_to_now(annotation))
}

/// `has_stopped` says that the controller has stopped refreshing all objects of the kind.
fn stale(
    ctx: &Context,
    provider: View<SecretProvider>,
    message: String,
    warning: Option<View<WarningEvent>>,
    has_stopped: bool,
) -> Finding {
    let outputs = if provider.creation == CreationPolicy::None { &[] } else { &provider.outputs[..] };
    let targets = || outputs.iter().map(|output| output.target.within(provider.namespace()));
    let is_absent = |target: &Id| matches!(ctx.store.lookup::<ConfigObject>(target), Lookup::Absent);
    Finding::about(provider.id(), Code::VaultSyncStale, Severity::Warning, message)
        .related(has_stopped.then(|| ObjectKey::definition_of(provider.kind())))
        .related(targets().map(|target| target.key()))
        .evidence(warning.map(quote))
        .evidence(targets().filter(is_absent).map(|target| format!("{} does not exist.", target.local())))
}

fn poll_period(ctx: &Context) -> SignedDuration {
    ctx.settings.checks.vault_poll_period
}

fn overdue_at(ctx: &Context, since: Timestamp, interval: SignedDuration) -> Timestamp {
    since + interval + ctx.settings.checks.vault_grace
}

fn last_edit(provider: &Meta) -> Timestamp {
    provider.writers.iter().filter_map(|writer| writer.at).max().unwrap_or(provider.created)
}

/// Whether other providers of the same kind are overdue too, and none was refreshed much later than `stopped`.
fn stopped_together(ctx: &Context, provider: &Meta, stopped: Timestamp, results: &mut Results) -> bool {
    results.timers.requeue_after(RECOVERY_POLL);
    let margin = ctx.settings.checks.vault_grace / 2;
    let mut any_overdue = false;
    for (refreshed, interval) in
        ctx.store.all(provider.id.kind).filter(|it| it.meta.id != provider.id).filter_map(|it| schedule(ctx, it))
    {
        if refreshed > stopped + margin {
            return false;
        }
        // Ignore a provider that was already overdue long before `stopped`. Its failure has a different cause.
        any_overdue |= refreshed + interval < ctx.now && refreshed + interval + margin >= stopped;
    }
    any_overdue
}

/// The last successful refresh and the refresh interval of a provider that refreshes periodically.
fn schedule(ctx: &Context, object: &Object) -> Option<(Timestamp, SignedDuration)> {
    let provider = object.view::<SecretProvider>()?;
    match provider.refresh {
        Refresh::Polled if !provider.outputs.is_empty() => Some((provider.last_success?, poll_period(ctx))),
        Refresh::Every(interval) => Some((provider.last_success?, interval)),
        _ => None,
    }
}
