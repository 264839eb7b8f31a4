//! The programs that render an Application, the flags that control them, and the folder for their temporary files.

#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use jiff::SignedDuration;
use tempfile::TempDir;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::error::RenderError;
use super::process::{Exited, Process};
use crate::client::redact::redact;
use crate::config::parse_duration;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Rendering")]
pub struct RenderFlags {
    /// Download nothing. Apps that need a remote chart, base or repository are not checked
    #[arg(long)]
    pub offline: bool,

    /// How long one run of Git, Helm or Kustomize may take
    #[arg(long, value_name = "DURATION", default_value = "90s", value_parser = parse_duration)]
    render_timeout: SignedDuration,

    /// Kustomize's flag of this name. Set it as in Argo CD's kustomize.buildOptions
    #[arg(long, value_name = "RULE", default_value = "LoadRestrictionsRootOnly")]
    #[arg(value_parser = ["LoadRestrictionsRootOnly", "LoadRestrictionsNone"])]
    pub load_restrictor: String,

    /// The Helm program, version 3 or 4
    #[arg(long, value_name = "PROGRAM", default_value = "helm")]
    pub helm: PathBuf,
}

/// What a chart sees of the destination cluster. Where this is empty, Helm uses its own defaults.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Rendering")]
pub struct Capabilities {
    /// The Kubernetes version that charts see
    #[arg(long, value_name = "VERSION")]
    pub kube_version: Option<String>,

    /// More API versions for charts to see
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub api_versions: Vec<String>,
}

impl Capabilities {
    /// The flags for Helm or Kustomize, whose names differ only in `prefix`.
    pub fn flags(&self, prefix: &str) -> Vec<String> {
        let version = self.kube_version.iter().map(|version| format!("{prefix}kube-version={version}"));
        version.chain(self.api_versions.iter().map(|version| format!("{prefix}api-versions={version}"))).collect()
    }
}

pub struct Programs {
    pub flags: RenderFlags,
    /// One for each core.
    slots: Semaphore,
    /// Only its owner can read it. It is removed with all its contents at the end.
    scratch: TempDir,
}

impl Programs {
    pub fn new(flags: RenderFlags) -> Result<Self, RenderError> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(PermissionsExt::from_mode(0o700));
        let scratch = builder.prefix("syncproof-").tempdir().map_err(RenderError::scratch)?;
        Ok(Self { flags, slots: Semaphore::new(cores()), scratch })
    }

    pub fn timeout(&self) -> Duration {
        self.flags.render_timeout.unsigned_abs()
    }

    /// Waits for a free core.
    pub async fn slot(&self) -> Option<SemaphorePermit<'_>> {
        self.slots.acquire().await.ok()
    }

    pub async fn run(&self, process: Process, input: &[u8]) -> Result<Exited, RenderError> {
        let _slot = self.slot().await;
        process.run(input, self.timeout()).await
    }

    /// Runs a process that downloads `what`.
    pub async fn download(&self, what: &str, process: Process) -> Result<(), RenderError> {
        self.ensure_online(what)?;
        match self.run(process, &[]).await {
            Ok(Exited::Success(_)) => Ok(()),
            Ok(Exited::Failure(stderr)) => Err(unreachable(what, &stderr)),
            Err(RenderError::CannotRun(_, cause)) => Err(unreachable(what, &cause)),
            Err(error) => Err(error),
        }
    }

    pub fn ensure_online(&self, what: &str) -> Result<(), RenderError> {
        if self.flags.offline { Err(unreachable(what, "--offline is set")) } else { Ok(()) }
    }

    /// Creates an empty temporary folder, and returns its canonical path.
    pub fn new_folder(&self) -> Result<PathBuf, RenderError> {
        let folder = tempfile::tempdir_in(&self.scratch).map_err(RenderError::scratch)?;
        folder.keep().canonicalize().map_err(RenderError::scratch)
    }

    /// Writes an executable file with this content, and returns its path.
    pub fn script(&self, content: &str) -> Result<PathBuf, RenderError> {
        let path = self.new_folder()?.join("script");
        std::fs::write(&path, content).map_err(RenderError::scratch)?;
        #[cfg(unix)]
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o700)).map_err(RenderError::scratch)?;
        Ok(path)
    }
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Both texts are redacted, because a URL may contain credentials.
pub fn unreachable(what: &str, message: &str) -> RenderError {
    let message = ["Error: ", "fatal: "].iter().find_map(|start| message.split_once(start)).map_or(message, |it| it.1);
    let cause = redact(message.trim(), |_| false);
    RenderError::Unreachable(crate::model::without_credentials(what), cause.trim_end_matches([' ', '…', '.']).into())
}
