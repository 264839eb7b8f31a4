//! The public contract: the `DriftReport` resource, finding codes and annotation keys.

pub mod annotations;
mod catalogue;
mod condition;
mod coverage;
mod finding;
#[cfg(test)]
mod generate;
mod history;
mod report;
mod state;
mod status;
pub mod text;

pub use catalogue::{CatalogueEntry, Code, VerifyClaim};
pub use condition::{ConditionType, Reason, Severity};
pub use coverage::{COVERAGE_ANNOTATION, Coverage};
pub use finding::{Finding, Location};
pub use history::{Outcome, PastRestart};
pub use report::{
    DESTINATION_LABEL, DriftReport, FIELD_MANAGER, GROUP, HUB_NAMESPACE_LABEL, PLURAL, SYNC_UNSAFE_LABEL, Subject,
    VERSION, definition, hub_report_name, report_name,
};
pub use state::input::{Baseline, BaselineEntry, Fingerprint, InputId};
pub use state::internal::{CLOCK_TOLERANCE, InternalState, RepairAttempt, STATE_VERSION, WriteFailure};
pub use state::render::RenderCheck;
pub use state::restart::{
    ActiveRestart, ChangeTimes, CsiMount, PendingRestart, PodStartWatermark, RestartMethod, RestartState,
};
pub use state::secrets::{KeyDigests, Regeneration, RegenerationEvidence, Replacement, SecretHistory};
pub use state::small_map::SmallMap;
pub use state::stamp::{Release, Stamp};
pub use state::timer::{Timer, Wait};
#[cfg(test)]
pub use status::MAX_FINDINGS;
pub use status::{Condition, ConditionStatus, Publisher, RestartStatus, Status, Unchecked, whole_second};

/// The Lease that the leader holds, in the operator's namespace.
pub const LEASE_NAME: &str = "syncproof";
