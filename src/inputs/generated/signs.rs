//! What one look at an app and its Secret says about the render.

use compact_str::format_compact;

use super::remembered;
use crate::api::annotations::RENDER_STABLE;
use crate::api::{SecretMemory, Sign};
use crate::inputs::{Scene, matches_glob, short_revision};
use crate::model::{
    Application, Digest, INSTANCE_LABEL, IgnoreRule, Kind, Managed, Name, Operation, Render, Source, SyncPhase,
    SyncState, Tool, View,
};

/// Argo CD reuses the render of an earlier revision if a commit touches none of these paths.
const GENERATE_PATHS: &str = "argocd.argoproj.io/manifest-generate-paths";

/// `<revisions>-<sources>`, or nothing if the revision is not known.
pub fn render_id(render: &Render) -> Name {
    if render.revisions.is_empty() {
        return Name::default();
    }
    format_compact!("{}-{}", Digest::of_public(&render.revisions).short(), render.sources.short())
}

pub fn revision_name(render: &Render) -> Name {
    let short = |revision: &Name| short_revision(revision).chars().take(32).collect::<String>();
    render.revisions.iter().take(4).map(short).collect::<Vec<_>>().join(", ").into()
}

/// Plain manifests and Jsonnet render the same every time.
pub fn can_invent(app: &Application) -> bool {
    app.sources.is_empty() || app.sources.iter().any(|source| !matches!(source.tool, Tool::Directory | Tool::None))
}

/// Whether the list of resources is the outcome of a comparison, with no sync about to change it.
pub fn is_at_rest(app: &Application) -> bool {
    app.is_idle() && app.sync != SyncState::Unknown && app.condition("ComparisonError").is_none()
}

/// The latest operation, if it applied everything and succeeded.
pub fn full_sync(app: &Application) -> Option<&Operation> {
    app.operation.as_ref().filter(|sync| sync.phase == SyncPhase::Succeeded && !sync.skips_hooks && !sync.dry_run)
}

/// Two apps that render one Secret each find it changed by Argo CD.
pub fn is_shared(scene: &Scene, app: View<Application>, secret: View<Source>) -> bool {
    let names_another =
        secret.meta.tracked_instance().is_some_and(|instance| instance.rsplit('_').next() != Some(app.name()));
    names_another || scene.apps_of(secret.meta).len() > 1
}

/// Whether the Secret is OutOfSync although nothing that it should depend on has changed.
pub fn suspicion(scene: &Scene, app: View<Application>, secret: View<Source>) -> Option<Sign> {
    let entry = app.resource(secret.id())?;
    let differs = secret.kind() == Kind::Secret && entry.out_of_sync && !entry.hook && !entry.requires_pruning;
    if !differs || !can_invent(&app) || is_shared(scene, app, secret) {
        return None;
    }
    if awaits_first_sync(&app, secret) {
        // Argo CD's missing mark is a difference too, so here the owner's word can settle it.
        let unmarked = secret.meta.labels.get(INSTANCE_LABEL) != Some(app.name());
        let explained = unmarked && app.meta.annotations.is_true(RENDER_STABLE);
        let edited = secret.keys.iter().any(|key| secret.is_edited(&key.name));
        return (!edited && !explained).then_some(Sign::DiffersFromHelm);
    }
    let synced = secret.meta.synced()?;
    // Helm's own entry stays from before the first sync, perhaps in the same second.
    let edited = secret.meta.writers.iter().any(|writer| {
        !writer.is_sync() && writer.at.is_none_or(|at| at > synced || (at == synced && !writer.is_helm()))
    });
    // Removing a key leaves no writer behind.
    let remembered = remembered(scene, app, secret.id()).into_iter().flat_map(|memory| memory.values.iter());
    let lost_key =
        secret.lost_key || remembered.into_iter().any(|(key, _)| key != super::OTHER_KEYS && secret.key(key).is_none());
    (!edited && !lost_key && was_synced_as_compared(&app, entry)).then_some(Sign::Differs)
}

fn awaits_first_sync(app: &Application, secret: View<Source>) -> bool {
    secret.meta.was_installed_by_helm()
        && secret.meta.synced().is_none()
        && app.history.is_empty()
        && full_sync(app).is_none()
}

/// Whether the last sync that can have written `entry` had the revision and source of the last comparison.
pub fn was_synced_as_compared(app: &Application, entry: &Managed) -> bool {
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
pub fn proves_stable(app: View<Application>, entry: &Managed, memory: &SecretMemory) -> bool {
    let is_new = |render: &Render| {
        let id = render_id(render);
        let may_be_reused = app.meta.annotations.get(GENERATE_PATHS).is_some()
            && !app.meta.annotations.is_true(RENDER_STABLE)
            && id.split('-').nth(1) == memory.doubted.split('-').nth(1);
        !id.is_empty() && id != memory.doubted && !may_be_reused
    };
    let synced = full_sync(&app).is_some_and(|sync| is_new(&sync.render) && sync.render == app.compared);
    let only_suspected = memory.regeneration.as_ref().is_some_and(|regeneration| regeneration.keys.is_empty());
    let agrees = is_compared(&app, entry) && (only_suspected || is_new(&app.compared));
    is_at_rest(&app) && !entry.out_of_sync && (synced || agrees)
}

/// Whether Synced means that the object is as rendered.
pub fn is_compared(app: &Application, entry: &Managed) -> bool {
    !entry.hook && !app.ignore_rules.iter().any(|rule| matches_rule(rule, entry))
}

pub fn matches_rule(rule: &IgnoreRule, entry: &Managed) -> bool {
    matches_glob(&rule.group, &entry.group)
        && matches_glob(&rule.kind, &entry.kind)
        && (rule.name.is_empty() || rule.name == entry.name)
        && (rule.namespace.is_empty() || rule.namespace == entry.namespace)
}
