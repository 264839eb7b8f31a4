//! A chart that `preflight` or `pin` renders many times, with different values.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;
use zeroize::Zeroizing;

use super::chart_files::ChartFiles;
use super::documented::{Documented, documented_values};
use super::error::RenderError;
use super::helm::{ChartRequest, HelmTemplate};
use super::overrides::{SetTo, ValueOverride, ValuePath};
use super::process::{Exited, Process};
use super::rendered::RenderedChart;
use super::templates::Templates;
use super::uses::parse_rendered;
use super::{manifest, values};
use crate::client::redact::redact;
use crate::model::Name;
use crate::observe::key::HmacKey;
use crate::observe::yaml::parse_lenient;

const TIMEOUT: Duration = Duration::from_secs(300);

pub struct Chart {
    pub name: String,
    pub version: String,
    pub namespace: String,
    /// Every value of the chart, with the user's on top. They may be secret.
    pub values: Value,
    pub documented: Documented,
    pub templates: Templates,
    given: Vec<Value>,
    helm: PathBuf,
    template: HelmTemplate,
    /// Holds a pulled chart, so that it is downloaded once and not for each render.
    _download: Option<tempfile::TempDir>,
}

impl Chart {
    pub async fn open(mut request: ChartRequest) -> Result<Self, RenderError> {
        let (path, download) = locate(&request).await?;
        let files = ChartFiles::read(&path).map_err(|error| RenderError::unreadable(&request.chart, error))?;
        if files.metadata.is_empty() {
            let cause = "it has no Chart.yaml. Name the chart's own folder or archive";
            return Err(RenderError::unreadable(&request.chart, cause));
        }
        let metadata = parse_lenient(&files.metadata);
        let [name, version] = ["name", "version"].map(|field| manifest::text_at(&metadata, field).to_owned());
        request.release.get_or_insert_with(|| name.to_lowercase().replace('_', "-"));
        let (namespace, helm) = (request.namespace.clone(), request.helm.clone());
        let template = HelmTemplate::new(request, path, name.clone())?;

        let (given, documented, mut all) = (template.given_values()?, documented_values(&files), Value::Null);
        for path in documented.keys() {
            values::merge(&mut all, values::nest(path.0.iter().map(Name::as_str), Value::Null), false);
        }
        values::merge(&mut all, values::merged(&files, &given), false);
        let templates = Templates::of(&files);
        Ok(Self {
            name,
            version,
            namespace,
            values: all,
            documented,
            templates,
            given,
            helm,
            template,
            _download: download,
        })
    }

    /// Whether the user's own values set this one.
    pub fn is_given(&self, path: &ValuePath) -> bool {
        self.given.iter().any(|layer| path.0.iter().try_fold(layer, |map, step| map.get(step.as_str())).is_some())
    }

    /// Renders once, with `overrides` on top of the user's values.
    pub async fn manifests(&self, overrides: &[ValueOverride]) -> Result<Zeroizing<String>, RenderError> {
        let flag = |setting: &ValueOverride| match setting.to {
            SetTo::Text(_) => format!("--set-string={setting}"),
            SetTo::Bool(_) => format!("--set={setting}"),
        };
        self.template.run(&Vec::from_iter(overrides.iter().map(flag)), TIMEOUT).await
    }

    pub fn parse(&self, key: &HmacKey, manifests: &str) -> Result<RenderedChart, RenderError> {
        parse_rendered(key, manifests, &self.namespace).map_err(|it| RenderError::InvalidOutput(self.name.clone(), it))
    }

    /// Has Helm generate CA certificates, each with its key, in PEM. They are for trial renders.
    pub async fn sample_certificates(&self, count: usize) -> Result<Vec<[Name; 2]>, RenderError> {
        let template = format!(
            r#"{{{{ range until {count} }}}}{{{{ genCAWithKey "sample" 1 (genPrivateKey "ecdsa") | toJson }}}}{{{{ "\n---\n" }}}}{{{{ end }}}}"#
        );
        let folder = tempfile::tempdir().map_err(RenderError::scratch)?;
        std::fs::create_dir(folder.path().join("templates")).map_err(RenderError::scratch)?;
        for (path, text) in
            [("Chart.yaml", "{apiVersion: v2, name: sample, version: 1.0.0}"), ("templates/ca", &template)]
        {
            std::fs::write(folder.path().join(path), text).map_err(RenderError::scratch)?;
        }
        let request = ChartRequest { helm: self.helm.clone(), release: Some("sample".into()), ..Default::default() };
        let printed = HelmTemplate::new(request, folder.path().into(), "a sample".into())?.run(&[], TIMEOUT).await?;
        let pairs = manifest::printed_objects(&printed).unwrap_or_default();
        Ok(pairs.iter().map(|(_, pair)| ["Cert", "Key"].map(|part| manifest::text_at(pair, part).into())).collect())
    }
}

async fn locate(request: &ChartRequest) -> Result<(PathBuf, Option<tempfile::TempDir>), RenderError> {
    let chart = &request.chart;
    let failed = |cause: &dyn std::fmt::Display| RenderError::Unreadable(chart.into(), cause.to_string());
    if request.pull_flags.iter().all(|flag| !flag.starts_with("--repo")) {
        match std::fs::canonicalize(chart) {
            Ok(path) => return Ok((path, None)),
            Err(error) if chart.starts_with(['.', '/']) || !chart.contains('/') => return Err(failed(&error)),
            Err(_) => {}
        }
    }
    let folder = tempfile::tempdir().map_err(|error| failed(&error))?;
    let mut arguments = vec!["pull".into(), format!("--destination={}", folder.path().display())];
    arguments.extend(request.pull_flags.iter().cloned().chain(["--".into(), chart.clone()]));
    if let Exited::Failure(stderr) = Process::helm(&request.helm).args(arguments).run(&[], TIMEOUT).await? {
        // Redact the message: Helm has seen no values yet, but a repository's URL may contain credentials.
        let message = stderr.split_once("Error: ").map_or(stderr.as_str(), |(_, message)| message);
        let cause = redact(message.trim(), |word| word == chart && !word.contains('@'));
        return Err(RenderError::Pull { chart: redact(chart, |_| false), cause });
    }
    let archive = std::fs::read_dir(&folder).map_err(|error| failed(&error))?.flatten().next();
    Ok((archive.ok_or_else(|| failed(&"helm pulled nothing"))?.path(), Some(folder)))
}
