//! `VaultSecretMismatch`: an output no longer holds what akv2k8s wrote.

use std::collections::BTreeSet;

use compact_str::format_compact;

use super::Verdict;
use crate::api::{Code, Finding, Severity, text};
use crate::inputs::{Agreement, Command, Scene, agreement};
use crate::model::{KeySet, KeyVaultSecret, Lookup, Output, Source, View};

/// Run it after the check for contested keys, which names the cause where there is one.
pub fn check(scene: &Scene, source: View<KeyVaultSecret>, verdict: &mut Verdict) {
    if verdict.findings.iter().any(|finding| finding.code == Code::SecretContested && finding.alerts()) {
        return;
    }
    for output in &source.outputs {
        let Lookup::Found(target) = scene.model.lookup::<Source>(&output.target.within(source.namespace())) else {
            continue;
        };
        let KeySet::Named(keys) = &output.keys else { continue };
        // An absent key is `SourceMissing`.
        if agreement(output, &target) != Agreement::Disagrees
            || keys.iter().any(|key| target.key(key).is_none())
            || !has_lasted(scene, source, output, target, verdict)
        {
            continue;
        }
        let writers = keys.iter().flat_map(|key| target.key_writers(Some(key))).map(|writer| &writer.manager);
        let writers: BTreeSet<_> = writers.collect();
        let message = format!(
            "{} does not hold what {} last wrote to {}.",
            output.target,
            source.id(),
            text::list(keys.iter().map(|key| format!("key {key}")))
        );
        let fix = format!(
            "Change the value in vault {}, not in the cluster, and stop the other writer. akv2k8s restores the value at \
             its next successful poll. `{}` shows who wrote what.",
            source.object.vault,
            Command::kubectl(&scene.settings.clusters, "get", target.meta)
                .text("--show-managed-fields -o jsonpath='{.metadata.managedFields}'")
        );
        let finding = Finding::about(source.id(), Code::VaultSecretMismatch, Severity::Warning, message)
            .evidence(["Its content does not give the hash in the status of the AzureKeyVaultSecret."])
            .evidence((!writers.is_empty()).then(|| format!("Last written by {}.", text::list(writers))));
        verdict.add(finding.fix(fix));
    }
}

/// Every rotation shows as a short mismatch, with either object seen first. A timer would cost two writes of the
/// report each time, so this goes by the times in the objects.
fn has_lasted(
    scene: &Scene,
    source: View<KeyVaultSecret>,
    output: &Output,
    target: View<Source>,
    verdict: &mut Verdict,
) -> bool {
    let poll = scene.settings.judging.vault_poll_period;
    let KeySet::Named(keys) = &output.keys else { return false };
    if scene.earlier_finding(source.meta, Code::VaultSecretMismatch).is_some() {
        return true;
    }
    // The hash may be as new as the heartbeat. A single look has no later moment to wait for.
    let hash_has_settled =
        scene.settings.single_look || source.heartbeat.is_none_or(|heartbeat| verdict.reached(heartbeat + poll / 2));
    match keys.iter().filter_map(|key| target.written(Some(key))).max() {
        Some(written) => verdict.reached(written + poll * 2) && hash_has_settled,
        None => verdict.lasted(format_compact!("mismatch {}", output.target), poll * 2, target.meta.created),
    }
}
