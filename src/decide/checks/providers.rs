//! Runs the checks on a secret provider. A check that reports a cause must run before the checks for its effects.

use super::{contested, missing, unobservable, vault_hash, vault_sync};
use crate::decide::context::Context;
use crate::decide::providers::expected_outputs;
use crate::decide::results::Results;
use crate::model::{SecretProvider, View};

pub fn check(ctx: &Context, provider: View<SecretProvider>, results: &mut Results) {
    let outputs = expected_outputs(ctx, provider);
    contested::check(ctx, &outputs, results);
    if !provider.meta.deleting {
        vault_sync::check(ctx, provider, results);
        unobservable::check_provider(ctx, provider.id(), results);
    }
    vault_hash::check(ctx, provider, results);
    missing::check_outputs(ctx, provider, &outputs, results);
}
