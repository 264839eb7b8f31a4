//! Finds the source of an Application that a chart given on the command line stands for.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::error::RenderError;
use super::helm::{ChartRequest, ValuesSource};
use super::helm_source;
use super::manifest::{items, text_at};
use super::programs::Capabilities;
use super::source::{AppRequest, Source, sources_of};

/// The Helm settings of one Git or Helm source of an Application. They may contain secrets, so there is no `Debug`.
pub struct AppHelm {
    /// The chart, the release, its namespace, the parameters, and the value files found in the chart's folder.
    pub request: ChartRequest,
    /// `helm.valuesObject` or `helm.values`, which override all files.
    pub inline: Option<ValuesSource>,
    /// The files that the Application names but that were not found locally.
    pub absent_files: Vec<String>,
}

impl AppHelm {
    /// Reads the source of `app` that corresponds to `chart`.
    pub fn of(app: &Value, chart: &str) -> Result<Self, RenderError> {
        let source = Source::remote(source(app, chart)?);
        let helm = &source.spec["helm"];
        let request = helm_source::request(&AppRequest::new(app, Vec::new()), &source, &Capabilities::default());
        let mut request = ChartRequest { chart: chart.into(), ..request };

        let mut absent_files = Vec::new();
        for name in items(helm, "valueFiles").filter_map(Value::as_str) {
            match file_in_chart(chart, name) {
                Some(path) => request.values.push(ValuesSource::Named(path.to_string_lossy().into_owned())),
                None if helm["ignoreMissingValueFiles"] == true && !name.starts_with('$') => {}
                // Do not repeat the URL: its path or credentials may be secret.
                None if name.contains("://") => absent_files.push("a URL".into()),
                None => absent_files.push(name.into()),
            }
        }
        for parameter in items(helm, "fileParameters") {
            let file = text_at(parameter, "path");
            match file_in_chart(chart, file) {
                Some(path) => request.sets.push(helm_source::set_file(parameter, &path)),
                None => absent_files.push(file.into()),
            }
        }
        Ok(Self { request, inline: helm_source::inline_values(&source), absent_files })
    }
}

fn source(app: &Value, chart: &str) -> Result<Value, RenderError> {
    let has = |source: &Value, fields: [&str; 2]| fields.iter().any(|field| !source[field].is_null());
    let mut sources = sources_of(&app["spec"]);
    sources.retain(|source| has(source, ["chart", "path"]));
    if sources.iter().any(|source| has(source, ["chart", "helm"])) {
        sources.retain(|source| has(source, ["chart", "helm"]));
    }
    if sources.len() > 1 {
        sources.retain(|source| {
            let name = source["chart"].as_str().filter(|name| !name.is_empty()).unwrap_or(text_at(source, "path"));
            Path::new(name).file_name() == Path::new(chart).file_name()
        });
        if sources.len() != 1 {
            return Err(RenderError::SeveralSources);
        }
    }
    Ok(sources.pop().unwrap_or_default())
}

/// Returns the path of the file `name`, if it exists. Argo CD resolves a relative path from the chart's folder.
fn file_in_chart(chart: &str, name: &str) -> Option<PathBuf> {
    Some(Path::new(chart).join(name)).filter(|path| Path::new(name).is_relative() && path.is_file())
}
