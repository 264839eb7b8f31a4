//! Finds the outputs that secret providers should have written, and the providers that write the same output.

use super::context::Context;
use crate::model::{
    CreationPolicy, Id, MountStatus, Name, Object, Pod, ProviderOutput, ProviderState, Refresh, Relation,
    SecretProvider, View,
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

/// The SecretProviderClasses that sync into `secret`.
pub fn classes_syncing_into<'a>(ctx: &Context<'a>, secret: &Id) -> Vec<View<'a, SecretProvider>> {
    providers_of(ctx, secret).filter(|provider| provider.refresh == Refresh::WhileMounted).collect()
}

/// The mounts of a SecretProviderClass in pods that still run.
pub fn live_mounts<'a>(ctx: &Context<'a>, class: &Id) -> Vec<View<'a, MountStatus>> {
    let runs = |mount: &View<MountStatus>| {
        let pod = ctx.store.parent(mount.meta).and_then(Object::view::<Pod>);
        pod.is_some_and(|pod| !pod.finished && !pod.meta.deleting)
    };
    ctx.store.related(Relation::Describes, class).filter_map(Object::view).filter(runs).collect()
}
