//! Uses the hash in an AzureKeyVaultSecret's status to detect edited outputs and vault rotations.

use super::context::Context;
use super::providers::providers_of;
use crate::model::{ConfigObject, Digest, Id, KeySet, Name, ProviderOutput, Refresh, SecretProvider, View};

/// Whether an output holds what its AzureKeyVaultSecret last wrote.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agreement {
    Agrees,
    Disagrees,
    /// The status has no hash yet, the output has lost its owner reference, or the hashed keys are not known.
    Unknown,
}

pub fn agreement(output: &ProviderOutput, source: &ConfigObject) -> Agreement {
    let Some(published) = output.hash else { return Agreement::Unknown };
    if source.vault_hashes.is_empty() {
        return Agreement::Unknown;
    }
    let actual = source.vault_hashes.iter().find(|(keys, _)| *keys == output.keys).map(|(_, hash)| *hash);
    match &output.keys {
        _ if actual == Some(published) => Agreement::Agrees,
        KeySet::Named(keys) if actual.is_some() || keys.iter().any(|key| source.key(key).is_none()) => {
            Agreement::Disagrees
        }
        // A mismatch proves nothing here: a key that is dropped from the vault's document stays in the Secret, but is
        // left out of the published hash.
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

/// An output that shows the rotations of an injected value.
pub struct RotationProxy<'a> {
    pub provider: View<'a, SecretProvider>,
    /// Identifies the output's definition.
    pub id: Name,
    pub hash: Option<Digest>,
}

/// Finds an output that shows the rotations of an injected value.
///
/// The akv2k8s env injector records nothing about a rotation. But an AzureKeyVaultSecret that reads the same vault
/// object and has an output publishes a new hash.
pub fn rotation_proxy<'a>(ctx: &Context<'a>, injected: &Id) -> Option<RotationProxy<'a>> {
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
    // The output's hash also depends on its definition. So a changed definition must give a new input id, or it would
    // look like a rotation.
    let definition = Digest::of_public([proxy.name(), &output.target.to_string(), &keys]);
    Some(RotationProxy { provider: proxy, id: definition.short().into(), hash: output.hash })
}
