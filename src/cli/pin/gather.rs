//! Reads the Application, its chart, its Secrets and what Helm has left of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Args;
use crate::api::text;
use crate::checks::loses_volume;
use crate::cli::app::App;
use crate::cli::look::Look;
use crate::cli::preflight::{Examination, examine};
use crate::cli::{Failure, output};
use crate::model::{Application, HelmRevision, Id, Kind, LocalId, Meta, ObjectName, View};
use crate::observe::chart::{AppHelm, Chart, Originals};
use crate::observe::{get, path_of};
use crate::plan::pin::{Copies, Wanted};
use crate::settings::Settings;

pub struct Case {
    pub meta: Meta,
    pub app: Application,
    pub settings: Arc<Settings>,
    /// With `--chart`.
    pub examined: Option<Examination>,
    pub wanted: Wanted,
    pub copies: Copies,
    /// A sentence for each release record that could not be read.
    pub unreadable: Vec<String>,
    /// The same for what the cluster shows to be in the way.
    pub obstacles: Vec<String>,
    /// The old Secrets that workloads of others read, with those.
    pub shared: BTreeMap<ObjectName, Vec<LocalId>>,
}

pub async fn gather(args: &Args, app: &App, originals: &Originals<'_>) -> Result<Case, Failure> {
    let look = app.look().await?;
    let (scene, view) = (look.scene(), app.within(&look)?);
    let (destination, namespace) = (&view.facts.destination, &view.facts.destination.namespace);
    if !destination.local {
        let cluster = &destination.cluster;
        return Err(format!("{} deploys to {cluster}. Name that cluster with --destination-context", app.id).into());
    }
    if namespace.is_empty() {
        return Err(format!("{} has no spec.destination.namespace, in which to look for a release", app.id).into());
    }
    let examined = match &args.chart {
        Some(chart) => Some(examine_chart(args, app, chart).await?),
        None => {
            look.gaps.iter().for_each(|gap| output::note(&format!("warning: {gap}")));
            None
        }
    };

    let by_chart = examined.as_ref().map(|found| Wanted::by_chart(&found.hazards, &found.chosen, &args.fill));
    let by_chart = by_chart.transpose().map_err(|fault| format!("--fill: {fault}"))?;
    let named: Vec<_> = args.secret.iter().map(|name| ObjectName::new("Secret", namespace, name)).collect();
    let mut secrets: BTreeSet<ObjectName> = match &by_chart {
        Some(wanted) => wanted.candidates().map(|(secret, _)| secret.clone()).collect(),
        None => Wanted::secrets_of(&scene, view).into_iter().map(|(secret, _)| secret).collect(),
    };
    secrets.extend(named.iter().cloned());

    let (revisions, unreadable) = revisions(args, originals, namespace, &secrets).await?;
    let mut copies = Copies { revisions, take_live: args.live.clone(), ..Copies::default() };
    read_live(originals, &secrets, &mut copies).await?;
    let mut wanted = by_chart.unwrap_or_else(|| Wanted::by_cluster(&scene, view, &copies));
    wanted.compare_candidates(&copies);
    for secret in &named {
        if copies.keys(secret).next().is_none() {
            return Err(format!("--secret: neither {namespace} nor a Helm release has a {secret} with keys").into());
        }
        wanted.copy_whole(secret, &copies);
    }
    if let Some(named) = copies.unmatched(&wanted) {
        return Err(format!("--live: {named:?} is no live Secret or SECRET/KEY among those to pin").into());
    }
    read_live(originals, wanted.secrets.keys(), &mut copies).await?;
    let obstacles = obstacles(&look, view, examined.as_ref());
    let outsiders = |secret: &ObjectName| {
        let readers = scene.model.readers(&Id::new(Kind::Secret, &secret.namespace, &secret.name));
        let others =
            readers.iter().filter(|reader| view.resource(reader.id()).is_none() && reader.meta.owners.is_empty());
        Some((secret.clone(), others.map(|reader| reader.id().local()).collect::<Vec<_>>()))
            .filter(|it| !it.1.is_empty())
    };
    let shared = secrets.iter().filter_map(outsiders).collect();
    let (meta, settings) = (view.meta.clone(), app.settings.clone());
    Ok(Case { meta, app: view.facts.clone(), settings, examined, wanted, copies, unreadable, obstacles, shared })
}

fn obstacles(look: &Look, app: View<Application>, examined: Option<&Examination>) -> Vec<String> {
    let (scene, namespace) = (look.scene(), &app.destination.namespace);
    let is_unread = |kind: &Kind| !scene.model.coverage.get(*kind, namespace).is_known();
    let unread = [Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet, Kind::PersistentVolumeClaim];
    let unread = text::list(unread.into_iter().filter(is_unread).map(|kind| kind.endpoint().plural));
    let unread = (!unread.is_empty()).then(|| {
        format!("The {unread} in {namespace} could not be listed, so it is not known what a sync would break.")
    });
    // Where the new values take a claim out of the render, the sync leaves it alone.
    let remaining = examined.and_then(|found| found.remaining.as_ref().ok());
    let is_cured = remaining.is_some_and(|left| left.iter().all(|hazard| !hazard.object.is_claim()));
    let lost = loses_volume(&scene, &scene.managed(app)).filter(|_| !is_cured);
    unread.into_iter().chain(lost.map(|lock| format!("As things are, {}. {}", lock.why, lock.way_out))).collect()
}

async fn examine_chart(args: &Args, app: &App, chart: &str) -> Result<Examination, Failure> {
    let answer = get(&app.hub, &path_of(&app.id)).await.map_err(|error| format!("cannot read {}: {error}", app.id))?;
    let AppHelm { request, inline, absent_files } = AppHelm::of(&answer.json(), chart)?;
    if absent_files.len() > args.helm.values_files() {
        let files = text::list(absent_files);
        return Err(
            format!("{} takes values from {files}, not found beside the chart. Pass each with -f", app.id).into()
        );
    }
    let mut request = args.helm.added_to(request);
    request.values.extend(inline);
    Ok(examine(&Chart::open(request).await?, args.helm.renders).await?)
}

/// Those of the named release, or else of the one that applied these Secrets, whatever it was called.
async fn revisions(
    args: &Args,
    originals: &Originals<'_>,
    namespace: &str,
    secrets: &BTreeSet<ObjectName>,
) -> Result<(Vec<HelmRevision>, Vec<String>), Failure> {
    if secrets.is_empty() {
        return Ok(Default::default());
    }
    let (mut revisions, unreadable) = originals.revisions(namespace, args.release.as_deref()).await?;
    if let Some(release) = args.release.as_ref().filter(|_| revisions.is_empty() && unreadable.is_empty()) {
        return Err(format!("--release: no Secret of a Helm release {release:?} is left in {namespace}").into());
    }
    revisions.retain(|revision| secrets.iter().any(|secret| revision.secrets.contains_key(secret)));
    let releases: BTreeSet<_> = revisions.iter().map(|revision| &revision.release).collect();
    if releases.len() > 1 {
        let releases = text::list(releases);
        return Err(format!("the Helm releases {releases} all applied these Secrets. Choose one with --release").into());
    }
    if let Some(last) = args.release_revision {
        if !revisions.iter().any(|revision| revision.number == last) {
            return Err(format!("--release-revision: no revision {last} with these Secrets is left").into());
        }
        revisions.retain(|revision| revision.number <= last);
        // The user knows better than Helm whether it worked.
        revisions.iter_mut().for_each(|revision| revision.succeeded |= revision.number == last);
    }
    Ok((revisions, unreadable))
}

async fn read_live<'a>(
    originals: &Originals<'_>,
    secrets: impl IntoIterator<Item = &'a ObjectName>,
    copies: &mut Copies,
) -> Result<(), Failure> {
    for secret in secrets {
        copies.live.extend(originals.live(secret).await?.map(|copy| (secret.clone(), copy)));
    }
    Ok(())
}
