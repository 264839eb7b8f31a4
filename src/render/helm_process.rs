//! Runs the Helm program, with limits on its time and its output.

use std::io::ErrorKind;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use zeroize::Zeroizing;

use super::error::ChartError;
use crate::observe::read::MIB;

const TIMEOUT: Duration = Duration::from_secs(300);
const MAX_OUTPUT: usize = 64 * MIB;

/// Both variants may contain secret values.
pub enum HelmOutput {
    /// Standard output.
    Success(Zeroizing<Vec<u8>>),
    /// Standard error.
    Failure(Zeroizing<String>),
}

pub async fn run_helm(helm: &Path, arguments: &[String], input: &[u8]) -> Result<HelmOutput, ChartError> {
    let failed = |cause: &dyn std::fmt::Display| ChartError::CannotRun(helm.display().to_string(), cause.to_string());
    let mut command = Command::new(helm);
    command.args(arguments).env_remove("HELM_DEBUG").kill_on_drop(true);
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|error| match error.kind() {
        ErrorKind::NotFound => failed(&"there is no such program. Install Helm 3 or 4, or name it with --helm"),
        _ => failed(&error),
    })?;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let write_input = async {
        if let Some(mut stdin) = stdin {
            // Ignore a failed write: if Helm stopped reading, its own error says why.
            let _ = stdin.write_all(input).await;
        }
        Ok(())
    };
    let exchange = async { tokio::try_join!(write_input, collect(stdout), collect(stderr), child.wait()) };
    let ended = tokio::time::timeout(TIMEOUT, exchange).await;
    let ended = ended.map_err(|_| failed(&format!("it did not end within {} seconds", TIMEOUT.as_secs())))?;
    let ((), stdout, stderr, status) = ended.map_err(|error| failed(&error))?;
    match status.code() {
        Some(0) => Ok(HelmOutput::Success(stdout)),
        Some(_) => Ok(HelmOutput::Failure(String::from_utf8_lossy(&stderr).into_owned().into())),
        None => Err(failed(&status)),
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
