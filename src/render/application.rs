//! Finds the source of an Application that a chart given on the command line stands for, and its Helm settings.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::error::RenderError;
use super::helm::{ChartRequest, ValuesSource};
use super::helm_source::{self, HelmFiles};
use super::manifest::{items, text_at};
use super::programs::Capabilities;
use super::source::{AppRequest, Source, sources_of};
use super::tree::Tree;
use crate::model::Name;

/// The Helm settings of one Git or Helm source of an Application. They may contain secrets, so there is no `Debug`.
pub struct AppHelm {
    /// The index of the source.
    pub index: usize,
    /// The chart's version, if the source is in a Helm repository and Argo CD has resolved it.
    pub version: Option<String>,
    /// The chart, the release, its namespace, the parameters, and the value files that were found.
    pub request: ChartRequest,
    /// `helm.valuesObject` or `helm.values`, which override all files.
    pub inline: Option<ValuesSource>,
    /// The files that the Application names but that were not found locally.
    pub absent_files: Vec<String>,
}

impl AppHelm {
    /// Reads the source of `json` that corresponds to `chart`. `revisions` are those that Argo CD last compared.
    pub fn of(json: &Value, revisions: &[Name], chart: &str, capabilities: &Capabilities) -> Result<Self, RenderError> {
        let specs = sources_of(&json["spec"]);
        let index = index_of_source(&specs, chart)?;
        let own = specs.get(index).cloned().unwrap_or_default();
        let checkout = checkout_around(chart, text_at(&own, "path"));
        let at = |(index, spec): (usize, &Value)| {
            let mut source = Source::remote(spec.clone());
            source.revision = revisions.get(index).map_or(source.revision, ToString::to_string);
            let is_in_checkout = |(_, folder): &&(Tree, PathBuf)| {
                spec["repoURL"] == own["repoURL"] && folder.components().next().is_some()
            };
            source.tree = checkout.as_ref().filter(is_in_checkout).map(|(tree, _)| tree.clone());
            source
        };
        let app = AppRequest::new(json, specs.iter().enumerate().map(at).collect());
        let mut source = at((index, &own));
        if let Some((tree, folder)) = &checkout {
            source.apply_overrides(tree, folder, &app.instance)?;
        }

        let mut request = ChartRequest { chart: chart.into(), ..helm_source::request(&app, &source, capabilities) };
        let version = revisions.get(index).filter(|_| !text_at(&own, "chart").is_empty()).map(ToString::to_string);
        request.pull_flags.extend(version.iter().map(|version| format!("--version={version}")));
        let absent_files = remove_absent_files(&app, &mut source, checkout.as_ref());
        if let Some((tree, folder)) = &checkout {
            HelmFiles { app: &app, source: &source, tree, folder }.add_to(&mut request)?;
        }
        Ok(Self { index, version, request, inline: helm_source::inline_values(&source), absent_files })
    }
}

/// If `chart` is a folder: the repository around it, and the folder's path there. Unless the folder ends in the
/// source's `path`, it stands for the whole repository.
fn checkout_around(chart: &str, path: &str) -> Option<(Tree, PathBuf)> {
    let folder = std::fs::canonicalize(chart).ok().filter(|folder| folder.is_dir())?;
    let path: PathBuf = Path::new(path).iter().filter(|part| *part != "." && *part != "/").collect();
    let path = if folder.ends_with(&path) { path } else { PathBuf::new() };
    Some((Tree::new(folder.ancestors().nth(path.iter().count())?.into()), path))
}

/// Removes from `source` the files that are not in `checkout`, and returns their names.
fn remove_absent_files(app: &AppRequest, source: &mut Source, checkout: Option<&(Tree, PathBuf)>) -> Vec<String> {
    let mut absent = Vec::new();
    for field in ["valueFiles", "fileParameters"] {
        let mut present = Vec::new();
        for entry in items(&source.spec["helm"], field) {
            let name = entry.as_str().unwrap_or(text_at(entry, "path"));
            let is_elsewhere = |other: &Source| {
                other.tree.is_none() && name.starts_with(&format!("${}/", text_at(&other.spec, "ref")))
            };
            let mut only = source.clone();
            only.spec["helm"] =
                json!({field: [entry], "ignoreMissingValueFiles": source.spec["helm"]["ignoreMissingValueFiles"]});
            let is_found = |(tree, folder): &(Tree, PathBuf)| {
                HelmFiles { app, source: &only, tree, folder }.add_to(&mut ChartRequest::default()).is_ok()
            };
            let is_optional = field == "valueFiles" && only.spec["helm"]["ignoreMissingValueFiles"] == true;
            match name.contains("://") {
                // Do not repeat the URL: its path or credentials may be secret.
                true => absent.push("a URL".into()),
                false if app.sources.iter().any(is_elsewhere) => absent.push(name.into()),
                false if checkout.map_or(is_optional, is_found) => present.push(entry.clone()),
                false => absent.push(name.into()),
            }
        }
        if let Some(list) = source.spec.get_mut("helm").and_then(|helm| helm.get_mut(field)) {
            *list = present.into();
        }
    }
    absent
}

fn index_of_source(specs: &[Value], chart: &str) -> Result<usize, RenderError> {
    let has = |index: &usize, fields: [&str; 2]| fields.iter().any(|field| !specs[*index][field].is_null());
    let mut fitting: Vec<usize> = (0..specs.len()).filter(|index| has(index, ["chart", "path"])).collect();
    if fitting.iter().any(|index| has(index, ["chart", "helm"])) {
        fitting.retain(|index| has(index, ["chart", "helm"]));
    }
    if fitting.len() > 1 {
        fitting.retain(|index| {
            let spec = &specs[*index];
            let name = spec["chart"].as_str().filter(|name| !name.is_empty()).unwrap_or(text_at(spec, "path"));
            Path::new(name).file_name() == Path::new(chart).file_name()
        });
        if fitting.len() != 1 {
            return Err(RenderError::SeveralSources);
        }
    }
    Ok(fitting.pop().unwrap_or_default())
}
