//! Renders an app twice from the user's checkout, to prove that it generates no Secret values.

use std::collections::BTreeSet;

use serde_json::Value;

use super::checkout::Checkout;
use super::desired::{Desired, DesiredObject};
use super::error::RenderError;
use super::ignored::IgnoredFields;
use super::live::LiveObject;
use super::manifest::text_at;
use super::programs::{Capabilities, Programs};
use super::renderer::Renderer;
use super::source::{AppRequest, sources_of};
use crate::client::discovery::ServedApis;
use crate::client::error::ApiError;
use crate::client::json::Json;
use crate::client::request::get;
use crate::client::urls::ObjectUrl;
use crate::model::{Application, Id, Kind, ObjectKey, RenderProof, short_revision};
use crate::observe::snapshot::app::App;
use crate::observe::snapshot::error::SnapshotError;

/// Which revisions of the app to render.
#[derive(Clone, Copy, PartialEq)]
pub enum Revisions {
    /// The one that Argo CD last compared, which a sync applies.
    Compared,
    /// Also the tip of its branch, which a refresh moves to.
    ComparedAndLatest,
}

#[derive(Debug, thiserror::Error)]
pub enum StabilityError {
    #[error("--repo: cannot render the app: {0}")]
    Render(#[from] RenderError),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    App(#[from] SnapshotError),
}

pub async fn check_stability(
    programs: &Programs,
    checkout: &Checkout<'_>,
    app: &App,
    revisions: Revisions,
) -> Result<RenderProof, StabilityError> {
    let json = get(&app.hub, ObjectUrl::of(&app.id)).await?.value();
    let facts: Application = app.parser.application(&Json::from(&json));
    if !app.has_spoke() {
        app.ensure_local(&facts)?;
    }
    let capabilities = Capabilities::of(&ServedApis::read(app.destination()).await?);
    let renderer = Renderer::new(programs, &app.parser.key, capabilities);

    let specs = sources_of(&json["status"]["sync"]["comparedTo"]);
    let mut targets = vec![Vec::from_iter(facts.compared.revisions.iter().map(ToString::to_string))];
    if revisions == Revisions::ComparedAndLatest {
        targets.push(latest(checkout, &specs, &targets[0]).await);
        targets.dedup();
    }
    let (mut unstable, mut differing) = (BTreeSet::new(), BTreeSet::new());
    for target in &targets {
        let sources = renderer.sources_at(checkout, &specs, target).await?;
        let desired = renderer.render(AppRequest::new(&json, sources), &[]).await?.desired;
        for (id, name, secret) in secrets(&desired) {
            if !secret.has_fixed_name || secret.unstable.keys().any(|field| field.key().is_some()) {
                unstable.insert(id);
            } else if !has_rendered_values(app, &id, name, secret).await {
                differing.insert(id);
            }
        }
        // A listed Secret that this render lacks may be generated in Argo CD's render.
        let mut listed = facts.resources.iter().filter(|it| it.is_secret() && !it.hook && !it.requires_pruning);
        let missing = listed.find(|entry| !desired.objects.contains_key(&entry.key()));
        if let Some(entry) = missing.filter(|_| *target == targets[0] && unstable.is_empty()) {
            let revision = target.first().map_or("", |revision| short_revision(revision));
            return Err(RenderError::Invalid(format!(
                "Argo CD renders {entry} at {revision}, and the checkout does not"
            ))
            .into());
        }
    }
    Ok(RenderProof { target: facts.compared, unstable, differing })
}

/// The revisions that the sources' `targetRevision` fields stand for. Helm resolves a chart's range of versions itself.
async fn latest(checkout: &Checkout<'_>, specs: &[Value], compared: &[String]) -> Vec<String> {
    let mut latest = Vec::new();
    for (spec, compared) in specs.iter().zip(compared) {
        let target = text_at(spec, "targetRevision");
        latest.push(match checkout.holds(&checkout.tree, spec, specs) {
            true => checkout.resolve(target, text_at(spec, "repoURL")).await.unwrap_or_else(|| compared.clone()),
            false if target.is_empty() => compared.clone(),
            false => target.to_owned(),
        });
    }
    latest
}

fn secrets(desired: &Desired) -> impl Iterator<Item = (Id, &ObjectKey, &DesiredObject)> {
    let secrets = desired.objects.iter().filter(|(name, object)| name.kind == "Secret" && object.api_version == "v1");
    secrets.map(|(name, object)| (Id::new(Kind::Secret, &name.namespace, &name.name), name, object))
}

async fn has_rendered_values(app: &App, id: &Id, name: &ObjectKey, rendered: &DesiredObject) -> bool {
    let Ok(response) = get(app.destination(), ObjectUrl::of(id)).await else { return false };
    let live = LiveObject::new(&app.parser.key, name, &response.value(), &IgnoredFields::default(), &[]);
    rendered.fields.keys().filter(|field| field.key().is_some()).all(|field| live.has_value_of(rendered, field))
}
