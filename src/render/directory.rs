//! Reads a folder of plain manifests.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::error::RenderError;
use super::manifest::{documents, key_of, objects_of, text_at};
use super::tree::{Tree, shown};
use crate::model::matches_glob;
use crate::observe::read_error::ReadError;

/// A comment with which a file tells Argo CD to pass over it.
const SKIP_MARKER: &str = "+argocd:skip-file-rendering";

pub fn has_manifest_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| ["yaml", "yml", "json"].iter().any(|known| extension == *known))
}

/// The files that Argo CD reads in `folder`. `settings` is the source's `directory` field.
pub fn files(tree: &Tree, folder: &Path, settings: &Value) -> Result<Vec<PathBuf>, RenderError> {
    let mut files = tree.files(folder, settings["recurse"] == true)?;
    files.retain(|path| {
        let name = shown(path.strip_prefix(folder).unwrap_or(path));
        let matches =
            |field| Some(text_at(settings, field)).filter(|it| !it.is_empty()).map(|it| matches_glob(it, &name));
        matches("exclude") != Some(true) && matches("include") != Some(false) && tree.is_file(path)
    });
    if files.iter().any(|path| path.extension().is_some_and(|extension| extension == "jsonnet")) {
        return Err(RenderError::Unsupported("Jsonnet".into()));
    }
    files.retain(|path| has_manifest_extension(path));
    Ok(files)
}

/// The objects in a file, each with its line. A file that is no manifest has none. Fails for a broken manifest.
pub fn objects_in(path: &Path, text: &str) -> Result<Vec<(usize, Value)>, RenderError> {
    if text.contains(SKIP_MARKER) || !["apiVersion", "metadata"].iter().all(|field| text.contains(field)) {
        return Ok(Vec::new());
    }
    let broken = |error: ReadError| RenderError::Invalid(error.in_file(&shown(path)));
    let mut objects = Vec::new();
    for (line, document) in documents(text).map_err(broken)? {
        for object in objects_of(document) {
            let has = |field: &str| !object[field].is_null();
            if has("apiVersion") && key_of(&object, "").is_some() {
                objects.push((line, object));
            } else if has("apiVersion") && object["metadata"]["name"].is_string() {
                return Err(broken(ReadError::at(line, "this object has no kind")));
            }
        }
    }
    Ok(objects)
}
