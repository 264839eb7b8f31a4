//! Finds and renders the apps of a repository, for `check`.

pub mod app;
pub mod inventory;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use futures::StreamExt;
use serde_json::{Value, json};

use self::app::{Origin, RepositoryApp};
use self::inventory::{Exclusions, Inventory, is_application};
use super::application_set::generators::{MAX_APPS, normalize, too_many};
use super::application_set::template::UNKNOWN;
use super::checkout::Checkout;
use super::error::RenderError;
use super::manifest::text_at;
use super::output::Manifest;
use super::programs::cores;
use super::renderer::Renderer;
use super::source::{AppRequest, Source, sources_of};
use super::tree::{Tree, shown};
use super::{application_set, kustomization};
use crate::api::text;
use crate::model::Digest;
use crate::observe::parse::parser::Parser;
use crate::observe::progress::Progress;

/// How many levels of app-of-apps are followed.
const MAX_DEPTH: usize = 16;
/// An app waits up to a second between its renders. With this many apps under way for each core, no core is idle.
const APPS_PER_CORE: usize = 32;

#[derive(Default)]
pub struct Repository {
    pub apps: Vec<RepositoryApp>,
    /// What was not checked, apart from the apps that could not be rendered.
    pub gaps: Vec<Gap>,
}

#[derive(Clone)]
pub struct Gap {
    pub text: String,
    /// The cause is a fault in the repository or a missing program, and not a limit of `check`.
    pub is_failure: bool,
}

pub struct RepositoryReader<'a> {
    pub renderer: &'a Renderer<'a>,
    pub parser: &'a Parser,
    pub checkout: &'a Checkout<'a>,
    /// The work tree, or the files of a commit.
    pub tree: &'a Tree,
    pub exclusions: &'a Exclusions<'a>,
    /// The value of `$ARGOCD_APP_REVISION`.
    pub revision: &'a str,
    /// The destination of an app that has no Application.
    pub namespace: &'a str,
    pub progress: &'a dyn Progress,
}

/// An Application or an ApplicationSet that is yet to be rendered.
struct Job {
    object: Value,
    origin: Origin,
    files: Option<Vec<PathBuf>>,
}

#[derive(Default)]
struct Search {
    repository: Repository,
    /// Identifies each Application that has been taken, so that a cycle ends.
    seen: BTreeSet<Digest>,
    /// The paths of their local sources.
    deployed: BTreeSet<PathBuf>,
}

impl Job {
    fn declared(manifest: Manifest, parent: &Origin) -> Self {
        let file = manifest.file.map(|file| (file, manifest.line)).or(parent.file.clone());
        let origin = Origin { file, is_guess: parent.is_guess, ..Origin::default() };
        Self { object: manifest.object, origin, files: None }
    }
}

impl RepositoryReader<'_> {
    pub async fn read(&self) -> Result<Repository, RenderError> {
        let Inventory { folders, applications, kustomized, manifests, broken, templates, has_duplicates, .. } =
            Inventory::of(self.tree, self.exclusions)?;
        let mut search = Search::default();
        let declared = |all: Vec<Manifest>| all.into_iter().map(|it| Job::declared(it, &Origin::default())).collect();
        self.follow(declared(applications), &mut search).await?;

        // A chart or kustomization that holds Applications, and that no Application deploys, is applied by hand.
        let roots = folders.iter().filter(|it| it.has_applications && !search.deployed.contains(&it.path));
        let roots = roots.map(|folder| self.implied(&folder.path, None)).collect();
        self.follow(roots, &mut search).await?;
        let is_deployed = |app: &RepositoryApp, deployed: &BTreeSet<PathBuf>| {
            app.origin.is_implied && deployed.iter().any(|path| shown(path) == app.cluster)
        };
        search.repository.apps.retain(|app| !is_deployed(app, &search.deployed));

        // These Applications are taken as they are written only if their kustomization could not be built.
        let has_failed = search.repository.apps.iter().any(|app| app.error.is_some());
        let names: BTreeSet<&str> =
            search.repository.apps.iter().map(|it| it.application.meta.id.name.as_str()).collect();
        let is_left = |it: &Manifest| has_failed && !names.contains(text_at(&it.object["metadata"], "name"));
        let guess = Origin { is_guess: true, ..Origin::default() };
        let left = kustomized.into_iter().filter(is_left).map(|it| Job::declared(it, &guess)).collect();
        self.follow(left, &mut search).await?;

        let is_deployed = |path: &Path| path.ancestors().any(|above| search.deployed.contains(above));
        let broken = broken.iter().filter(|(file, _)| !is_deployed(file));
        search.repository.gaps.extend(broken.map(|(_, error)| Gap { text: format!("{error}."), is_failure: true }));
        let templates = text::list(templates.iter().filter(|file| !is_deployed(file)).map(|file| shown(file)));
        let text = format!("What looks like a template for another tool, and is not valid YAML: {templates}.");
        search.repository.gaps.extend((!templates.is_empty()).then_some(Gap { text, is_failure: false }));
        let folders = folders.iter().filter(|it| !it.has_applications && !search.deployed.contains(&it.path));
        let folders: Vec<&Path> = folders.map(|folder| folder.path.as_path()).collect();
        let manifests: Vec<PathBuf> = manifests.into_iter().filter(|file| !is_deployed(file)).collect();
        let has_applications = search.repository.apps.iter().any(|app| !app.origin.is_implied);
        if has_applications && self.tree.is_folder(self.exclusions.start) {
            let left = text::list(folders.into_iter().chain(manifests.iter().map(PathBuf::as_path)).map(shown));
            let text = format!("No Application deploys {left}. To check such a path as one app, name it.");
            search.repository.gaps.extend((!left.is_empty()).then_some(Gap { text, is_failure: false }));
        } else {
            let mut jobs: Vec<Job> = folders.into_iter().map(|folder| self.implied(folder, None)).collect();
            let mut groups: BTreeMap<&Path, Vec<PathBuf>> = BTreeMap::new();
            for file in &manifests {
                let own_folder = file.parent().filter(|_| has_duplicates && file != self.exclusions.start);
                groups.entry(own_folder.unwrap_or(self.exclusions.start)).or_default().push(file.clone());
            }
            jobs.extend(groups.into_iter().map(|(path, files)| self.implied(path, Some(files))));
            self.follow(jobs, &mut search).await?;
        }
        Ok(search.repository)
    }

    /// The app that a chart, a kustomization or some `files` stand for.
    fn implied(&self, path: &Path, files: Option<Vec<PathBuf>>) -> Job {
        let named = self.checkout.tree.absolute(path);
        let name = if files.is_some() && self.tree.is_file(path) { named.file_stem() } else { named.file_name() };
        // A dot would not be valid in the names that a chart derives from its release name.
        let name = normalize(&name.unwrap_or_default().to_string_lossy().replace('.', "-"));
        let object = json!({
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": { "name": if name.is_empty() { "app" } else { &name[..name.len().min(53)] } },
            "spec": {
                "source": { "path": if files.is_some() { ".".into() } else { shown(path) } },
                // Each such app has a cluster to itself.
                "destination": { "name": shown(path), "namespace": self.namespace },
            },
        });
        let file = kustomization::file_in(self.tree, path).unwrap_or(path.join("Chart.yaml"));
        // A chart that was only found may need values that are given elsewhere.
        let is_guess = files.is_none() && file.ends_with("Chart.yaml") && !self.exclusions.start.starts_with(path);
        Job { object, origin: Origin { file: Some((file, None)), is_implied: true, is_guess, is_pinned: false }, files }
    }

    /// Renders `jobs`, and then the Applications that they render.
    async fn follow(&self, mut jobs: Vec<Job>, search: &mut Search) -> Result<(), RenderError> {
        for _ in 0..MAX_DEPTH {
            let mut applications = Vec::new();
            for job in std::mem::take(&mut jobs) {
                match job.object["kind"] == "ApplicationSet" {
                    true if self.is_new(&job, search) => applications.extend(self.expand(job, search).await),
                    true => {}
                    false => applications.push(job),
                }
            }
            applications.retain(|job| self.is_new(job, search));
            if search.seen.len() > MAX_APPS {
                return Err(too_many());
            }
            let requests: Vec<_> = applications.into_iter().filter_map(|job| self.request(job, search)).collect();
            let renders = futures::stream::iter(requests.into_iter().enumerate());
            let renders = renders.map(async |(index, (job, request))| (index, self.render(job, request).await));
            let mut rendered: Vec<_> = renders.buffer_unordered(APPS_PER_CORE * cores()).collect().await;
            rendered.sort_by_key(|(index, _)| *index);
            for (_, (app, children)) in rendered {
                search.repository.apps.extend(app);
                jobs.extend(children);
            }
        }
        let text = format!("Applications that are nested more than {MAX_DEPTH} levels deep.");
        search.repository.gaps.extend((!jobs.is_empty()).then_some(Gap { text, is_failure: true }));
        Ok(())
    }

    fn is_new(&self, job: &Job, search: &mut Search) -> bool {
        let identity = json!([job.object["metadata"]["name"], job.object["spec"], job.files]).to_string();
        let is_excluded = job.origin.file.as_ref().is_some_and(|(file, _)| self.exclusions.cover(file));
        !is_excluded && search.seen.insert(self.parser.key.digest_of_text(&identity))
    }

    async fn expand(&self, job: Job, search: &mut Search) -> Vec<Job> {
        let set = format!("ApplicationSet {}", text_at(&job.object["metadata"], "name"));
        let gaps = &mut search.repository.gaps;
        match application_set::expand(self.renderer, self.checkout, self.tree, &job.object).await {
            Ok(expansion) => {
                let gap = |why| Gap { text: format!("{set}: {why}. Its template was checked."), is_failure: false };
                gaps.extend(expansion.gaps.iter().map(gap));
                let origin = Origin { is_guess: job.origin.is_guess || !expansion.gaps.is_empty(), ..job.origin };
                let job = |object| Job { object, origin: origin.clone(), files: None };
                expansion.applications.into_iter().map(job).collect()
            }
            Err(error) => {
                gaps.push(Gap { text: format!("{set}: {error}."), is_failure: job.origin.is_failure(&error) });
                Vec::new()
            }
        }
    }

    /// `None` if the app's source is excluded.
    fn request(&self, mut job: Job, search: &mut Search) -> Option<(Job, AppRequest)> {
        let spec = &job.object["spec"];
        let dry_source = &spec["sourceHydrator"]["drySource"];
        let specs = if dry_source.is_object() { vec![dry_source.clone()] } else { sources_of(spec) };
        let mut sources = Vec::new();
        for spec in &specs {
            let mut source = Source::remote(spec.clone());
            if job.origin.is_implied || self.checkout.holds(self.tree, spec, &specs) {
                let path = spec["path"].as_str().and_then(|path| self.tree.resolve(Path::new(""), path).ok());
                if path.as_ref().is_some_and(|path| self.exclusions.cover(path)) {
                    return None;
                }
                search.deployed.extend(path.filter(|_| !job.origin.is_implied));
                (source.tree, source.revision) = (Some(self.tree.clone()), self.revision.into());
            }
            sources.push(Source { files: job.files.take(), ..source });
        }
        let local = || sources.iter().filter(|source| source.tree.is_some());
        let is_pinned = |source: &Source| self.checkout.is_pinned(text_at(&source.spec, "targetRevision"));
        job.origin.is_pinned = local().next().is_some() && local().all(is_pinned);
        // What the work tree lacks, another revision may have.
        job.origin.is_guess |= job.origin.is_pinned;
        let request = AppRequest::new(&job.object, sources);
        Some((job, request))
    }

    async fn render(&self, job: Job, request: AppRequest) -> (Option<RepositoryApp>, Vec<Job>) {
        self.progress.set_message(&format!("Rendering {}", request.name));
        let is_unknown = |source: &Source| {
            let mut fields = source.spec.as_object().into_iter().flatten();
            fields.any(|(field, it)| {
                it.to_string().contains(UNKNOWN) && (field != "targetRevision" || source.tree.is_none())
            })
        };
        let render = match request.sources.iter().any(is_unknown) {
            true => Err(RenderError::Unsupported("parameters from a generator".into())),
            false => self.renderer.render(request, &[]).await,
        };
        let mut app =
            RepositoryApp::new(self.parser, &job.object, job.origin.clone(), render.as_ref().map_err(Clone::clone));
        app.iter_mut().zip(&render).for_each(|(app, render)| app.note_revision(render, self.revision));
        let children = render.into_iter().flat_map(|render| render.manifests).filter(|it| is_application(&it.object));
        (app, children.map(|child| Job::declared(child, &job.origin)).collect())
    }
}
