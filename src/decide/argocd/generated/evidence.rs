//! Finds evidence, in the current state of an app and its Secret, that the render generates the Secret's values.

use compact_str::format_compact;

use super::lookup::{OTHER_KEYS, history_of};
use super::origin::{Origin, may_be_generated, origin, uses};
use crate::api::{RegenerationEvidence, SecretHistory};
use crate::decide::argocd::render_stable::is_render_stable;
use crate::decide::argocd::sync::successful_full_sync;
use crate::decide::context::Context;
use crate::model::{
    Application, ConfigLookup, ConfigObject, Digest, GENERATE_PATHS, Id, IgnoreRule, Kind, ManagedResource, Meta, Name,
    SyncPhase, SyncTarget, Tool, View, short_revision,
};

/// Identifies a render as `<hash of revisions>-<hash of Git sources>`. Empty if the revision is not known.
pub fn render_id(render: &SyncTarget) -> Name {
    if render.revisions.is_empty() {
        return Name::default();
    }
    format_compact!("{}-{}", Digest::of_public(&render.revisions).short(), render.sources.short())
}

pub fn revision_name(render: &SyncTarget) -> Name {
    let short = |revision: &Name| short_revision(revision).chars().take(32).collect::<String>();
    render.revisions.iter().take(4).map(short).collect::<Vec<_>>().join(", ").into()
}

/// Whether the app's list of resources comes from a successful comparison, and no sync is about to change it.
pub fn is_at_rest(app: &Application) -> bool {
    app.is_idle() && app.comparison_succeeded()
}

/// Whether another app renders the Secret too. Each app's sync would then look like a regeneration to the other app.
pub fn is_shared(ctx: &Context, app: View<Application>, secret: View<ConfigObject>) -> bool {
    let names_another =
        secret.meta.tracked_instance().is_some_and(|instance| instance.rsplit('_').next() != Some(app.name()));
    names_another || ctx.apps_of(secret.meta).len() > 1
}

/// Returns evidence if the Secret is OutOfSync although neither the app's Git source nor the live Secret was edited.
pub fn regeneration_evidence(
    ctx: &Context,
    app: View<Application>,
    secret: View<ConfigObject>,
) -> Option<RegenerationEvidence> {
    let entry = app.resource(secret.id())?;
    let differs = secret.kind() == Kind::Secret && entry.out_of_sync && !entry.hook && !entry.requires_pruning;
    if !differs || !may_be_generated(ctx, app, secret.meta) || is_shared(ctx, app, secret) {
        return None;
    }
    if awaits_first_sync(&app, secret) {
        // A missing instance label is enough to make the Secret OutOfSync, so in that case the render-stable annotation
        // is trusted.
        let explained = lacks_tracking_label(ctx, app, secret.meta) && is_render_stable(ctx, app);
        let edited = secret.keys.iter().any(|key| secret.is_edited(&key.name));
        return (!edited && !explained).then_some(RegenerationEvidence::DiffersFromHelm);
    }
    let synced = secret.meta.synced()?;
    // A write by another manager in or after the second of the sync counts as an edit. Helm's entry in the same second
    // does not, because it remains from before the first sync.
    let edited = secret.meta.writers.iter().any(|writer| {
        !writer.is_sync() && writer.at.is_none_or(|at| at > synced || (at == synced && !writer.is_helm()))
    });
    // Removing a key leaves no `managedFields` entry, so that edit is detected from the missing key.
    let mut recorded = history_of(ctx, app, secret.id()).into_iter().flat_map(|history| history.values.iter());
    let lost_key = secret.lost_key || recorded.any(|(key, _)| key != OTHER_KEYS && secret.key(key).is_none());
    (!edited && !lost_key && was_synced_as_compared(&app, entry)).then_some(RegenerationEvidence::Differs)
}

/// How far a piece of evidence proves that values are generated.
#[derive(Clone, Copy, PartialEq)]
pub enum Certainty {
    Proved,
    /// Other chart values, or an edit that left no trace, would also explain the difference.
    Likely,
    MayBeTrackingLabel,
    MayBeRotation,
}

pub fn certainty(ctx: &Context, app: View<Application>, secret: &Id, evidence: RegenerationEvidence) -> Certainty {
    let live = ctx.store.object(secret).map(|object| &object.meta);
    match evidence {
        RegenerationEvidence::RendersDiffer => Certainty::Proved,
        RegenerationEvidence::DiffersFromHelm if live.is_some_and(|live| lacks_tracking_label(ctx, app, live)) => {
            Certainty::MayBeTrackingLabel
        }
        RegenerationEvidence::DiffersFromHelm => Certainty::Likely,
        _ if live.map_or(uses(&app, &[Tool::Plugin]), |live| origin(ctx, app, live) != Origin::Chart) => {
            Certainty::MayBeRotation
        }
        RegenerationEvidence::Differs if is_render_stable(ctx, app) => Certainty::Likely,
        _ => Certainty::Proved,
    }
}

fn lacks_tracking_label(ctx: &Context, app: View<Application>, object: &Meta) -> bool {
    object.labels.get(ctx.instance_label_key(app)) != Some(app.name())
}

fn awaits_first_sync(app: &Application, secret: View<ConfigObject>) -> bool {
    secret.meta.was_installed_by_helm()
        && secret.meta.synced().is_none()
        && app.history.is_empty()
        && successful_full_sync(app).is_none()
}

/// Whether the last sync that can have written `entry` used the same revision and Git source as the last comparison.
pub fn was_synced_as_compared(app: &Application, entry: &ManagedResource) -> bool {
    let deployed = app.history.last().is_some_and(|last| last.target == app.compared);
    let synced = match app.operation.as_ref().filter(|sync| !sync.dry_run) {
        Some(sync) => {
            let applied = sync.phase == SyncPhase::Succeeded && (!sync.partial || entry.outcome.is_some());
            let compared_since = app.reconciled.zip(sync.finished).is_none_or(|(compared, ended)| compared >= ended);
            sync.target == app.compared && (applied || deployed) && compared_since
        }
        None => deployed,
    };
    synced && is_at_rest(app) && !app.compared.revisions.is_empty() && entry.failure.is_none()
}

/// Whether a render other than the suspect one has produced the same values, which shows that they are not generated.
/// If no sync has changed a key yet, a comparison that finds the Secret Synced is enough.
pub fn proves_stable(ctx: &Context, app: View<Application>, entry: &ManagedResource, history: &SecretHistory) -> bool {
    let is_new = |render: &SyncTarget| {
        let id = render_id(render);
        let may_be_reused = app.meta.annotations.get(GENERATE_PATHS).is_some()
            && !is_render_stable(ctx, app)
            && id.split('-').nth(1) == history.suspect_render.split('-').nth(1);
        !id.is_empty() && id != history.suspect_render && !may_be_reused
    };
    let synced = successful_full_sync(&app).is_some_and(|sync| is_new(&sync.target) && sync.target == app.compared);
    let only_suspected = history.regeneration.as_ref().is_some_and(|regeneration| regeneration.keys.is_empty());
    let agrees = is_compared(ctx, app, entry) && (only_suspected || is_new(&app.compared));
    is_at_rest(&app) && !entry.out_of_sync && (synced || agrees)
}

/// Whether Argo CD is known to compare all data of the object, so that Synced means that it matches the render. That is
/// not so for a hook, or if an `ignoreDifferences` rule may hide the data, or if `argocd-cm` cannot be read.
pub fn is_compared(ctx: &Context, app: View<Application>, entry: &ManagedResource) -> bool {
    !entry.hook
        && !matches!(ctx.argocd_config(app), ConfigLookup::Unreadable)
        && !ctx.ignore_rules(app).any(|rule| matches_rule(rule, entry) && rule.may_hide_data())
}

/// Whether a manifest seems to give all data of its Secret or ConfigMap. One that has no keys, or that an ignore rule
/// matches, is there for a controller to fill.
pub fn is_declared_in_full(ctx: &Context, object: View<ConfigObject>) -> bool {
    let is_ignored = |app: &View<Application>| {
        let system = ctx.system_ignore_rules(*app).iter().filter(|rule| rule.may_hide_data());
        app.ignore_rules.iter().chain(system).any(|rule| rule.matches("", &object.id().key()))
    };
    !object.keys.is_empty() && !ctx.apps_of(object.meta).iter().any(is_ignored)
}

pub fn matches_rule(rule: &IgnoreRule, entry: &ManagedResource) -> bool {
    rule.matches(&entry.group, &entry.key())
}
