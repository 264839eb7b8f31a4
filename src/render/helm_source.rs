//! Turns the Helm settings of an Application's source into a `ChartRequest`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use serde_json::Value;

use super::error::RenderError;
use super::helm::{ChartRequest, ValuesSource};
use super::manifest::{items, text_at};
use super::programs::Capabilities;
use super::source::{AppRequest, Source};
use super::tree::{Tree, shown};

/// The request for `source`, without the chart and without any values that are in files.
pub fn request(app: &AppRequest, source: &Source, capabilities: &Capabilities) -> ChartRequest {
    let helm = &source.spec["helm"];
    let own_or =
        |field: &str, general: &str| helm[field].as_str().filter(|it| !it.is_empty()).unwrap_or(general).into();
    let mut request = ChartRequest {
        release: Some(own_or("releaseName", &app.name)),
        namespace: own_or("namespace", &app.namespace),
        template_flags: capabilities.unless_set_in(helm).flags("--"),
        ..ChartRequest::default()
    };
    for (field, is_set, flag) in [
        ("skipCrds", false, "--include-crds"),
        ("skipSchemaValidation", true, "--skip-schema-validation"),
        ("skipTests", true, "--skip-tests"),
    ] {
        request.template_flags.extend(((helm[field] == true) == is_set).then(|| flag.into()));
    }
    for parameter in items(helm, "parameters") {
        let flag = if parameter["forceString"] == true { "--set-string" } else { "--set" };
        let value = escaped(&app.expand(source, text_at(parameter, "value")));
        request.sets.push((flag, format!("{}={value}", text_at(parameter, "name"))));
    }
    request
}

/// `helm.valuesObject` or `helm.values`, which override all files.
pub fn inline_values(source: &Source) -> Option<ValuesSource> {
    let helm = &source.spec["helm"];
    let object = helm["valuesObject"].is_object().then(|| helm["valuesObject"].to_string());
    let text = object.or_else(|| helm["values"].as_str().filter(|text| !text.is_empty()).map(Into::into));
    text.map(|text| ValuesSource::Inline(text.into()))
}

fn set_file(parameter: &Value, path: &Path) -> (&'static str, String) {
    ("--set-file", format!("{}={}", text_at(parameter, "name"), escaped(&path.to_string_lossy())))
}

/// Escapes commas for `--set`. Argo CD treats a comma in a parameter literally, except in a list.
fn escaped(value: &str) -> String {
    let is_list = value.starts_with('{') && value.ends_with('}');
    if is_list { value.into() } else { value.replace("\\,", ",").replace(',', "\\,") }
}

/// Finds the files that a Helm source names. A source of `app` that a name refers to must have its tree.
pub struct HelmFiles<'a> {
    pub app: &'a AppRequest,
    pub source: &'a Source,
    pub tree: &'a Tree,
    /// The chart's folder.
    pub folder: &'a Path,
}

impl HelmFiles<'_> {
    pub fn add_to(&self, request: &mut ChartRequest) -> Result<(), RenderError> {
        let helm = &self.source.spec["helm"];
        let names: Vec<&str> = items(helm, "valueFiles").filter_map(Value::as_str).collect();
        let explicit = names.iter().filter(|name| !is_glob(name)).filter_map(|name| self.resolve(name).ok());
        let explicit: BTreeSet<PathBuf> = explicit.map(|(tree, path)| tree.absolute(&path)).collect();
        let mut seen = BTreeSet::new();
        for name in names {
            match name.split_once("://") {
                Some(("http" | "https", _)) => {
                    request.values.push(ValuesSource::Named(self.app.expand(self.source, name)));
                    continue;
                }
                Some((scheme, _)) => return Err(RenderError::Unsupported(format!("a Helm plugin for {scheme}://"))),
                None => {}
            }
            let (tree, path) = self.resolve(name)?;
            let mut found = if is_glob(name) { matches(tree, &path)? } else { vec![tree.absolute(&path)] };
            found.retain(|path| path.is_file());
            if found.is_empty() && helm["ignoreMissingValueFiles"] != true {
                return Err(RenderError::Invalid(format!("its values file {} does not exist", shown(&path))));
            }
            // A file that is also named on its own takes that place in the order.
            found.retain(|path| (!is_glob(name) || !explicit.contains(path)) && seen.insert(path.clone()));
            request.values.extend(found.iter().map(|path| ValuesSource::Named(path.to_string_lossy().into_owned())));
        }
        for parameter in items(helm, "fileParameters") {
            let (tree, path) = self.resolve(text_at(parameter, "path"))?;
            if !tree.is_file(&path) {
                return Err(RenderError::Invalid(format!("its file parameter {} does not exist", shown(&path))));
            }
            request.sets.push(set_file(parameter, &tree.absolute(&path)));
        }
        Ok(())
    }

    /// A name that starts with `$` and the `ref` of a source is in that source's repository.
    fn resolve(&self, name: &str) -> Result<(&Tree, PathBuf), RenderError> {
        let referenced = name.strip_prefix('$').and_then(|name| name.split_once('/')).and_then(|(reference, rest)| {
            let source = self.app.sources.iter().find(|source| source.spec["ref"] == reference)?;
            Some((source.tree.as_ref()?, Path::new(""), rest))
        });
        let (tree, folder, name) = referenced.unwrap_or((self.tree, self.folder, name));
        Ok((tree, tree.resolve(folder, self.app.expand(self.source, name))?))
    }
}

fn is_glob(name: &str) -> bool {
    name.contains(['*', '?', '['])
}

/// The absolute paths that match `pattern`. The files of a folder come before those of its subfolders.
fn matches(tree: &Tree, pattern: &Path) -> Result<Vec<PathBuf>, RenderError> {
    let glob = GlobBuilder::new(&shown(pattern)).literal_separator(true).build().and_then(|it| GlobSet::new([it]));
    let glob = glob.map_err(|error| RenderError::Invalid(error.to_string()))?;
    let folder: PathBuf =
        pattern.iter().take_while(|part| !part.to_string_lossy().contains(['*', '?', '[', '{'])).collect();
    let mut files = if tree.is_folder(&folder) { tree.files(&folder, true)? } else { Vec::new() };
    files.retain(|path| glob.is_match(path));
    files.sort_by(|a, b| (a.parent(), a).cmp(&(b.parent(), b)));
    files.iter().map(|path| Ok(tree.absolute(&tree.resolve(Path::new(""), path)?))).collect()
}
