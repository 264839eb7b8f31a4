//! The outcomes of a command, which `main` turns into an exit status.

/// The outcome of a command that was able to run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Fine,
    /// Exit status 1: there are findings, the request was refused or failed, or the rollout is not proven.
    NotFine,
}

/// Why a command could not run (exit status 2): one message that includes the fix.
pub type Failure = Box<dyn std::error::Error>;

/// Ends `command` at Ctrl-C or SIGTERM, so that its temporary files are removed.
pub async fn until_interrupted<T>(command: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    #[cfg(unix)]
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut terminate = tokio::signal::windows::ctrl_close()?;
    tokio::select! {
        outcome = command => outcome,
        Ok(()) = tokio::signal::ctrl_c() => Err("interrupted".into()),
        _ = terminate.recv() => Err("terminated".into()),
    }
}
