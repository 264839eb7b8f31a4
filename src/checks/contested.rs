//! `SecretContested`: something else claims what a source writes.

use std::collections::BTreeSet;

use compact_str::format_compact;

use super::Verdict;
use super::vault_sync::latest_warning;
use crate::api::{Code, Finding, Severity, text};
use crate::inputs::{Command, Promise, Scene, is_argocd, rivals};
use crate::model::{Creation, ExternalSecret, KeyVaultSecret, Kind, Name, Readiness, Source, View};

const AKV2K8S_MANAGER: &str = "azure-keyvault-controller";

pub fn check(scene: &Scene, promise: &Promise, verdict: &mut Verdict) {
    let target = scene.model.get::<Source>(&promise.target);
    let by_rival =
        rivals(scene, promise).iter().filter_map(|rival| with_rival(promise, rival)).max_by_key(|it| it.severity);
    let finding = by_rival
        .or_else(|| refused(promise))
        .or_else(|| declared_in_git(scene, promise, target?))
        .or_else(|| open_to_pruning(scene, promise, target?))
        .or_else(|| disowned(scene, promise, target?, verdict));
    verdict.findings.extend(finding);
}

fn contested(promise: &Promise, message: String, fix: String) -> Finding {
    Finding::about(&promise.source.meta.id, Code::SecretContested, Severity::Warning, message).fix(fix)
}

fn with_rival(promise: &Promise, rival: &Promise) -> Option<Finding> {
    let (id, other, target) = (&promise.source.meta.id, rival.source.meta.id.local(), promise.target.local());
    let externals = [promise, rival].map(|it| it.source.view::<ExternalSecret>());
    let shared: Vec<&Name> = promise.keys.iter().filter(|key| rival.keys.contains(key)).collect();
    let own_target = "Give each a target of its own. To share one, no ExternalSecret may have the creationPolicy Owner \
                      or Orphan. Do not delete the Secret.";
    if externals.iter().flatten().any(|external| external.state == Readiness::Refused) {
        let message = format!("{id} and {other} both write {target}, and the one that controls it refuses the other.");
        return Some(contested(promise, message, own_target.into()));
    }
    if !shared.is_empty() {
        let keys = text::list(shared.iter().map(|key| format!("key {key}")));
        let vaults = promise.source.view::<KeyVaultSecret>().zip(rival.source.view::<KeyVaultSecret>());
        let agree = vaults.is_some_and(|(ours, theirs)| ours.is_twin_of(&theirs) && ours.outputs == theirs.outputs);
        // Classes that differ only in their identity commonly sync the same objects.
        let harmless = agree || (id.kind, other.kind) == (Kind::SecretProviderClass, Kind::SecretProviderClass);
        let effect =
            if harmless { "holds only while their values agree" } else { "makes the value flip between theirs" };
        let message = format!("{id} and {other} both write {keys} of {target}, which {effect}.");
        let fix =
            format!("Give one of them another key or another target in Git, or remove it. Do not delete {target}.");
        let severity = if harmless { Severity::Info } else { Severity::Warning };
        return Some(Finding { severity, ..contested(promise, message, fix) });
    }
    // Where an owner is to refuse another ExternalSecret, the controller says so itself.
    let erases = |external: &&View<ExternalSecret>| match external.creation {
        Creation::Owner => externals.iter().any(Option::is_none),
        creation => creation == Creation::Orphan,
    };
    let eraser = externals.iter().flatten().find(erases)?;
    let message =
        format!("{id} and {other} both write {target}, and {} erases the keys of others.", eraser.id().local());
    let policy = format!("Its creationPolicy is {}.", eraser.creation);
    Some(contested(promise, message, own_target.into()).evidence([policy]))
}

/// The owner has since been given another target, or is gone.
fn refused(promise: &Promise) -> Option<Finding> {
    let source = promise.source.view::<ExternalSecret>().filter(|source| source.state == Readiness::Refused)?;
    let message =
        format!("{} may not write {}, which another ExternalSecret controls.", source.id(), promise.target.local());
    Some(contested(promise, message, "Give it a target of its own. Do not delete the Secret.".into()))
}

fn declared_in_git(scene: &Scene, promise: &Promise, target: View<Source>) -> Option<Finding> {
    let id = &promise.source.meta.id;
    let listed =
        scene.apps_of(target.meta).iter().any(|app| app.resource(target.id()).is_some_and(|it| !it.requires_pruning));
    // Argo CD goes on owning the keys of a Secret that has left Git.
    let has_left = !listed && !scene.apps_of(&promise.source.meta).is_empty();
    let by_argocd = |key: Option<&str>| !has_left && target.key_writers(key).any(|writer| is_argocd(&writer.manager));
    let erases = promise
        .source
        .view::<ExternalSecret>()
        .is_some_and(|it| matches!(it.creation, Creation::Owner | Creation::Orphan));
    let effect = match id.kind {
        _ if promise.keys.iter().any(|key| by_argocd(Some(key))) => "each overwrites the other's value",
        Kind::ExternalSecret if erases && by_argocd(None) => "each refresh erases the keys from Git",
        Kind::AzureKeyVaultSecret if listed => "each write by akv2k8s replaces the labels and annotations from Git",
        _ => return None,
    };
    let message = format!("{id} writes {}, which Argo CD deploys too: {effect}.", promise.target.local());
    let metadata = match id.kind {
        Kind::AzureKeyVaultSecret => " Put its labels and annotations on every AzureKeyVaultSecret that writes it.",
        _ => "",
    };
    let fix = format!("Remove {} from Git, in a sync that does not prune it.{metadata}", promise.target.local());
    Some(contested(promise, message, fix))
}

/// Argo CD leaves an object with an owner alone, whatever marks were copied onto it.
fn open_to_pruning(scene: &Scene, promise: &Promise, target: View<Source>) -> Option<Finding> {
    let source =
        promise.source.view::<ExternalSecret>().filter(|it| it.copies_metadata && target.meta.owners.is_empty())?;
    let apps = scene.apps_of(target.meta);
    let app = apps.iter().find(|app| app.resource(target.id()).is_some_and(|it| it.requires_pruning))?;
    let message =
        format!("{} takes {} for a leftover of its own, and prunes it when allowed to.", app.id(), promise.target);
    let evidence = format!(
        "{} copies its tracking marks onto the Secret, and its creationPolicy {} sets no owner.",
        source.id().local(),
        source.creation
    );
    let fix = format!(
        "Set `spec.target.template.metadata` in Git, which stops the copying, and then remove the mark: `{}`.",
        Command::kubectl(&scene.settings.clusters, "label", target.meta).removing(crate::model::INSTANCE_LABEL)
    );
    Some(contested(promise, message, fix).evidence([evidence]))
}

fn disowned(scene: &Scene, promise: &Promise, target: View<Source>, verdict: &mut Verdict) -> Option<Finding> {
    let source = promise.source.view::<KeyVaultSecret>().filter(|_| promise.due)?;
    if target.meta.owners.iter().any(|owner| owner.uid == source.meta.uid) {
        return None;
    }
    let warning = latest_warning(scene, source.id(), None).filter(|warning| warning.reason == "ErrResourceExists");
    let managers: BTreeSet<&str> = target.meta.writers.iter().map(|writer| &*writer.manager).collect();
    let others: Vec<&str> = managers.iter().copied().filter(|manager| *manager != AKV2K8S_MANAGER).collect();
    let controller = target.meta.controller().map(|owner| format!("It is controlled by {}.", owner.name));
    let has_rival = warning.is_some() || controller.is_some() || (!others.is_empty() && others.len() < managers.len());
    let grace = scene.settings.judging.vault_poll_period * 2;
    if !has_rival || !verdict.lasted(format_compact!("disowned {}", promise.target.local()), grace, source.meta.created)
    {
        return None;
    }
    let message = format!("{} does not own {}, which something else manages too.", source.id(), promise.target.local());
    let fix = "Stop the other manager from writing it, or give the AzureKeyVaultSecret another output name. Do not delete \
               it: its value may well be current, and the next rotation restores the owner reference.";
    let finding = contested(promise, message, fix.into())
        .evidence((!others.is_empty()).then(|| format!("Also written by {}.", text::list(others))))
        .evidence(controller)
        .evidence(warning.map(|warning| format!("Event {}: {}", warning.reason, warning.message)));
    Some(finding)
}
