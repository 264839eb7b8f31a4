//! The list, Git and matrix generators of an ApplicationSet.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::template::{Parameters, Templater, UNKNOWN};
use crate::render::checkout::Checkout;
use crate::render::error::RenderError;
use crate::render::manifest::{documents, items, text_at};
use crate::render::renderer::Renderer;
use crate::render::tree::{Tree, shown};

pub const MAX_APPS: usize = 5000;

pub struct Generators<'a> {
    pub renderer: &'a Renderer<'a>,
    pub checkout: &'a Checkout<'a>,
    pub tree: &'a Tree,
    pub templater: Templater<'a>,
    pub gaps: Vec<String>,
}

impl Generators<'_> {
    pub async fn parameters(&mut self, generator: &Value) -> Result<Vec<Parameters>, RenderError> {
        let kind = generator.as_object().and_then(|fields| fields.keys().find(|field| *field != "selector"));
        let kind = kind.map_or("", String::as_str);
        let settings = &generator[kind];
        let outcome = match kind {
            "matrix" => Box::pin(self.matrix(settings)).await,
            _ if format!("{}{}", settings["elementsYaml"], settings["repoURL"]).contains(UNKNOWN) => Ok(None),
            "list" => self.list(settings).map(Some),
            "git" => self.git(settings).await,
            _ => Ok(None),
        };
        let mut sets = match outcome {
            Ok(Some(sets)) => sets,
            Ok(None) => self.unknown(format!("its {kind} generator needs more than this repository")),
            Err(error) if error.is_out_of_reach() => self.unknown(error.to_string()),
            Err(error) => return Err(error),
        };
        if let Ok(Ok(selector)) = LabelSelector::deserialize(&generator["selector"]).map(Selector::try_from) {
            sets.retain(|set| set.is_partial || selector.matches(&flatten(&set.values)));
        }
        if sets.len() > MAX_APPS {
            return Err(too_many());
        }
        Ok(sets)
    }

    fn unknown(&mut self, why: String) -> Vec<Parameters> {
        if !self.gaps.contains(&why) {
            self.gaps.push(why);
        }
        vec![Parameters { values: Map::new(), is_partial: true }]
    }

    fn set(&self, values: &Value) -> Parameters {
        let values = values.as_object().cloned().unwrap_or_default();
        let flat = || flatten(&values).into_iter().map(|(name, value)| (name, value.into())).collect();
        Parameters { values: if self.templater.is_go { values.clone() } else { flat() }, is_partial: false }
    }

    fn list(&self, settings: &Value) -> Result<Vec<Parameters>, RenderError> {
        let more = documents(text_at(settings, "elementsYaml"));
        let more = more.map_err(|error| RenderError::Invalid(format!("its elementsYaml is not valid: {error}")))?;
        let more = more.iter().filter_map(|(_, list)| list.as_array()).flatten();
        Ok(items(settings, "elements").chain(more).map(|element| self.set(element)).collect())
    }

    async fn matrix(&mut self, settings: &Value) -> Result<Option<Vec<Parameters>>, RenderError> {
        let [first, second] = items(settings, "generators").collect::<Vec<_>>()[..] else {
            return Err(RenderError::Invalid("a matrix generator needs exactly two generators".into()));
        };
        let outer = self.parameters(first).await?;
        // The second generator may use the parameters of the first. Its `values` may also use its own.
        let (mut second, mut all) = (second.clone(), Vec::new());
        let values = second.pointer_mut("/git/values").map(Value::take);
        for (outer, mut second) in outer.iter().zip(self.templater.render(&second, &outer).await?) {
            second.pointer_mut("/git/values").into_iter().zip(&values).for_each(|(slot, it)| *slot = it.clone());
            for inner in self.parameters(&second).await? {
                let mut values = Value::Object(inner.values);
                json_patch::merge(&mut values, &Value::Object(outer.values.clone()));
                all.push(Parameters { is_partial: outer.is_partial || inner.is_partial, ..self.set(&values) });
            }
            if all.len() > MAX_APPS {
                return Err(too_many());
            }
        }
        Ok(Some(all))
    }

    async fn git(&self, settings: &Value) -> Result<Option<Vec<Parameters>>, RenderError> {
        let by_file = items(settings, "files").next().is_some();
        let entries: Vec<&Value> = items(settings, if by_file { "files" } else { "directories" }).collect();
        let patterns = || entries.iter().map(|entry| text_at(entry, "path"));
        if patterns().any(|pattern| pattern.contains(UNKNOWN)) {
            return Ok(None);
        }
        let folders: Vec<&str> = patterns().map(fixed_folder).collect();
        let tree = match text_at(settings, "repoURL") {
            url if self.checkout.is_repository(self.tree, url, &folders) => self.tree.clone(),
            url => self.renderer.downloads.repository(url, text_at(settings, "revision")).await?,
        };
        let [included, excluded] = [false, true].map(|is_exclusion| {
            let own = entries.iter().filter(|entry| (entry["exclude"] == true) == is_exclusion);
            // In a pattern for files, which is a Git pathspec, `*` also matches a slash.
            let glob = |entry: &&Value| {
                GlobBuilder::new(&text_at(entry, "path").replace("**", "*")).literal_separator(!by_file).build().ok()
            };
            GlobSet::new(own.filter_map(glob)).unwrap_or_default()
        });
        let files = tree.files(Path::new(""), true)?;
        let is_visible = |folder: &&Path| !folder.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
        let mut paths: BTreeSet<&Path> = match by_file {
            true => files.iter().map(PathBuf::as_path).collect(),
            false => files.iter().flat_map(|file| file.ancestors().skip(1)).filter(is_visible).collect(),
        };
        paths.retain(|path| *path != Path::new("") && included.is_match(path) && !excluded.is_match(path));

        let mut sets = Vec::new();
        for path in paths {
            let (folder, file) = if by_file { (path.parent().unwrap_or(path), Some(path)) } else { (path, None) };
            for content in file.map_or(Ok(vec![Value::Null]), |file| read_parameters(&tree, file))? {
                let mut set = self.set(&content);
                set.values.extend(self.path_parameters(folder, file, text_at(settings, "pathParamPrefix")));
                sets.push(set);
            }
        }
        if settings["values"].is_object() {
            let values = self.templater.render(&json!({ "values": settings["values"] }), &sets).await?;
            sets.iter_mut().zip(values).for_each(|(set, values)| set.values.extend(self.set(&values).values));
        }
        Ok(Some(sets))
    }

    fn path_parameters(&self, folder: &Path, file: Option<&Path>, prefix: &str) -> Map<String, Value> {
        let (path, mut details) = (shown(folder), Map::new());
        for (field, of) in [("basename", Some(folder)), ("filename", file)] {
            if let Some(name) = of.map(|of| shown(Path::new(of.file_name().unwrap_or_default()))) {
                details.extend([(format!("{field}Normalized"), normalize(&name).into()), (field.into(), name.into())]);
            }
        }
        if self.templater.is_go {
            details.extend([("segments".into(), path.split('/').collect()), ("path".into(), path.clone().into())]);
            let all = Map::from_iter([("path".into(), details.into())]);
            return if prefix.is_empty() { all } else { Map::from_iter([(prefix.into(), all.into())]) };
        }
        let name = if prefix.is_empty() { "path".into() } else { format!("{prefix}.path") };
        let segments = path.split('/').enumerate().map(|(index, segment)| (format!("{name}[{index}]"), segment.into()));
        let details = details.into_iter().map(|(field, value)| (format!("{name}.{field}"), value));
        details.chain(segments).chain([(name.clone(), path.clone().into())]).collect()
    }
}

pub fn too_many() -> RenderError {
    RenderError::Invalid(format!("there are more than the limit of {MAX_APPS} Applications"))
}

/// The folders of `pattern` before its first wildcard.
fn fixed_folder(pattern: &str) -> &str {
    match pattern.find(['*', '?', '[']) {
        Some(at) => pattern[..at].rsplit_once('/').map_or("", |(folder, _)| folder),
        None => pattern,
    }
}

/// A file holds one set of parameters, or a list of them.
fn read_parameters(tree: &Tree, file: &Path) -> Result<Vec<Value>, RenderError> {
    let documents = documents(&tree.read(file)?).map_err(|error| RenderError::Invalid(error.in_file(&shown(file))))?;
    Ok(match documents.into_iter().next() {
        Some((_, Value::Array(sets))) => sets,
        first => vec![first.map(|(_, set)| set).unwrap_or_default()],
    })
}

/// A name as DNS allows it.
pub fn normalize(name: &str) -> String {
    let allowed = |c: char| if c.is_ascii_alphanumeric() || c == '.' { c.to_ascii_lowercase() } else { '-' };
    name.chars().map(allowed).take(253).collect::<String>().trim_matches(['-', '.']).into()
}

fn flatten(values: &Map<String, Value>) -> BTreeMap<String, String> {
    let (mut flat, mut todo) = (BTreeMap::new(), Vec::from_iter(values.iter().map(|(name, it)| (name.clone(), it))));
    while let Some((name, value)) = todo.pop() {
        match value {
            Value::Object(fields) => todo.extend(fields.iter().map(|(key, it)| (format!("{name}.{key}"), it))),
            Value::Array(items) => todo.extend(items.iter().enumerate().map(|(at, it)| (format!("{name}.{at}"), it))),
            scalar => drop(flat.insert(name, scalar.as_str().map_or_else(|| scalar.to_string(), Into::into))),
        }
    }
    flat
}
