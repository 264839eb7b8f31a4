//! The files of one repository at one revision. No path or symlink may lead outside it, as in Argo CD.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use zeroize::Zeroizing;

use super::error::RenderError;
use crate::observe::read::{MIB, read_at_most};

pub const MAX_FILE: usize = 16 * MIB;
pub const MAX_FILES: usize = 200_000;
const MAX_COPY: u64 = 256 * MIB as u64;

/// Paths are relative to the root, unless a method says otherwise.
#[derive(Clone)]
pub struct Tree {
    /// Canonical.
    pub root: PathBuf,
    /// The files and folders of a work tree that Git ignores.
    pub ignored: Arc<BTreeSet<PathBuf>>,
}

impl Tree {
    pub fn new(root: PathBuf) -> Self {
        Self { root, ignored: Arc::default() }
    }

    /// Resolves `name` from `folder`, or from the root if it starts with a slash. The path need not exist.
    pub fn resolve(&self, folder: &Path, name: impl AsRef<Path>) -> Result<PathBuf, RenderError> {
        let outside = || RenderError::Invalid(format!("{} leads outside the repository", name.as_ref().display()));
        let mut path = PathBuf::new();
        for component in folder.join(&name).components() {
            match component {
                Component::Normal(part) => path.push(part),
                Component::ParentDir if !path.pop() => return Err(outside()),
                _ => {}
            }
        }
        match self.root.join(&path).canonicalize() {
            Ok(real) if !real.starts_with(&self.root) => Err(outside()),
            _ => Ok(path),
        }
    }

    pub fn absolute(&self, path: &Path) -> PathBuf {
        self.root.join(path)
    }

    pub fn is_file(&self, path: &Path) -> bool {
        self.absolute(path).is_file()
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        self.absolute(path).is_dir()
    }

    /// Reads UTF-8, or UTF-16 with a byte order mark.
    pub fn read(&self, path: &Path) -> Result<Zeroizing<String>, RenderError> {
        let file = std::fs::File::open(self.absolute(&self.resolve(Path::new(""), path)?));
        let bytes = file.and_then(|file| read_at_most(file, MAX_FILE));
        let bytes = bytes.map_err(|error| RenderError::unreadable(path, error))?;
        Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned().into())
    }

    /// The files and symlinks in `folder` that Git does not ignore, sorted.
    pub fn files(&self, folder: &Path, recurse: bool) -> Result<Vec<PathBuf>, RenderError> {
        self.walk(folder, |path, is_folder| (recurse || !is_folder) && !self.ignored.contains(path))
    }

    /// Fails if a symlink below `folder` leads outside the repository.
    pub fn ensure_contained(&self, folder: &Path) -> Result<(), RenderError> {
        let links = self.walk(folder, |_, _| true)?.into_iter().filter(|path| self.absolute(path).is_symlink());
        links.into_iter().try_for_each(|link| self.resolve(Path::new(""), link).map(drop))
    }

    /// `is_wanted` gets each path, and whether it is a folder. Symlinks are not followed.
    fn walk(&self, start: &Path, is_wanted: impl Fn(&Path, bool) -> bool) -> Result<Vec<PathBuf>, RenderError> {
        let (mut files, mut folders) = (Vec::new(), vec![start.to_owned()]);
        while let Some(folder) = folders.pop() {
            let entries = std::fs::read_dir(self.absolute(&folder)).and_then(Iterator::collect::<Result<Vec<_>, _>>);
            for entry in entries.map_err(|error| RenderError::unreadable(&folder, error))? {
                let (path, Ok(kind)) = (folder.join(entry.file_name()), entry.file_type()) else { continue };
                if entry.file_name() == ".git" || !is_wanted(&path, kind.is_dir()) {
                    continue;
                }
                if kind.is_dir() {
                    folders.push(path);
                } else if kind.is_file() || kind.is_symlink() {
                    files.push(path);
                }
            }
            if files.len() > MAX_FILES {
                let cause = format!("it has more than the limit of {MAX_FILES} files");
                return Err(RenderError::unreadable(self.absolute(start), cause));
            }
        }
        files.sort();
        Ok(files)
    }

    /// Copies `paths`, and whatever their symlinks lead to, to the same places below `target`.
    pub fn copy(&self, paths: impl IntoIterator<Item = PathBuf>, target: &Path) -> Result<(), RenderError> {
        let (mut todo, mut done, mut size) = (Vec::from_iter(paths), BTreeSet::new(), 0);
        while let Some(path) = todo.pop() {
            // Copy a symlink above the path in its place. That brings the path too.
            let link = path.ancestors().filter(|above| self.absolute(above).is_symlink()).last();
            let path = link.unwrap_or(&path);
            let (from, to) = (self.absolute(path), target.join(path));
            if !done.insert(path.to_owned()) || !from.exists() {
                continue;
            }
            let folder = if link.is_none() && from.is_dir() { &to } else { to.parent().unwrap_or(target) };
            std::fs::create_dir_all(folder).map_err(RenderError::scratch)?;
            if link.is_some() {
                self.resolve(Path::new(""), path)?;
                let real = from.canonicalize().map_err(|error| RenderError::unreadable(path, error))?;
                let real = real.strip_prefix(&self.root).unwrap_or(path);
                symlink(&target.join(real), &to).map_err(RenderError::scratch)?;
                todo.push(real.to_owned());
            } else if from.is_dir() {
                todo.extend(self.walk(path, |_, _| true)?);
            } else {
                size += from.metadata().map_or(0, |metadata| metadata.len());
                if size > MAX_COPY {
                    let limit = MAX_COPY / MIB as u64;
                    return Err(RenderError::Invalid(format!("its files are beyond the limit of {limit} MiB")));
                }
                // `fs::copy` would keep a file read-only, and the copy may have to be edited.
                let copied = std::fs::read(&from).and_then(|bytes| std::fs::write(&to, Zeroizing::new(bytes)));
                copied.map_err(|error| RenderError::unreadable(path, error))?;
            }
        }
        Ok(())
    }
}

pub fn symlink(target: &Path, link: &Path) -> std::io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_file(target, link);
}

/// The path with forward slashes, or `.` for the root.
pub fn shown(path: &Path) -> String {
    let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
    if parts.is_empty() { ".".into() } else { parts.join("/") }
}
