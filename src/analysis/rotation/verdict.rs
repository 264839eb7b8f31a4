//! What `rotation` is asked, and what it concludes about one source or reader.

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

/// What the user says about the rotation.
#[derive(Clone, Copy, Default)]
pub struct Assumptions {
    /// The second in which the vault was written.
    pub since: Option<Timestamp>,
    /// Every process reads its mounted files again when they change.
    pub reloads_files: bool,
    /// The longest time that the kubelet takes to refresh a mounted file.
    pub kubelet_delay: SignedDuration,
}

/// Best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum State {
    Current,
    Unknown,
    Old,
}

#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    pub state: State,
    pub reason: String,
    /// `None` if there is nothing to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

impl Verdict {
    pub fn current(reason: impl Into<String>) -> Self {
        Self { state: State::Current, reason: reason.into(), next: None }
    }

    pub fn unknown(reason: impl Into<String>) -> Self {
        Self { state: State::Unknown, ..Self::current(reason) }
    }

    pub fn old(reason: impl Into<String>) -> Self {
        Self { state: State::Old, ..Self::current(reason) }
    }

    pub fn then(self, next: impl Into<String>) -> Self {
        Self { next: Some(next.into()), ..self }
    }

    pub fn is_current(&self) -> bool {
        self.state == State::Current
    }
}
