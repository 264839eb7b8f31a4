//! Gathers the evidence for `verify --repo`. The app is rendered again only when its revision or its last sync changes.

use std::path::Path;

use jiff::Timestamp;

use crate::analysis::verify::evidence::FromCheckout;
use crate::analysis::verify::expected::{Expected, Reached, names_of_revision};
use crate::analysis::verify::sync::is_at_rest;
use crate::cli::exit::Failure;
use crate::cli::spinner::Spinner;
use crate::client::discovery::ServedApis;
use crate::client::request::get;
use crate::client::urls::ObjectUrl;
use crate::decide::argocd::sync::last_full_sync;
use crate::decide::context::Context;
use crate::model::{Application, IgnoreRule, RenderProof, SyncTarget, View, is_commit_id};
use crate::observe::progress::Progress;
use crate::observe::snapshot::app::App;
use crate::render::checkout::Checkout;
use crate::render::error::RenderError;
use crate::render::fields::pointer_to;
use crate::render::programs::{Capabilities, Programs};
use crate::render::renderer::Renderer;
use crate::render::stability::{Revisions, check_stability};
use crate::render::synced::{RenderComparison, SyncedApp};

pub struct Repo<'a> {
    app: &'a App,
    checkout: Checkout<'a>,
    renderer: Renderer<'a>,
    /// The state of the app that `evidence` is about.
    state: Option<State>,
    evidence: FromCheckout,
}

/// What Argo CD has compared, and when its last operation started.
type State = (SyncTarget, Option<Timestamp>);

fn state_of(app: &Application) -> State {
    (app.compared.clone(), app.operation.as_ref().and_then(|operation| operation.started))
}

impl<'a> Repo<'a> {
    pub async fn open(programs: &'a Programs, path: &Path, app: &'a App) -> Result<Self, Failure> {
        let checkout = Checkout::open(programs, path).await?;
        checkout.git()?;
        let renderer = Renderer::new(programs, &app.parser.key, Capabilities::default());
        Ok(Self { app, checkout, renderer, state: None, evidence: FromCheckout::default() })
    }

    pub async fn evidence(
        &mut self,
        ctx: &Context<'_>,
        app: View<'_, Application>,
        expected: &Expected,
    ) -> Result<FromCheckout, Failure> {
        if self.state != Some(state_of(&app)) {
            self.evidence = FromCheckout { contained: self.contained(app, expected).await?, render: None };
            self.state = Some(state_of(&app));
        }
        if !is_at_rest(app) {
            self.evidence.render = None;
        } else if self.evidence.render.is_none() && expected.is_reached(&app, Some(&self.evidence)) {
            self.evidence.render = self.compare(ctx, app).await?;
        }
        Ok(self.evidence.clone())
    }

    /// `None` if the app cannot be rendered, which the comparison then reports.
    pub async fn stability(&self) -> Option<RenderProof> {
        check_stability(self.renderer.programs, &self.checkout, self.app, Revisions::ComparedAndLatest).await.ok()
    }

    async fn contained(&self, app: View<'_, Application>, expected: &Expected) -> Result<Vec<String>, RenderError> {
        let mut contained = Vec::new();
        for (wanted, _) in expected.reached(&app, None).filter(|(_, reached)| *reached != Reached::Exactly) {
            let (mut is_contained, mut doubt) = (false, None);
            // The revisions beyond the sources are those of the source hydrator, which has one repository.
            let repositories = app.sources.iter().cycle().map(|source| &source.repository);
            for (commit, url) in names_of_revision(&app).zip(repositories).filter(|(it, _)| is_commit_id(it)) {
                match async { self.checkout.contains(&self.checkout.find_commit(commit, url).await?, wanted).await }
                    .await
                {
                    Ok(result) => is_contained |= result,
                    Err(error) => doubt = doubt.or(Some(error)),
                }
            }
            match doubt {
                _ if is_contained => contained.push(wanted.into()),
                Some(error @ RenderError::ShallowClone(_)) => return Err(error),
                // Another commit may be in a repository of its own.
                _ => {}
            }
        }
        Ok(contained)
    }

    /// `None` if the app changed meanwhile.
    async fn compare(
        &mut self,
        ctx: &Context<'_>,
        app: View<'_, Application>,
    ) -> Result<Option<Result<RenderComparison, String>>, Failure> {
        let spinner = Spinner::start();
        spinner.set_message("Rendering the synced commit");
        let json = get(&self.app.hub, ObjectUrl::of(app.id())).await?.value();
        let apis = ServedApis::read(self.app.destination()).await?;
        self.renderer.capabilities = Capabilities::of(&apis);
        let ignore_rules = ignore_rules(ctx, app);
        let synced = SyncedApp {
            renderer: &self.renderer,
            parser: &self.app.parser,
            checkout: &self.checkout,
            destination: self.app.destination(),
            apis: &apis,
            app,
            json: &json,
            ignore_rules: &ignore_rules,
            last_full_sync: last_full_sync(&app).map(|sync| sync.target),
        };
        let outcome = synced.compare().await;
        let afterwards = self.app.fetch().await?;
        if !afterwards.view().is_some_and(|now| is_at_rest(now) && state_of(&now) == state_of(&app)) {
            return Ok(None);
        }
        match outcome {
            Err(error @ (RenderError::ShallowClone(_) | RenderError::NoCommit(_) | RenderError::NotInstalled(..))) => {
                Err(error.into())
            }
            outcome => Ok(Some(outcome.map_err(|error| error.to_string()))),
        }
    }
}

/// The app's ignore rules, and one for Argo CD's tracking label, which Argo CD overwrites.
fn ignore_rules(ctx: &Context, app: View<Application>) -> Vec<IgnoreRule> {
    let label = pointer_to("/metadata/labels", ctx.instance_label_key(app));
    let for_label =
        IgnoreRule { group: "*".into(), kind: "*".into(), json_pointers: [label.into()].into(), ..Default::default() };
    ctx.ignore_rules(app).cloned().chain([for_label]).collect()
}
