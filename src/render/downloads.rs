//! Downloads charts, chart dependencies and other repositories, each once.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::Value;
use tokio::sync::OnceCell;

use super::error::RenderError;
use super::git::Git;
use super::manifest::{items, text_at};
use super::process::{Exited, Process};
use super::programs::{Programs, unreachable};
use super::tree::{Tree, shown};
use crate::observe::yaml::parse_lenient;

type Download = Rc<OnceCell<Result<PathBuf, RenderError>>>;

pub struct Downloads<'a> {
    programs: &'a Programs,
    all: RefCell<HashMap<[String; 3], Download>>,
}

impl<'a> Downloads<'a> {
    pub fn new(programs: &'a Programs) -> Self {
        Self { programs, all: RefCell::default() }
    }

    async fn once(
        &self,
        key: [&str; 3],
        download: impl AsyncFnOnce(PathBuf) -> Result<PathBuf, RenderError>,
    ) -> Result<PathBuf, RenderError> {
        let cell = self.all.borrow_mut().entry(key.map(str::to_owned)).or_default().clone();
        cell.get_or_init(|| async { download(self.programs.new_folder()?).await }).await.clone()
    }

    fn helm(&self) -> Process {
        Process::helm(&self.programs.flags.helm)
    }

    /// The files of a commit of the user's checkout.
    pub async fn commit(&self, git: &Git<'_>, commit: &str) -> Result<Tree, RenderError> {
        self.once(["", "", commit], async |_| Ok(git.export(commit).await?.root)).await.map(Tree::new)
    }

    /// The files of another repository at a branch, tag or commit.
    pub async fn repository(&self, url: &str, revision: &str) -> Result<Tree, RenderError> {
        let clone = async |folder: PathBuf| {
            self.programs.ensure_online(url)?;
            let git = Git::new(self.programs, folder);
            git.text(["init", "--bare"]).await?;
            git.fetch(url, if revision.is_empty() { "HEAD" } else { revision }, "--depth=1").await?;
            Ok(git.export("FETCH_HEAD").await?.root)
        };
        self.once([url, "", revision], clone).await.map(Tree::new)
    }

    /// A chart from a Helm repository or an OCI registry, unpacked. `name` is empty if `url` names the chart.
    pub async fn chart(&self, url: &str, name: &str, version: &str) -> Result<Tree, RenderError> {
        let pull = async |folder: PathBuf| {
            let reference = [url.trim_start_matches("oci://").trim_end_matches('/'), name].join("/");
            let reference = reference.trim_end_matches('/');
            let pull = self.helm().args(["pull", "--untar", &format!("--version={version}"), "--destination"]);
            let pull = match url.split_once("://") {
                Some(("http" | "https", _)) => pull.args([&folder]).args([&format!("--repo={url}"), "--", name]),
                Some(("oci", _)) | None => pull.args([&folder]).args(["--", &format!("oci://{reference}")]),
                Some((scheme, _)) => return Err(RenderError::Unsupported(format!("a Helm plugin for {scheme}://"))),
            };
            self.programs.download(reference, pull).await?;
            let mut unpacked = std::fs::read_dir(&folder).map_err(RenderError::scratch)?.flatten().map(|it| it.path());
            unpacked.find(|it| it.join("Chart.yaml").is_file()).ok_or_else(|| unreachable(reference, "it is no chart"))
        };
        self.once([url, name, version], pull).await.map(Tree::new)
    }

    /// A copy of the chart in `folder`, after `helm dependency build`.
    pub async fn with_dependencies(&self, tree: &Tree, folder: &Path) -> Result<PathBuf, RenderError> {
        let build = async |copy: PathBuf| {
            let declared = ["Chart.yaml", "requirements.yaml"].map(|name| tree.read(&folder.join(name)).ok());
            let declared: Vec<Value> = declared.iter().flatten().map(|text| parse_lenient(text)).collect();
            let urls = declared.iter().flat_map(|it| items(it, "dependencies")).map(|it| text_at(it, "repository"));
            let (local, remote): (BTreeSet<&str>, BTreeSet<&str>) =
                urls.filter(|url| !url.is_empty()).partition(|url| url.starts_with("file://"));
            let what = format!("the dependencies of {}", shown(folder));
            if !remote.is_empty() {
                self.programs.ensure_online(&what)?;
            }
            let resolve = |url: &&str| match url.trim_start_matches("file://") {
                path if path.starts_with('/') => {
                    Err(RenderError::Invalid(format!("{url} leads outside the repository")))
                }
                path => tree.resolve(folder, path),
            };
            let paths: Vec<PathBuf> = local.iter().map(resolve).collect::<Result<_, _>>()?;
            tree.copy(paths.into_iter().chain([folder.to_owned()]), &copy)?;
            let chart = copy.join(folder);
            self.build_dependencies(&chart, &remote, &what).await.map(|()| chart)
        };
        self.once([&tree.absolute(folder).to_string_lossy(), "dependencies", ""], build).await
    }

    async fn build_dependencies(&self, chart: &Path, remote: &BTreeSet<&str>, what: &str) -> Result<(), RenderError> {
        let build = || self.helm().args(["dependency", "build"]).args([chart]);
        // The user's own repositories come first, because they have the credentials.
        let skip_refresh = remote.is_empty().then_some("--skip-refresh");
        let stderr = match self.programs.run(build().args(skip_refresh), &[]).await {
            Ok(Exited::Success(_)) => return Ok(()),
            Ok(Exited::Failure(stderr)) => stderr,
            Err(RenderError::CannotRun(_, cause)) => cause.into(),
            Err(error) => return Err(error),
        };
        if !stderr.contains("no repository definition") {
            return Err(match unreachable(what, &stderr) {
                RenderError::Unreachable(_, cause) if remote.is_empty() || stderr.contains("is out of sync") => {
                    RenderError::Invalid(format!("helm cannot build {what}: {cause}"))
                }
                error => error,
            });
        }
        let home = self.programs.new_folder()?;
        let privately = |helm: Process| {
            helm.args(["--repository-config"]).args([home.join("config")]).args(["--repository-cache"]).args([&home])
        };
        for (index, url) in remote.iter().filter(|url| url.starts_with("http")).enumerate() {
            let add = privately(self.helm()).args(["repo", "add", "--", &format!("repository-{index}"), url]);
            self.programs.download(url, add).await?;
        }
        self.programs.download(what, privately(build())).await
    }
}
