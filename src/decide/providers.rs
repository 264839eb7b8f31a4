//! Finds the outputs that secret providers should have written, and the providers that write the same output.

use super::context::Context;
use super::mounts::live_mounts;
use crate::model::{
    CreationPolicy, Id, Name, Object, ProviderOutput, ProviderState, Refresh, Relation, SecretProvider, View,
};

pub struct ExpectedOutput<'a> {
    pub provider: View<'a, SecretProvider>,
    pub target: Id,
    /// The keys that the provider is certain to write.
    pub keys: &'a [Name],
}

impl ExpectedOutput<'_> {
    /// Whether the controller reports success, so that the output should exist.
    pub fn should_exist(&self) -> bool {
        self.provider.state == ProviderState::Synced
    }
}

pub fn expected_outputs<'a>(ctx: &Context<'a>, provider: View<'a, SecretProvider>) -> Vec<ExpectedOutput<'a>> {
    let is_unmounted = provider.refresh == Refresh::WhileMounted && live_mounts(ctx, provider.id()).is_empty();
    if provider.creation == CreationPolicy::None || is_unmounted || provider.meta.deleting {
        return Vec::new();
    }
    let expected = |output: &'a ProviderOutput| ExpectedOutput {
        provider,
        target: output.target.within(provider.namespace()),
        keys: output.keys.names(),
    };
    provider.facts.outputs.iter().map(expected).collect()
}

/// The expected outputs of other providers that write to the same Secret or ConfigMap.
pub fn conflicting_writers<'a>(ctx: &Context<'a>, expected: &ExpectedOutput) -> Vec<ExpectedOutput<'a>> {
    let others = providers_of(ctx, &expected.target).filter(|other| other.id() != expected.provider.id());
    others.flat_map(|other| expected_outputs(ctx, other)).filter(|other| other.target == expected.target).collect()
}

/// The providers that write `output`.
pub fn providers_of<'a>(ctx: &Context<'a>, output: &Id) -> impl Iterator<Item = View<'a, SecretProvider>> + use<'a> {
    ctx.store.related(Relation::Writes, output).filter_map(Object::view)
}
