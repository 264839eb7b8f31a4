//! `VaultSecretMismatch`: a Secret or ConfigMap differs from what akv2k8s last wrote to it.

use std::collections::BTreeSet;

use crate::api::{Code, Finding, Severity, Timer, text};
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::key_vault::{Agreement, agreement};
use crate::decide::results::Results;
use crate::model::{ConfigObject, LocalId, Lookup, ProviderOutput, SecretProvider, View};

pub fn check(ctx: &Context, provider: View<SecretProvider>, results: &mut Results) {
    let is_explained = Code::VaultSecretMismatch.cause_among(&results.findings).is_some() || provider.meta.deleting;
    let mismatch = |output: &ProviderOutput| {
        let Lookup::Found(target) = ctx.store.lookup::<ConfigObject>(&output.target.within(provider.namespace()))
        else {
            return None;
        };
        // An absent key is reported as `SourceMissing`.
        let has_keys = output.keys.names().iter().all(|key| target.key(key).is_some());
        (!is_explained && has_keys && agreement(output, &target) == Agreement::Disagrees).then_some(target)
    };
    let mismatches: Vec<_> = provider.outputs.iter().filter_map(|output| Some((output, mismatch(output)?))).collect();
    let is_mismatched = |target: &LocalId| mismatches.iter().any(|(output, _)| output.target == *target);
    results.timers.stop_if(|timer| matches!(timer, Timer::VaultMismatch(target) if !is_mismatched(target)));

    for (output, target) in mismatches {
        let (Some(object), keys) = (&provider.vault_object, output.keys.names()) else { continue };
        if !has_lasted(ctx, provider, output, target, results) {
            continue;
        }
        let writers = keys.iter().flat_map(|key| target.key_writers(Some(key))).map(|writer| &writer.manager);
        let writers: BTreeSet<_> = writers.collect();
        let message = format!(
            "{} does not hold what {} last wrote to {}.",
            output.target,
            provider.id(),
            text::list(keys.iter().map(|key| format!("key {key}")))
        );
        let fix = format!(
            "Change the value in vault {}, not in the cluster, and stop the other writer. akv2k8s restores the value \
             at its next successful poll. `{}` shows who wrote what.",
            object.vault,
            Command::kubectl(&ctx.settings.clusters, "get", target.meta)
                .text("--show-managed-fields -o jsonpath='{.metadata.managedFields}'")
        );
        let finding = Finding::about(provider.id(), Code::VaultSecretMismatch, Severity::Warning, message)
            .related([target.id().key()])
            .evidence(["The hash of its content differs from the hash in the status of the AzureKeyVaultSecret."])
            .evidence((!writers.is_empty()).then(|| format!("Last written by {}.", text::list(writers))));
        results.add(finding.fix(fix));
    }
}

/// Whether the mismatch has lasted too long to be a rotation. Every rotation causes a short mismatch, because either
/// object's update may arrive first. The objects' timestamps are used where possible: a timer would cost two report
/// writes for each rotation.
fn has_lasted(
    ctx: &Context,
    provider: View<SecretProvider>,
    output: &ProviderOutput,
    target: View<ConfigObject>,
    results: &mut Results,
) -> bool {
    let poll = ctx.settings.checks.vault_poll_period;
    if ctx.previous_finding(provider.meta, Code::VaultSecretMismatch).is_some() {
        return true;
    }
    // The hash may have changed at the last poll, so wait half a poll period from then. A one-shot command cannot wait.
    let hash_has_settled = ctx.settings.one_shot
        || provider.last_success.is_none_or(|last_poll| results.timers.is_due(last_poll + poll / 2));
    match output.keys.names().iter().filter_map(|key| target.written(Some(key))).max() {
        Some(written) => results.timers.is_due(written + poll * 2) && hash_has_settled,
        None => {
            results.timers.is_grace_over(Timer::VaultMismatch(output.target.clone()), poll * 2, target.meta.created)
        }
    }
}
