//! Turns an Application's Helm settings into a `ChartRequest`.

use std::path::{Path, PathBuf};

use super::chart::{ChartRequest, ValuesSource};
use super::error::ChartError;
use crate::client::json::Json;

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
    pub fn of(app: &Json, chart: &str) -> Result<Self, ChartError> {
        let source = source(app, chart)?;
        let helm = &source["helm"];
        let helm_field_or =
            |own: &str, general: &str| helm[own].non_empty().unwrap_or(app.at(general).str()).to_owned();
        let mut request = ChartRequest {
            chart: chart.into(),
            release: Some(helm_field_or("releaseName", "metadata.name")),
            namespace: helm_field_or("namespace", "spec.destination.namespace"),
            ..ChartRequest::default()
        };
        let flags = &mut request.template_flags;
        flags.extend(helm["kubeVersion"].non_empty().map(|version| format!("--kube-version={version}")));
        flags.extend(helm["apiVersions"].items().iter().map(|version| format!("--api-versions={}", version.str())));
        if helm["skipSchemaValidation"].is_true() {
            flags.push("--skip-schema-validation".into());
        }

        let mut absent_files = Vec::new();
        for name in helm["valueFiles"].items().iter().map(Json::str) {
            match file_in_chart(chart, name) {
                Some(path) => request.values.push(ValuesSource::Named(path.to_string_lossy().into_owned())),
                None if helm["ignoreMissingValueFiles"].is_true() && !name.starts_with('$') => {}
                // Do not repeat the URL: its path or credentials may be secret.
                None if name.contains("://") => absent_files.push("a URL".into()),
                None => absent_files.push(name.into()),
            }
        }
        for parameter in helm["parameters"].items() {
            let flag = if parameter["forceString"].is_true() { "--set-string" } else { "--set" };
            request.sets.push((flag, format!("{}={}", parameter["name"].str(), escaped(parameter["value"].str()))));
        }
        for parameter in helm["fileParameters"].items() {
            let (name, file) = (parameter["name"].str(), parameter["path"].str());
            match file_in_chart(chart, file) {
                Some(path) => request.sets.push(("--set-file", format!("{name}={}", path.display()))),
                None => absent_files.push(file.into()),
            }
        }
        let object = helm["valuesObject"].is_object().then(|| helm["valuesObject"].to_value().to_string());
        let inline = object.or_else(|| helm["values"].non_empty().map(Into::into));
        Ok(Self { request, inline: inline.map(|text| ValuesSource::Inline(text.into())), absent_files })
    }
}

fn source<'j, 'a>(app: &'j Json<'a>, chart: &str) -> Result<&'j Json<'a>, ChartError> {
    let mut sources: Vec<_> = app.at("spec.sources").items().iter().collect();
    sources.retain(|source| source["chart"].exists() || source["path"].exists());
    if sources.iter().any(|source| source["chart"].exists() || source["helm"].exists()) {
        sources.retain(|source| source["chart"].exists() || source["helm"].exists());
    }
    if sources.len() > 1 {
        let name = |source: &'j Json| source["chart"].non_empty().unwrap_or(source["path"].str());
        sources.retain(|source| Path::new(name(source)).file_name() == Path::new(chart).file_name());
        if sources.len() != 1 {
            return Err(ChartError::SeveralSources);
        }
    }
    Ok(sources.first().copied().unwrap_or(app.at("spec.source")))
}

/// Returns the path of the file `name`, if it exists. Argo CD resolves a relative path from the chart's folder.
fn file_in_chart(chart: &str, name: &str) -> Option<PathBuf> {
    Some(Path::new(chart).join(name)).filter(|path| Path::new(name).is_relative() && path.is_file())
}

/// Escapes commas for `--set`. Argo CD treats a comma in a parameter literally, except in a list.
fn escaped(value: &str) -> String {
    let is_list = value.starts_with('{') && value.ends_with('}');
    if is_list { value.into() } else { value.replace("\\,", ",").replace(',', "\\,") }
}
