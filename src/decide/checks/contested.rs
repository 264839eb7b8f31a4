//! `SecretContested`: something else also writes or manages the output of a secret provider.

use std::collections::BTreeSet;

use super::vault_errors::{latest_warning, quote};
use crate::api::{Code, Finding, Severity, Timer, text};
use crate::decide::argocd::generated::evidence::{is_declared_in_full, matches_rule, was_synced_as_compared};
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::providers::{ExpectedOutput, conflicting_writers};
use crate::decide::results::Results;
use crate::model::{ConfigObject, CreationPolicy, Kind, Name, ProviderState, SecretProvider, View};

pub fn check(ctx: &Context, outputs: &[ExpectedOutput], results: &mut Results) {
    let mut unowned_outputs = Vec::new();
    for expected in outputs {
        let target = ctx.store.get::<ConfigObject>(&expected.target);
        let conflicts = conflicting_writers(ctx, expected);
        let immediate =
            (conflicts.iter().filter_map(|other| conflict(ctx, expected, other)).max_by_key(|it| it.severity))
                .or_else(|| controlled_by_other(expected))
                .or_else(|| declared_in_git(ctx, expected, target?))
                .or_else(|| open_to_pruning(ctx, expected, target?));
        if let Some(finding) = immediate {
            results.add(finding);
        } else if let Some(finding) = target.and_then(|target| not_owned(ctx, expected, target)) {
            let (output, grace) = (expected.target.local(), ctx.settings.checks.vault_poll_period * 2);
            unowned_outputs.push(output.clone());
            if results.timers.is_grace_over(Timer::OwnerReferenceMissing(output), grace, expected.provider.meta.created)
            {
                results.add(finding);
            }
        }
    }
    results
        .timers
        .stop_if(|timer| matches!(timer, Timer::OwnerReferenceMissing(output) if !unowned_outputs.contains(output)));
}

fn contested(expected: &ExpectedOutput, message: String, fix: String) -> Finding {
    Finding::about(&expected.provider.meta.id, Code::SecretContested, Severity::Warning, message)
        .related([expected.target.key()])
        .fix(fix)
}

fn conflict(ctx: &Context, expected: &ExpectedOutput, conflicting: &ExpectedOutput) -> Option<Finding> {
    let (ours, theirs) = (expected.provider, conflicting.provider);
    let (id, other, target) = (ours.id(), theirs.id().local(), expected.target.local());
    let shared: Vec<&Name> = expected.keys.iter().filter(|key| conflicting.keys.contains(key)).collect();
    let own_target = match [id.kind, other.kind].contains(&Kind::ExternalSecret) {
        true => {
            "Give each its own target. ExternalSecrets can share a target only if none has the creationPolicy Owner or \
             Orphan. Do not delete the Secret."
        }
        false => "Give each its own target. Do not delete the Secret.",
    };
    let will_be_refused = ctx.settings.without_cluster
        && id.kind == other.kind
        && [ours, theirs].iter().all(|provider| provider.creation == CreationPolicy::Owner);
    if will_be_refused || [ours, theirs].iter().any(|provider| provider.state == ProviderState::Refused) {
        let message = format!("{id} and {other} both write {target}, but only the one that controls it is allowed to.");
        return Some(contested(expected, message, own_target.into()));
    }
    if !shared.is_empty() {
        let keys = text::list(shared.iter().map(|key| format!("key {key}")));
        let agree = ours.reads_same_object_as(&theirs) && ours.outputs == theirs.outputs;
        let harmless = agree || (id.kind == other.kind && ours.controller.duplicates_agree);
        let effect = if harmless {
            "works only while both write the same value"
        } else {
            "makes them overwrite each other's value"
        };
        let message = format!("{id} and {other} both write {keys} of {target}, which {effect}.");
        let fix =
            format!("Give one of them another key or another target in Git, or remove it. Do not delete {target}.");
        let severity = if harmless { Severity::Info } else { Severity::Warning };
        return Some(Finding { severity, ..contested(expected, message, fix) });
    }
    // Skip an Owner that shares its output with a provider of the same kind. The controller rejects the second provider
    // and reports that conflict itself.
    let erases = |provider: &View<SecretProvider>| {
        provider.creation.erases_other_keys() && !(provider.creation == CreationPolicy::Owner && id.kind == other.kind)
    };
    let eraser = [ours, theirs].into_iter().find(erases)?;
    let message = format!(
        "{id} and {other} both write {target}, and {} erases the keys that it does not write.",
        eraser.id().local()
    );
    let policy = format!("Its creationPolicy is {}.", eraser.creation);
    Some(contested(expected, message, own_target.into()).evidence([policy]))
}

/// Reports a provider that the controller still rejects, although the output's owner is gone or has another target.
fn controlled_by_other(expected: &ExpectedOutput) -> Option<Finding> {
    let provider = expected.provider;
    if provider.state != ProviderState::Refused {
        return None;
    }
    let message = format!(
        "{} may not write {}, which another {} controls.",
        provider.id(),
        expected.target.local(),
        provider.kind()
    );
    Some(contested(expected, message, "Give it a target of its own. Do not delete the Secret.".into()))
}

fn declared_in_git(ctx: &Context, expected: &ExpectedOutput, target: View<ConfigObject>) -> Option<Finding> {
    let id = &expected.provider.meta.id;
    let apps = ctx.apps_of(target.meta);
    let listing =
        apps.iter().find_map(|app| Some((*app, app.facts.resource(target.id()).filter(|it| !it.requires_pruning)?)));
    let listed = listing.is_some();
    // Argo CD stays the field manager of a Secret's keys after the Secret is removed from Git.
    let removed_from_git = !listed && !ctx.apps_of(expected.provider.meta).is_empty();
    let by_argocd = |key: Option<&str>| match ctx.settings.without_cluster {
        true => is_declared_in_full(ctx, target) && key.is_none_or(|key| target.key(key).is_some()),
        false => !removed_from_git && target.key_writers(key).any(|writer| writer.is_sync()),
    };
    // Once the provider has written, it is the only field manager, and Argo CD's part shows in other ways.
    let is_undone = listing.is_some_and(|(app, entry)| entry.out_of_sync && was_synced_as_compared(&app, entry));
    let is_ignored = listing.is_some_and(|(app, entry)| {
        !entry.out_of_sync && ctx.ignore_rules(app).any(|rule| matches_rule(rule, entry) && rule.may_hide_data())
    });
    let was_applied = |key: &str| listed && !is_ignored && target.key(key).is_some_and(|key| key.applied);
    let provider_wrote_last =
        target.meta.writers.iter().max_by_key(|it| it.at).is_none_or(|it| !it.is_person() && !it.is_sync());
    let is_overwritten =
        is_undone && provider_wrote_last && (!target.keys.iter().any(|key| key.applied) || target.lost_key);
    let controller = expected.provider.controller;
    let effect = if expected.keys.iter().any(|key| by_argocd(Some(key)) || was_applied(key)) {
        "each overwrites the other's value".into()
    } else if expected.provider.creation.erases_other_keys() && (by_argocd(None) || (is_overwritten && target.lost_key))
    {
        "each refresh erases the keys that come from Git".into()
    } else if controller.replaces_metadata && listed {
        format!("each write by {} replaces the labels and annotations that come from Git", controller.name)
    } else if is_overwritten {
        format!("it is OutOfSync again after each write by {}", controller.name)
    } else {
        return None;
    };
    let message = format!("{id} writes {}, which Argo CD deploys too: {effect}.", expected.target.local());
    let metadata = if controller.replaces_metadata {
        format!(" Put its labels and annotations on every {} that writes it.", id.kind)
    } else {
        String::new()
    };
    let fix = format!("Remove {} from Git, in a sync that does not prune it.{metadata}", expected.target.local());
    Some(contested(expected, message, fix))
}

/// Reports an output that Argo CD would prune because tracking metadata was copied onto it. Argo CD never prunes such
/// an output if it has an owner reference.
fn open_to_pruning(ctx: &Context, expected: &ExpectedOutput, target: View<ConfigObject>) -> Option<Finding> {
    let provider = expected.provider;
    if !provider.copies_metadata || !target.meta.owners.is_empty() {
        return None;
    }
    let apps = ctx.apps_of(target.meta);
    let app = apps.iter().find(|app| app.resource(target.id()).is_some_and(|it| it.requires_pruning))?;
    let message = format!(
        "{} treats {} as a resource that was removed from Git, and deletes it in any sync that prunes.",
        app.id(),
        expected.target
    );
    let evidence = format!(
        "{} copies its Argo CD tracking metadata onto the Secret, and its creationPolicy {} sets no owner reference.",
        provider.id().local(),
        provider.creation
    );
    let label = ctx.instance_label(target.meta).map_or(ctx.instance_label_key(*app), |(key, _)| key);
    let fix = format!(
        "Set `spec.target.template.metadata` in Git, which stops the copying, and then remove the tracking label: \
         `{}`.",
        Command::kubectl(&ctx.settings.clusters, "label", target.meta).removing(label)
    );
    Some(contested(expected, message, fix).evidence([evidence]))
}

fn not_owned(ctx: &Context, expected: &ExpectedOutput, target: View<ConfigObject>) -> Option<Finding> {
    let provider = expected.provider;
    let own_manager = provider.controller.owning_manager?;
    if !expected.should_exist() || target.meta.owners.iter().any(|owner| owner.uid == provider.meta.uid) {
        return None;
    }
    let warning = latest_warning(ctx, provider.id(), None).filter(|warning| warning.reason == "ErrResourceExists");
    let managers: BTreeSet<&str> = target.meta.writers.iter().map(|writer| &*writer.manager).collect();
    let others: Vec<&str> = managers.iter().copied().filter(|manager| *manager != own_manager).collect();
    let controller = target.meta.controller().map(|owner| format!("It is controlled by {}.", owner.name));
    let has_other_manager =
        warning.is_some() || controller.is_some() || (!others.is_empty() && others.len() < managers.len());
    if !has_other_manager {
        return None;
    }
    let message =
        format!("{} does not own {}, which something else manages too.", provider.id(), expected.target.local());
    let fix = format!(
        "Stop the other manager from writing the output, or give the {} another output name. Do not delete the \
         output: its value may be current, and the next rotation restores the owner reference.",
        provider.kind()
    );
    let finding = contested(expected, message, fix)
        .evidence((!others.is_empty()).then(|| format!("Also written by {}.", text::list(others))))
        .evidence(controller)
        .evidence(warning.map(quote));
    Some(finding)
}
