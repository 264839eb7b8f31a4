//! Renders an Application: each of its sources, with the tool that Argo CD would use.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::checkout::Checkout;
use super::desired::Desired;
use super::directory;
use super::downloads::Downloads;
use super::error::RenderError;
use super::helm::{HelmTemplate, ValuesSource};
use super::helm_source::{self, HelmFiles};
use super::kustomize::KustomizeBuild;
use super::manifest::text_at;
use super::output::{Format, Manifest, Output};
use super::process::MAX_OUTPUT;
use super::programs::{Capabilities, Programs, unreachable};
use super::source::{AppRequest, Source, SourceTool};
use super::tree::{Tree, shown};
use crate::observe::key::HmacKey;
use crate::observe::read::MIB;

pub struct Renderer<'a> {
    pub programs: &'a Programs,
    pub key: &'a HmacKey,
    pub capabilities: Capabilities,
    /// How many times each app is rendered.
    pub renders: u8,
    pub(super) downloads: Downloads<'a>,
}

pub struct RenderedApp {
    /// The objects of the first render.
    pub manifests: Vec<Manifest>,
    pub desired: Desired,
}

/// One source, ready to be rendered.
struct Step {
    tool: PreparedTool,
    tree: Tree,
    folder: PathBuf,
    is_local: bool,
}

enum PreparedTool {
    Helm {
        template: Box<HelmTemplate>,
        /// Helm must download a values file.
        has_url: bool,
    },
    Kustomize(KustomizeBuild),
    Files(Vec<PathBuf>),
}

impl<'a> Renderer<'a> {
    pub fn new(programs: &'a Programs, key: &'a HmacKey, capabilities: Capabilities) -> Self {
        Self { programs, key, capabilities, renders: 2, downloads: Downloads::new(programs) }
    }

    /// `revisions` are the commits whose IDs may appear in hooks. See [`Desired::new`].
    pub async fn render(&self, mut app: AppRequest, revisions: &[String]) -> Result<RenderedApp, RenderError> {
        app.sources.iter().try_for_each(Source::ensure_no_plugin)?;
        let are_local: Vec<bool> = app.sources.iter().map(|source| source.tree.is_some()).collect();
        for source in app.sources.iter_mut().filter(|source| source.tree.is_none()) {
            source.tree = Some(self.download(source).await?);
        }
        let mut steps = Vec::new();
        for (source, is_local) in app.sources.iter().zip(are_local) {
            steps.extend(self.prepare(&app, source.clone(), is_local)?);
        }

        let first: Arc<[Output]> = self.run(&mut steps).await?;
        let rendered_at = Timestamp::now();
        let mut rendered = self.parse(first.clone(), &app, revisions).await?;
        if steps.iter().any(|step| !matches!(step.tool, PreparedTool::Files(_))) {
            await_second_after(rendered_at).await;
            for _ in 1..self.renders {
                let again = self.run(&mut steps).await?;
                if again != first {
                    rendered.desired.mark_unstable(&self.parse(again, &app, revisions).await?.desired);
                }
            }
        }
        Ok(rendered)
    }

    /// The source for each of `specs` at its revision, with its files if `checkout` holds them.
    pub async fn sources_at(
        &self,
        checkout: &Checkout<'_>,
        specs: &[Value],
        at: &[impl AsRef<str>],
    ) -> Result<Vec<Source>, RenderError> {
        let mut sources: Vec<Source> = Vec::new();
        for (spec, revision) in specs.iter().zip(at.iter().map(AsRef::as_ref)) {
            let mut source = Source { revision: revision.into(), ..Source::remote(spec.clone()) };
            source.ensure_no_plugin()?;
            let git = checkout.git()?;
            let is_local = checkout.holds(&checkout.tree, spec, specs) || git.commit(revision).await.is_some();
            if is_local && !source.is_chart() {
                let commit = checkout.find_commit(revision, text_at(spec, "repoURL")).await?;
                source.tree = Some(self.downloads.commit(git, &commit).await?);
            }
            sources.push(source);
        }
        if sources.is_empty() || sources.len() != specs.len() {
            return Err(RenderError::Invalid("Argo CD does not say which sources it rendered".into()));
        }
        Ok(sources)
    }

    async fn download(&self, source: &Source) -> Result<Tree, RenderError> {
        let [url, chart, target] = ["repoURL", "chart", "targetRevision"].map(|field| text_at(&source.spec, field));
        match source.is_chart() {
            // For an OCI source, the revision is a digest.
            true if chart.is_empty() => self.downloads.chart(url, "", target).await,
            true => self.downloads.chart(url, chart, &source.revision).await,
            false => self.downloads.repository(url, &source.revision).await,
        }
    }

    /// `None` for a source that only provides files to the others.
    fn prepare(&self, app: &AppRequest, mut source: Source, is_local: bool) -> Result<Option<Step>, RenderError> {
        let path = if source.is_chart() { "" } else { text_at(&source.spec, "path") };
        let only_provides = path.is_empty() && !source.is_chart() && app.sources.len() > 1;
        let Some(tree) = source.tree.clone().filter(|_| !only_provides) else { return Ok(None) };
        let folder = tree.resolve(Path::new(""), path)?;
        if !tree.is_folder(&folder) {
            return Err(RenderError::Invalid(format!("its path {} is not a folder of the repository", shown(&folder))));
        }
        if let Some(files) = source.files.take() {
            return Ok(Some(Step { tool: PreparedTool::Files(files), tree, folder, is_local }));
        }
        source.apply_overrides(&tree, &folder, &app.instance)?;
        let tool = match source.tool(&tree, &folder)? {
            SourceTool::Directory => PreparedTool::Files(directory::files(&tree, &folder, &source.spec["directory"])?),
            SourceTool::Kustomize => {
                let place = (&tree, folder.as_path());
                PreparedTool::Kustomize(KustomizeBuild::prepare(
                    self.programs,
                    app,
                    &source,
                    place,
                    &self.capabilities,
                )?)
            }
            SourceTool::Helm => self.prepare_helm(HelmFiles { app, source: &source, tree: &tree, folder: &folder })?,
        };
        Ok(Some(Step { tool, tree, folder, is_local }))
    }

    fn prepare_helm(&self, files: HelmFiles) -> Result<PreparedTool, RenderError> {
        let HelmFiles { app, source, tree, folder } = files;
        tree.ensure_contained(folder)?;
        let mut request = helm_source::request(app, source, &self.capabilities);
        request.helm.clone_from(&self.programs.flags.helm);
        files.add_to(&mut request)?;
        let has_url = request.values.iter().any(|it| matches!(it, ValuesSource::Named(name) if name.contains("://")));
        if has_url {
            self.programs.ensure_online("a values file")?;
        }
        request.values.extend(helm_source::inline_values(source));
        let name = source.spec["chart"].as_str().map_or_else(|| shown(folder), str::to_owned);
        Ok(PreparedTool::Helm { template: HelmTemplate::new(request, tree.absolute(folder), name)?.into(), has_url })
    }

    async fn run(&self, steps: &mut [Step]) -> Result<Arc<[Output]>, RenderError> {
        let mut outputs: Vec<Output> = Vec::new();
        for Step { tool, tree, folder, is_local } in steps {
            let output = |text, format, path: &Path| Output { text, format, path: path.into(), is_local: *is_local };
            match tool {
                PreparedTool::Kustomize(build) => {
                    let format = Format::Kustomize { keeps_origins: build.keeps_origins };
                    outputs.push(output(build.run(self.programs).await?, format, folder));
                }
                PreparedTool::Helm { template, has_url } => {
                    let text = match self.run_helm(template).await {
                        Err(RenderError::MissingDependencies(_)) => {
                            template.path = self.downloads.with_dependencies(tree, folder).await?;
                            self.run_helm(template).await?
                        }
                        Err(RenderError::RenderFailed(_, cause)) if *has_url && !cause.contains("templates/") => {
                            return Err(unreachable("a values file", &cause));
                        }
                        outcome => outcome?,
                    };
                    outputs.push(output(text, Format::Helm, folder));
                }
                PreparedTool::Files(files) => {
                    let mut size = 0;
                    for file in files {
                        let text = tree.read(file)?;
                        size += text.len();
                        if size > MAX_OUTPUT {
                            let cause = format!("its manifests are beyond the limit of {} MiB", MAX_OUTPUT / MIB);
                            return Err(RenderError::unreadable(shown(folder), cause));
                        }
                        outputs.push(output(text, Format::File, file));
                    }
                }
            }
        }
        Ok(outputs.into())
    }

    async fn run_helm(&self, template: &HelmTemplate) -> Result<zeroize::Zeroizing<String>, RenderError> {
        let _slot = self.programs.slot().await;
        template.run(&[], self.programs.timeout()).await
    }

    /// Parses on another thread, so that many apps use all cores.
    async fn parse(
        &self,
        outputs: Arc<[Output]>,
        app: &AppRequest,
        revisions: &[String],
    ) -> Result<RenderedApp, RenderError> {
        let (key, namespace, revisions) = (self.key.clone(), app.namespace.clone(), revisions.to_vec());
        let parse = move || {
            let parsed = outputs.iter().map(Output::parse).collect::<Result<Vec<_>, _>>()?;
            let manifests: Vec<Manifest> = parsed.into_iter().flatten().collect();
            let desired = Desired::new(&key, manifests.iter().map(|it| &it.object), &namespace, &revisions);
            Ok(RenderedApp { manifests, desired })
        };
        let bug =
            |_| RenderError::InvalidOutput(app.name.clone(), "parsing failed, which is a bug in syncproof".into());
        tokio::task::spawn_blocking(parse).await.map_err(bug)?
    }
}

/// Waits until the second of `time` has passed, so that a timestamp in the next render differs.
pub async fn await_second_after(time: Timestamp) {
    let next = Duration::from_millis(1010 - u64::from(time.subsec_millisecond().unsigned_abs()));
    tokio::time::sleep(next.saturating_sub(Timestamp::now().duration_since(time).unsigned_abs())).await;
}
