//! `VaultSyncStale`: values have stopped arriving from a vault.

use jiff::{SignedDuration, Timestamp};

use crate::api::{Code, Finding, Severity, text};
use crate::decide::command::{Cluster, Command};
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::model::{
    ConfigObject, CreationPolicy, Id, LocalId, Lookup, Meta, Object, ProviderState, Refresh, Relation, SecretProvider,
    View, WarningEvent,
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
    let targets = || provider.outputs.iter().map(|output| &output.target);
    let created_output = targets().find(|target| {
        let output = ctx.store.object(&target.within(provider.namespace()));
        output.is_some_and(|output| output.meta.owners.iter().any(|owner| owner.uid == provider.meta.uid))
    });
    let warning =
        latest_warning(ctx, id, provider.last_success).filter(|warning| warning.reason != "ErrResourceExists");
    let command = |start| Command::new(&ctx.settings.clusters, Cluster::Destination, start);
    let (message, fix) = match (provider.last_success, created_output) {
        (Some(heartbeat), _) if stopped_together(ctx, provider.meta, heartbeat, results) => (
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
            format!("Check that the object exists in the vault and that akv2k8s may read it. {}", events_hint(ctx, id)),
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
            format!(
                "Check the names of the vault and the object, and that akv2k8s watches this namespace. {}",
                events_hint(ctx, id)
            ),
        ),
    };
    let origin = provider.vault_object.as_ref().map(|it| format!("It reads {} from vault {}.", it.name, it.vault));
    results.add(stale(ctx, id, message, warning, targets()).evidence(origin).fix(fix));
}

fn check_status(ctx: &Context, provider: View<SecretProvider>, results: &mut Results) {
    let id = provider.id();
    let refresh = || {
        let Some(annotation) = provider.controller.refresh_annotation else { return String::new() };
        let annotate = Command::kubectl(&ctx.settings.clusters, "annotate", provider.meta);
        format!(" Then `{}` asks for a refresh.", annotate.setting_to_now(annotation))
    };
    let mut is_late = |since, interval| results.timers.is_due(overdue_at(ctx, since, interval));
    let spec_changed = provider.synced_generation.is_some_and(|synced| synced < provider.meta.generation);
    let check_controller = format!("{}.", provider.controller.not_running);
    let (message, fix) = match (&provider.state, provider.refresh, provider.last_success) {
        (ProviderState::Failing { since, message }, ..) if is_late(*since, SignedDuration::ZERO) => (
            format!("{id} is failing: {message}."),
            format!("Fix the error that its controller reports. {}{}", events_hint(ctx, id), refresh()),
        ),
        (ProviderState::Retained, ..) => (
            format!("{id} is Ready, but its provider returned no data, so any old value is kept."),
            format!("Restore the entries at the provider, or correct their names.{}", refresh()),
        ),
        (ProviderState::Unreported, ..) if is_late(provider.meta.created, SignedDuration::ZERO) => {
            (format!("{id} has never synced, and no controller has written its status."), check_controller)
        }
        (ProviderState::Synced, Refresh::Every(interval), Some(refreshed)) if is_late(refreshed, interval) => {
            let others = match stopped_together(ctx, provider.meta, refreshed + interval, results) {
                true => ", and no other object of its kind has been refreshed since this one became due",
                false => "",
            };
            let (refreshed, interval) = (text::time(refreshed), text::duration(interval));
            let message = format!("{id} is due every {interval}, but was last refreshed at {refreshed}{others}.");
            (message, check_controller)
        }
        (ProviderState::Synced, Refresh::OnChange, _)
            if spec_changed && is_late(last_edit(provider.meta), SignedDuration::ZERO) =>
        {
            (format!("{id} has not been refreshed since its spec changed."), check_controller)
        }
        _ => return,
    };
    let outputs = if provider.creation == CreationPolicy::None { &[] } else { &provider.outputs[..] };
    let targets = outputs.iter().map(|output| &output.target);
    results.add(stale(ctx, id, message, latest_warning(ctx, id, provider.last_success), targets).fix(fix));
}

fn stale<'a>(
    ctx: &Context,
    id: &Id,
    message: String,
    warning: Option<View<WarningEvent>>,
    targets: impl Iterator<Item = &'a LocalId>,
) -> Finding {
    let is_absent =
        |target: &&LocalId| matches!(ctx.store.lookup::<ConfigObject>(&target.within(&id.namespace)), Lookup::Absent);
    Finding::about(id, Code::VaultSyncStale, Severity::Warning, message)
        .evidence(warning.map(|warning| format!("Event {}: {}", warning.reason, warning.message)))
        .evidence(targets.filter(is_absent).map(|target| format!("{target} does not exist.")))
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

/// The most recently created warning Event that last occurred at or after `since`. Sorting by last occurrence would
/// make two repeating Events alternate in the report.
pub fn latest_warning<'a>(ctx: &Context<'a>, about: &Id, since: Option<Timestamp>) -> Option<View<'a, WarningEvent>> {
    let warnings = ctx.store.related(Relation::Describes, about).filter_map(Object::view::<WarningEvent>);
    warnings.filter(|warning| Some(warning.at) >= since).max_by_key(|warning| warning.meta.created)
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

fn events_hint(ctx: &Context, id: &Id) -> String {
    let selector = format!("involvedObject.kind={},involvedObject.name={}", id.kind, id.name);
    let events =
        Command::new(&ctx.settings.clusters, Cluster::Destination, "kubectl get events").namespace(&id.namespace);
    format!("`{}` shows the controller's full messages.", events.text("--field-selector").arg(selector))
}
