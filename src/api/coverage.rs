//! The annotation on the operator's Lease that says which reports are up to date.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use jiff::{SignedDuration, Timestamp};

use crate::model::Digest;

pub const COVERAGE_ANNOTATION: &str = "syncproof.dev/reports-current";

/// In these namespaces, the workloads' reports reflect every change that the operator had seen at this time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Coverage {
    pub at: Timestamp,
    /// Short digests, which keep the Lease small.
    pub namespaces: BTreeSet<String>,
}

impl Coverage {
    /// A time in `managedFields` is cut to the second, and the watch needs a moment to deliver the write.
    pub const MARGIN: SignedDuration = SignedDuration::from_secs(2);
    const LONGEST_LAG: SignedDuration = SignedDuration::from_secs(30);

    pub fn new<'a>(at: Timestamp, namespaces: impl IntoIterator<Item = &'a str>) -> Self {
        Self { at, namespaces: namespaces.into_iter().map(short_digest).collect() }
    }

    /// Whether the reports in `namespace` reflect a write at this time.
    pub fn includes(&self, namespace: &str, written: Timestamp) -> bool {
        written + Self::MARGIN <= self.at && self.namespaces.contains(&short_digest(namespace))
    }

    /// False if this is so old, and the write too, that the operator has probably stopped. Without leader election, the
    /// operator writes its Lease only after a change.
    pub fn may_include_soon(&self, written: Timestamp, now: Timestamp) -> bool {
        now < self.at.max(written) + Self::LONGEST_LAG
    }
}

fn short_digest(namespace: &str) -> String {
    Digest::of_public([namespace]).short()
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.at)?;
        self.namespaces.iter().try_for_each(|namespace| write!(f, " {namespace}"))
    }
}

impl FromStr for Coverage {
    type Err = jiff::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut words = text.split(' ');
        Ok(Self { at: words.next().unwrap_or_default().parse()?, namespaces: words.map(Into::into).collect() })
    }
}
