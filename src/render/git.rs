//! Reads a Git repository without changing it.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use zeroize::Zeroizing;

use super::error::RenderError;
use super::process::{Exited, MAX_OUTPUT, Process};
use super::programs::Programs;
use super::tree::{MAX_FILE, MAX_FILES, Tree, symlink};
use crate::client::redact::redact;
use crate::observe::read::MIB;

const MAX_COMMIT: usize = 1024 * MIB;

pub struct Git<'a> {
    programs: &'a Programs,
    folder: PathBuf,
    /// Receives the objects that are fetched, so that the repository's own stay as they are.
    objects: Option<(PathBuf, PathBuf)>,
}

struct Blob<'a> {
    id: &'a str,
    size: usize,
    is_link: bool,
    path: &'a Path,
}

impl<'a> Git<'a> {
    pub fn new(programs: &'a Programs, folder: PathBuf) -> Self {
        Self { programs, folder, objects: None }
    }

    /// Makes [`Git::fetch`] write to a temporary folder.
    pub async fn with_private_objects(self) -> Result<Self, RenderError> {
        let own = self.folder.join(self.text(["rev-parse", "--git-path", "objects"]).await?);
        Ok(Self { objects: Some((self.programs.new_folder()?, own)), ..self })
    }

    fn process(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Process {
        let mut process = Process::new("git", "Install Git").args([OsStr::new("-C"), self.folder.as_os_str()]);
        if let Some((private, own)) = &self.objects {
            process.command.env("GIT_OBJECT_DIRECTORY", private).env("GIT_ALTERNATE_OBJECT_DIRECTORIES", own);
        }
        process.args(["-c", "core.fsmonitor=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false"]).args(arguments)
    }

    async fn output(&self, process: Process, input: &[u8]) -> Result<Zeroizing<Vec<u8>>, RenderError> {
        match self.programs.run(process, input).await? {
            Exited::Success(output) => Ok(output),
            Exited::Failure(stderr) => {
                let cause = redact(stderr.trim_start_matches("fatal: ").trim(), |word| Path::new(word).exists());
                Err(RenderError::CannotRun("git".into(), cause.into()))
            }
        }
    }

    pub async fn text(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<String, RenderError> {
        Ok(String::from_utf8_lossy(&self.output(self.process(arguments), &[]).await?).trim_end().to_owned())
    }

    /// The ID of the commit that `revision` names, if the repository has it.
    pub async fn commit(&self, revision: &str) -> Option<String> {
        self.text(["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]).await.ok()
    }

    /// Fetches one revision from a URL or a remote, and changes no ref.
    pub async fn fetch(&self, remote: &str, revision: &str, flag: &str) -> Result<(), RenderError> {
        // With a colon, the revision would be a refspec that names a ref to write.
        let revision = revision.split(':').next().unwrap_or_default();
        let fetch = ["fetch", "--no-tags", "--no-recurse-submodules", "--refmap=", flag, "--", remote, revision];
        self.programs.download(remote, self.process(fetch)).await
    }

    /// Writes the files of a commit to a temporary folder. Unlike a checkout or an archive, that runs no filter and
    /// obeys no attribute. Submodules, and files beyond the size limit, are left out.
    pub async fn export(&self, commit: &str) -> Result<Tree, RenderError> {
        let listing = self.text(["ls-tree", "-r", "-z", "--long", "--full-tree", commit]).await?;
        let mut blobs: Vec<Blob> = listing.split('\0').filter_map(blob).filter(|it| it.size <= MAX_FILE).collect();
        if blobs.len() > MAX_FILES || blobs.iter().map(|blob| blob.size).sum::<usize>() > MAX_COMMIT {
            let cause = format!("it is beyond the limit of {MAX_FILES} files or {} MiB", MAX_COMMIT / MIB);
            return Err(RenderError::Unreadable(format!("commit {commit}"), cause));
        }
        blobs.sort_by_key(|blob| blob.is_link);
        let (root, mut rest) = (self.programs.new_folder()?, blobs.as_slice());
        while !rest.is_empty() {
            let mut size = 0;
            let fits = |blob: &&Blob| {
                size += blob.size + 100;
                size < MAX_OUTPUT
            };
            let batch;
            (batch, rest) = rest.split_at(rest.iter().take_while(fits).count());
            self.write_blobs(batch, &root).await?;
        }
        Ok(Tree::new(root))
    }

    async fn write_blobs(&self, blobs: &[Blob<'_>], root: &Path) -> Result<(), RenderError> {
        let ids: String = blobs.iter().flat_map(|blob| [blob.id, "\n"]).collect();
        let output = self.output(self.process(["cat-file", "--batch="]), ids.as_bytes()).await?;
        let mut rest = output.as_slice();
        for blob in blobs {
            // Each blob stands between two line ends.
            let Some(([b'\n', content @ .., b'\n'], tail)) = rest.split_at_checked(blob.size + 2) else {
                return Err(RenderError::unreadable(blob.path, "Git did not return its content"));
            };
            rest = tail;
            let path = root.join(blob.path);
            // Only a forged commit has a path below a symlink.
            if blob.is_link && blob.path.ancestors().any(|above| root.join(above).is_symlink()) {
                continue;
            }
            std::fs::create_dir_all(path.parent().unwrap_or(root)).map_err(RenderError::scratch)?;
            let written = match blob.is_link {
                true => symlink(Path::new(&*String::from_utf8_lossy(content)), &path),
                false => std::fs::write(&path, content),
            };
            written.map_err(RenderError::scratch)?;
        }
        Ok(())
    }
}

/// Parses one entry of `git ls-tree --long`.
fn blob(entry: &str) -> Option<Blob<'_>> {
    let (details, path) = entry.split_once('\t')?;
    let [mode, "blob", id, size] = details.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    let is_plain = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
    is_plain.then_some(Blob { id, size: size.parse().ok()?, is_link: mode == "120000", path: Path::new(path) })
}
