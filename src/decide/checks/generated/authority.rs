//! A CA that is no longer the one that others trust.

use crate::api::annotations::RENDER_STABLE;
use crate::api::{Code, Finding, Severity, text};
use crate::decide::argocd::generated::history::{authorities, history_of, overwritten};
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
    let replacement = history.replacement.as_ref().filter(|known| !overwritten(secret, &known.originals).is_empty())?;
    let (now, users) = (authorities(secret), long_lived_consumers(ctx, secret.id()));
    // A bundle that gains a CA and keeps the old one breaks nobody.
    let lost: Vec<_> = history.authorities.iter().filter(|old| !now.contains(old)).collect();
    let is_new = now.iter().any(|present| !history.authorities.contains(present));
    if lost.is_empty() || !is_new || (secret.meta.hook().is_some() && users.is_empty()) {
        return None;
    }
    let severity = match history.regeneration {
        Some(_) => Severity::Critical,
        None if app.meta.annotations.is_true(RENDER_STABLE) => return None,
        None => Severity::Warning,
    };
    let message = format!(
        "A sync of {} replaced the CA in {}. Whatever was given the old one, such as an agent in another cluster, does \
         not trust what the new one signs.",
        app.name(),
        secret.id()
    );
    let readers = text::list(users.iter().map(|user| user.id().local()));
    let fix = format!(
        "Put the original CA and its certificates back: `{}` finds them and prepares the lasting fix. Otherwise pin the \
         new CA, and give it to everything that trusted the old.",
        Command::syncproof_for(ctx, "pin", secret.meta)
    );
    let finding = Finding::about(secret.id(), Code::CertificateAuthorityReplaced, severity, message)
        .evidence([
            format!(
                "The SHA-256 of the CA's public key began with {}, and now with {}.",
                text::list(lost),
                text::list(&now)
            ),
            format!("Argo CD wrote it at {}.", text::time(replacement.at)),
        ])
        .evidence((!users.is_empty()).then(|| format!("Used here by {readers}.")));
    Some(finding.fix(fix))
}

fn mismatched(ctx: &Context, secret: View<ConfigObject>) -> Option<Finding> {
    let (leaf, authority) = secret.certificates.as_ref()?.mismatch.as_ref()?;
    ctx.app_name(secret.meta)?;
    let message =
        format!("The certificate in key {leaf} of {} was not signed by the CA in key {authority}.", secret.id());
    let evidence = [
        "The CA has the name of the certificate's issuer and another key, so one of the two was generated again.",
        "That happens when ignoreDifferences, or a restore, covers only some keys of the set.",
    ];
    let fix = format!(
        "Put back a CA and certificates that belong together, and pin all of them: `{}`.",
        Command::syncproof_for(ctx, "pin", secret.meta)
    );
    Some(
        Finding::about(secret.id(), Code::CertificateAuthorityReplaced, Severity::Warning, message)
            .evidence(evidence)
            .fix(fix),
    )
}
