//! Reads everything that `pin` needs: the Application, its chart, its live Secrets and Helm's release records.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;

use super::app_chart::AppChart;
use super::cluster::ClusterFacts;
use super::error::PinError;
use super::options::PinOptions;
use super::originals::Originals;
use super::secrets_to_pin::SecretsToPin;
use super::versions::{SecretVersions, backup_of};
use crate::api::text;
use crate::config::Settings;
use crate::helm::release::HelmRevision;
use crate::model::{Application, Meta, ObjectKey};
use crate::observe::progress::Progress;
use crate::observe::snapshot::app::App;

pub struct PinInput {
    pub meta: Meta,
    pub app: Application,
    pub settings: Arc<Settings>,
    /// Present only with `--chart`.
    pub chart: Option<AppChart>,
    pub cluster: ClusterFacts,
    pub wanted: SecretsToPin,
    pub versions: SecretVersions,
    /// A sentence for each release record that could not be read.
    pub unreadable: Vec<String>,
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
    let (chart, warnings) = match &options.chart {
        Some(chart) => (Some(AppChart::analyse(options, (app, view.facts), chart, progress).await?), Vec::new()),
        None => (None, snapshot.gaps.clone()),
    };

    let by_chart = chart.as_ref().map(|chart| SecretsToPin::by_chart(&chart.analysis, &chart.cure, &options.fill));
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
    for secret in wanted.kept_names.clone() {
        versions.backups.extend(originals.live(&backup_of(&secret)).await?.map(|copy| (secret.clone(), copy)));
        wanted.copy_whole(&secret, &versions);
    }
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
    let cluster = ClusterFacts::read(&ctx, view, chart.as_ref(), &wanted);
    let (meta, settings) = (view.meta.clone(), app.parser.settings.clone());
    Ok(PinInput { meta, app: view.facts.clone(), settings, chart, cluster, wanted, versions, unreadable, warnings })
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
