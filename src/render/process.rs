//! Runs Git, Helm or Kustomize, with limits on its time and its output.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use zeroize::Zeroizing;

use super::error::RenderError;
use crate::observe::read::MIB;

pub const MAX_OUTPUT: usize = 64 * MIB;

/// Git sets some of these for a hook. They would point every Git command at the user's repository, even one that
/// Kustomize runs in a temporary clone.
const REMOVED_VARIABLES: [&str; 6] =
    ["GIT_DIR", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_WORK_TREE", "HELM_DEBUG"];

/// Both variants may contain secret values.
pub enum Exited {
    /// Standard output.
    Success(Zeroizing<Vec<u8>>),
    /// Standard error.
    Failure(Zeroizing<String>),
}

pub struct Process {
    pub command: Command,
    /// What to do if the program is not installed.
    remedy: &'static str,
}

impl Process {
    pub const INSTALL_HELM: &str = "Install Helm 3 or 4, or name it with --helm";

    pub fn new(program: impl AsRef<OsStr>, remedy: &'static str) -> Self {
        let mut command = Command::new(program);
        for name in REMOVED_VARIABLES {
            command.env_remove(name);
        }
        // The list leaves out `ext::` and remote helpers, with which a URL could run a program.
        command.env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh").env("GIT_TERMINAL_PROMPT", "0");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        Self { command, remedy }
    }

    pub fn helm(program: impl AsRef<OsStr>) -> Self {
        Self::new(program, Self::INSTALL_HELM)
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub async fn run(mut self, input: &[u8], timeout: Duration) -> Result<Exited, RenderError> {
        let program = self.command.as_std().get_program().to_string_lossy().into_owned();
        let failed = |cause: &dyn std::fmt::Display| RenderError::CannotRun(program.clone(), cause.to_string());
        let mut child = self.command.spawn().map_err(|error| match error.kind() {
            ErrorKind::NotFound => RenderError::NotInstalled(program.clone(), self.remedy),
            _ => failed(&error),
        })?;
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let write_input = async {
            if let Some(mut stdin) = stdin {
                // Ignore a failed write: if the program stopped reading, its own error says why.
                let _ = stdin.write_all(input).await;
            }
            Ok(())
        };
        let exchange = async { tokio::try_join!(write_input, collect(stdout), collect(stderr), child.wait()) };
        let ended = tokio::time::timeout(timeout, exchange).await;
        let ended = ended.map_err(|_| failed(&format!("it did not end within {} seconds", timeout.as_secs())))?;
        let ((), stdout, stderr, status) = ended.map_err(|error| failed(&error))?;
        match status.code() {
            Some(0) => Ok(Exited::Success(stdout)),
            Some(_) => Ok(Exited::Failure(String::from_utf8_lossy(&stderr).into_owned().into())),
            None => Err(failed(&status)),
        }
    }
}

async fn collect(stream: Option<impl AsyncRead + Unpin>) -> std::io::Result<Zeroizing<Vec<u8>>> {
    let mut bytes = Zeroizing::new(Vec::new());
    if let Some(stream) = stream
        && stream.take(MAX_OUTPUT as u64 + 1).read_to_end(&mut bytes).await? > MAX_OUTPUT
    {
        return Err(std::io::Error::other(format!("its output is beyond the limit of {} MiB", MAX_OUTPUT / MIB)));
    }
    Ok(bytes)
}
