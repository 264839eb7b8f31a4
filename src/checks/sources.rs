//! The checks on what brings a vault's values into the cluster. Those that name a cause come before its effects.

use super::{Verdict, contested, missing, unobservable, vault_hash, vault_sync};
use crate::inputs::{Scene, promises};
use crate::model::{Kind, Object};

pub fn check(scene: &Scene, subject: &Object, verdict: &mut Verdict) {
    let id = &subject.meta.id;
    if !matches!(id.kind, Kind::AzureKeyVaultSecret | Kind::ExternalSecret | Kind::SecretProviderClass)
        || subject.meta.deleting
    {
        return;
    }
    let promises = promises(scene, subject);
    promises.iter().for_each(|promise| contested::check(scene, promise, verdict));
    if let Some(source) = subject.view() {
        vault_sync::check_key_vault(scene, source, verdict);
        vault_hash::check(scene, source, verdict);
    }
    if let Some(source) = subject.view() {
        vault_sync::check_external(scene, source, verdict);
    }
    promises.iter().for_each(|promise| missing::check_promise(scene, promise, verdict));
    unobservable::check_source(scene, id, verdict);
}
