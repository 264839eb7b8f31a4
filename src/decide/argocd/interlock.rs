//! Why an app must not be refreshed or synced.
//!
//! It is worked out from the facts and not from the findings, so that neither muting nor `--severity` lifts it.

use std::collections::BTreeSet;

use super::generated::advice::render_stable_hint;
use super::generated::evidence::{ValueGeneration, regeneration_evidence, value_generation};
use crate::api::annotations::RENDER_STABLE;
use crate::api::{Code, Status, text};
use crate::decide::command::Command;
use crate::decide::context::Context;
use crate::decide::workload::consumers::long_lived_consumers;
use crate::model::{Application, ConfigObject, Id, Kind, ManagedResource, Object, SyncState, View, VolumeClaim};

#[derive(Debug, PartialEq)]
pub struct Interlock {
    /// Completes "… because".
    pub why: String,
    /// Whole sentences.
    pub way_out: String,
}

pub fn interlock<'a>(ctx: &Context<'a>, app: View<'a, Application>) -> Option<Interlock> {
    let marked_stable = app.meta.annotations.is_true(RENDER_STABLE);
    let managed = ctx.managed(app);
    loses_volume(ctx, &managed)
        .or_else(|| regenerates(ctx, app, &managed))
        .or_else(|| recreates_secret(ctx, app, &managed).filter(|_| !marked_stable))
        .or_else(|| unchecked(ctx, app, &managed))
        .or_else(|| may_regenerate(ctx, app, &managed).filter(|_| !marked_stable))
}

fn is_compared(app: &Application) -> bool {
    app.sync != SyncState::Unknown && app.comparison_error().is_none()
}

fn is_recreated(ctx: &Context, object: &Object) -> bool {
    object.meta.hook().is_some_and(|hook| hook.deleted_by_sync)
        && !long_lived_consumers(ctx, &object.meta.id).is_empty()
}

pub fn loses_volume(ctx: &Context, managed: &[(&ManagedResource, &Object)]) -> Option<Interlock> {
    let objects = managed.iter().map(|(_, object)| *object);
    let claims = objects.filter(|object| object.view::<VolumeClaim>().is_some_and(|claim| claim.bound));
    let lost: Vec<_> = claims.filter(|claim| is_recreated(ctx, claim)).map(|claim| claim.meta.id.local()).collect();
    (!lost.is_empty()).then(|| Interlock {
        why: format!("a full sync deletes {} with the data ({})", text::list(lost), Code::HookVolumeRecreated),
        way_out: "Remove the claim's hook annotations in Git and on the live object first.".into(),
    })
}

fn regenerates<'a>(
    ctx: &Context<'a>,
    app: View<'a, Application>,
    managed: &[(&ManagedResource, &'a Object)],
) -> Option<Interlock> {
    // The report has what is remembered. A sign that has only just appeared is not in it yet.
    let findings = ctx.reports.status(app.meta).into_iter().flat_map(Status::own_findings);
    let reported =
        findings.filter(|finding| finding.code == Code::SecretRegenerated).map(|finding| &finding.object.name);
    let sources = managed.iter().filter_map(|(_, object)| object.view::<ConfigObject>());
    let suspects =
        sources.filter(|secret| regeneration_evidence(ctx, app, *secret).is_some()).map(|secret| &secret.id().name);
    let secrets: BTreeSet<_> = reported.chain(suspects).map(|name| format!("Secret/{name}")).collect();
    (!secrets.is_empty()).then(|| Interlock {
        why: format!("each new render invents new values for {} ({})", text::list(secrets), Code::SecretRegenerated),
        way_out: pin(ctx, app),
    })
}

fn recreates_secret(
    ctx: &Context,
    app: View<Application>,
    managed: &[(&ManagedResource, &Object)],
) -> Option<Interlock> {
    let live = managed.iter().filter(|(_, object)| is_recreated(ctx, object)).map(|(_, object)| object.meta.id.clone());
    // An interrupted sync leaves a hook deleted. Only an app that is believed may learn who misses it.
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
        way_out: format!("{} {}", pin(ctx, app), render_stable_hint(ctx, app)),
    })
}

fn unchecked(ctx: &Context, app: View<Application>, managed: &[(&ManagedResource, &Object)]) -> Option<Interlock> {
    let refuse = |cause: String, way_out: &str| {
        Some(Interlock {
            why: format!("what a sync would replace cannot be checked: {cause}"),
            way_out: way_out.into(),
        })
    };
    if !app.destination.local {
        return refuse(
            format!("it deploys to another cluster ({})", app.destination.cluster),
            "Give the command --destination-context, or name this cluster with --local-cluster.",
        );
    }
    if app.resources.is_empty() && (app.compared.revisions.is_empty() || !is_compared(&app)) {
        return refuse("Argo CD has not listed its resources".into(), "Wait for a comparison that succeeds.");
    }
    let at_stake = app.resources.iter().filter_map(|entry| {
        entry.id().filter(|id| id.kind == Kind::Secret || (entry.hook && id.kind == Kind::PersistentVolumeClaim))
    });
    let at_stake: BTreeSet<Id> = at_stake.collect();
    let mut needed = at_stake.iter().flat_map(|id| {
        let users = Kind::WORKLOADS.into_iter().filter(|kind| *kind != Kind::Job);
        users.filter(|kind| !ctx.settings.selection.ignores(*kind)).chain([id.kind]).map(|kind| (kind, &id.namespace))
    });
    if let Some((kind, namespace)) = needed.find(|(kind, namespace)| !ctx.store.is_known(*kind, namespace)) {
        return refuse(
            format!("{} in namespace {namespace} could not be read", kind.endpoint().resource()),
            "Let syncproof list them.",
        );
    }
    // The same words whether the object is absent or another's, so that a forged status learns nothing.
    let unclaimed = at_stake.iter().find(|id| !managed.iter().any(|(_, object)| object.meta.id == **id));
    unclaimed.filter(|_| !ctx.trusts(app.id())).and_then(|id| {
        refuse(
            format!("it lists {id}, and no such object names it as its app"),
            "If its namespace is Argo CD's own, add that to --argocd-namespaces.",
        )
    })
}

/// Argo CD caches a render for a day, so having seen no regeneration proves nothing.
fn may_regenerate(ctx: &Context, app: View<Application>, managed: &[(&ManagedResource, &Object)]) -> Option<Interlock> {
    // After a failed render Argo CD lists all that is live as no longer rendered.
    let is_rendered = |entry: &&ManagedResource| !entry.requires_pruning || !is_compared(&app);
    let rendered = app.resources.iter().filter(is_rendered).filter_map(ManagedResource::id);
    let secrets: Vec<_> = rendered.filter(|id| id.kind == Kind::Secret).map(|id| id.local()).collect();
    let generation = value_generation(&app, managed.iter().map(|(_, object)| *object));
    (generation == ValueGeneration::Possible && !secrets.is_empty()).then(|| Interlock {
        why: format!(
            "a chart or plugin renders {}, and Argo CD's cache would hide for a day that it invents the values",
            text::list(secrets)
        ),
        way_out: render_stable_hint(ctx, app),
    })
}

fn pin(ctx: &Context, app: View<Application>) -> String {
    format!("Pin the values first: `{}`.", Command::syncproof(ctx.settings, "pin", app))
}
