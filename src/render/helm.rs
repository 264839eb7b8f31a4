//! Runs the user's Helm as Argo CD's repo server does: `helm template`, with no cluster for `lookup` to query.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use zeroize::Zeroizing;

use super::chart_files::ChartFiles;
use super::error::RenderError;
use super::helm_error::AllowedWords;
use super::process::{Exited, Process};
use super::values;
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

/// One `helm template` command, which can be run several times.
pub struct HelmTemplate {
    /// The chart's folder or archive.
    pub path: PathBuf,
    /// The chart's name in messages.
    name: String,
    request: ChartRequest,
    files: Vec<ValuesFile>,
}

impl HelmTemplate {
    pub fn new(request: ChartRequest, path: PathBuf, name: String) -> Result<Self, RenderError> {
        let files: Vec<ValuesFile> = request.values.iter().map(ValuesFile::read).collect::<Result<_, _>>()?;
        if files.iter().filter(|file| file.argument == "-").count() > 1 {
            return Err(RenderError::SeveralStreams);
        }
        Ok(Self { path, name, request, files })
    }

    /// The values that the files and flags give, in order. Fails if a file holds anything else.
    pub fn given_values(&self) -> Result<Vec<Value>, RenderError> {
        let files = self.files.iter().map(ValuesFile::documents).collect::<Result<Vec<_>, _>>()?;
        let sets = self.request.sets.iter().flat_map(|(_, assignment)| values::assignments(assignment));
        Ok(files.into_iter().flatten().chain(sets).collect())
    }

    /// Returns the manifests. `more` are further flags.
    pub async fn run(&self, more: &[String], timeout: Duration) -> Result<Zeroizing<String>, RenderError> {
        let request = &self.request;
        // Helm reads `--values` as CSV.
        let values = self.files.iter().map(|file| format!("--values=\"{}\"", file.argument.replace('"', "\"\"")));
        let namespace = if request.namespace.is_empty() { "default" } else { &request.namespace };
        let helm = Process::helm(&request.helm)
            .args([Path::new("template"), &self.path])
            .args([format!("--name-template={}", request.release.as_deref().unwrap_or_default())])
            .args([format!("--namespace={namespace}")])
            .args(&request.template_flags)
            .args(values)
            .args(request.sets.iter().map(|(flag, assignment)| format!("{flag}={assignment}")))
            .args(more);
        let input = self.files.iter().find(|file| file.argument == "-").map_or(&[][..], |file| &file.content);
        match helm.run(input, timeout).await? {
            Exited::Success(manifests) => Ok(String::from_utf8_lossy(&manifests).into_owned().into()),
            Exited::Failure(stderr) if stderr.contains("but missing in charts") => {
                Err(RenderError::MissingDependencies(self.name.clone()))
            }
            Exited::Failure(stderr) => {
                let (files, given) = (ChartFiles::read(&self.path).unwrap_or_default(), self.given_values()?);
                let allowed = AllowedWords::new(&files, &values::merged(&files, &given), &Value::Array(given));
                Err(RenderError::RenderFailed(self.name.clone(), allowed.redact(&stderr)))
            }
        }
    }
}

struct ValuesFile {
    name: String,
    /// The argument for Helm's `--values`. Values that can be read only once go to standard input, and never to disk.
    argument: String,
    content: Zeroizing<Vec<u8>>,
}

impl ValuesFile {
    fn read(source: &ValuesSource) -> Result<Self, RenderError> {
        let (name, bytes, is_file) = match source {
            ValuesSource::Inline(text) => ("the Application's values", Ok(text.as_bytes().to_vec().into()), false),
            ValuesSource::Named(url) if url.contains("://") => (url.as_str(), Ok(Zeroizing::default()), true),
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
        let content = bytes.map_err(|error| RenderError::unreadable(name, error))?;
        Ok(Self { name: name.into(), argument: if is_file { name } else { "-" }.into(), content })
    }

    fn documents(&self) -> Result<Vec<Value>, RenderError> {
        // Helm also reads UTF-16, which PowerShell writes.
        let (text, ..) = encoding_rs::UTF_8.decode(&self.content);
        let mut documents = yaml_documents(&text).map_err(|cause| RenderError::unreadable(&self.name, cause))?;
        documents.retain(|document| !document.is_null());
        if !documents.iter().all(Value::is_object) {
            return Err(RenderError::unreadable(&self.name, "values must be a map"));
        }
        let is_application = |document: &Value| {
            document["apiVersion"].as_str().is_some_and(|version| version.starts_with("argoproj.io/"))
                && document["kind"].as_str().is_some_and(|kind| kind.starts_with("Application"))
        };
        if documents.iter().any(is_application) {
            return Err(RenderError::ApplicationAsValues(self.name.clone()));
        }
        Ok(documents)
    }
}
