//! What an AzureKeyVaultSecret says about the value in the vault.

use super::Scene;
use crate::model::{Digest, Id, KeySet, KeyVaultSecret, Kind, Object, Output, Relation, Source, View};

/// Whether an output holds what its AzureKeyVaultSecret last wrote.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agreement {
    Agrees,
    Disagrees,
    /// There is no hash yet, the owner reference is gone, or the keys are not known.
    Unknown,
}

pub fn agreement(output: &Output, source: &Source) -> Agreement {
    let Some(published) = output.hash.filter(|_| !source.vault_hashes.is_empty()) else { return Agreement::Unknown };
    let actual = source.vault_hashes.iter().find(|(keys, _)| *keys == output.keys).map(|(_, hash)| *hash);
    match &output.keys {
        _ if actual == Some(published) => Agreement::Agrees,
        KeySet::Named(keys) if actual.is_some() || keys.iter().any(|key| source.key(key).is_none()) => {
            Agreement::Disagrees
        }
        // Keys that were dropped from the vault's document stay in the Secret but leave the hash.
        _ => Agreement::Unknown,
    }
}

/// The AzureKeyVaultSecrets that write `source`, each with its output.
pub fn vault_writers<'a>(scene: &Scene<'a>, source: &Id) -> Vec<(View<'a, KeyVaultSecret>, &'a Output)> {
    let writers = scene.model.related(Relation::Writes, source).filter_map(Object::view::<KeyVaultSecret>);
    writers
        .filter_map(|writer| {
            Some((writer, writer.facts.outputs.iter().find(|output| output.target == source.local())?))
        })
        .collect()
}

/// The env injector leaves no trace of a rotation. But an AzureKeyVaultSecret that has an output for the same
/// vault object does. Returns a name for that output's definition, and its hash.
pub fn rotation_proxy(scene: &Scene, injected: &Id) -> Option<(String, Option<Digest>)> {
    let injected = scene.model.get::<KeyVaultSecret>(injected)?;
    let others = scene.model.list::<KeyVaultSecret>(Kind::AzureKeyVaultSecret, injected.namespace());
    let mut candidates = std::iter::once(injected).chain(others.filter(|other| other.is_twin_of(&injected)));
    let (proxy, output) = candidates.find_map(|proxy| Some((proxy, proxy.facts.outputs.first()?)))?;
    // The hash covers these too, so another output is another input and not a rotation.
    let definition = Digest::of_public([proxy.name(), &output.target.to_string(), &format!("{:?}", output.keys)]);
    Some((definition.short(), output.hash))
}
