//! What one look at an app and its Secret says about the render.

use compact_str::format_compact;

use super::history::{OTHER_KEYS, history_of};
use crate::api::annotations::RENDER_STABLE;
use crate::api::{RegenerationEvidence, SecretHistory};
use crate::decide::argocd::glob::matches_glob;
use crate::decide::argocd::sync::{short_revision, successful_full_sync};
use crate::decide::context::Context;
use crate::model::{
    Application, ConfigObject, Digest, INSTANCE_LABEL, IgnoreRule, Kind, ManagedResource, Name, Object, SyncPhase,
    SyncState, SyncTarget, Tool, View,
};

/// Argo CD reuses the render of an earlier revision if a commit touches none of these paths.
const GENERATE_PATHS: &str = "argocd.argoproj.io/manifest-generate-paths";

/// `<revisions>-<sources>`, or nothing if the revision is not known.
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

/// Whether an app's rendering tool can generate values, such as random passwords.
#[derive(PartialEq)]
pub enum ValueGeneration {
    /// Plain manifests and Jsonnet render the same every time.
    Never,
    /// Kustomize can inflate a Helm chart, but mostly does not.
    Unlikely,
    Possible,
}

/// `objects` are those of the app's objects that are known. Helm's label on one shows that Kustomize inflates a chart.
pub fn value_generation<'a>(app: &Application, objects: impl IntoIterator<Item = &'a Object>) -> ValueGeneration {
    let uses = |tools: &[Tool]| app.sources.iter().any(|source| tools.contains(&source.tool));
    let is_from_chart = |object: &Object| object.meta.labels.get("app.kubernetes.io/managed-by") == Some("Helm");
    if uses(&[Tool::Helm, Tool::Plugin, Tool::Unknown])
        || (uses(&[Tool::Kustomize]) && objects.into_iter().any(is_from_chart))
    {
        ValueGeneration::Possible
    } else if uses(&[Tool::Kustomize]) || app.sources.is_empty() {
        ValueGeneration::Unlikely
    } else {
        ValueGeneration::Never
    }
}

/// Whether evidence of regeneration is to be believed, however unlikely it was.
pub fn may_generate_values(app: &Application) -> bool {
    value_generation(app, []) != ValueGeneration::Never
}

/// Whether the list of resources is the outcome of a comparison, with no sync about to change it.
pub fn is_at_rest(app: &Application) -> bool {
    app.is_idle() && app.sync != SyncState::Unknown && app.condition("ComparisonError").is_none()
}

/// Two apps that render one Secret each find it changed by Argo CD.
pub fn is_shared(ctx: &Context, app: View<Application>, secret: View<ConfigObject>) -> bool {
    let names_another =
        secret.meta.tracked_instance().is_some_and(|instance| instance.rsplit('_').next() != Some(app.name()));
    names_another || ctx.apps_of(secret.meta).len() > 1
}

/// Whether the Secret is OutOfSync although nothing that it should depend on has changed.
pub fn regeneration_evidence(
    ctx: &Context,
    app: View<Application>,
    secret: View<ConfigObject>,
) -> Option<RegenerationEvidence> {
    let entry = app.resource(secret.id())?;
    let differs = secret.kind() == Kind::Secret && entry.out_of_sync && !entry.hook && !entry.requires_pruning;
    if !differs || !may_generate_values(&app) || is_shared(ctx, app, secret) {
        return None;
    }
    if awaits_first_sync(&app, secret) {
        // Argo CD's missing mark is a difference too, so here the owner's word can settle it.
        let unmarked = secret.meta.labels.get(INSTANCE_LABEL) != Some(app.name());
        let explained = unmarked && app.meta.annotations.is_true(RENDER_STABLE);
        let edited = secret.keys.iter().any(|key| secret.is_edited(&key.name));
        return (!edited && !explained).then_some(RegenerationEvidence::DiffersFromHelm);
    }
    let synced = secret.meta.synced()?;
    // Helm's own entry stays from before the first sync, perhaps in the same second.
    let edited = secret.meta.writers.iter().any(|writer| {
        !writer.is_sync() && writer.at.is_none_or(|at| at > synced || (at == synced && !writer.is_helm()))
    });
    // Removing a key leaves no writer behind.
    let history_of = history_of(ctx, app, secret.id()).into_iter().flat_map(|history| history.values.iter());
    let lost_key =
        secret.lost_key || history_of.into_iter().any(|(key, _)| key != OTHER_KEYS && secret.key(key).is_none());
    (!edited && !lost_key && was_synced_as_compared(&app, entry)).then_some(RegenerationEvidence::Differs)
}

fn awaits_first_sync(app: &Application, secret: View<ConfigObject>) -> bool {
    secret.meta.was_installed_by_helm()
        && secret.meta.synced().is_none()
        && app.history.is_empty()
        && successful_full_sync(app).is_none()
}

/// Whether the last sync that can have written `entry` had the revision and source of the last comparison.
pub fn was_synced_as_compared(app: &Application, entry: &ManagedResource) -> bool {
    let deployed = app.history.last().is_some_and(|last| last.render == app.compared);
    let synced = match app.operation.as_ref().filter(|sync| !sync.dry_run) {
        Some(sync) => {
            let applied = sync.phase == SyncPhase::Succeeded && (!sync.partial || entry.outcome.is_some());
            let compared_since = app.reconciled.zip(sync.finished).is_none_or(|(compared, ended)| compared >= ended);
            sync.render == app.compared && (applied || deployed) && compared_since
        }
        None => deployed,
    };
    synced && is_at_rest(app) && !app.compared.revisions.is_empty() && entry.failure.is_none()
}

/// Whether a new render has left the values as they are.
pub fn proves_stable(app: View<Application>, entry: &ManagedResource, history: &SecretHistory) -> bool {
    let is_new = |render: &SyncTarget| {
        let id = render_id(render);
        let may_be_reused = app.meta.annotations.get(GENERATE_PATHS).is_some()
            && !app.meta.annotations.is_true(RENDER_STABLE)
            && id.split('-').nth(1) == history.suspect_render.split('-').nth(1);
        !id.is_empty() && id != history.suspect_render && !may_be_reused
    };
    let synced = successful_full_sync(&app).is_some_and(|sync| is_new(&sync.render) && sync.render == app.compared);
    let only_suspected = history.regeneration.as_ref().is_some_and(|regeneration| regeneration.keys.is_empty());
    let agrees = is_compared(&app, entry) && (only_suspected || is_new(&app.compared));
    is_at_rest(&app) && !entry.out_of_sync && (synced || agrees)
}

/// Whether Synced means that the object is as rendered.
pub fn is_compared(app: &Application, entry: &ManagedResource) -> bool {
    !entry.hook && !app.ignore_rules.iter().any(|rule| matches_rule(rule, entry))
}

pub fn matches_rule(rule: &IgnoreRule, entry: &ManagedResource) -> bool {
    (rule.name.is_empty() || rule.name == entry.name)
        && (rule.namespace.is_empty() || rule.namespace == entry.namespace)
        && matches_glob(&rule.kind, &entry.kind)
        && matches_glob(&rule.group, &entry.group)
}
