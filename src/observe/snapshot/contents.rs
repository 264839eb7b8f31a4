//! A snapshot: the objects and reports that were read from a cluster or a dump.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::api::Coverage;
use crate::config::Settings;
use crate::model::{Id, Store};
use crate::observe::parse::report::StoredReport;

pub struct Snapshot {
    pub store: Store,
    pub settings: Arc<Settings>,
    /// The operator's reports.
    pub stored: Vec<StoredReport>,
    /// One sentence for each thing that could not be read.
    pub gaps: Vec<String>,
    /// What each operator says of its reports. `None` if that could not be read.
    pub coverage: Option<Vec<Coverage>>,
    /// The objects that are manifests from Git, and were never in a cluster.
    pub manifests: BTreeSet<Id>,
}

impl Snapshot {
    pub fn new(store: Store, settings: Arc<Settings>) -> Self {
        Self { store, settings, stored: Vec::new(), gaps: Vec::new(), coverage: None, manifests: BTreeSet::new() }
    }
}
