//! Builds a kustomization. It is built in a copy, because Kustomize downloads charts into the folder that it builds.

use std::path::{Path, PathBuf};

use zeroize::Zeroizing;

use super::error::RenderError;
use super::kustomization::{self, References};
use super::process::{Exited, Process};
use super::programs::{Capabilities, Programs, unreachable};
use super::source::{AppRequest, Source};
use super::tree::{Tree, shown};

/// Kustomize runs this script in place of Helm. Before version 5.8, Kustomize refuses Helm 4, and lets a kustomization
/// pass flags to Helm, with which it could run a program.
const HELM_WRAPPER: &str = r#"#!/bin/sh
command -v "$SYNCPROOF_HELM" >/dev/null || { echo "helm is not installed" >&2; exit 1; }
[ "$1" = version ] && { echo v3.19.0; exit; }
for argument; do
  case $argument in --post-renderer*) echo "external plugins disabled" >&2; exit 1 ;; esac
done
exec "$SYNCPROOF_HELM" "$@"
"#;

/// What Kustomize, Git or Helm says when a download fails.
const DOWNLOAD_ERRORS: [&str; 7] =
    ["git fetch", "helm pull", " pull --untar", "dial tcp", "Get \"", "status code", "timeout"];

/// A phrase in Kustomize's error, and what it means. The error itself is never shown, because it can quote any value.
const CAUSES: [(&str, &str); 9] = [
    ("is not in or below", "it reads a file outside its own folder. If Argo CD allows that, pass --load-restrictor"),
    ("loading KV pairs", "a generator has a literal or a file that cannot be read"),
    ("yaml: ", "a file is not valid YAML"),
    ("unknown field", "a kustomization has an unknown field"),
    ("already registered id", "two objects have the same kind and name"),
    ("no matches for Id", "a patch matches no object"),
    ("missing metadata.name", "an object has no name"),
    ("no such file or directory", "a file that it names does not exist"),
    ("unable to run: '", "Helm failed on one of its charts"),
];

pub struct KustomizeBuild {
    /// The kustomization's folder in the repository.
    folder: PathBuf,
    copy: PathBuf,
    arguments: Vec<String>,
    remote: Option<String>,
    pub keeps_origins: bool,
}

impl KustomizeBuild {
    pub fn prepare(
        programs: &Programs,
        app: &AppRequest,
        source: &Source,
        (tree, folder): (&Tree, &Path),
        capabilities: &Capabilities,
    ) -> Result<Self, RenderError> {
        let file = kustomization::file_in(tree, folder);
        let file = file.ok_or_else(|| RenderError::Invalid(format!("{} has no kustomization.yaml", shown(folder))))?;
        let (mut edited, settings) = (kustomization::read(tree, &file)?, &source.spec["kustomize"]);
        let exists = |name: &str| tree.resolve(folder, name).is_ok_and(|path| tree.is_folder(&path));
        kustomization::edit(&mut edited, settings, |text| app.expand(source, text), exists);
        let metadata = kustomization::list(&mut edited, "buildMetadata");
        let keeps_origins = metadata.iter().any(|entry| entry == "originAnnotations");
        metadata.extend((!keeps_origins).then(|| "originAnnotations".into()));

        let References { paths, remote, absent } = References::of(tree, folder, &edited);
        if let Some(absent) = absent {
            return Err(RenderError::Invalid(format!(
                "its kustomization needs {}, which does not exist",
                shown(&absent)
            )));
        }
        remote.iter().try_for_each(|remote| programs.ensure_online(remote))?;
        let root = programs.new_folder()?;
        tree.copy(paths.into_iter().chain([folder.to_owned()]), &root)?;
        // Remove the copy first, in case it is a symlink to a file that another kustomization reads.
        std::fs::remove_file(root.join(&file)).map_err(RenderError::scratch)?;
        std::fs::write(root.join(&file), Zeroizing::new(edited.to_string())).map_err(RenderError::scratch)?;

        let mut arguments = capabilities.unless_set_in(settings).flags("--helm-");
        arguments.extend(["--enable-helm".into(), format!("--load-restrictor={}", programs.flags.load_restrictor)]);
        arguments.push(format!("--helm-command={}", programs.script(HELM_WRAPPER)?.display()));
        Ok(Self { folder: folder.to_owned(), copy: root.join(folder), arguments, remote, keeps_origins })
    }

    pub async fn run(&self, programs: &Programs) -> Result<Zeroizing<String>, RenderError> {
        const REMEDY: &str = "Install kustomize, or kubectl, which includes it";
        let build = async |program: &str, verb: &str| {
            let mut process = Process::new(program, REMEDY).args([Path::new(verb), &self.copy]).args(&self.arguments);
            process.command.env("SYNCPROOF_HELM", &programs.flags.helm);
            programs.run(process, &[]).await
        };
        let exited = match build("kustomize", "build").await {
            Err(missing @ RenderError::NotInstalled(..)) => match build("kubectl", "kustomize").await {
                Err(RenderError::NotInstalled(..)) => Err(missing),
                outcome => outcome,
            },
            outcome => outcome,
        };
        match (exited, &self.remote) {
            (Ok(Exited::Success(output)), _) => Ok(String::from_utf8_lossy(&output).into_owned().into()),
            (Ok(Exited::Failure(stderr)), _) => Err(self.failure(programs, &stderr)),
            (Err(RenderError::CannotRun(_, cause)), Some(remote)) => Err(unreachable(remote, &cause)),
            (Err(error), _) => Err(error),
        }
    }

    fn failure(&self, programs: &Programs, stderr: &str) -> RenderError {
        match &self.remote {
            _ if stderr.contains("external plugins disabled") => {
                RenderError::Unsupported("a Kustomize plugin or function".into())
            }
            _ if stderr.contains("helm is not installed") => {
                RenderError::NotInstalled(programs.flags.helm.display().to_string(), Process::INSTALL_HELM)
            }
            Some(remote) if DOWNLOAD_ERRORS.iter().any(|error| stderr.contains(error)) => {
                unreachable(remote, "Kustomize failed to fetch it, or another remote base or chart")
            }
            _ => {
                let known = CAUSES.iter().find(|(phrase, _)| stderr.contains(phrase)).map_or("it failed", |it| it.1);
                let mut words = stderr.split([' ', '\'', '"', ':', '\n']);
                let file = words.find(|word| !word.starts_with('/') && self.copy.join(word).is_file());
                let cause = file.map_or(known.into(), |file| format!("{known}, at {file}"));
                RenderError::BuildFailed(shown(&self.folder), cause)
            }
        }
    }
}
