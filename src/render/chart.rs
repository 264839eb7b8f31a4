//! A chart that `preflight` or `pin` renders many times, with different values.

use std::path::PathBuf;
use std::time::Duration;

use super::chart_files::ChartFiles;
use super::error::RenderError;
use super::helm::{ChartRequest, HelmTemplate};
use super::overrides::{CandidateValues, SetTo, ValueOverride};
use super::process::{Exited, Process};
use super::rendered::RenderedChart;
use super::uses::parse_rendered;
use super::{manifest, values};
use crate::client::redact::redact;
use crate::observe::key::HmacKey;

const TIMEOUT: Duration = Duration::from_secs(300);

pub struct Chart {
    pub name: String,
    pub version: String,
    pub candidate_values: CandidateValues,
    template: HelmTemplate,
    namespace: String,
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
        let metadata = values::parse_lenient(&files.metadata);
        let [name, version] = ["name", "version"].map(|field| manifest::text_at(&metadata, field).to_owned());
        request.release.get_or_insert_with(|| name.to_lowercase().replace('_', "-"));
        let namespace = request.namespace.clone();
        let template = HelmTemplate::new(request, path, name.clone())?;
        let candidate_values = values::candidate_values(&values::merged(&files, &template.given_values()?));
        Ok(Self { name, version, candidate_values, template, namespace, _download: download })
    }

    /// Renders once, with `overrides` on top of the user's values.
    pub async fn render(&self, key: &HmacKey, overrides: &[ValueOverride]) -> Result<RenderedChart, RenderError> {
        let flag = |ValueOverride { path, to }: &ValueOverride| match to {
            SetTo::Text(text) => format!("--set-string={path}={text}"),
            SetTo::False => format!("--set={path}=false"),
        };
        let manifests = self.template.run(&Vec::from_iter(overrides.iter().map(flag)), TIMEOUT).await?;
        parse_rendered(key, &manifests, &self.namespace).map_err(|it| RenderError::InvalidOutput(self.name.clone(), it))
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
