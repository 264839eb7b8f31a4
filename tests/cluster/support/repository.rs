//! A temporary Git repository.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use tempfile::TempDir;

use super::*;

/// A PATH with the pinned Helm, and with kubectl for Kustomize.
pub static RENDER_PATH: LazyLock<String> =
    LazyLock::new(|| Command::new(in_repository("hack/tools")).args(["helm", "kubectl"]).run().ok().trim_end().into());

pub struct Repository {
    folder: TempDir,
}

impl Repository {
    pub fn new() -> Self {
        Self::in_folder(tempfile::tempdir().unwrap())
    }

    pub fn in_folder(folder: TempDir) -> Self {
        let repository = Self { folder };
        repository.git(&["init", "--initial-branch=main"]);
        repository
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn url(&self) -> String {
        format!("file://{}", self.path().display())
    }

    /// An Application's source for a folder of this repository.
    pub fn source(&self, folder: &str) -> Value {
        json!({"repoURL": self.url(), "path": folder, "targetRevision": "main"})
    }

    pub fn write(&self, path: &str, content: impl ToString) -> &Self {
        let path = self.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content.to_string()).unwrap();
        self
    }

    /// Writes a manifest into the folder `app`, in place of an earlier one of that kind and name.
    pub fn manifest(&self, object: &Value) -> &Self {
        self.write(&format!("app/{}.yaml", object.id().replace('/', "-")), object)
    }

    /// Writes a chart with one template into `folder`.
    pub fn chart(&self, folder: &str, template: impl ToString) -> &Self {
        self.write(&format!("{folder}/Chart.yaml"), "{apiVersion: v2, name: demo, version: 1.0.0}");
        self.write(&format!("{folder}/templates/all.yaml"), template)
    }

    /// Copies a folder of syncproof's own repository into the folder `app`.
    pub fn copy(&self, path: &str) -> &Self {
        Command::new("cp").arg("-r").arg(in_repository(path)).arg(self.path().join("app")).run().ok();
        self
    }

    /// Commits all files, and returns the revision.
    pub fn commit(&self) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--allow-empty", "--message=Change"]);
        self.git(&["rev-parse", "HEAD"]).trim_end().to_owned()
    }

    pub fn git(&self, args: &[&str]) -> String {
        let mut git = super::command::isolated(Path::new("git"));
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(self.path());
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(args).run().ok()
    }

    /// A clone that has only the latest commit.
    pub fn shallow_clone(&self) -> Self {
        let clone = Self { folder: tempfile::tempdir().unwrap() };
        clone.git(&["clone", "--depth=1", &self.url(), "."]);
        clone
    }
}
