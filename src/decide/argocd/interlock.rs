//! The interlock: finds a reason why refreshing or syncing an app could destroy data or generated values.
//!
//! Muting a finding or changing its `--severity` does not lift the interlock, because the interlock never reads a
//! severity.

use std::collections::BTreeSet;

use super::generated::advice::render_stable_hint;
use super::generated::evidence::{ValueGeneration, regeneration_evidence, value_generation};
use crate::api::annotations::RENDER_STABLE;
use crate::api::{Code, Status, text};
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::workload::consumers::long_lived_consumers;
use crate::model::{Application, ConfigObject, Id, Kind, ManagedResource, Object, View, VolumeClaim};

#[derive(Debug, PartialEq)]
pub struct Interlock {
    /// Completes "… because".
    pub why: String,
    /// How to make a sync safe, in whole sentences.
    pub fix: String,
}

pub fn interlock<'a>(ctx: &Context<'a>, app: View<'a, Application>) -> Option<Interlock> {
    let marked_stable = app.meta.annotations.is_true(RENDER_STABLE);
    let managed = ctx.managed(app);
    loses_volume(ctx, &managed)
        .or_else(|| regenerates(ctx, app, &managed))
        .or_else(|| if marked_stable { None } else { recreates_secret(ctx, app, &managed) })
        .or_else(|| unchecked(ctx, app, &managed))
        .or_else(|| if marked_stable { None } else { may_regenerate(ctx, app, &managed) })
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

fn regenerates<'a>(
    ctx: &Context<'a>,
    app: View<'a, Application>,
    managed: &[(&ManagedResource, &'a Object)],
) -> Option<Interlock> {
    // Use both the report and the store. The report has the evidence from the history, but lacks evidence that has only
    // just appeared.
    let findings = ctx.reports.status(app.meta).into_iter().flat_map(Status::own_findings);
    let reported =
        findings.filter(|finding| finding.code == Code::SecretRegenerated).map(|finding| &finding.object.name);
    let config_objects = managed.iter().filter_map(|(_, object)| object.view::<ConfigObject>());
    let suspects = config_objects
        .filter(|secret| regeneration_evidence(ctx, app, *secret).is_some())
        .map(|secret| &secret.id().name);
    let secrets: BTreeSet<_> = reported.chain(suspects).map(|name| format!("Secret/{name}")).collect();
    (!secrets.is_empty()).then(|| Interlock {
        why: format!("each new render generates new values for {} ({})", text::list(secrets), Code::SecretRegenerated),
        fix: pin_advice(ctx, app),
    })
}

fn recreates_secret(
    ctx: &Context,
    app: View<Application>,
    managed: &[(&ManagedResource, &Object)],
) -> Option<Interlock> {
    let live = managed
        .iter()
        .filter(|(_, object)| is_recreated_while_in_use(ctx, object))
        .map(|(_, object)| object.meta.id.clone());
    // An interrupted sync can leave a hook deleted. Absent hooks count only for a trusted app, because the result
    // reveals whether workloads use them.
    let hooks = app.resources.iter().filter(|entry| entry.hook && app.destination.local && ctx.trusts(app.id()));
    let absent = hooks
        .filter_map(ManagedResource::id)
        .filter(|id| ctx.store.object(id).is_none() && !long_lived_consumers(ctx, id).is_empty());
    let secrets: Vec<_> = live.chain(absent).filter(|id| id.kind == Kind::Secret).map(|id| id.local()).collect();
    (!secrets.is_empty()).then(|| Interlock {
        why: format!(
            "a full sync replaces {}, which running workloads use, with whatever is rendered then ({})",
            text::list(secrets),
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
            "Give the command --destination-context, or name this cluster with --local-cluster.",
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
    // After a failed render, Argo CD marks every live object as requiring pruning, so the flag means nothing then.
    let is_rendered = |entry: &&ManagedResource| !entry.requires_pruning || !app.comparison_succeeded();
    let rendered = app.resources.iter().filter(is_rendered).filter_map(ManagedResource::id);
    let secrets: Vec<_> = rendered.filter(|id| id.kind == Kind::Secret).map(|id| id.local()).collect();
    let generation = value_generation(&app, managed.iter().map(|(_, object)| *object));
    (generation == ValueGeneration::Possible && !secrets.is_empty()).then(|| Interlock {
        why: format!(
            "a chart or plugin renders {} and may generate the values, which Argo CD's cache would hide for a day",
            text::list(secrets)
        ),
        fix: render_stable_hint(ctx, app),
    })
}

fn pin_advice(ctx: &Context, app: View<Application>) -> String {
    format!("Pin the values first: `{}`.", Command::syncproof(ctx.settings, "pin", app))
}
