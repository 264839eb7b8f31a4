//! Charts that invent their own secrets: what the next sync would break, and what the last one broke.

mod advice;
mod authority;
mod credential;
mod hooks;
mod ignore_rules;
mod interlock;
mod regenerated;
mod remember;

pub use advice::{auto_sync_off, mark_render_stable};
pub use interlock::{interlock, loses_volume};

use super::Verdict;
use crate::api::Memory;
use crate::inputs::Scene;
use crate::model::{Application, Claim, Kind, Object, Source, View};

pub fn check(scene: &Scene, subject: &Object, verdict: &mut Verdict) {
    if let Some(secret) = subject.view::<Source>().filter(|source| source.kind() == Kind::Secret) {
        hooks::check_secret(scene, secret, verdict);
        credential::check(scene, secret, verdict);
        authority::check(scene, secret, verdict);
    }
    if let Some(claim) = subject.view::<Claim>() {
        hooks::check_claim(scene, claim, verdict);
    }
    if let Some(app) = subject.view::<Application>() {
        ignore_rules::check(scene, app, verdict);
    }
}

/// Brings the app's memory of its Secrets up to date, and reports what that shows.
pub fn follow_secrets(scene: &Scene, app: View<Application>, memory: &mut Memory, verdict: &mut Verdict) {
    memory.secrets = remember::secrets(scene, app, std::mem::take(&mut memory.secrets), verdict);
    if !memory.secrets.is_empty() {
        memory.key_id = scene.model.key_id.clone();
    }
    regenerated::check(scene, app, &memory.secrets, verdict);
}
