//! How a command ends.

/// How a command that could run has ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Fine,
    /// Findings, a refusal, or something not proven.
    NotFine,
}

/// Why a command could not run: one message, with the remedy.
pub type Failure = Box<dyn std::error::Error>;
