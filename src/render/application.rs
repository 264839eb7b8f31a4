//! What an Application tells Helm.

use std::path::{Path, PathBuf};

use super::chart::{ChartRequest, ValuesSource};
use super::error::ChartError;
use crate::client::json::Json;

/// One source of an Application. It may hold values, so it has no `Debug`.
pub struct AppHelm {
    /// The chart, the release, its namespace, the parameters and the value files that lie beside the chart.
    pub request: ChartRequest,
    /// `helm.valuesObject` or `helm.values`, which override all files.
    pub inline: Option<ValuesSource>,
    /// The files that the Application names and that are not at hand.
    pub absent_files: Vec<String>,
}

impl AppHelm {
    /// The source of `app` that `chart` stands for.
    pub fn of(app: &Json, chart: &str) -> Result<Self, ChartError> {
        let source = source(app, chart)?;
        let helm = &source["helm"];
        let either = |own: &str, general: &str| helm[own].non_empty().unwrap_or(app.at(general).str()).to_owned();
        let mut request = ChartRequest {
            chart: chart.into(),
            release: Some(either("releaseName", "metadata.name")),
            namespace: either("namespace", "spec.destination.namespace"),
            ..ChartRequest::default()
        };
        let flags = &mut request.template_flags;
        flags.extend(helm["kubeVersion"].non_empty().map(|version| format!("--kube-version={version}")));
        flags.extend(helm["apiVersions"].items().iter().map(|version| format!("--api-versions={}", version.str())));
        flags.extend(helm["skipSchemaValidation"].is_true().then(|| "--skip-schema-validation".into()));

        let mut absent_files = Vec::new();
        for name in helm["valueFiles"].items().iter().map(Json::str) {
            match beside(chart, name) {
                Some(path) => request.values.push(ValuesSource::Named(path.to_string_lossy().into_owned())),
                None if helm["ignoreMissingValueFiles"].is_true() && !name.starts_with('$') => {}
                // A URL's path and credentials stay unsaid.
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
            match beside(chart, file) {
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

/// Argo CD reads a relative path from the chart's folder.
fn beside(chart: &str, name: &str) -> Option<PathBuf> {
    Some(Path::new(chart).join(name)).filter(|path| Path::new(name).is_relative() && path.is_file())
}

/// Argo CD takes a comma literally, except in a list.
fn escaped(value: &str) -> String {
    let is_list = value.starts_with('{') && value.ends_with('}');
    if is_list { value.into() } else { value.replace("\\,", ",").replace(',', "\\,") }
}
