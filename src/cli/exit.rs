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
