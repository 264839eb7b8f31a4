//! The user's checkout: its work tree, its commits, and which of an Application's sources it holds.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::error::RenderError;
use super::git::Git;
use super::manifest::{items, text_at};
use super::programs::Programs;
use super::tree::Tree;
use crate::model::{is_commit_id, short_revision};

pub struct Checkout<'a> {
    /// The work tree or, without Git, the folder of the path that the user gave.
    pub tree: Tree,
    /// That path, from the root of `tree`.
    pub path: PathBuf,
    git: Option<Git<'a>>,
    /// The name and the normalized URL of each remote.
    remotes: Vec<(String, String)>,
    tags: BTreeSet<String>,
}

impl<'a> Checkout<'a> {
    pub async fn open(programs: &'a Programs, given: &Path) -> Result<Self, RenderError> {
        let path = given.canonicalize().map_err(|error| RenderError::unreadable(given, error))?;
        if !path.is_dir() && !path.is_file() {
            return Err(RenderError::unreadable(given, "it is neither a file nor a folder"));
        }
        let folder = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) };
        let top = folder.ancestors().find(|above| above.join(".git").exists());
        let root = top.unwrap_or(folder);
        let mut checkout = Self {
            tree: Tree::new(root.to_owned()),
            path: path.strip_prefix(root).unwrap_or(&path).to_owned(),
            git: None,
            remotes: Vec::new(),
            tags: BTreeSet::new(),
        };
        if top.is_some() {
            let git = Git::new(programs, root.to_owned()).with_private_objects().await?;
            let (ignored, remotes, tags) = tokio::try_join!(
                git.text(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]),
                git.text(["remote", "--verbose"]),
                git.text(["tag"]),
            )?;
            let ignored: BTreeSet<PathBuf> = ignored.split_terminator('\0').map(PathBuf::from).collect();
            // A path that the user names is read in full even if Git ignores it.
            if !checkout.path.ancestors().any(|above| ignored.contains(above)) {
                checkout.tree.ignored = ignored.into();
            }
            let remote = |line: &str| {
                let (name, url) = line.rsplit_once(' ')?.0.split_once('\t')?;
                Some((name.to_owned(), normalize_url(url)))
            };
            checkout.remotes = remotes.lines().filter_map(remote).collect();
            checkout.tags = tags.lines().map(str::to_owned).collect();
            checkout.git = Some(git);
        }
        Ok(checkout)
    }

    pub fn git(&self) -> Result<&Git<'a>, RenderError> {
        self.git.as_ref().ok_or_else(|| RenderError::unreadable(&self.tree.root, "it is not in a Git repository"))
    }

    /// The name of the remote that has this URL.
    fn remote_at(&self, url: &str) -> Option<&str> {
        let url = normalize_url(url);
        self.remotes.iter().find(|(_, known)| *known == url).map(|(name, _)| name.as_str())
    }

    /// Whether `url` is this repository, judged by the remotes or else by whether one of `paths` exists in `tree`.
    pub fn is_repository(&self, tree: &Tree, url: &str, paths: &[&str]) -> bool {
        let name = |url: &str| url.rsplit('/').next().map(str::to_owned);
        let may_be_fork = || self.remotes.iter().any(|(_, known)| name(known) == name(&normalize_url(url)));
        let exists = |path: &&str| match tree.resolve(Path::new(""), path) {
            // Every repository has a root, so that path is evidence only if nothing speaks against it.
            Ok(path) if path == Path::new("") => self.remotes.is_empty() || may_be_fork(),
            Ok(path) => tree.absolute(&path).exists(),
            Err(_) => false,
        };
        self.remote_at(url).is_some()
            || normalize_url(url) == normalize_url(&self.tree.root.to_string_lossy())
            || paths.iter().any(exists)
    }

    /// Whether `tree` holds `source`. `all` are the sources of its Application, which may name files in it.
    pub fn holds(&self, tree: &Tree, source: &Value, all: &[Value]) -> bool {
        let (url, reference) = (text_at(source, "repoURL"), format!("${}/", text_at(source, "ref")));
        let files = all.iter().flat_map(|other| items(&other["helm"], "valueFiles")).filter_map(Value::as_str);
        let files = files.filter_map(|file| file.strip_prefix(&reference));
        let same_url = all.iter().filter(|other| text_at(other, "repoURL") == url);
        let paths: Vec<&str> = same_url.filter_map(|other| other["path"].as_str()).chain(files).collect();
        text_at(source, "chart").is_empty() && !url.starts_with("oci://") && self.is_repository(tree, url, &paths)
    }

    /// Whether a new commit leaves an Application with this `targetRevision` where it is.
    pub fn is_pinned(&self, revision: &str) -> bool {
        is_commit_id(revision) || self.tags.contains(revision.trim_start_matches("refs/tags/"))
    }

    pub async fn head(&self) -> Option<String> {
        self.git.as_ref()?.commit("HEAD").await
    }

    /// Finds a commit of the repository at `url`. One that a full clone lacks is fetched, as it may be newer.
    pub async fn find_commit(&self, revision: &str, url: &str) -> Result<String, RenderError> {
        let (git, lacks) = (self.git()?, format!("lacks the commit {}", short_revision(revision)));
        if let Some(commit) = git.commit(revision).await {
            return Ok(commit);
        }
        self.ensure_full_clone(lacks.clone()).await?;
        if let Some(remote) = self.remote_at(url) {
            // The error below says all that the user can act on.
            let _ = git.fetch(remote, revision, "--no-write-fetch-head").await;
        }
        let absent = || RenderError::NoCommit(format!("{} {lacks}. Run `git fetch` there", self.tree.root.display()));
        git.commit(revision).await.ok_or_else(absent)
    }

    /// The commit that a `targetRevision` in the repository at `url` stands for, as of the checkout's last fetch.
    pub async fn resolve(&self, target: &str, url: &str) -> Option<String> {
        let (git, target) = (self.git.as_ref()?, if target.is_empty() { "HEAD" } else { target });
        let branch = target.trim_start_matches("refs/heads/");
        let tracking = self.remote_at(url).map(|remote| format!("refs/remotes/{remote}/{branch}"));
        git.commit(tracking.as_deref().unwrap_or(target)).await.or(git.commit(target).await)
    }

    async fn ensure_full_clone(&self, problem: String) -> Result<(), RenderError> {
        let is_shallow = self.git()?.text(["rev-parse", "--is-shallow-repository"]).await? == "true";
        if is_shallow { Err(RenderError::ShallowClone(problem)) } else { Ok(()) }
    }

    /// The files of the commit at which the work tree's branch left `base`, or of `base` if the two are unrelated.
    pub async fn branch_point(&self, base: &str) -> Result<Tree, RenderError> {
        let (git, tip) = (self.git()?, self.find_commit(base, "").await?);
        let commit = match git.text(["merge-base", &tip, "HEAD"]).await {
            Ok(commit) => commit,
            Err(_) => {
                self.ensure_full_clone(format!("does not show where the branch left {base}")).await.map(|()| tip)?
            }
        };
        let (tree, listing) = (git.export(&commit).await?, git.text(["ls-tree", "-r", "-z", &commit]).await?);
        // An export has no submodules. Those that have not changed are taken from the work tree.
        for (_, path) in listing.split('\0').filter_map(|entry| entry.strip_prefix("160000 ")?.split_once('\t')) {
            if git.text(["--literal-pathspecs", "diff-index", "--quiet", &commit, "--", path]).await.is_ok() {
                self.tree.copy([self.tree.resolve(Path::new(""), path)?], &tree.root)?;
            }
        }
        Ok(tree)
    }

    /// Whether `commit` is `wanted` or a descendant of it.
    pub async fn contains(&self, commit: &str, wanted: &str) -> Result<bool, RenderError> {
        let git = self.git()?;
        let is_ancestor = async |a: &str, b: &str| git.text(["merge-base", "--is-ancestor", a, b]).await.is_ok();
        let found = git.commit(wanted).await;
        if let Some(wanted) = &found {
            if is_ancestor(wanted, commit).await {
                return Ok(true);
            }
            if is_ancestor(commit, wanted).await {
                return Ok(false);
            }
        }
        let [commit, wanted] = [commit, wanted].map(short_revision);
        self.ensure_full_clone(format!("does not show whether {commit} contains {wanted}")).await.map(|()| false)
    }

    /// The latest commit up to `commit` that touched `paths`, or else `since`. No commit before `since` counts.
    pub async fn last_change(&self, commit: &str, since: Option<&str>, paths: &[String]) -> Option<String> {
        let range = since.map_or(commit.to_owned(), |since| format!("{since}..{commit}"));
        let list = ["rev-list", "--first-parent", "--max-count=1", "--end-of-options", &range, "--"];
        let found = self.git.as_ref()?.text(list.into_iter().chain(paths.iter().map(String::as_str))).await.ok()?;
        if found.is_empty() { since.map(str::to_owned) } else { Some(found) }
    }

    /// The commits before `commit` at which `paths` had other contents, newest first.
    pub async fn earlier_versions(&self, commit: &str, paths: &[&str], count: usize) -> Vec<String> {
        let Some(git) = &self.git else { return Vec::new() };
        let limit = format!("--max-count={count}");
        let list = ["--literal-pathspecs", "rev-list", "--first-parent", "--parents", &limit, commit, "--"];
        let changes = git.text(list.iter().chain(paths)).await.unwrap_or_default();
        changes.lines().filter_map(|line| line.split(' ').nth(1)).map(str::to_owned).collect()
    }
}

/// `host/path`, which is the same for a repository's HTTPS and SSH URLs.
fn normalize_url(url: &str) -> String {
    let url = url.trim().to_lowercase();
    let (has_scheme, rest) = url.split_once("://").map_or((false, url.as_str()), |(_, rest)| (true, rest));
    let (authority, path) = rest.split_once(if has_scheme { &['/'][..] } else { &[':', '/'] }).unwrap_or((rest, ""));
    let host = authority.rsplit('@').next().unwrap_or_default().split(':').next().unwrap_or_default();
    format!("{host}/{}", path.trim_matches('/').trim_end_matches(".git").trim_end_matches('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_urls_of_one_repository_are_equal() {
        for url in [
            "https://git.example.com/Acme/apps",
            "https://user:token@git.example.com/acme/apps.git/",
            "git@git.example.com:acme/apps.git",
            "ssh://git@git.example.com:2222/acme/apps.git",
        ] {
            assert_eq!(normalize_url(url), "git.example.com/acme/apps");
        }
        assert_eq!(normalize_url("file:///srv/apps"), normalize_url("/srv/apps/.git"));
    }
}
