//! `CredentialNewerThanVolume`: a sync changed a password, but the data on a volume still expects the old password.

use crate::api::{Code, Finding, Severity, text};
use crate::decide::argocd::generated::advice;
use crate::decide::argocd::generated::credential::CredentialChange;
use crate::decide::argocd::generated::origin::{is_vouched_for, may_be_generated};
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::consumers::{Volume, last_start, live_pods};
use crate::model::{Application, ConfigObject, Pod, View, Workload};

pub fn check(ctx: &Context, secret: View<ConfigObject>, results: &mut Results) {
    let Some(change) = CredentialChange::of(ctx, secret) else { return };
    let observed = !change.keys.is_empty();
    if change.crashing.is_empty() && (!observed || !change.is_suspect || new_value_works(ctx, &change, results)) {
        return;
    }

    let what = match observed {
        true => format!("A sync changed {} of {}", advice::keys(&change.keys), secret.id()),
        false => format!("A sync wrote {}, probably with new values,", secret.id()),
    };
    let (severity, effect) = match change.crashing.len() {
        0 => (Severity::Warning, "Pods that start from now on get a value that the stored data may not accept."),
        _ => (Severity::Critical, "Pods that started after the change are crash-looping."),
    };
    let message = format!("{what} after {} had been set up. {effect}", text::list(&change.older_volumes));
    let created =
        |volume: &Volume| format!("{} was created at {}.", volume.claim.id.local(), text::time(volume.claim.created));
    let named = |state: &str, pods: &[View<Pod>]| {
        (!pods.is_empty()).then(|| format!("{state}: {}.", text::list(pods.iter().map(View::name))))
    };
    let finding = Finding::about(secret.id(), Code::CredentialNewerThanVolume, severity, message)
        .evidence([format!("Argo CD wrote the Secret at {}.", text::time(change.at))])
        .evidence(change.older_volumes.iter().take(3).map(created))
        .evidence(named("Crash-looping", &change.crashing))
        .evidence(named("Still running from before the change", &change.working));
    let app = ctx.app_key(secret.meta).filter(|_| !is_chosen(ctx, secret, &change));
    results.add(finding.related(app).fix(fix(ctx, secret, &change)));
}

/// Whether the new value came from Git or a vault, and was not generated.
fn is_chosen(ctx: &Context, secret: View<ConfigObject>, change: &CredentialChange) -> bool {
    let is_fixed =
        |app: &View<Application>| !may_be_generated(ctx, *app, secret.meta) || is_vouched_for(ctx, *app, secret.meta);
    !change.is_suspect && ctx.apps_of(secret.meta).first().is_some_and(is_fixed)
}

fn fix(ctx: &Context, secret: View<ConfigObject>, change: &CredentialChange) -> String {
    const KEEP: &str = "Do not restart the pods that still work, and do not delete the volume.";
    const IF_INTENDED: &str = "If the change was intended, set the new value in the stored data too, then restart the \
                               workloads that use the Secret.";
    if is_chosen(ctx, secret, change) {
        return format!("{KEEP} {IF_INTENDED} Otherwise undo the change in Git or in the vault.");
    }
    let example = change.working.first().map(|pod| format!(", such as {}", pod.name())).unwrap_or_default();
    format!(
        "{KEEP} Restore the original value, and keep it in an existing Secret that the chart uses: `{}` prepares that. \
         It finds the value if Helm installed the app. Otherwise recover it from a running pod{example}. Reverting the \
         commit would generate a third value. {IF_INTENDED}",
        Command::syncproof_for(ctx, "pin", secret.meta)
    )
}

/// Whether the pods that started after the change are ready and have run for `--sync-settle`. If the database has
/// clients, a client must be among those pods: a database ignores its password variable once its volume is set up.
fn new_value_works<'a>(ctx: &Context<'a>, change: &CredentialChange<'a>, results: &mut Results) -> bool {
    let is_client = |user: &&View<Workload>| change.older_volumes.iter().all(|volume| volume.user.id() != user.id());
    let clients: Vec<_> = change.users.iter().filter(is_client).flat_map(|user| live_pods(ctx, *user)).collect();
    let client_has_tried = clients.is_empty() || clients.iter().any(|pod| last_start(*pod) >= change.at);
    let latest = change.started_since.iter().map(|pod| last_start(*pod)).max();
    let settled_at = latest.and_then(|start| start.checked_add(ctx.settings.checks.sync_settle).ok());
    client_has_tried
        && change.started_since.iter().all(|pod| pod.ready)
        && settled_at.is_some_and(|at| results.timers.is_due(at))
}
