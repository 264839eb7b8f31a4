//! Runs the user's Helm as Argo CD's repo server does: `helm template`, with no cluster to look anything up in.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use zeroize::Zeroizing;

use super::complaint::Vocabulary;
use super::files::ChartFiles;
use super::{ChartError, Digester, MIB, read_at_most, values, yaml};
use crate::model::{Levers, Rendering, SetTo, Setting};
use crate::observe::redact::redact;

const TIMEOUT: Duration = Duration::from_secs(300);
const MAX_OUTPUT: u64 = 64 * MIB;
const MAX_VALUES_FILE: u64 = 16 * MIB;

/// What to render, and how. It may hold values, so it has no `Debug`.
#[derive(Clone, Default)]
pub struct ChartRequest {
    pub helm: PathBuf,
    /// A folder, an archive, or whatever `helm pull` takes.
    pub chart: String,
    /// For `helm pull`.
    pub pull_flags: Vec<String>,
    /// The chart's name if absent.
    pub release: Option<String>,
    pub namespace: String,
    /// In the order in which they override each other.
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
    /// The text that an Application holds.
    Inline(Zeroizing<String>),
}

pub struct Chart {
    pub name: String,
    pub version: String,
    pub levers: Levers,
    helm: PathBuf,
    arguments: Vec<String>,
    namespace: String,
    /// Values that can be read only once. Each render gets them on standard input, so they never touch the disk.
    input: Option<Zeroizing<Vec<u8>>>,
    vocabulary: Vocabulary,
    /// Holds a pulled chart, so that it is downloaded once and not for each render.
    _download: Option<tempfile::TempDir>,
}

impl Chart {
    pub async fn open(request: ChartRequest) -> Result<Self, ChartError> {
        let (path, download) = locate(&request).await?;
        let unreadable = |cause: &dyn std::fmt::Display| ChartError(format!("cannot read {}: {cause}", request.chart));
        let files = ChartFiles::read(&path).map_err(|error| unreadable(&error))?;
        if files.metadata.is_empty() {
            return Err(unreadable(&"it has no Chart.yaml. Name the chart's own folder or archive"));
        }
        let metadata = values::lenient(&files.metadata);
        let [name, version] = ["name", "version"].map(|field| super::manifest::text_at(&metadata, field).to_owned());

        let release = request.release.clone().unwrap_or_else(|| name.to_lowercase().replace('_', "-"));
        let mut arguments = vec!["template".into(), path.to_string_lossy().into_owned()];
        arguments.extend([format!("--name-template={release}"), format!("--namespace={}", request.namespace)]);
        arguments.extend(request.template_flags);

        let (mut layers, mut input) = (Vec::new(), None);
        for source in &request.values {
            let file = ValuesFile::read(source)?;
            if file.stream.is_some_and(|bytes| input.replace(bytes).is_some()) {
                return Err(ChartError(
                    "only one set of values can come from a pipe, standard input or the Application; \
                     put the others in files"
                        .into(),
                ));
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

        let (levers, vocabulary) = (values::levers(&all), Vocabulary::new(&files, &all, &Value::Array(layers)));
        let (helm, namespace) = (request.helm, request.namespace);
        Ok(Self { name, version, levers, helm, arguments, namespace, input, vocabulary, _download: download })
    }

    /// One render, with `settings` on top of the user's values. The inner error is the chart's refusal of them.
    pub async fn render(
        &self,
        digester: &Digester,
        settings: &[Setting],
    ) -> Result<Result<Rendering, ChartError>, ChartError> {
        let mut arguments = self.arguments.clone();
        arguments.extend(settings.iter().map(|Setting { path, to }| match to {
            SetTo::Text(text) => format!("--set-string={path}={text}"),
            SetTo::False => format!("--set={path}=false"),
        }));
        let input = self.input.as_ref().map_or(&[][..], |bytes| bytes);
        Ok(match run(&self.helm, &arguments, input).await? {
            Ok(manifest) => digester
                .rendering(&String::from_utf8_lossy(&manifest), &self.namespace)
                .map_err(|cause| ChartError(format!("cannot read what {} renders: {cause}", self.name))),
            Err(stderr) => Err(ChartError(format!(
                "helm cannot render {}: {} (`helm template` gives the whole message, which may hold values)",
                self.name,
                self.vocabulary.repeat(&stderr),
            ))),
        })
    }
}

async fn locate(request: &ChartRequest) -> Result<(PathBuf, Option<tempfile::TempDir>), ChartError> {
    let chart = &request.chart;
    let failed = |cause: &dyn std::fmt::Display| ChartError(format!("cannot read {chart}: {cause}"));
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
    if let Err(stderr) = run(&request.helm, &arguments, &[]).await? {
        // No values were given yet, but a repository's URL may hold credentials.
        let message = stderr.split_once("Error: ").map_or(stderr.as_str(), |(_, message)| message);
        let (chart, cause) =
            (redact(chart, |_| false), redact(message.trim(), |word| word == chart && !word.contains('@')));
        return Err(ChartError(format!("{chart} is no file or folder, and helm cannot pull it: {cause}")));
    }
    let archive = std::fs::read_dir(&folder).map_err(|error| failed(&error))?.flatten().next();
    Ok((archive.ok_or_else(|| failed(&"helm pulled nothing"))?.path(), Some(folder)))
}

struct ValuesFile {
    /// What Helm is told to read.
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
                // /dev/stdin may be redirected from a file, but would be another stream for Helm.
                let is_stream = path == "/dev/stdin" || path.starts_with("/dev/fd/");
                (path.as_str(), bytes, Path::new(path).is_file() && !is_stream)
            }
        };
        let failed = |cause: &dyn std::fmt::Display| ChartError(format!("cannot read {name}: {cause}"));
        let bytes = bytes.map_err(|error| failed(&error))?;
        // Helm also reads UTF-16, as PowerShell writes it. Values in such a file are then not known to be set.
        let is_utf16 = bytes.starts_with(&[0xff, 0xfe]) || bytes.starts_with(&[0xfe, 0xff]);
        let text = if is_utf16 { "".into() } else { String::from_utf8_lossy(&bytes) };
        let mut documents = yaml::documents(&text).map_err(|cause| failed(&cause))?;
        documents.retain(|document| !document.is_null());
        if !documents.iter().all(Value::is_object) {
            return Err(failed(&"values must be a map"));
        }
        Ok(Self { argument: if is_file { name } else { "-" }.into(), documents, stream: (!is_file).then_some(bytes) })
    }
}

/// Standard output if Helm succeeded, or else standard error. Either may hold values.
async fn run(
    helm: &Path,
    arguments: &[String],
    input: &[u8],
) -> Result<Result<Zeroizing<Vec<u8>>, Zeroizing<String>>, ChartError> {
    let failed = |cause: &dyn std::fmt::Display| ChartError(format!("cannot run {}: {cause}", helm.display()));
    let mut command = Command::new(helm);
    command.args(arguments).env_remove("HELM_DEBUG").kill_on_drop(true);
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|error| match error.kind() {
        ErrorKind::NotFound => failed(&"there is no such program. Install Helm 3 or 4, or name it with --helm"),
        _ => failed(&error),
    })?;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let feed = async {
        if let Some(mut stdin) = stdin {
            // If Helm has stopped reading, its own error says why.
            let _ = stdin.write_all(input).await;
        }
        Ok(())
    };
    let exchange = async { tokio::try_join!(feed, collect(stdout), collect(stderr), child.wait()) };
    let ended = tokio::time::timeout(TIMEOUT, exchange).await;
    let ended = ended.map_err(|_| failed(&format!("it did not end within {} seconds", TIMEOUT.as_secs())))?;
    let ((), stdout, stderr, status) = ended.map_err(|error| failed(&error))?;
    match status.code() {
        Some(0) => Ok(Ok(stdout)),
        Some(_) => Ok(Err(String::from_utf8_lossy(&stderr).into_owned().into())),
        None => Err(failed(&status)),
    }
}

async fn collect(stream: Option<impl AsyncRead + Unpin>) -> std::io::Result<Zeroizing<Vec<u8>>> {
    let mut bytes = Zeroizing::new(Vec::new());
    if let Some(stream) = stream
        && stream.take(MAX_OUTPUT + 1).read_to_end(&mut bytes).await? as u64 > MAX_OUTPUT
    {
        return Err(std::io::Error::other(format!("its output is beyond the limit of {} MiB", MAX_OUTPUT / MIB)));
    }
    Ok(bytes)
}
