//! Runs the user's Helm as Argo CD's repo server does: `helm template`, with no cluster for `lookup` to query.

use std::path::{Path, PathBuf};

use serde_json::Value;
use zeroize::Zeroizing;

use super::chart_files::ChartFiles;
use super::error::ChartError;
use super::helm_error::AllowedWords;
use super::helm_process::{HelmOutput, run_helm};
use super::manifest::parse_rendered;
use super::overrides::{CandidateValues, SetTo, ValueOverride};
use super::rendered::RenderedChart;
use super::{manifest, values};
use crate::client::redact::redact;
use crate::observe::key::HmacKey;
use crate::observe::read::{MIB, read_at_most};
use crate::observe::yaml::yaml_documents;

const MAX_VALUES_FILE: usize = 16 * MIB;

/// What to render, and how. It may contain secret values, so it has no `Debug`.
#[derive(Clone, Default)]
pub struct ChartRequest {
    pub helm: PathBuf,
    /// A folder, an archive, or whatever `helm pull` takes.
    pub chart: String,
    /// For `helm pull`.
    pub pull_flags: Vec<String>,
    /// Defaults to the chart's name.
    pub release: Option<String>,
    pub namespace: String,
    /// Later entries override earlier ones.
    pub values: Vec<ValuesSource>,
    /// Flags of the `--set` family, each with its argument.
    pub sets: Vec<(&'static str, String)>,
    /// For `helm template`.
    pub template_flags: Vec<String>,
}

#[derive(Clone)]
pub enum ValuesSource {
    /// A path, a URL, or `-`.
    Named(String),
    /// Values written in the Application itself.
    Inline(Zeroizing<String>),
}

pub struct Chart {
    pub name: String,
    pub version: String,
    pub candidate_values: CandidateValues,
    helm: PathBuf,
    arguments: Vec<String>,
    namespace: String,
    /// Values that can be read only once. Each render gets them on standard input, so they never touch the disk.
    input: Option<Zeroizing<Vec<u8>>>,
    allowed_words: AllowedWords,
    /// Holds a pulled chart, so that it is downloaded once and not for each render.
    _download: Option<tempfile::TempDir>,
}

impl Chart {
    pub async fn open(request: ChartRequest) -> Result<Self, ChartError> {
        let (path, download) = locate(&request).await?;
        let unreadable =
            |cause: &dyn std::fmt::Display| ChartError::Unreadable(request.chart.clone(), cause.to_string());
        let files = ChartFiles::read(&path).map_err(|error| unreadable(&error))?;
        if files.metadata.is_empty() {
            return Err(unreadable(&"it has no Chart.yaml. Name the chart's own folder or archive"));
        }
        let metadata = values::parse_lenient(&files.metadata);
        let [name, version] = ["name", "version"].map(|field| manifest::text_at(&metadata, field).to_owned());

        let release = request.release.clone().unwrap_or_else(|| name.to_lowercase().replace('_', "-"));
        let mut arguments = vec!["template".into(), path.to_string_lossy().into_owned()];
        arguments.extend([format!("--name-template={release}"), format!("--namespace={}", request.namespace)]);
        arguments.extend(request.template_flags);

        let (mut layers, mut input) = (Vec::new(), None);
        for source in &request.values {
            let file = ValuesFile::read(source)?;
            if let Some(bytes) = file.stream {
                if input.is_some() {
                    return Err(ChartError::SeveralStreams);
                }
                input = Some(bytes);
            }
            // Helm reads this flag as CSV.
            arguments.push(format!("--values=\"{}\"", file.argument.replace('"', "\"\"")));
            layers.extend(file.documents);
        }
        for (flag, assignment) in &request.sets {
            arguments.push(format!("{flag}={assignment}"));
            layers.extend(values::assignments(assignment));
        }
        let mut all = values::defaults(&files);
        layers.iter().for_each(|layer| values::merge(&mut all, layer.clone(), true));

        let candidate_values = values::candidate_values(&all);
        let allowed_words = AllowedWords::new(&files, &all, &Value::Array(layers));
        let (helm, namespace) = (request.helm, request.namespace);
        Ok(Self {
            name,
            version,
            candidate_values,
            helm,
            arguments,
            namespace,
            input,
            allowed_words,
            _download: download,
        })
    }

    /// Renders once, with `overrides` on top of the user's values.
    pub async fn render(&self, key: &HmacKey, overrides: &[ValueOverride]) -> Result<RenderedChart, ChartError> {
        let mut arguments = self.arguments.clone();
        arguments.extend(overrides.iter().map(|ValueOverride { path, to }| match to {
            SetTo::Text(text) => format!("--set-string={path}={text}"),
            SetTo::False => format!("--set={path}=false"),
        }));
        let input = self.input.as_ref().map_or(&[][..], |bytes| bytes);
        match run_helm(&self.helm, &arguments, input).await? {
            HelmOutput::Success(manifest) => parse_rendered(key, &String::from_utf8_lossy(&manifest), &self.namespace)
                .map_err(|cause| ChartError::InvalidOutput(self.name.clone(), cause)),
            HelmOutput::Failure(stderr) => {
                Err(ChartError::RenderFailed(self.name.clone(), self.allowed_words.redact(&stderr)))
            }
        }
    }
}

async fn locate(request: &ChartRequest) -> Result<(PathBuf, Option<tempfile::TempDir>), ChartError> {
    let chart = &request.chart;
    let failed = |cause: &dyn std::fmt::Display| ChartError::Unreadable(chart.into(), cause.to_string());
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
    if let HelmOutput::Failure(stderr) = run_helm(&request.helm, &arguments, &[]).await? {
        // Redact the message: Helm has seen no values yet, but a repository's URL may contain credentials.
        let message = stderr.split_once("Error: ").map_or(stderr.as_str(), |(_, message)| message);
        let cause = redact(message.trim(), |word| word == chart && !word.contains('@'));
        return Err(ChartError::Pull { chart: redact(chart, |_| false), cause });
    }
    let archive = std::fs::read_dir(&folder).map_err(|error| failed(&error))?.flatten().next();
    Ok((archive.ok_or_else(|| failed(&"helm pulled nothing"))?.path(), Some(folder)))
}

struct ValuesFile {
    /// The argument for Helm's `--values`.
    argument: String,
    documents: Vec<Value>,
    /// The content, if Helm cannot read it again by itself.
    stream: Option<Zeroizing<Vec<u8>>>,
}

impl ValuesFile {
    fn read(source: &ValuesSource) -> Result<Self, ChartError> {
        let (name, bytes, is_file) = match source {
            ValuesSource::Inline(text) => ("the Application's values", Ok(text.as_bytes().to_vec().into()), false),
            ValuesSource::Named(url) if url.contains("://") => {
                return Ok(Self { argument: url.clone(), documents: Vec::new(), stream: None });
            }
            ValuesSource::Named(dash) if dash == "-" => {
                ("standard input", read_at_most(std::io::stdin(), MAX_VALUES_FILE), false)
            }
            ValuesSource::Named(path) => {
                let bytes = std::fs::File::open(path).and_then(|file| read_at_most(file, MAX_VALUES_FILE));
                // Treat these paths as streams even if redirected from a file: in Helm's process they name other
                // streams.
                let is_stream = path == "/dev/stdin" || path.starts_with("/dev/fd/");
                (path.as_str(), bytes, Path::new(path).is_file() && !is_stream)
            }
        };
        let failed = |cause: &dyn std::fmt::Display| ChartError::Unreadable(name.into(), cause.to_string());
        let bytes = bytes.map_err(|error| failed(&error))?;
        // Helm also reads UTF-16, which PowerShell writes.
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        let mut documents = yaml_documents(&text).map_err(|cause| failed(&cause))?;
        documents.retain(|document| !document.is_null());
        if !documents.iter().all(Value::is_object) {
            return Err(failed(&"values must be a map"));
        }
        Ok(Self { argument: if is_file { name } else { "-" }.into(), documents, stream: (!is_file).then_some(bytes) })
    }
}
