//! `CertificateAuthorityReplaced`: a sync replaced a CA that clients trust, or a certificate does not match its CA.

use crate::api::{Code, Finding, Severity, text};
use crate::decide::argocd::generated::history::{authorities, keys_overwritten_by_sync};
use crate::decide::argocd::generated::lookup::history_of;
use crate::decide::argocd::render_stable::is_render_stable;
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::decide::workload::consumers::long_lived_consumers;
use crate::model::{ConfigObject, View};

pub fn check(ctx: &Context, secret: View<ConfigObject>, results: &mut Results) {
    if secret.certificates.is_some() {
        results.findings.extend(replaced(ctx, secret).or_else(|| mismatched(ctx, secret)));
    }
}

fn replaced(ctx: &Context, secret: View<ConfigObject>) -> Option<Finding> {
    let app = *ctx.apps_of(secret.meta).first()?;
    let history = history_of(ctx, app, secret.id())?;
    let replacement = history.replacement.as_ref()?;
    if keys_overwritten_by_sync(secret, &replacement.originals).is_empty() {
        return None;
    }
    let current = authorities(secret);
    let users = long_lived_consumers(ctx, secret.id());
    // Report only if an old CA is gone. Adding a CA to a bundle breaks no client.
    let lost: Vec<_> = history.authorities.iter().filter(|old| !current.contains(old)).collect();
    let has_new = current.iter().any(|present| !history.authorities.contains(present));
    if lost.is_empty() || !has_new {
        return None;
    }
    let severity = match history.regeneration {
        // The CA may be meant for one run of a hook, or be trusted outside the cluster.
        _ if secret.meta.hook().is_some() && users.is_empty() => Severity::Info,
        Some(_) => Severity::Critical,
        None if is_render_stable(ctx, app) => return None,
        None => Severity::Warning,
    };
    let message = format!(
        "A sync of {} replaced the CA in {}. Clients that have the old CA, such as an agent in another cluster, do \
         not trust certificates signed by the new CA.",
        app.name(),
        secret.id()
    );
    let readers = text::list(users.iter().map(|user| user.id().local()));
    let fix = format!(
        "Restore the original CA and its certificates: `{}` finds them and prepares a permanent fix. Otherwise pin \
         the new CA, and give it to every client that trusted the old CA.",
        Command::syncproof_for(ctx, "pin", secret.meta)
    );
    let finding = Finding::about(secret.id(), Code::CertificateAuthorityReplaced, severity, message)
        .related([app.id().key()])
        .evidence([
            format!(
                "The SHA-256 of the CA's public key began with {}, and now begins with {}.",
                text::list(lost),
                text::list(&current)
            ),
            format!("Argo CD wrote the Secret at {}.", text::time(replacement.at)),
        ])
        .evidence((!users.is_empty()).then(|| format!("Used in this cluster by {readers}.")));
    Some(finding.fix(fix))
}

fn mismatched(ctx: &Context, secret: View<ConfigObject>) -> Option<Finding> {
    let (leaf, authority) = secret.certificates.as_ref()?.mismatch.as_ref()?;
    ctx.app_name(secret.meta)?;
    let message =
        format!("The certificate in key {leaf} of {} was not signed by the CA in key {authority}.", secret.id());
    let evidence = [
        "The CA has the same name as the certificate's issuer but a different key, so the CA or the certificate was \
         regenerated.",
        "That happens when ignoreDifferences, or a restore, covers only some of the Secret's keys.",
    ];
    let fix = format!(
        "Restore a matching CA and certificates, and pin all of them: `{}`.",
        Command::syncproof_for(ctx, "pin", secret.meta)
    );
    Some(
        Finding::about(secret.id(), Code::CertificateAuthorityReplaced, Severity::Warning, message)
            .related(ctx.app_key(secret.meta))
            .evidence(evidence)
            .fix(fix),
    )
}
