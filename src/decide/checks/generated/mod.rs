//! Checks for charts that generate their own secrets: what the next sync would break, and what the last sync broke.

mod authority;
mod credential;
pub mod hooks;
pub mod ignore_rules;
pub mod regenerated;

use crate::api::Code;
use crate::decide::argocd::hub;
use crate::decide::context::Context;
use crate::decide::results::Results;
use crate::model::{Application, ConfigObject, Kind, Object, VolumeClaim};

pub fn check(ctx: &Context, subject: &Object, results: &mut Results) {
    const OF_SECRETS: [Code; 3] =
        [Code::HookSecretRecreated, Code::CredentialNewerThanVolume, Code::CertificateAuthorityReplaced];
    if let Some(secret) = subject.view::<ConfigObject>().filter(|object| object.kind() == Kind::Secret)
        && !hub::keep_findings(ctx, secret.meta, &OF_SECRETS, results)
    {
        hooks::check_secret(ctx, secret, results);
        credential::check(ctx, secret, results);
        authority::check(ctx, secret, results);
    }
    if let Some(claim) = subject.view::<VolumeClaim>() {
        hooks::check_claim(ctx, claim, results);
    }
    if let Some(app) = subject.view::<Application>() {
        ignore_rules::check(ctx, app, results);
    }
}
