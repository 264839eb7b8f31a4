//! Parses what a source produced into objects, and finds the file that each came from.

use std::path::{Path, PathBuf};

use serde_json::Value;
use zeroize::Zeroizing;

use super::directory;
use super::error::RenderError;
use super::manifest::{printed_objects, text_at};
use super::tree::shown;
use crate::observe::yaml::parse_lenient;

const ORIGIN: &str = "config.kubernetes.io/origin";

/// One rendered object. It may contain secret values, so it has no `Debug`.
pub struct Manifest {
    pub object: Value,
    /// The file, template or kustomization that it came from, in the user's checkout. The file need not exist.
    pub file: Option<PathBuf>,
    /// Known only for a plain manifest.
    pub line: Option<usize>,
}

#[derive(Clone, PartialEq)]
pub struct Output {
    pub text: Zeroizing<String>,
    pub format: Format,
    /// The file, the chart's folder, or the kustomization's folder.
    pub path: PathBuf,
    /// `path` is in the user's checkout.
    pub is_local: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    File,
    Helm,
    Kustomize {
        /// The kustomization itself asks for the annotation that names each object's file.
        keeps_origins: bool,
    },
}

impl Output {
    pub fn parse(&self) -> Result<Vec<Manifest>, RenderError> {
        let manifest =
            |object, file: Option<PathBuf>, line| Manifest { object, file: file.filter(|_| self.is_local), line };
        if self.format == Format::File {
            let objects = directory::objects_in(&self.path, &self.text)?.into_iter();
            return Ok(objects.map(|(line, object)| manifest(object, Some(self.path.clone()), Some(line))).collect());
        }
        let objects =
            printed_objects(&self.text).map_err(|cause| RenderError::InvalidOutput(shown(&self.path), cause))?;
        let with_file = |(template, mut object): (&str, Value)| {
            let file = match self.format {
                Format::Kustomize { keeps_origins } => take_origin(&mut object, keeps_origins),
                // A template's path starts with the chart's name.
                _ => Some(Path::new(template).iter().skip(1).collect()),
            };
            manifest(object, file.map(|file| self.path.join(file)), None)
        };
        Ok(objects.into_iter().map(with_file).collect())
    }
}

fn take_origin(object: &mut Value, keep: bool) -> Option<PathBuf> {
    let annotations = object.pointer_mut("/metadata/annotations")?.as_object_mut()?;
    let origin = parse_lenient(annotations.get(ORIGIN)?.as_str()?);
    if !keep {
        annotations.remove(ORIGIN);
    }
    let file = origin["path"].as_str().unwrap_or(text_at(&origin, "configuredIn"));
    origin["repo"].is_null().then(|| file.into())
}
