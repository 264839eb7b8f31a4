//! Reads everything that `pin` needs: the Application, its chart, its live Secrets and Helm's release records.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::error::PinError;
use super::options::PinOptions;
use super::originals::Originals;
use super::secrets_to_pin::SecretsToPin;
use super::versions::SecretVersions;
use crate::analysis::snapshot::EvaluatedSnapshot;
use crate::api::text;
use crate::client::request::get;
use crate::client::urls::ObjectUrl;
use crate::config::Settings;
use crate::decide::argocd::interlock::loses_volume;
use crate::helm::preflight::analyse::{ChartAnalysis, analyse_chart};
use crate::helm::release::HelmRevision;
use crate::model::{Application, Id, Kind, LocalId, Meta, ObjectKey, View};
use crate::observe::progress::Progress;
use crate::observe::snapshot::app::App;
use crate::observe::snapshot::error::SnapshotError;
use crate::render::application::AppHelm;
use crate::render::chart::Chart;

pub struct PinInput {
    pub meta: Meta,
    pub app: Application,
    pub settings: Arc<Settings>,
    /// Present only with `--chart`.
    pub analysis: Option<ChartAnalysis>,
    pub wanted: SecretsToPin,
    pub versions: SecretVersions,
    /// A sentence for each release record that could not be read.
    pub unreadable: Vec<String>,
    /// A sentence for each thing in the cluster that makes a sync unsafe.
    pub obstacles: Vec<String>,
    /// The old Secrets that workloads outside the app read, each with those workloads.
    pub shared: BTreeMap<ObjectKey, Vec<LocalId>>,
    /// What could not be read in the cluster. Empty with `--chart`, as the plan then relies on the chart.
    pub warnings: Vec<String>,
}

pub async fn read_pin_input(
    options: &PinOptions,
    app: &App,
    originals: &Originals<'_>,
    progress: &dyn Progress,
) -> Result<PinInput, PinError> {
    let snapshot = app.read(progress).await?.evaluate(Timestamp::now());
    let (ctx, view) = (snapshot.ctx(), app.view_in(&snapshot.store)?);
    app.ensure_local(&view)?;
    let namespace = &view.facts.destination.namespace;
    if namespace.is_empty() {
        return Err(PinError::NoNamespace(app.id.clone()));
    }
    let (analysis, warnings) = match &options.chart {
        Some(chart) => (Some(analyse_app_chart(options, app, chart, progress).await?), Vec::new()),
        None => (None, snapshot.gaps.clone()),
    };

    let by_chart =
        analysis.as_ref().map(|analysis| SecretsToPin::by_chart(&analysis.issues, &analysis.chosen, &options.fill));
    let by_chart = by_chart.transpose().map_err(|error| PinError::Flag("--fill", error))?;
    let named: Vec<_> = options.secret.iter().map(|name| ObjectKey::new("Secret", namespace, name)).collect();
    let mut secrets: BTreeSet<ObjectKey> = match &by_chart {
        Some(wanted) => wanted.candidates().map(|(secret, _)| secret.clone()).collect(),
        None => SecretsToPin::secrets_of(&ctx, view).into_iter().map(|(secret, _)| secret).collect(),
    };
    secrets.extend(named.iter().cloned());

    let (revisions, unreadable) = revisions(options, originals, namespace, &secrets).await?;
    let mut versions = SecretVersions { revisions, take_live: options.live.clone(), ..SecretVersions::default() };
    read_live(originals, &secrets, &mut versions).await?;
    let mut wanted = by_chart.unwrap_or_else(|| SecretsToPin::by_cluster(&ctx, view, &versions));
    wanted.compare_candidates(&versions);
    for secret in &named {
        if versions.keys(secret).next().is_none() {
            return Err(PinError::Flag(
                "--secret",
                format!("neither {namespace} nor a Helm release has a {} with keys", secret.local()),
            ));
        }
        wanted.copy_whole(secret, &versions);
    }
    if let Some(named) = versions.unmatched(&Vec::from_iter(wanted.candidates())) {
        return Err(PinError::Flag(
            "--live",
            format!("{named:?} does not name a live Secret or SECRET/KEY that is being pinned"),
        ));
    }
    read_live(originals, wanted.secrets.keys(), &mut versions).await?;
    let obstacles = obstacles(&snapshot, view, analysis.as_ref());
    let outside_readers = |secret: &ObjectKey| {
        let readers = ctx.store.readers(&Id::new(Kind::Secret, &secret.namespace, &secret.name));
        let others =
            readers.iter().filter(|reader| view.resource(reader.id()).is_none() && reader.meta.owners.is_empty());
        let others: Vec<_> = others.map(|reader| reader.id().local()).collect();
        if others.is_empty() { None } else { Some((secret.clone(), others)) }
    };
    let shared = secrets.iter().filter_map(outside_readers).collect();
    let (meta, settings) = (view.meta.clone(), app.parser.settings.clone());
    Ok(PinInput {
        meta,
        app: view.facts.clone(),
        settings,
        analysis,
        wanted,
        versions,
        unreadable,
        obstacles,
        shared,
        warnings,
    })
}

fn obstacles(snapshot: &EvaluatedSnapshot, app: View<Application>, analysis: Option<&ChartAnalysis>) -> Vec<String> {
    let (ctx, namespace) = (snapshot.ctx(), &app.destination.namespace);
    let is_unread = |kind: &Kind| !ctx.store.is_known(*kind, namespace);
    let unread = [Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet, Kind::PersistentVolumeClaim];
    let unread = text::list(unread.into_iter().filter(is_unread).map(|kind| kind.endpoint().plural));
    let mut obstacles = Vec::new();
    if !unread.is_empty() {
        obstacles.push(format!(
            "The {unread} in {namespace} could not be listed, so it is not known what a sync would break."
        ));
    }
    // A sync does not lose a volume if the chosen values leave no issue with any claim.
    let remaining = analysis.and_then(|analysis| analysis.remaining.as_ref().ok());
    let is_fixed = remaining.is_some_and(|issues| issues.iter().all(|issue| !issue.object.is_claim()));
    if let Some(interlock) = loses_volume(&ctx, &ctx.managed(app))
        && !is_fixed
    {
        obstacles.push(format!("As things are, {}. {}", interlock.why, interlock.fix));
    }
    obstacles
}

async fn analyse_app_chart(
    options: &PinOptions,
    app: &App,
    chart: &str,
    progress: &dyn Progress,
) -> Result<ChartAnalysis, PinError> {
    let response =
        get(&app.hub, ObjectUrl::of(&app.id)).await.map_err(|error| SnapshotError::unreadable(&app.id, error))?;
    let AppHelm { request, inline, absent_files } = AppHelm::of(&response.value(), chart)?;
    if absent_files.len() > options.helm.values_files() {
        return Err(PinError::ValuesFilesAbsent(app.id.clone(), text::list(absent_files)));
    }
    let mut request = options.helm.added_to(request);
    request.values.extend(inline);
    Ok(analyse_chart(&Chart::open(request).await?, options.helm.renders, &app.parser.key, progress).await?)
}

/// Returns the revisions that applied any of `secrets`, and a sentence for each unreadable record. Without `--release`,
/// searches every release in the namespace, and fails if more than one applied them.
async fn revisions(
    options: &PinOptions,
    originals: &Originals<'_>,
    namespace: &str,
    secrets: &BTreeSet<ObjectKey>,
) -> Result<(Vec<HelmRevision>, Vec<String>), PinError> {
    if secrets.is_empty() {
        return Ok(Default::default());
    }
    let (mut revisions, unreadable) = originals.revisions(namespace, options.release.as_deref()).await?;
    if let Some(release) = &options.release
        && revisions.is_empty()
        && unreadable.is_empty()
    {
        return Err(PinError::Flag(
            "--release",
            format!("no Secret of a Helm release {release:?} is left in {namespace}"),
        ));
    }
    revisions.retain(|revision| secrets.iter().any(|secret| revision.secrets.contains_key(secret)));
    let releases: BTreeSet<_> = revisions.iter().map(|revision| &revision.release).collect();
    if releases.len() > 1 {
        return Err(PinError::SeveralReleases(text::list(releases)));
    }
    if let Some(last) = options.release_revision {
        if !revisions.iter().any(|revision| revision.number == last) {
            return Err(PinError::Flag("--release-revision", format!("no revision {last} with these Secrets is left")));
        }
        revisions.retain(|revision| revision.number <= last);
        // Treat the revision that the user chose as successful, whatever status Helm recorded.
        revisions.iter_mut().for_each(|revision| revision.succeeded |= revision.number == last);
    }
    Ok((revisions, unreadable))
}

async fn read_live<'a>(
    originals: &Originals<'_>,
    secrets: impl IntoIterator<Item = &'a ObjectKey>,
    versions: &mut SecretVersions,
) -> Result<(), PinError> {
    for secret in secrets {
        if let Some(copy) = originals.live(secret).await? {
            versions.live.insert(secret.clone(), copy);
        }
    }
    Ok(())
}
