//! What an AzureKeyVaultSecret says about the value in the vault.

use super::context::Context;
use super::providers::providers_of;
use crate::model::{ConfigObject, Digest, Id, KeySet, Name, ProviderOutput, Refresh, SecretProvider, View};

/// Whether an output holds what its AzureKeyVaultSecret last wrote.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agreement {
    Agrees,
    Disagrees,
    /// There is no hash yet, the owner reference is gone, or the keys are not known.
    Unknown,
}

pub fn agreement(output: &ProviderOutput, source: &ConfigObject) -> Agreement {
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
pub fn vault_writers<'a>(ctx: &Context<'a>, source: &Id) -> Vec<(View<'a, SecretProvider>, &'a ProviderOutput)> {
    let writers = providers_of(ctx, source).filter(|provider| provider.refresh == Refresh::Polled);
    writers
        .filter_map(|writer| {
            Some((writer, writer.facts.outputs.iter().find(|output| output.target == source.local())?))
        })
        .collect()
}

/// The env injector leaves no trace of a rotation. But an AzureKeyVaultSecret that has an output for the same
/// vault object does. Returns a name for that output's definition, and its hash.
pub fn rotation_proxy(ctx: &Context, injected: &Id) -> Option<(Name, Option<Digest>)> {
    let injected = ctx.store.get::<SecretProvider>(injected)?;
    let others = ctx.store.list::<SecretProvider>(injected.kind(), injected.namespace());
    let mut candidates = std::iter::once(injected).chain(others.filter(|other| other.reads_same_object_as(&injected)));
    let (proxy, output) = candidates.find_map(|proxy| Some((proxy, proxy.facts.outputs.first()?)))?;
    // This text goes into stored input ids, so it must not change.
    let keys = match &output.keys {
        KeySet::Named(keys) => {
            format!("Named([{}])", Vec::from_iter(keys.iter().map(|key| format!("\"{key}\""))).join(", "))
        }
        KeySet::All => "All".to_owned(),
    };
    // The hash covers these too, so another output is another input and not a rotation.
    let definition = Digest::of_public([proxy.name(), &output.target.to_string(), &keys]);
    Some((definition.short().into(), output.hash))
}
