//! Decides which of two releases that watch the same namespace keeps a subject. They can see each other only in the
//! reports that they write.
//!
//! The release with priority writes the report again whenever the other has written it. The other release stands back:
//! it goes on tracking changes, and writes nothing. To find out whether the first is still running, it writes the
//! report once in a while, and takes over if that write stays.

use std::time::Duration;

use tokio::time::Instant;

use crate::api::Release;
use crate::decide::reconcile::Permit;
use crate::model::Name;
use crate::observe::parse::report::StoredReport;

/// How long a release stands back after it has seen the other write.
pub const STAND_BACK_FOR: Duration = Duration::from_secs(300);
/// How long a running release gets to write its report again.
pub const ANSWER_WITHIN: Duration = Duration::from_secs(15);

/// Who wrote a report's status.
pub enum Author {
    ThisRelease,
    /// A person, or anyone else whose state must not replace a baseline.
    Unknown,
    Other(OtherRelease),
    /// The operator in the cluster that an Application deploys to.
    Spoke,
}

/// Another release has written a subject's report.
pub struct OtherRelease {
    /// `None` for a version of the operator that writes no stamp.
    pub namespace: Option<Name>,
    pub has_priority: bool,
    /// False if its report is old, and may be left over from a release that has been removed.
    pub is_running: bool,
    claim: Claim,
}

/// This release's attempt to take the report over.
#[derive(Clone, Copy)]
enum Claim {
    /// A dry run never replaces the baseline of a release that acts.
    Never,
    DueAt(Instant),
    MadeAt(Instant),
}

impl Author {
    /// `is_old` means that the write was found in a list, or was made before this replica became the leader.
    pub fn of(report: &StoredReport, ours: &Release, key_id: &str, is_old: bool) -> Self {
        let stored_key = report.status.as_ref().map_or("", |status| &status.internal.key_id);
        let theirs = match &report.written_by {
            Some(theirs) if theirs.namespace == ours.namespace => return Self::ThisRelease,
            Some(theirs) => Some(theirs),
            None if report.is_edited => return Self::Unknown,
            None if report.status.as_ref().is_some_and(|status| status.publisher.is_some()) => return Self::Spoke,
            None if stored_key == key_id => return Self::ThisRelease,
            // An earlier version of this release may have had another key. A dry run does not take that risk.
            None if stored_key.is_empty() || (is_old && !ours.dry_run) => return Self::Unknown,
            // A version that writes no stamp never stands back.
            None => None,
        };
        let claim = match theirs {
            _ if ours.dry_run && theirs.is_none_or(|theirs| !theirs.dry_run) => Claim::Never,
            _ if is_old => Claim::DueAt(Instant::now()),
            _ => Claim::DueAt(Instant::now() + STAND_BACK_FOR),
        };
        Self::Other(OtherRelease {
            namespace: theirs.map(|theirs| theirs.namespace.clone()),
            has_priority: theirs.is_none_or(|theirs| theirs < ours),
            is_running: !is_old || matches!(claim, Claim::Never),
            claim,
        })
    }
}

impl OtherRelease {
    fn is_claim_due(&self) -> bool {
        matches!(self.claim, Claim::DueAt(at) if at <= Instant::now())
    }

    /// Whether this release must leave the report alone. One that it does not need is never worth a fight.
    pub fn keeps_report(&self, is_needed: bool) -> bool {
        (self.has_priority || !is_needed) && !self.is_claim_due() && !matches!(self.claim, Claim::MadeAt(_))
    }

    /// What this release may do for the subject. `None` once the other release can be forgotten.
    pub fn permit(&self) -> Option<Permit> {
        match self.claim {
            _ if !self.has_priority => (!self.is_claim_due()).then_some(Permit::Act),
            Claim::MadeAt(at) => (at.elapsed() < ANSWER_WITHIN).then_some(Permit::Wait),
            _ => Some(if self.is_claim_due() { Permit::Wait } else { Permit::Observe }),
        }
    }

    /// This release has brought the report up to date.
    pub fn note_write(&mut self) {
        if self.is_claim_due() {
            self.claim = Claim::MadeAt(Instant::now());
        }
    }

    /// The report has been deleted. If the other release is running and needs it, it creates it again.
    pub fn note_deletion(&mut self) {
        if !matches!(self.claim, Claim::MadeAt(_)) {
            self.claim = Claim::DueAt(Instant::now() + ANSWER_WITHIN);
        }
    }
}
