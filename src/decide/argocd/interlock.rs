//! The interlock: finds a reason why refreshing or syncing an app could destroy data or generated values.
//!
//! Muting a finding or changing its `--severity` does not lift the interlock, because the interlock never reads a
//! severity.

use std::collections::BTreeSet;

use super::generated::advice::render_stable_hint;
use super::generated::evidence::{is_compared, regeneration_evidence};
use super::generated::origin::{is_from_chart, is_vouched_for, uses};
use super::render_stable::is_render_stable;
use crate::api::{Code, Status, text};
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::workload::consumers::long_lived_consumers;
use crate::model::{
    Application, ConfigObject, Id, Key, Kind, ManagedResource, Object, RenderProof, Tool, View, VolumeClaim,
};

#[derive(Debug, PartialEq)]
pub struct Interlock {
    /// Completes "… because".
    pub why: String,
    /// How to make a sync safe, in whole sentences.
    pub fix: String,
}

pub fn interlock<'a>(ctx: &Context<'a>, app: View<'a, Application>) -> Option<Interlock> {
    interlock_given(ctx, app, None)
}

pub fn interlock_given<'a>(
    ctx: &Context<'a>,
    app: View<'a, Application>,
    proof: Option<&RenderProof>,
) -> Option<Interlock> {
    let proof = proof.filter(|proof| proof.covers(&app));
    let is_stable = proof.is_some() || is_render_stable(ctx, app);
    let managed = ctx.managed(app);
    loses_volume(ctx, &managed)
        .or_else(|| renders_differ(ctx, app, proof?))
        .or_else(|| regenerates(ctx, app, &managed, proof))
        .or_else(|| if is_stable { None } else { recreates_secret(ctx, app, &managed) })
        .or_else(|| unchecked(ctx, app, &managed))
        .or_else(|| if is_stable { None } else { may_regenerate(ctx, app, &managed) })
}

fn is_recreated_while_in_use(ctx: &Context, object: &Object) -> bool {
    object.meta.hook().is_some_and(|hook| hook.deleted_by_sync)
        && !long_lived_consumers(ctx, &object.meta.id).is_empty()
}

pub fn loses_volume(ctx: &Context, managed: &[(&ManagedResource, &Object)]) -> Option<Interlock> {
    let objects = managed.iter().map(|(_, object)| *object);
    let claims = objects.filter(|object| object.view::<VolumeClaim>().is_some_and(|claim| claim.bound));
    let lost: Vec<_> =
        claims.filter(|claim| is_recreated_while_in_use(ctx, claim)).map(|claim| claim.meta.id.local()).collect();
    (!lost.is_empty()).then(|| Interlock {
        why: format!("a full sync deletes {} and the data in it ({})", text::list(lost), Code::HookVolumeRecreated),
        fix: "Remove the claim's hook annotations in Git and on the live object first.".into(),
    })
}

fn renders_differ(ctx: &Context, app: View<Application>, proof: &RenderProof) -> Option<Interlock> {
    // A new token for each run of a hook Job is intended.
    let is_transient =
        |id: &Id| app.resource(id).is_some_and(|entry| entry.hook) && long_lived_consumers(ctx, id).is_empty();
    let secrets: Vec<_> = proof.unstable.iter().filter(|id| !is_transient(id)).map(Id::local).collect();
    (!secrets.is_empty()).then(|| Interlock {
        why: format!(
            "two renders of it give different values for {} ({})",
            text::list(secrets),
            Code::SecretRegenerated
        ),
        fix: pin_advice(ctx, app),
    })
}

fn regenerates<'a>(
    ctx: &Context<'a>,
    app: View<'a, Application>,
    managed: &[(&ManagedResource, &'a Object)],
    proof: Option<&RenderProof>,
) -> Option<Interlock> {
    // Use both the report and the store. The report has the evidence from the history, but lacks evidence that has only
    // just appeared.
    let findings = ctx.reports.status(app.meta).into_iter().flat_map(Status::own_findings);
    let reported = findings.filter(|finding| finding.code == Code::SecretRegenerated).filter_map(|it| it.object.id());
    let config_objects = managed.iter().filter_map(|(_, object)| object.view::<ConfigObject>());
    let suspects = config_objects.filter(|secret| regeneration_evidence(ctx, app, *secret).is_some());
    let secrets: BTreeSet<Id> = reported.chain(suspects.map(|secret| secret.id().clone())).collect();
    let Some(proof) = proof else { return regenerated(ctx, app, &secrets) };
    let replaced: Vec<_> = secrets.intersection(&proof.differing).map(Id::local).collect();
    (!replaced.is_empty()).then(|| Interlock {
        why: format!("the render is stable, but its values for {} are not the ones in use", text::list(replaced)),
        fix: pin_advice(ctx, app),
    })
}

pub fn regenerated(ctx: &Context, app: View<Application>, secrets: &BTreeSet<Id>) -> Option<Interlock> {
    let names = text::list(secrets.iter().map(Id::local));
    (!secrets.is_empty()).then(|| Interlock {
        why: format!("each new render generates new values for {names} ({})", Code::SecretRegenerated),
        fix: pin_advice(ctx, app),
    })
}

/// The live hook Secrets whose values a full sync may change while workloads use them.
pub fn hook_secrets_in_use(ctx: &Context, app: View<Application>, managed: &[(&ManagedResource, &Object)]) -> Vec<Id> {
    let hooks = managed.iter().filter(|(entry, object)| entry.is_secret() && is_recreated_while_in_use(ctx, object));
    let secrets = hooks.filter_map(|(_, object)| object.view::<ConfigObject>());
    let at_risk =
        secrets.filter(|secret| secret.keys.iter().any(|key| !key.is_empty) && !is_vouched_for(ctx, app, secret.meta));
    at_risk.map(|secret| secret.id().clone()).collect()
}

fn recreates_secret(
    ctx: &Context,
    app: View<Application>,
    managed: &[(&ManagedResource, &Object)],
) -> Option<Interlock> {
    // An interrupted sync can leave a hook deleted. Absent hooks count only for a trusted app, because the result
    // reveals whether workloads use them.
    let hooks = app.resources.iter().filter(|entry| entry.hook && app.destination.local && ctx.trusts(app.id()));
    let absent = hooks.filter_map(ManagedResource::id).filter(|id| {
        id.kind == Kind::Secret && ctx.store.object(id).is_none() && !long_lived_consumers(ctx, id).is_empty()
    });
    recreated(ctx, app, &Vec::from_iter(hook_secrets_in_use(ctx, app, managed).into_iter().chain(absent)))
}

pub fn recreated(ctx: &Context, app: View<Application>, secrets: &[Id]) -> Option<Interlock> {
    (!secrets.is_empty()).then(|| Interlock {
        why: format!(
            "a full sync replaces {}, which running workloads use, with whatever is rendered then ({})",
            text::list(secrets.iter().map(Id::local)),
            Code::HookSecretRecreated
        ),
        fix: format!("{} {}", pin_advice(ctx, app), render_stable_hint(ctx, app)),
    })
}

/// Blocks the app if the objects that a sync would replace, or their consumers, cannot be read.
fn unchecked(ctx: &Context, app: View<Application>, managed: &[(&ManagedResource, &Object)]) -> Option<Interlock> {
    let block = |cause: String, fix: &str| {
        Some(Interlock { why: format!("what a sync would replace cannot be checked: {cause}"), fix: fix.into() })
    };
    if !app.destination.local {
        return block(
            format!("it deploys to another cluster ({})", app.destination.cluster),
            "Give the command that cluster's context with --destination-context. Only if it is this cluster under \
             another name, pass that name as --local-cluster.",
        );
    }
    if app.resources.is_empty() && (app.compared.revisions.is_empty() || !app.comparison_succeeded()) {
        return block("Argo CD has not listed its resources".into(), "Wait for a comparison that succeeds.");
    }
    let at_risk = app.resources.iter().filter_map(|entry| {
        entry.id().filter(|id| id.kind == Kind::Secret || (entry.hook && id.kind == Kind::PersistentVolumeClaim))
    });
    let at_risk: BTreeSet<Id> = at_risk.collect();
    let mut needed = at_risk.iter().flat_map(|id| {
        let users = Kind::WORKLOADS.into_iter().filter(|kind| *kind != Kind::Job);
        users.filter(|kind| !ctx.settings.selection.ignores(*kind)).chain([id.kind]).map(|kind| (kind, &id.namespace))
    });
    if let Some((kind, namespace)) = needed.find(|(kind, namespace)| !ctx.store.is_known(*kind, namespace)) {
        return block(
            format!("{} in namespace {namespace} could not be read", kind.endpoint().resource()),
            "Allow syncproof to list them.",
        );
    }
    // The message is the same whether the object is absent or belongs to another app, so that a forged status reveals
    // nothing.
    let unclaimed = at_risk.iter().find(|id| !managed.iter().any(|(_, object)| object.meta.id == **id));
    if let Some(id) = unclaimed
        && !ctx.trusts(app.id())
    {
        return block(
            format!("it lists {id}, which does not exist or is not tracked as part of this app"),
            "If the Application is in Argo CD's own namespace, add that namespace to --argocd-namespaces.",
        );
    }
    None
}

/// Blocks an app that renders Secrets with a tool that can generate values, even without evidence of regeneration. Argo
/// CD caches a render for a day, which hides regeneration for that long.
fn may_regenerate(ctx: &Context, app: View<Application>, managed: &[(&ManagedResource, &Object)]) -> Option<Interlock> {
    // Kustomize can inflate a chart, but mostly does not.
    let runs_chart = uses(&app, &[Tool::Helm, Tool::Plugin, Tool::Unknown])
        || (uses(&app, &[Tool::Kustomize]) && managed.iter().any(|(_, object)| is_from_chart(&object.meta)));
    // After a failed render, Argo CD marks every live object as requiring pruning, so the flag means nothing then.
    let is_rendered = |entry: &&ManagedResource| !entry.requires_pruning || !app.comparison_succeeded();
    let is_at_risk = |entry: &&ManagedResource| {
        let live = managed.iter().find(|(listed, _)| std::ptr::eq(*listed, *entry)).and_then(|(_, it)| it.view());
        live.is_none_or(|secret| may_hold_generated_value(ctx, app, entry, secret))
    };
    let rendered = app.resources.iter().filter(|entry| runs_chart && entry.is_secret()).filter(is_rendered);
    let secrets: Vec<_> = rendered.filter(is_at_risk).collect();
    (!secrets.is_empty()).then(|| Interlock {
        why: format!(
            "a chart or plugin renders {} and may generate the values, which Argo CD's cache would hide for a day",
            text::list(secrets)
        ),
        fix: render_stable_hint(ctx, app),
    })
}

/// False for a Secret whose keys are all empty, log in to a registry, come from a vault or were added by a controller.
fn may_hold_generated_value(
    ctx: &Context,
    app: View<Application>,
    entry: &ManagedResource,
    secret: View<ConfigObject>,
) -> bool {
    let matches_render = is_compared(ctx, app, entry) && !entry.out_of_sync && app.comparison_succeeded();
    let is_harmless = |key: &Key| {
        key.is_empty
            || matches!(key.name.as_str(), ".dockerconfigjson" | ".dockercfg")
            || (secret.is_edited(&key.name) && !key.applied && (matches_render || secret.has_applied_manifest))
    };
    !secret.keys.iter().all(is_harmless) && !is_vouched_for(ctx, app, secret.meta)
}

fn pin_advice(ctx: &Context, app: View<Application>) -> String {
    format!("Pin the values first: `{}`.", Command::syncproof(ctx.settings, "pin", app))
}
